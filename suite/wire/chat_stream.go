package wire

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

type chatStream struct {
	answer         tree
	choices        map[int64]*chatChoice
	calling, ended bool
}

type chatChoice struct {
	tree
	calls    []*chatCall
	finished bool
	// thought is the last of reasoning_details, and thoughtKey its type and index.
	thought    *tree
	thoughtKey string
}

type chatCall struct {
	*tree
	id, index, name string
	// args follows the arguments, to tell when they are whole.
	args braces
}

// chatNames are the fields of a delta that servers repeat.
var chatNames = []string{"role", "id", "type", "name", "format", "channel", "index", "extra_content"}

func (s *chatStream) progress() (calling, ended bool) { return s.calling, s.ended }

func (s *chatStream) add(name string, v gjson.Result) {
	s.ended = s.ended || name == done
	for key, value := range v.ForEach {
		switch member := s.answer.at(key.Str); key.Str {
		case "obfuscation": // padding that hides a chunk's length
		case "choices":
			for _, choice := range value.Array() {
				s.addChoice(choice)
			}
		case "object":
			member.set(trace.String("chat.completion"))
		default:
			member.update(value)
		}
	}
}

func (s *chatStream) addChoice(v gjson.Result) {
	if s.choices == nil {
		s.choices = map[int64]*chatChoice{}
	}
	index := v.Get("index").Int()
	c := cmp.Or(s.choices[index], &chatChoice{})
	s.choices[index] = c
	for key, value := range v.ForEach {
		switch key.Str {
		case "delta":
			c.addDelta(value)
			s.calling = s.calling || c.calls != nil || value.Get("function_call").IsObject()
		case "message": // Perplexity repeats the text so far
		case "logprobs":
			c.at(key.Str).grow(value)
		default:
			c.at(key.Str).update(value)
		}
	}
	c.finished = c.finished || v.Get("finish_reason").Str != ""
}

func (c *chatChoice) addDelta(delta gjson.Result) {
	message := c.at("message")
	message.become('{')
	for key, value := range delta.ForEach {
		switch member := message.at(key.Str); {
		case key.Str == "tool_calls" && value.IsArray():
			member.become('[')
			for _, call := range value.ForEach {
				c.addCall(member, call)
			}
		case key.Str == "reasoning_details" && value.IsArray():
			member.become('[')
			for _, detail := range value.ForEach {
				c.addThought(member, detail)
			}
		case key.Str == "content":
			growContent(member, value)
		case slices.Contains(chatNames, key.Str):
			member.update(value)
		default:
			member.grow(value, chatNames...)
		}
	}
}

// growContent takes text, and the lists of blocks that Mistral mixes with it.
func growContent(content *tree, v gjson.Result) {
	textAfterBlocks := content.kind == '[' && v.Type == gjson.String
	if !v.IsArray() && !textAfterBlocks {
		content.grow(v)
		return
	}
	block := func(text string) gjson.Result { return gjson.Parse(`{"type":"text","text":` + text + `}`) }
	if content.kind == '"' && len(content.raw) > 0 {
		before := block(string(content.JSON()))
		content.push().put(before)
	}
	content.become('[')
	blocks := v.Array()
	if v.Type == gjson.String {
		blocks = nil
		if v.Str != "" {
			blocks = append(blocks, block(v.Raw))
		}
	}
	for i, b := range blocks {
		n := len(content.items)
		continues := i == 0 && n > 0 && content.items[n-1].at("type").value().Raw == b.Get("type").Raw
		if continues {
			content.items[n-1].grow(b, chatNames...)
		} else {
			content.push().put(b)
		}
	}
}

// addThought joins the pieces of OpenRouter's reasoning. Encrypted ones come whole.
func (c *chatChoice) addThought(details *tree, v gjson.Result) {
	key := v.Get("type").Str + v.Get("index").Raw
	if c.thought == nil || key != c.thoughtKey || v.Get("data").Exists() {
		c.thought = details.push()
		c.thoughtKey = key
	}
	c.thought.grow(v, chatNames...)
}

func (c *chatChoice) addCall(calls *tree, v gjson.Result) {
	id := v.Get("id").String()
	index := v.Get("index").Raw
	name := cmp.Or(v.Get("function.name").Str, v.Get("custom.name").Str)
	args := v.Get("function.arguments")
	call := c.continued(id, index, name, args)
	if call == nil {
		call = &chatCall{tree: calls.push(), index: index}
		c.calls = append(c.calls, call)
	}
	call.grow(v, chatNames...)
	call.at("index").set(nil)
	if call.name != "" && name != "" && !strings.HasPrefix(name, call.name) && v.Get("function").Exists() {
		name = call.name + name // a name in pieces
		call.at("function").at("name").set(trace.String(name))
	}
	call.id = cmp.Or(id, call.id)
	call.name = cmp.Or(name, call.name)
	for _, b := range []byte(args.String()) {
		call.args.follow(b)
	}
}

// continued returns the call that a delta adds to, or nil if it starts one.
// Servers leave the index out or always send 0, and repeat, blank or reuse ids.
func (c *chatChoice) continued(id, index, name string, args gjson.Result) *chatCall {
	var last *chatCall
	for _, call := range slices.Backward(c.calls) {
		if index != "" && call.index != index {
			continue
		}
		last = cmp.Or(last, call)
		if id != "" && call.id == id {
			last = call
			break
		}
	}
	if last == nil || name == "" {
		return last
	}
	otherID := id != "" && last.id != "" && id != last.id
	startsAnew := name != last.name || strings.HasPrefix(strings.TrimSpace(args.String()), "{")
	if otherID || (last.args.closed() && startsAnew) {
		return nil
	}
	return last
}

func (s *chatStream) whole() *tree {
	if len(s.choices) == 0 {
		return nil
	}
	choices := s.answer.at("choices")
	for _, index := range slices.Sorted(maps.Keys(s.choices)) {
		c := s.choices[index]
		cutInCall := slices.ContainsFunc(c.calls, func(call *chatCall) bool { return call.args.depth > 0 })
		if !c.finished && (!s.ended || cutInCall) {
			return nil
		}
		if role := c.at("message").at("role"); role.value().Str == "" {
			role.set(trace.String("assistant"))
		}
		*choices.push() = c.tree
	}
	return &s.answer
}

func streamChat(v gjson.Result, t Transport) (string, []byte) {
	var events []event
	head := except(v, "choices", "usage", "object").Text("object", "chat.completion.chunk")
	send := func(usage trace.JSON, choices ...trace.JSON) {
		chunk := slices.Clone(head).Set("choices", rawjson.List(choices...)).Set("usage", usage)
		events = append(events, event{data: chunk.JSON()})
	}
	// A client that did not ask for the usage may not expect a chunk without choices.
	usage := trace.JSON(v.Get("usage").Raw)
	apart := gjson.GetBytes(t.Fields, "stream_options.include_usage").Bool()
	choices := v.Get("choices").Array()
	for i, choice := range choices {
		with := func(delta object) object { return object{}.Number("index", i).Set("delta", delta.JSON()) }
		open := func(delta object) trace.JSON { return with(delta).Set("finish_reason", null).JSON() }
		message := choice.Get("message")
		calls := message.Get("tool_calls").Array()
		delta := object{}.Text("role", cmp.Or(message.Get("role").Str, "assistant"))
		delta = delta.Merge(except(message, "role", "tool_calls").JSON())
		if len(calls) == 0 {
			delta = delta.Copy("tool_calls", message)
		}
		send(nil, open(delta))
		for n, call := range calls {
			numbered := object{}.Number("index", n).Merge(except(call, "index").JSON())
			send(nil, open(object{}.Set("tool_calls", rawjson.List(numbered.JSON()))))
		}
		reason := choice.Get("finish_reason").Str
		if reason == "" { // an imported answer may lack one, and clients require it
			reason = "stop"
			if len(calls) > 0 {
				reason = "tool_calls"
			}
		}
		rest := except(choice, "index", "message", "delta", "finish_reason")
		last := with(nil).Text("finish_reason", reason).Merge(rest.JSON()).JSON()
		if apart || i < len(choices)-1 {
			send(nil, last)
		} else {
			send(usage, last)
		}
	}
	if apart && len(usage) > 0 {
		send(usage)
	}
	return writeSSE(append(events, event{data: []byte(done)}))
}
