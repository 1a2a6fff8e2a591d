package wire

import (
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// blockSet holds the blocks of a streamed answer by their index.
type blockSet map[int64]*streamedBlock

type streamedBlock struct {
	tree
	// input is a call's arguments, which come as pieces of their JSON text.
	input tree
}

func (s *blockSet) at(index gjson.Result) *streamedBlock {
	if *s == nil {
		*s = blockSet{}
	}
	if (*s)[index.Int()] == nil {
		(*s)[index.Int()] = &streamedBlock{}
	}
	return (*s)[index.Int()]
}

func (s *blockSet) inOrder() []*streamedBlock {
	var blocks []*streamedBlock
	for _, index := range slices.Sorted(maps.Keys(*s)) {
		blocks = append(blocks, (*s)[index])
	}
	return blocks
}

type anthropicStream struct {
	answer                tree
	blocks                blockSet
	begun, calling, ended bool
}

func (s *anthropicStream) progress() (calling, ended bool) { return s.calling, s.ended }

func (s *anthropicStream) add(name string, v gjson.Result) {
	if kind := v.Get("type").Str; kind != "" {
		name = kind
	}
	switch delta := v.Get("delta"); name {
	case "message_start":
		s.answer.updateAll(v.Get("message"))
		s.begun = true
		s.calling = s.calling || v.Get(`message.content.#(type=="tool_use")`).Exists()
	case "content_block_start":
		s.blocks.at(v.Get("index")).updateAll(v.Get("content_block"))
		s.calling = s.calling || v.Get("content_block.type").Str == "tool_use"
	case "content_block_delta":
		block := s.blocks.at(v.Get("index"))
		for key, value := range delta.ForEach {
			switch key.Str {
			case "type":
			case "partial_json":
				block.input.grow(value)
			case "citation":
				block.at("citations").push().put(value)
			default:
				block.at(key.Str).grow(value)
			}
		}
	case "message_delta":
		s.answer.updateAll(delta)
		s.answer.updateAll(v, "type", "delta", "usage")
		if usage := v.Get("usage"); usage.IsObject() {
			s.answer.at("usage").updateAll(usage)
		}
	case "message_stop":
		s.ended = true
	}
}

func (s *anthropicStream) whole() *tree {
	if !s.begun || !s.ended {
		return nil
	}
	content := s.answer.at("content")
	content.become('[')
	for _, block := range s.blocks.inOrder() {
		if input := block.input.value(); input.Str != "" {
			block.at("input").set(arguments(input))
		}
		*content.push() = block.tree
	}
	return &s.answer
}

func streamAnthropic(v gjson.Result, t Transport) (string, []byte) {
	var events []event
	send := func(name string, fields object) {
		events = append(events, event{name, typed(name).Merge(fields.JSON()).JSON()})
	}
	start := except(v, "content", "stop_reason", "stop_sequence", "usage").Set("content", rawjson.List())
	var end object
	for _, name := range []string{"stop_reason", "stop_sequence"} {
		if v.Get(name).Exists() {
			start = start.Set(name, null)
		}
		end = end.Copy(name, v)
	}
	if usage := v.Get("usage"); usage.Get("output_tokens").Exists() {
		start = start.Child("usage", except(usage, "output_tokens").Number("output_tokens", 0))
	}
	send("message_start", object{}.Child("message", start))
	for n, block := range v.Get("content").Array() {
		empty, deltas := cutBlock(block)
		send("content_block_start", object{}.Number("index", n).Set("content_block", empty))
		for _, delta := range deltas {
			send("content_block_delta", object{}.Number("index", n).Child("delta", delta))
		}
		send("content_block_stop", object{}.Number("index", n))
	}
	end = end.Copy("stop_details", v).Copy("container", v)
	send("message_delta", object{}.Child("delta", end).Copy("usage", v).Copy("context_management", v))
	send("message_stop", nil)
	if claudeHostOf(t.Path) == bedrockHost {
		return writeChunks(events)
	}
	return writeSSE(events)
}

// cutBlock returns a block as it starts, and the deltas that complete it.
func cutBlock(block gjson.Result) (start trace.JSON, deltas []object) {
	kind := block.Get("type").Str
	var empty object
	var last []object // clients take a signature for the end of its block
	for key, value := range block.ForEach {
		name := key.Str
		raw := trace.JSON(value.Raw)
		text := value.Type == gjson.String
		switch {
		case text && name == kind && (kind == "text" || kind == "thinking"):
			deltas = append(deltas, typed(name+"_delta").Set(name, raw))
			raw = trace.String("")
		case text && name == "signature" && kind == "thinking":
			last = append(last, typed("signature_delta").Set(name, raw))
			raw = trace.String("")
		case text && name == "content" && kind == "compaction":
			deltas = append(deltas, typed("compaction_delta").Set(name, raw))
			raw = trace.String("")
		case name == "citations" && kind == "text" && value.IsArray():
			for _, citation := range value.ForEach {
				deltas = append(deltas, typed("citations_delta").Set("citation", trace.JSON(citation.Raw)))
			}
			raw = rawjson.List()
		case name == "input" && slices.Contains([]string{"tool_use", "server_tool_use", "mcp_tool_use"}, kind):
			deltas = append(deltas, typed("input_json_delta").Text("partial_json", argumentText(oneLine(raw))))
			raw = trace.JSON("{}")
		}
		empty = empty.Set(name, raw)
	}
	return empty.JSON(), append(deltas, last...)
}
