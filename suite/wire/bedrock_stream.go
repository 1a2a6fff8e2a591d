package wire

import (
	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

type bedrockStream struct {
	answer                  tree
	blocks                  blockSet
	calling, stopped, ended bool
}

func (s *bedrockStream) progress() (calling, ended bool) { return s.calling, s.ended }

func (s *bedrockStream) add(name string, v gjson.Result) {
	const padding = "p"
	switch name {
	case "messageStart":
		s.answer.at("output").at("message").updateAll(v, padding)
	case "contentBlockStart":
		s.blocks.at(v.Get("contentBlockIndex")).updateAll(v.Get("start"))
		s.calling = s.calling || v.Get("start.toolUse").Exists()
	case "contentBlockDelta":
		block := s.blocks.at(v.Get("contentBlockIndex"))
		for key, value := range v.Get("delta").ForEach {
			switch {
			case key.Str == "toolUse":
				block.input.grow(value.Get("input"))
			case key.Str == "citation":
				block.at("citationsContent").at("citations").push().put(value)
			case key.Str == "reasoningContent" && !value.Get("redactedContent").Exists():
				block.at(key.Str).at("reasoningText").grow(value)
			default:
				block.at(key.Str).grow(value)
			}
		}
	case "messageStop", "metadata":
		s.answer.updateAll(v, padding)
		s.stopped = s.stopped || name == "messageStop"
		s.ended = s.stopped && name == "metadata"
	}
}

func (s *bedrockStream) whole() *tree {
	if !s.stopped {
		return nil
	}
	content := s.answer.at("output").at("message").at("content")
	content.become('[')
	for _, block := range s.blocks.inOrder() {
		if block.members["toolUse"] != nil {
			block.at("toolUse").at("input").set(arguments(block.input.value()))
		}
		if text := block.members["text"]; text != nil && block.members["citationsContent"] != nil {
			*block.at("citationsContent").at("content").push().at("text") = *text
			*text = tree{}
		}
		*content.push() = block.tree
	}
	return &s.answer
}

func streamBedrock(v gjson.Result, _ Transport) (string, []byte) {
	message := v.Get("output.message")
	body := appendFrame(nil, "messageStart", except(message, "content").JSON())
	for n, block := range message.Get("content").Array() {
		send := func(name, field string, value object) {
			body = appendFrame(body, name, object{}.Number("contentBlockIndex", n).Set(field, value.OrNil()).JSON())
		}
		delta := func(value object) { send("contentBlockDelta", "delta", value) }
		call := block.Get("toolUse")
		thought := block.Get("reasoningContent.reasoningText")
		switch {
		case call.IsObject():
			send("contentBlockStart", "start", except(block, "toolUse").Child("toolUse", except(call, "input")))
			delta(object{}.Child("toolUse", object{}.Text("input", argumentText(trace.JSON(call.Get("input").Raw)))))
		case thought.IsObject():
			for key, value := range thought.ForEach {
				delta(object{}.Child("reasoningContent", object{}.Set(key.Str, trace.JSON(value.Raw))))
			}
		default:
			delta(except(block))
		}
		send("contentBlockStop", "", nil)
	}
	end := object{}.Copy("stopReason", v).Copy("additionalModelResponseFields", v)
	body = appendFrame(body, "messageStop", end.JSON())
	metadata := except(v, "output", "stopReason", "additionalModelResponseFields")
	return framesType, appendFrame(body, "metadata", metadata.JSON())
}
