package wire

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream/eventstreamapi"
)

// framesType is the content type of AWS's binary event stream, in which Bedrock answers.
const framesType = "application/vnd.amazon.eventstream"

var errFrame = errors.New("the stream has a damaged frame")

// splitFrames reads AWS's event stream. An exception is named "error".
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
			name := "error"
			if kind := frame.Headers.Get(eventstreamapi.EventTypeHeader); kind != nil {
				name = kind.String()
			}
			emit(event{name, frame.Payload})
		}
		return nil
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
