package mockmodel

import (
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type object = map[string]any

// with returns a copy of o with more fields.
func with(o, more object) object {
	out := object{}
	for _, fields := range []object{o, more} {
		for k, v := range fields {
			out[k] = v
		}
	}
	return out
}

// An event is one server-sent event. Data that is a string is sent as it is.
type event struct {
	name string
	data any
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("mockmodel: this protocol needs a call's arguments to be JSON: %v", err))
	}
	return data
}

func sendJSON(w http.ResponseWriter, status int, body any, cut bool) {
	data := encode(body)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if cut {
		abort(w, data[:len(data)/2])
	}
	_, _ = w.Write(data)
}

// sendEvents flushes each event, and calls resume halfway.
func sendEvents(w http.ResponseWriter, events []event, cut bool, resume func() bool) {
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	for i, e := range events {
		data, literal := e.data.(string)
		if !literal {
			data = string(encode(e.data))
		}
		frame := "data: " + data + "\n\n"
		if e.name != "" {
			frame = "event: " + e.name + "\n" + frame
		}
		if cut && i == len(events)/2 {
			abort(w, []byte(frame[:len(frame)/2]))
		}
		_, _ = w.Write([]byte(frame))
		_ = http.NewResponseController(w).Flush()
		if i == len(events)/2 && !resume() {
			abort(w, nil)
		}
	}
}

// abort sends last and drops the connection.
func abort(w http.ResponseWriter, last []byte) {
	_, _ = w.Write(last)
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// pieces splits text as a stream delivers it.
func pieces(text string) []string {
	var out []string
	for piece := range slices.Chunk([]rune(text), 9) {
		out = append(out, string(piece))
	}
	return out
}

// tokens estimates usage, at four bytes a token.
func tokens(r *Request, reply Reply) (in, out int) {
	in = len(r.Instructions)
	for _, m := range r.Messages {
		in += len(m.Text) + len(m.Call.Args)
	}
	out = len(reply.Text) + len(reply.Thinking)
	for _, c := range reply.Calls {
		out += len(c.Name) + len(c.Args)
	}
	return in/4 + 1, out/4 + 1
}

// sign returns a signature that any Server can check, so that a recorded block stays valid after a restart.
func sign(text string) string {
	sum := sha512.Sum512([]byte(text))
	return base64.StdEncoding.EncodeToString(slices.Repeat(sum[:63], 4))
}

// content is a message's content: a string, or a list of blocks. A string reads as one text block.
type content []block

// A block has the fields of the content parts of OpenAI and Anthropic.
type block struct {
	Type, Text          string
	ID, Name            string
	Input               json.RawMessage
	ToolUseID           string `json:"tool_use_id"`
	Content             json.RawMessage
	Thinking, Signature string
}

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if data[0] == '"' && json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]block)(c))
}

func (c content) text() string {
	var texts []string
	for _, b := range c {
		if b.Text != "" {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}
