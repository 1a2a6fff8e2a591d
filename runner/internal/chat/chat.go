// Package chat is the client of a chat route that keeps no history. Like the
// page in a browser, it holds the messages, and adds each response to them.
package chat

import (
	"bytes"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A History is one conversation, in the shape that a route expects.
type History interface {
	// Say adds a turn of the user's.
	Say(text string)
	// Messages returns the conversation as a JSON list.
	Messages() trace.JSON
	// Receive adds the body of a successful response, and returns the tool calls that now wait for approval.
	// The error is one that the route sent in place of a reply.
	Receive(body []byte) ([]Approval, error)
}

// An Approval is a tool call that the route makes only if the user agrees.
type Approval struct {
	Tool string
	Args trace.JSON
	// Answer puts the user's decision into the history, which must then be sent again.
	Answer func(approved bool)
}

// events returns the data of each event if body is a stream of server-sent events, and else nil.
func events(body []byte) [][]byte {
	start := bytes.TrimSpace(body)
	isStream := false
	for _, field := range []string{"data:", "event:", "id:", "retry:", ":"} {
		isStream = isStream || bytes.HasPrefix(start, []byte(field))
	}
	if !isStream {
		return nil
	}
	var list [][]byte
	stream := wire.Events(func(data []byte) {
		if string(data) != "[DONE]" {
			list = append(list, bytes.Clone(data))
		}
	})
	_, _ = stream.Write(append(bytes.Clone(body), "\n\n"...)) // it never fails
	return list
}

// replyPaths are where a response's JSON, or an event's, may hold the reply, in the order in which they are tried.
var replyPaths = []string{
	"choices.0.message.content", "choices.0.delta.content", "message.content",
	"content", "reply", "text", "delta", "response", "answer", "message", "output",
}

// replyIn returns the text of a response of no particular shape.
func replyIn(body []byte) string {
	list := events(body)
	if list == nil {
		if text, ok := textField(body); ok {
			return text
		}
		return string(body)
	}
	var reply strings.Builder
	for _, data := range list {
		if text, ok := textField(data); ok {
			reply.WriteString(text)
		}
	}
	if reply.Len() == 0 {
		return bareWords(string(body))
	}
	return reply.String()
}

// bareWords joins a stream whose events are pieces of text. Their spaces count, which wire.Events would trim.
func bareWords(stream string) string {
	var text strings.Builder
	for line := range strings.Lines(stream) {
		if data, ok := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "data: "); ok && data != "[DONE]" {
			text.WriteString(data)
		}
	}
	return text.String()
}

func textField(data []byte) (string, bool) {
	if trace.Valid(data) != nil {
		return "", false
	}
	value := gjson.ParseBytes(data)
	if value.Type == gjson.String {
		return value.Str, true
	}
	for _, path := range replyPaths {
		if field := value.Get(path); field.Type == gjson.String {
			return field.Str, true
		}
	}
	return "", false
}
