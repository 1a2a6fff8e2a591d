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
func splitSSE() splitter {
	var line, data []byte
	var name string
	afterCR := false
	endLine := func(emit func(event)) {
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); {
		case len(line) == 0:
			if whole := bytes.TrimSpace(data); len(whole) > 0 {
				emit(event{name, whole})
			}
			name, data = "", data[:0]
		case string(field) == "data":
			data = append(append(data, value...), '\n')
		case string(field) == "event":
			name = string(value)
		case string(field) == "error": // llama.cpp
			name, data = "error", append(data, value...)
		}
		line = line[:0]
	}
	return func(chunk []byte, emit func(event)) error {
		for len(chunk) > 0 {
			if afterCR && chunk[0] == '\n' {
				chunk = chunk[1:]
			}
			afterCR = false
			end := bytes.IndexAny(chunk, "\r\n")
			if end < 0 {
				line = append(line, chunk...)
				break
			}
			line, afterCR, chunk = append(line, chunk[:end]...), chunk[end] == '\r', chunk[end+1:]
			endLine(emit)
		}
		return nil
	}
}

// splitList reads the objects of a JSON list.
func splitList() splitter {
	var data []byte
	depth, quoted, escaped := 0, false, false
	return func(chunk []byte, emit func(event)) error {
		for _, c := range chunk {
			if depth == 0 && c != '{' {
				continue
			}
			data = append(data, c)
			switch {
			case escaped:
				escaped = false
			case quoted:
				escaped, quoted = c == '\\', c != '"'
			case c == '"':
				quoted = true
			case c == '{':
				depth++
			case c == '}':
				if depth--; depth == 0 {
					emit(event{data: data})
					data = data[:0]
				}
			}
		}
		return nil
	}
}

// writeSSE frames events as server-sent events.
func writeSSE(events []event) (contentType string, body []byte) {
	for _, e := range events {
		if e.name != "" {
			body = append(append(append(body, "event: "...), e.name...), '\n')
		}
		body = append(append(append(body, "data: "...), oneLine(e.data)...), "\n\n"...)
	}
	return "text/event-stream", body
}

func oneLine(raw trace.JSON) trace.JSON {
	if bytes.IndexByte(raw, '\n') < 0 && bytes.IndexByte(raw, '\r') < 0 {
		return raw
	}
	return pretty.Ugly(raw)
}
