package wire

import (
	"cmp"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

func decodeAnthropic(raw trace.JSON) Message {
	f := read(inPlace(raw))
	m := Message{Role: Role(f.text("role")), Parts: decodeBlocks(f.take("content"), decodeAnthropicBlock)}
	m.rest = f.rest()
	return m
}

func decodeAnthropicBlock(block gjson.Result) Part {
	f := read(block)
	f.take(cacheControl)
	var part Part
	switch {
	case block.Get("text").Type == gjson.String && f.is("type", "text"):
		part.Text = f.text("text")
	case f.is("type", "tool_use"):
		part.Kind = PartCall
		part.Call = trace.Call{ID: f.take("id").String(), Tool: f.text("name"), Args: arguments(f.take("input"))}
	case f.is("type", "tool_result"):
		result := &trace.Result{Content: content(f.takeRaw("content"), decodeAnthropicBlock)}
		result.Error = f.takeIf("is_error", gjson.Result.IsBool).Bool()
		part = Part{Kind: PartResult, Call: trace.Call{ID: f.take("tool_use_id").String(), Result: result}}
	default:
		part = Part{Kind: PartOther, Media: anthropicMedia(block)}
		if part.Media != (Media{}) {
			part.Kind = PartMedia
		}
		part.rest = object{}.Merge(f.rest()).JSON()
		return part
	}
	part.rest = f.rest()
	return part
}

func anthropicMedia(block gjson.Result) Media {
	kind := block.Get("type").Str
	source := block.Get("source")
	media := Media{
		Type: source.Get("media_type").Str, Data: source.Get("data").Str,
		URL: source.Get("url").Str, Name: block.Get("title").Str,
	}
	switch {
	case kind != "image" && kind != "document", media.Data == "" && media.URL == "":
		return Media{}
	case source.Get("type").Str == "text":
		media.Data = base64.StdEncoding.EncodeToString([]byte(media.Data))
	case kind == "document":
		media.Type = cmp.Or(media.Type, pdf)
	}
	return media
}

func encodeAnthropicBlock(part Part) trace.JSON {
	m := part.Media
	source := typed("base64").Text("media_type", m.Type).Text("data", m.Data)
	if m.URL != "" {
		source = typed("url").Text("url", m.URL)
	}
	switch {
	case part.Kind == PartText:
		return typed("text").Text("text", part.Text).JSON()
	case part.Kind == PartCall:
		call := typed("tool_use").Text("id", part.Call.ID).Text("name", part.Call.Tool)
		return call.Set("input", argumentObject(part.Call.Args)).JSON()
	case part.Kind == PartResult:
		return withAnthropicResult(typed("tool_result").Text("tool_use_id", part.Call.ID), resultOf(part.Call))
	case part.Kind != PartMedia:
	case m.image():
		return typed("image").Child("source", source).JSON()
	case m.Type == pdf:
		return typed("document").Child("source", source).TextIfAny("title", m.Name).JSON()
	case strings.HasPrefix(m.Type, "text/"):
		if text, err := base64.StdEncoding.DecodeString(m.Data); err == nil && m.URL == "" {
			source = typed("text").Text("media_type", "text/plain").Text("data", string(text))
			return typed("document").Child("source", source).TextIfAny("title", m.Name).JSON()
		}
	}
	return nil
}

var anthropicResultBlocks = []string{"image", "document", "search_result", "tool_reference", "browser_state"}

func withAnthropicResult(block object, result *trace.Result) trace.JSON {
	block = block.Set("content", resultContent(result, decodeAnthropicBlock, anthropicResultBlocks...))
	if result.Error {
		block = block.Set("is_error", trace.JSON("true"))
	}
	return block.JSON()
}

func setAnthropicResult(raw trace.JSON, part Part, result trace.Result) trace.JSON {
	path := "content" + part.path
	return setRaw(raw, path, withAnthropicResult(except(gjson.GetBytes(raw, path), "content", "is_error"), &result))
}

func anthropicAnswer(v gjson.Result) (Answer, error) {
	blocks := v.Get("content")
	if !blocks.IsArray() {
		return Answer{}, errors.New(`the answer has no "content"`)
	}
	usage := v.Get("usage")
	answer := Answer{
		ID: v.Get("id").Str, Served: v.Get("model").Str, Echo: []trace.JSON{},
		Usage: trace.Usage{
			Input:  tokens(usage, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
			Output: tokens(usage, "output_tokens"),
		},
	}
	answer.Cached = tokens(usage, "cache_read_input_tokens")
	answer.endFor(v.Get("stop_reason").Str)
	results := map[string]trace.JSON{}
	for _, block := range blocks.ForEach {
		results[block.Get("tool_use_id").Str] = rawjson.Of(block.Get("content"))
	}
	var parts []Part
	var echo []trace.JSON
	for _, block := range blocks.ForEach {
		part := decodeAnthropicBlock(block)
		id := block.Get("id").Str
		switch block.Get("type").Str {
		case "server_tool_use":
			part = providerCall(id, block.Get("name").Str+"_call", rawjson.Of(block.Get("input")), results[id])
		case "mcp_tool_use":
			part = providerCall(id, "mcp_call", without(block, "type", "id"), results[id])
		}
		parts = append(parts, part)
		if !part.emptyText() { // the API refuses empty text
			echo = append(echo, trace.JSON(block.Raw))
		}
	}
	answer.add(parts)
	if echo != nil {
		message := object{}.Text("role", "assistant").Set("content", rawjson.List(echo...))
		answer.Echo = append(answer.Echo, message.JSON())
	}
	return answer, nil
}
