package wire

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream/eventstreamapi"
	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
)

// framesType is the content type of AWS's binary event stream, in which Bedrock answers.
const framesType = "application/vnd.amazon.eventstream"

var errFrame = errors.New("the stream has a damaged frame")

// splitFrames reads AWS's event stream.
func splitFrames() splitter {
	var pending []byte
	decoder := eventstream.NewDecoder()
	return func(chunk []byte, emit func(event)) error {
		pending = append(pending, chunk...)
		for startsWithWholeFrame(pending) {
			rest := bytes.NewReader(pending)
			frame, err := decoder.Decode(rest, nil)
			if err != nil {
				return errFrame
			}
			pending = pending[len(pending)-rest.Len():]
			emit(eventIn(frame))
		}
		return nil
	}
}

// eventIn unwraps a model's own event, and names an exception "error".
func eventIn(frame eventstream.Message) event {
	header := func(name string) string {
		if value := frame.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	switch name := header(eventstreamapi.EventTypeHeader); name {
	case "":
		kind := cmp.Or(header(eventstreamapi.ExceptionTypeHeader), header(eventstreamapi.ErrorCodeHeader))
		said := rawjson.First(gjson.ParseBytes(frame.Payload), "message", "Message").Str
		message := cmp.Or(said, header(eventstreamapi.ErrorMessageHeader), string(frame.Payload), kind)
		return event{"error", object{}.Text("type", kind).Text("message", message).JSON()}
	case chunkEvent:
		// What does not decode is no whole JSON either, and is reported as a damaged event.
		data, _ := base64.StdEncoding.DecodeString(gjson.GetBytes(frame.Payload, "bytes").Str)
		return event{data: data}
	default:
		return event{name, frame.Payload}
	}
}

// startsWithWholeFrame goes by the length that is a frame's first four bytes.
func startsWithWholeFrame(data []byte) bool {
	return len(data) >= 4 && int64(len(data)) >= int64(binary.BigEndian.Uint32(data))
}

func appendFrame(out []byte, name string, payload []byte) []byte {
	frame := eventstream.Message{Payload: payload}
	frame.Headers.Set(eventstreamapi.EventTypeHeader, eventstream.StringValue(name))
	frame.Headers.Set(eventstreamapi.ContentTypeHeader, eventstream.StringValue("application/json"))
	frame.Headers.Set(eventstreamapi.MessageTypeHeader, eventstream.StringValue(eventstreamapi.EventMessageType))
	buffer := bytes.NewBuffer(out)
	_ = eventstream.NewEncoder().Encode(buffer, frame) // it fails only on a long header, or on its writer
	return buffer.Bytes()
}
