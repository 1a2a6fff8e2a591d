package mockmodel

import (
	"encoding/json"
	"maps"
	"net/http"

	"github.com/tidwall/gjson"
)

// converseAsMessages writes a request to Bedrock's Converse API as one to Claude.
func converseAsMessages(in gjson.Result) []byte {
	var tools, messages []object
	for _, spec := range in.Get("toolConfig.tools.#.toolSpec").Array() {
		schema := spec.Get("inputSchema.json").Value()
		tools = append(tools, object{"name": spec.Get("name").Str, "input_schema": schema})
	}
	for _, message := range in.Get("messages").Array() {
		blocks := claudeBlocks(message.Get("content"))
		messages = append(messages, object{"role": message.Get("role").Str, "content": blocks})
	}
	body, _ := json.Marshal(object{ // it holds only plain values
		"anthropic_version": "bedrock-2023-05-31", "max_tokens": 2048,
		"system": claudeBlocks(in.Get("system")), "tools": tools, "messages": messages,
	})
	return body
}

func claudeBlocks(content gjson.Result) []object {
	blocks := []object{}
	for _, b := range content.Array() {
		call := b.Get("toolUse")
		result := b.Get("toolResult")
		thought := b.Get("reasoningContent.reasoningText")
		block := object{"type": "text", "text": b.Get("text").Str}
		switch {
		case call.Exists():
			block = object{"type": "tool_use", "id": call.Get("toolUseId").Str, "name": call.Get("name").Str}
			block["input"] = call.Get("input").Value()
		case result.Exists():
			block = object{"type": "tool_result", "tool_use_id": result.Get("toolUseId").Str}
			block["content"] = claudeBlocks(result.Get("content"))
		case thought.Exists():
			block = object{"type": "thinking", "thinking": thought.Get("text").Str}
			block["signature"] = thought.Get("signature").Str
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// converseBlock returns one of Claude's blocks as Converse has it: whole, and as a stream's start and deltas.
func converseBlock(b gjson.Result) (whole, start object, deltas []object) {
	switch b.Get("type").Str {
	case "tool_use":
		call := object{"toolUseId": b.Get("id").Str, "name": b.Get("name").Str}
		start = object{"toolUse": maps.Clone(call)}
		call["input"] = b.Get("input").Value()
		return object{"toolUse": call}, start, []object{{"toolUse": object{"input": b.Get("input").Raw}}}
	case "thinking":
		text := b.Get("thinking").Str
		signature := b.Get("signature").Str
		whole = object{"reasoningContent": object{"reasoningText": object{"text": text, "signature": signature}}}
		return whole, nil, []object{
			{"reasoningContent": object{"text": text}}, {"reasoningContent": object{"signature": signature}},
		}
	}
	whole = object{"text": b.Get("text").Str}
	return whole, nil, []object{whole}
}

func converseMetadata(answer gjson.Result) object {
	input := answer.Get("usage.input_tokens").Int()
	output := answer.Get("usage.output_tokens").Int()
	usage := object{"inputTokens": input, "outputTokens": output, "totalTokens": input + output}
	return object{"usage": usage, "metrics": object{"latencyMs": 1}}
}

func converseAnswer(answer gjson.Result) object {
	var blocks []object
	for _, b := range answer.Get("content").Array() {
		whole, _, _ := converseBlock(b)
		blocks = append(blocks, whole)
	}
	out := converseMetadata(answer)
	out["output"] = object{"message": object{"role": "assistant", "content": blocks}}
	out["stopReason"] = answer.Get("stop_reason").Str
	return out
}

func streamConverse(w http.ResponseWriter, answer gjson.Result) {
	sendFrame(w, "messageStart", object{"role": "assistant"})
	for i, b := range answer.Get("content").Array() {
		_, start, deltas := converseBlock(b)
		if start != nil {
			sendFrame(w, "contentBlockStart", object{"contentBlockIndex": i, "start": start})
		}
		for _, delta := range deltas {
			sendFrame(w, "contentBlockDelta", object{"contentBlockIndex": i, "delta": delta})
		}
		sendFrame(w, "contentBlockStop", object{"contentBlockIndex": i})
	}
	sendFrame(w, "messageStop", object{"stopReason": answer.Get("stop_reason").Str})
	sendFrame(w, "metadata", converseMetadata(answer))
}
