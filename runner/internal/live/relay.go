package live

import (
	"errors"
	"io"
	"net/http"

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

// Read returns the body of a response. It calls alive whenever bytes arrive.
func (r *Relay) Read(p *wire.Protocol, response *http.Response, alive func()) ([]byte, error) {
	if r == nil || response.Header.Get("Content-Encoding") != "" {
		return ReadBody(aliveReader{response.Body, alive}, response.ContentLength, response.Header)
	}
	var body []byte
	sent, calling, watch, chunk := 0, false, p.Watch(), make([]byte, 16<<10)
	defer func() { r.held = body[sent:] }()
	for {
		n, err := response.Body.Read(chunk)
		alive()
		if body = append(body, chunk[:n]...); len(body) > MaxBody {
			return nil, ErrTooLarge
		}
		_, _ = watch.Write(chunk[:n])
		if watch.Done() || errors.Is(err, io.EOF) {
			return body, nil
		} else if err != nil {
			return nil, err
		}
		if !calling && watch.Calling() {
			if calling = true; r.Calling != nil {
				r.Calling()
			}
		}
		if !watch.Ended() && (!calling || !r.HoldCalls) {
			r.send(response.Header, body[sent:])
			sent = len(body)
		}
	}
}

func (r *Relay) send(header http.Header, data []byte) {
	if !r.started {
		r.started = true
		for name, values := range Forwarded(header) {
			r.To.Header()[name] = values
		}
	}
	// An agent that has gone away shows in the request's context.
	_, _ = r.To.Write(data)
	_ = http.NewResponseController(r.To).Flush()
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
