package wire

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// bedrock is Amazon Bedrock's Converse API.
var bedrock = Protocol{
	Name:     "bedrock-converse",
	Provider: "bedrock",
	route: func(path string) bool {
		return strings.Contains(path, "/model/") && endsIn(path, "/converse", "/converse-stream")
	},
	fields: requestFields{
		messages: "messages", tools: "tools", instructions: "system", transport: []string{"requestMetadata"},
		incidental: []string{"serviceTier", "performanceConfig"},
	},
	parse: parseBedrock,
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
			name: outputSchema, path: "outputConfig.textFormat.structure.jsonSchema.schema",
			when: "outputConfig.textFormat.type", is: `"json_schema"`,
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
	encodeInstructions: func(text string, _ trace.JSON) trace.JSON {
		return rawjson.List(object{}.Text("text", text).JSON())
	},
	ownsTool: func(v gjson.Result) bool { return v.Get("toolSpec").Exists() },
	encodeTool: func(tool Tool) trace.JSON {
		schema := object{}.Set("json", objectSchema(tool))
		return object{}.Child("toolSpec", described(nil, tool).Child("inputSchema", schema)).JSON()
	},
	answer:    bedrockAnswer,
	assembler: func() assembler { return &bedrockStream{} },
	stream:    streamBedrock,
	refusal:   func(_ int, message string) trace.JSON { return object{}.Text("message", message).JSON() },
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
		rest := except(config, "tools").OrNil()
		r.Params = except(gjson.ParseBytes(r.Params), "toolConfig").Set("toolConfig", rest).OrNil()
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
	case f.object("cachePoint").Exists(): // it marks where to cache, and the model never sees it
	case block.Get("toolUse").IsObject():
		inner := read(f.object("toolUse"))
		inner.is("type", "tool_use")
		part.Kind = PartCall
		part.Call.ID = inner.take("toolUseId").String()
		part.Call.Tool = inner.text("name")
		part.Call.Args = arguments(inner.take("input"))
		f.keep("toolUse", inner)
	case block.Get("toolResult").IsObject():
		inner := read(f.object("toolResult"))
		inner.is("status", "success")
		part = Part{Kind: PartResult, path: ".toolResult"}
		part.Call.ID = inner.take("toolUseId").String()
		part.Call.Result = &trace.Result{Content: bedrockContent(inner.take("content"))}
		part.Call.Result.Error = inner.is("status", "error")
		f.keep("toolResult", inner)
	default:
		return decodeBedrockFile(block)
	}
	part.rest = f.rest()
	return part
}

// bedrockContent reads a result's content. One plain JSON block equals its value.
func bedrockContent(blocks gjson.Result) trace.JSON {
	only := blocks.Get("0")
	if blocks.Get("#").Int() == 1 && only.Get("json").IsObject() && without(only, "json") == nil {
		return trace.JSON(only.Get("json").Raw)
	}
	return content(blocks, decodeBedrockBlock)
}

// decodeBedrockFile reads an image or a document. Any other block is a PartOther.
func decodeBedrockFile(block gjson.Result) Part {
	part := other(block)
	file := rawjson.First(block, "image", "document")
	data := file.Get("source.bytes").Str
	if data == "" {
		return part
	}
	format := file.Get("format").Str
	kind := cmp.Or(documentTypes[format], "application/"+format)
	if block.Get("image").Exists() {
		kind = "image/" + format
	}
	part.Kind = PartMedia
	part.Media = Media{Type: kind, Data: data, Name: file.Get("name").Str}
	return part
}

var documentTypes = map[string]string{
	"pdf": pdf, "txt": "text/plain", "md": "text/markdown", "csv": "text/csv", "html": "text/html",
}

func encodeBedrockBlock(part Part) trace.JSON {
	m := part.Media
	file := func(format string) object {
		return object{}.Text("format", format).Child("source", object{}.Text("bytes", m.Data))
	}
	switch {
	case part.Kind == PartText:
		return object{}.Text("text", part.Text).JSON()
	case part.Kind == PartCall:
		call := object{}.Text("toolUseId", part.Call.ID).Text("name", part.Call.Tool)
		return object{}.Child("toolUse", call.Set("input", argumentObject(part.Call.Args))).JSON()
	case part.Kind == PartResult:
		result := withBedrockResult(object{}.Text("toolUseId", part.Call.ID), resultOf(part.Call))
		return object{}.Set("toolResult", result).JSON()
	case part.Kind != PartMedia || m.URL != "":
		return nil
	case m.image():
		return object{}.Child("image", file(strings.TrimPrefix(m.Type, "image/"))).JSON()
	}
	for format, kind := range documentTypes {
		if kind == m.Type {
			name := strings.ReplaceAll(cmp.Or(m.Name, "file"), ".", "-")
			return object{}.Child("document", file(format).Text("name", name)).JSON()
		}
	}
	return nil
}

func isBedrockResultBlock(block gjson.Result) bool {
	known := rawjson.First(block, "text", "json", "image", "document", "video", "searchResult", "cachePoint").Exists()
	return known && !block.Get("type").Exists()
}

func withBedrockResult(block object, result *trace.Result) trace.JSON {
	blocks := rawjson.List(object{}.Text("text", result.Text()).JSON())
	if v := gjson.ParseBytes(result.Content); v.IsObject() {
		blocks = rawjson.List(object{}.Set("json", result.Content).JSON())
	} else if isListOf(v, isBedrockResultBlock) {
		blocks = result.Content
	}
	block = block.Set("content", blocks)
	if result.Error {
		block = block.Text("status", "error")
	}
	return block.JSON()
}

func bedrockAnswer(v gjson.Result) (Answer, error) {
	message := v.Get("output.message")
	if !message.IsObject() {
		return Answer{}, errors.New("the answer has no output.message")
	}
	usage := v.Get("usage")
	answer := Answer{
		Echo: []trace.JSON{trace.JSON(message.Raw)},
		Usage: trace.Usage{
			Input:  tokens(usage, "inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"),
			Output: tokens(usage, "outputTokens"),
		},
	}
	answer.Cached = tokens(usage, "cacheReadInputTokens")
	answer.endFor(v.Get("stopReason").Str)
	var parts []Part
	for _, block := range message.Get("content").Array() {
		part := decodeBedrockBlock(block)
		if block.Get("toolUse.type").Str == "server_tool_use" {
			part = providerCall(part.Call.ID, part.Call.Tool+"_call", part.Call.Args, nil)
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
