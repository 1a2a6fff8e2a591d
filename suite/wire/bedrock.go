package wire

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// bedrock is Amazon Bedrock's Converse API.
var bedrock = Protocol{
	Name:     "bedrock-converse",
	Provider: "bedrock",
	route: func(path string) bool {
		return strings.Contains(path, "/model/") && (strings.HasSuffix(path, "/converse") || strings.HasSuffix(path, "/converse-stream"))
	},
	fields: requestFields{messages: "messages", tools: "tools", instructions: "system", transport: []string{"requestMetadata"}},
	parse:  parseBedrock,
	endpoint: func(r trace.Request, t Transport) string {
		if t.Stream {
			return "/model/" + url.PathEscape(r.Model) + "/converse-stream"
		}
		return "/model/" + url.PathEscape(r.Model) + "/converse"
	},
	finish: func(body trace.JSON, _ Transport) trace.JSON {
		if tools := gjson.GetBytes(body, "tools"); tools.Exists() {
			return setRaw(deleted(body, "tools"), "toolConfig.tools", trace.JSON(tools.Raw))
		}
		return body
	},
	settings: []setting{
		{name: maxTokens, path: "inferenceConfig.maxTokens"},
		{name: temperature, path: "inferenceConfig.temperature"},
		{name: topP, path: "inferenceConfig.topP"},
		{name: stop, path: "inferenceConfig.stopSequences"},
		{name: callNamed, path: "toolConfig.toolChoice.tool.name"},
		{name: callAny, when: "toolConfig.toolChoice.any", is: "{}"},
		{
			name: outputSchema, path: "outputConfig.textFormat.structure.jsonSchema.schema", when: "outputConfig.textFormat.type", is: `"json_schema"`,
			read:  func(text trace.JSON) trace.JSON { return arguments(gjson.ParseBytes(text)) },
			write: func(schema trace.JSON) trace.JSON { return trace.String(string(schema)) },
		},
		{name: schemaName, path: "outputConfig.textFormat.structure.jsonSchema.name"},
	},
	decodeBlock: decodeBedrockBlock,
	decode:      decodeBedrock,
	encode:      encodeTurns("assistant", "content", encodeBedrockBlock),
	setResult: func(raw trace.JSON, part Part, result trace.Result) trace.JSON {
		path := "content" + part.path
		return setRaw(raw, path, withBedrockResult(except(gjson.GetBytes(raw, path), "content", "status"), &result))
	},
	instructionText: func(raw trace.JSON) string {
		return Message{Parts: decodeBlocks(gjson.ParseBytes(raw), decodeBedrockBlock)}.Text()
	},
	encodeInstructions: func(text string, _ trace.JSON) trace.JSON { return listOf(object{}.text("text", text).json()) },
	ownsTool:           func(v gjson.Result) bool { return v.Get("toolSpec").Exists() },
	encodeTool: func(tool Tool) trace.JSON {
		return object{}.child("toolSpec", described(nil, tool).child("inputSchema", object{}.set("json", objectSchema(tool)))).json()
	},
	answer:    bedrockAnswer,
	assembler: func() assembler { return &bedrockStream{} },
	stream:    streamBedrock,
	refusal:   func(_ int, message string) trace.JSON { return object{}.text("message", message).json() },
}

func parseBedrock(r *trace.Request, t *Transport) error {
	path := strings.TrimSuffix(withoutQuery(t.Path), "/")
	path, t.Stream = strings.CutSuffix(path, "-stream")
	_, r.Model, _ = strings.Cut(strings.TrimSuffix(path, "/converse"), "/model/") // an ARN has slashes
	if plain, err := url.PathUnescape(r.Model); err == nil {
		r.Model = plain
	}
	if r.Tools != nil {
		return errors.New(`the body has "tools" outside "toolConfig"`)
	}
	if config := gjson.GetBytes(r.Params, "toolConfig"); config.Get("tools").IsArray() {
		r.Tools = trace.JSON(config.Get("tools").Raw)
		r.Params = except(gjson.ParseBytes(r.Params), "toolConfig").set("toolConfig", except(config, "tools").orNil()).orNil()
	}
	return nil
}

func decodeBedrock(raw trace.JSON) Message {
	f := read(inPlace(raw))
	m := Message{Role: Role(f.text("role")), Parts: decodeBlocks(f.take("content"), decodeBedrockBlock)}
	m.rest = f.rest()
	return m
}

func decodeBedrockBlock(block gjson.Result) Part {
	f := read(block)
	var part Part
	switch {
	case block.Get("text").Type == gjson.String:
		part.Text = f.text("text")
	case f.object("cachePoint").Exists(): // as cacheControl
	case block.Get("toolUse").IsObject():
		inner := read(f.object("toolUse"))
		inner.is("type", "tool_use")
		part = Part{Kind: PartCall, Call: trace.Call{ID: inner.take("toolUseId").String(), Tool: inner.text("name"), Args: arguments(inner.take("input"))}}
		f.keep("toolUse", inner)
	case block.Get("toolResult").IsObject():
		inner := read(f.object("toolResult"))
		inner.is("status", "success")
		blocks := inner.take("content")
		result := &trace.Result{Content: content(blocks, decodeBedrockBlock), Error: inner.is("status", "error")}
		if one := blocks.Get("0"); blocks.Get("#").Int() == 1 && one.Get("json").IsObject() && without(one, "json") == nil {
			result.Content = trace.JSON(one.Get("json").Raw)
		}
		part = Part{Kind: PartResult, Call: trace.Call{ID: inner.take("toolUseId").String(), Result: result}, path: ".toolResult"}
		f.keep("toolResult", inner)
	default:
		part = other(block)
		if file := first(block, "image", "document"); file.Get("source.bytes").Str != "" {
			format := file.Get("format").Str
			kind := cmp.Or(documentTypes[format], "application/"+format)
			if block.Get("image").Exists() {
				kind = "image/" + format
			}
			part.Kind, part.Media = PartMedia, Media{Type: kind, Data: file.Get("source.bytes").Str, Name: file.Get("name").Str}
		}
		return part
	}
	part.rest = f.rest()
	return part
}

var documentTypes = map[string]string{"pdf": pdf, "txt": "text/plain", "md": "text/markdown", "csv": "text/csv", "html": "text/html"}

func encodeBedrockBlock(part Part) trace.JSON {
	m := part.Media
	file := func(format string) object {
		return object{}.text("format", format).child("source", object{}.text("bytes", m.Data))
	}
	switch {
	case part.Kind == PartText:
		return object{}.text("text", part.Text).json()
	case part.Kind == PartCall:
		return object{}.child("toolUse", object{}.text("toolUseId", part.Call.ID).text("name", part.Call.Tool).set("input", argumentObject(part.Call.Args))).json()
	case part.Kind == PartResult:
		return object{}.set("toolResult", withBedrockResult(object{}.text("toolUseId", part.Call.ID), resultOf(part.Call))).json()
	case part.Kind != PartMedia || m.URL != "":
		return nil
	case m.image():
		return object{}.child("image", file(strings.TrimPrefix(m.Type, "image/"))).json()
	}
	for format, kind := range documentTypes {
		if kind == m.Type {
			return object{}.child("document", file(format).text("name", strings.ReplaceAll(cmp.Or(m.Name, "file"), ".", "-"))).json()
		}
	}
	return nil
}

func withBedrockResult(block object, result *trace.Result) trace.JSON {
	blocks := listOf(object{}.text("text", result.Text()).json())
	if v := gjson.ParseBytes(result.Content); v.IsObject() {
		blocks = listOf(object{}.set("json", result.Content).json())
	} else if blocksIn(result, decodeBedrockBlock) != nil && !v.Get("0.type").Exists() {
		blocks = result.Content
	}
	if block = block.set("content", blocks); result.Error {
		block = block.text("status", "error")
	}
	return block.json()
}

func bedrockAnswer(v gjson.Result) (Answer, error) {
	message := v.Get("output.message")
	if !message.IsObject() {
		return Answer{}, errors.New("the answer has no output.message")
	}
	usage := v.Get("usage")
	answer := Answer{
		Echo:  []trace.JSON{trace.JSON(message.Raw)},
		Usage: trace.Usage{Input: tokens(usage, "inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"), Output: tokens(usage, "outputTokens")},
	}
	var parts []Part
	for _, block := range message.Get("content").Array() {
		part := decodeBedrockBlock(block)
		if block.Get("toolUse.type").Str == "server_tool_use" {
			part = ran(part.Call.ID, part.Call.Tool+"_call", part.Call.Args, nil)
		}
		if cited := block.Get("citationsContent.content"); cited.Exists() {
			parts = append(parts, decodeBlocks(cited, decodeBedrockBlock)...)
		} else {
			parts = append(parts, part)
		}
	}
	answer.add(parts)
	return answer, nil
}
