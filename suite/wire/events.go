package wire

import (
	"bytes"

	"github.com/tidwall/pretty"

	"github.com/retake/retake/suite/trace"
)

// An event is one piece of a streamed answer, in any framing.
type event struct {
	name string
	data []byte
}

// A splitter takes a stream's bytes, cut anywhere, and emits each event once
// it is whole. The event's data is valid only during the call.
type splitter func(chunk []byte, emit func(event)) error

const byteOrderMark = "\xef\xbb\xbf"

// splitSSE reads server-sent events, whose lines end in LF, CRLF or CR.
func splitSSE() splitter { return new(sseSplitter).split }

type sseSplitter struct {
	line, data []byte
	name       string
	afterCR    bool
}

func (s *sseSplitter) split(chunk []byte, emit func(event)) error {
	for len(chunk) > 0 {
		if s.afterCR && chunk[0] == '\n' {
			chunk = chunk[1:]
		}
		s.afterCR = false
		end := bytes.IndexAny(chunk, "\r\n")
		if end < 0 {
			s.line = append(s.line, chunk...)
			break
		}
		s.line = append(s.line, chunk[:end]...)
		s.afterCR = chunk[end] == '\r'
		chunk = chunk[end+1:]
		s.endLine(emit)
	}
	return nil
}

func (s *sseSplitter) endLine(emit func(event)) {
	line := bytes.TrimPrefix(s.line, []byte(byteOrderMark))
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch {
	case len(line) == 0:
		if whole := bytes.TrimSpace(s.data); len(whole) > 0 {
			emit(event{s.name, whole})
		}
		s.name = ""
		s.data = s.data[:0]
	case string(field) == "data":
		s.data = append(s.data, value...)
		s.data = append(s.data, '\n')
	case string(field) == "event":
		s.name = string(value)
	case string(field) == "error": // llama.cpp
		s.name = "error"
		s.data = append(s.data, value...)
	}
	s.line = s.line[:0]
}

// splitList reads the objects of a JSON list.
func splitList() splitter {
	var data []byte
	var item braces
	return func(chunk []byte, emit func(event)) error {
		for _, c := range chunk {
			if item.depth == 0 && c != '{' {
				continue
			}
			data = append(data, c)
			item.follow(c)
			if item.closed() {
				emit(event{data: data})
				data = data[:0]
			}
		}
		return nil
	}
}

// braces follows JSON text a byte at a time, to tell when an object is whole.
type braces struct {
	depth                  int
	begun, quoted, escaped bool
}

func (b *braces) closed() bool { return b.begun && b.depth == 0 }

func (b *braces) follow(c byte) {
	switch {
	case b.escaped:
		b.escaped = false
	case b.quoted:
		b.escaped = c == '\\'
		b.quoted = c != '"'
	case c == '"':
		b.quoted = true
	case c == '{':
		b.depth++
		b.begun = true
	case c == '}':
		b.depth--
	}
}

// writeSSE frames events as server-sent events.
func writeSSE(events []event) (contentType string, body []byte) {
	for _, e := range events {
		if e.name != "" {
			body = append(body, "event: "+e.name+"\n"...)
		}
		body = append(body, "data: "...)
		body = append(body, oneLine(e.data)...)
		body = append(body, "\n\n"...)
	}
	return "text/event-stream", body
}

func oneLine(raw trace.JSON) trace.JSON {
	if bytes.IndexByte(raw, '\n') < 0 && bytes.IndexByte(raw, '\r') < 0 {
		return raw
	}
	return pretty.Ugly(raw)
}
