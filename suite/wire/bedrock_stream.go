package wire

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// A frame of AWS's event stream is its length, the length of its headers and a
// checksum; the headers; the payload; and a checksum of all that.
const (
	preludeSize  = 12
	checksumSize = 4
	stringHeader = 7
)

var errFrame = errors.New("the stream has a damaged frame")

func splitFrames() splitter {
	var pending []byte
	intact := func(b []byte) bool {
		end := len(b) - checksumSize
		return crc32.ChecksumIEEE(b[:end]) == binary.BigEndian.Uint32(b[end:])
	}
	return func(chunk []byte, emit func(event)) error {
		for pending = append(pending, chunk...); len(pending) >= preludeSize; {
			size, headers := int64(binary.BigEndian.Uint32(pending)), int64(binary.BigEndian.Uint32(pending[4:]))
			if !intact(pending[:preludeSize]) || size < preludeSize+headers+checksumSize {
				return errFrame
			}
			if int64(len(pending)) < size {
				break
			}
			name, ok := eventName(pending[preludeSize : preludeSize+headers])
			if !ok || !intact(pending[:size]) {
				return errFrame
			}
			emit(event{name, pending[preludeSize+headers : size-checksumSize]})
			pending = pending[size:]
		}
		return nil
	}
}

// eventName reads a frame's headers. An exception is named "error".
func eventName(headers []byte) (name string, ok bool) {
	sizes := []int{0, 0, 1, 2, 4, 8, -1, -1, 8, 16} // by type; -1 is a length and then bytes
	name = "error"
	for len(headers) > 0 {
		n := int(headers[0])
		if len(headers) < n+2 || int(headers[n+1]) >= len(sizes) {
			return "", false
		}
		key, size, rest := string(headers[1:n+1]), sizes[headers[n+1]], headers[n+2:]
		if size < 0 && len(rest) >= 2 {
			size, rest = int(binary.BigEndian.Uint16(rest)), rest[2:]
		}
		if size < 0 || len(rest) < size {
			return "", false
		}
		if headers = rest[size:]; key == ":event-type" {
			name = string(rest[:size])
		}
	}
	return name, true
}

func appendFrame(out []byte, name string, payload []byte) []byte {
	var headers []byte
	for _, h := range [][2]string{{":event-type", name}, {":content-type", "application/json"}, {":message-type", "event"}} {
		headers = append(append(append(headers, byte(len(h[0]))), h[0]...), stringHeader)
		headers = append(binary.BigEndian.AppendUint16(headers, uint16(len(h[1]))), h[1]...)
	}
	start := len(out)
	out = binary.BigEndian.AppendUint32(out, uint32(preludeSize+len(headers)+len(payload)+checksumSize))
	out = binary.BigEndian.AppendUint32(out, uint32(len(headers)))
	out = binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out[start:]))
	out = append(append(out, headers...), payload...)
	return binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out[start:]))
}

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
			*block.at("citationsContent").at("content").push().at("text"), *text = *text, tree{}
		}
		*content.push() = block.tree
	}
	return &s.answer
}

func streamBedrock(v gjson.Result, _ Transport) (string, []byte) {
	message := v.Get("output.message")
	body := appendFrame(nil, "messageStart", except(message, "content").json())
	for n, block := range message.Get("content").Array() {
		send := func(name, field string, value object) {
			body = appendFrame(body, name, object{}.number("contentBlockIndex", n).set(field, value.orNil()).json())
		}
		delta := func(value object) { send("contentBlockDelta", "delta", value) }
		switch call, thought := block.Get("toolUse"), block.Get("reasoningContent.reasoningText"); {
		case call.IsObject():
			send("contentBlockStart", "start", except(block, "toolUse").child("toolUse", except(call, "input")))
			delta(object{}.child("toolUse", object{}.text("input", argumentText(trace.JSON(call.Get("input").Raw)))))
		case thought.IsObject():
			for key, value := range thought.ForEach {
				delta(object{}.child("reasoningContent", object{}.set(key.Str, trace.JSON(value.Raw))))
			}
		default:
			delta(except(block))
		}
		send("contentBlockStop", "", nil)
	}
	body = appendFrame(body, "messageStop", object{}.copy("stopReason", v).copy("additionalModelResponseFields", v).json())
	return "application/vnd.amazon.eventstream", appendFrame(body, "metadata", except(v, "output", "stopReason", "additionalModelResponseFields").json())
}
