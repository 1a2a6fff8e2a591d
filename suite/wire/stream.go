package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// An assembler folds the events of a stream into the whole answer.
type assembler interface {
	add(name string, data gjson.Result)
	// progress says whether a tool call has begun, and whether the last event has come.
	progress() (calling, ended bool)
	// whole returns nil if the stream was cut.
	whole() *tree
}

var errCut = errors.New("the stream ended before the answer did")

// done is the data of the event that ends a Chat Completions stream.
const done = "[DONE]"

// Assemble returns the body of a successful answer, plain or streamed, as the
// whole answer in the provider's plain shape, with unknown fields kept. A cut
// stream, an error sent as a success, and anything that is no answer are errors.
// The body's own bytes decide its framing, since servers mislabel them.
func (p *Protocol) Assemble(contentType string, body []byte) (trace.JSON, error) {
	answer, err := p.fold(contentType, body)
	if err != nil {
		return nil, err
	}
	if _, err := p.Answer(answer); err != nil {
		return nil, err
	}
	return answer, nil
}

func (p *Protocol) fold(contentType string, body []byte) (trace.JSON, error) {
	text := bytes.TrimSpace(bytes.TrimPrefix(body, []byte(byteOrderMark)))
	if len(text) == 0 {
		return nil, errors.New("the answer is empty")
	}
	if text[0] == '{' {
		return bytes.Clone(text), nil
	}
	w := p.Watch()
	w.take(body)
	if text[0] != 0 {
		w.take([]byte("\n\n")) // a server may leave the last event open
	}
	switch whole := w.assembler.whole(); {
	case w.err != nil:
		return nil, w.err
	case w.events == 0 && !strings.Contains(contentType, "stream") && text[0] != '[':
		start := startOf(rawjson.View(text), 40)
		return nil, fmt.Errorf("the answer is neither JSON nor a stream: it starts with %q", start)
	case whole == nil:
		return nil, errCut
	default:
		return whole.JSON(), nil
	}
}

// Serve returns a whole answer as the body that t asks for.
func (p *Protocol) Serve(answer trace.JSON, t Transport) (contentType string, body []byte) {
	if !t.Stream {
		return "application/json", answer
	}
	return p.stream(gjson.ParseBytes(answer), t)
}

// A Watcher follows a streamed answer while it is relayed.
type Watcher struct {
	assembler assembler
	split     splitter
	events    int
	afterCR   bool
	begun     bool
	err       error
}

// Watch returns a Watcher for one answer, whose bytes must not be compressed.
func (p *Protocol) Watch() *Watcher { return &Watcher{assembler: p.assembler()} }

// Write takes the next bytes of the stream. It never fails.
func (w *Watcher) Write(chunk []byte) (int, error) {
	w.take(chunk)
	if len(chunk) > 0 {
		w.afterCR = chunk[len(chunk)-1] == '\r'
	}
	return len(chunk), nil
}

// Begun reports whether the model has put anything out. Before that a stream
// holds only announcements, and a request that fails can be sent again unnoticed.
func (w *Watcher) Begun() bool { return w.begun }

// Calling reports whether a call of one of the agent's tools has begun.
func (w *Watcher) Calling() bool {
	calling, _ := w.assembler.progress()
	return calling
}

// Ended reports whether an error, or the event after which a client may stop
// reading, has come whole. Some servers send neither, and just close the stream.
func (w *Watcher) Ended() bool {
	_, ended := w.assembler.progress()
	return ended || w.err != nil
}

// Done reports whether the stream has Ended and nothing can follow, not even
// the rest of a line end. Until then, read on to the end of the body: Gemini may
// still send its usage, or close its list.
func (w *Watcher) Done() bool {
	_, open := w.assembler.(*geminiStream)
	mayGoOn := open || w.afterCR
	return w.err != nil || (w.Ended() && !mayGoOn)
}

func (w *Watcher) take(chunk []byte) {
	if w.split == nil {
		chunk = bytes.TrimLeft(chunk, " \t\r\n")
		if len(chunk) == 0 {
			return
		}
		switch chunk[0] {
		case '[':
			w.split = splitList()
		case 0:
			w.split = splitFrames()
		default:
			w.split = splitSSE()
		}
	}
	if w.err == nil {
		err := w.split(chunk, w.event)
		w.err = cmp.Or(w.err, err)
	}
}

func (w *Watcher) event(e event) {
	w.events++
	if w.err != nil {
		return
	}
	if string(e.data) == done {
		w.assembler.add(done, gjson.Result{})
		return
	}
	invalid := trace.Valid(e.data)
	switch v := gjson.ParseBytes(e.data); {
	case invalid == nil && errorIn(v) != nil:
		w.err = errorIn(v)
	case invalid == nil && errorIn(v.Get("response")) != nil:
		w.err = errorIn(v.Get("response"))
	case invalid == nil && (e.name == "error" || v.Get("type").Str == "error"):
		w.err = &sentError{v}
	case e.name == "error":
		w.err = &sentError{gjson.ParseBytes(trace.String(string(e.data)))}
	case e.name == "ping":
	case invalid != nil:
		w.err = fmt.Errorf("the stream is cut or damaged: event %d is %w", w.events, invalid)
	case v.IsObject():
		w.begun = w.begun || !announces(cmp.Or(v.Get("type").Str, e.name), v)
		w.assembler.add(e.name, v)
	}
}

// announces reports whether an event only says that an answer is coming.
func announces(name string, v gjson.Result) bool {
	switch name {
	case "response.created", "response.queued", "response.in_progress", "message_start", "messageStart", "ping":
		return true
	}
	choices := v.Get("choices")
	if !choices.IsArray() {
		return false
	}
	for key, value := range choices.Get("0.delta").ForEach {
		if key.Str != "role" && value.String() != "" {
			return false
		}
	}
	return true
}

// A sentError is an error that a provider sent under a success status.
type sentError struct{ detail gjson.Result }

func (e *sentError) Error() string { return "the provider sent an error: " + messageOf(e.detail) }

// errorIn returns the error that an answer or an event holds, if any.
func errorIn(v gjson.Result) error {
	detail := v.Get("error")
	switch detail.Raw {
	case "", "null", "false", `""`, "{}":
		return nil
	}
	return &sentError{detail}
}
