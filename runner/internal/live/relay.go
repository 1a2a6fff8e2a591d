package live

import (
	"errors"
	"io"
	"net/http"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/suite/wire"
)

// A Relay passes a streamed answer to the agent as it arrives, but for its
// last event. That waits for Finish, so that the answer is in the take's trace
// before the agent can act on it. A nil Relay passes nothing on.
type Relay struct {
	To http.ResponseWriter
	// HoldCalls also keeps back everything from the first tool call on.
	HoldCalls bool
	// Calling, if set, is told when a tool call begins.
	Calling func()

	started bool
	held    []byte
}

// Started reports whether the agent has been sent anything.
func (r *Relay) Started() bool { return r != nil && r.started }

// Read returns the body of a response, and passes it on unless it is an error. It calls alive whenever bytes arrive.
func (r *Relay) Read(p *wire.Protocol, response *http.Response, alive func()) ([]byte, error) {
	source := aliveReader{response.Body, alive}
	compressed := response.Header.Get("Content-Encoding") != ""
	if r == nil || compressed || response.StatusCode/100 != 2 {
		return httpio.ReadBody(source, response.ContentLength, response.Header)
	}
	var body []byte
	sent := 0
	defer func() { r.held = body[sent:] }()
	calling := false
	watch := p.Watch()
	chunk := make([]byte, 16<<10)
	for {
		n, err := source.Read(chunk)
		body = append(body, chunk[:n]...)
		if len(body) > httpio.MaxBody {
			return nil, httpio.ErrTooLarge
		}
		_, _ = watch.Write(chunk[:n]) // a malformed stream fails when it is parsed
		if watch.Done() || errors.Is(err, io.EOF) {
			return body, nil
		}
		if err != nil {
			return nil, err
		}
		if !calling && watch.Calling() {
			calling = true
			if r.Calling != nil {
				r.Calling()
			}
		}
		// Until the model puts something out, a failure can still be tried again.
		keptBack := !watch.Begun() || watch.Ended() || (calling && r.HoldCalls)
		if !keptBack {
			r.send(response.Header, body[sent:])
			sent = len(body)
		}
	}
}

func (r *Relay) send(header http.Header, data []byte) {
	if !r.started {
		r.started = true
		httpio.PassHeader(r.To, header)
	}
	httpio.Send(r.To, data)
}

// Finish sends what was kept back.
func (r *Relay) Finish() { r.send(nil, r.held) }

type aliveReader struct {
	io.Reader
	alive func()
}

func (r aliveReader) Read(p []byte) (int, error) {
	defer r.alive()
	return r.Reader.Read(p)
}
