package gateway

import (
	"bytes"
	"fmt"
	"net/http"
	"time"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/mcp"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Record returns the gateway of a recording, which passes every request on through the Forwarder.
func Record(w *world.Recording, f *Forwarder, start mcp.Starter) *Gateway {
	return &Gateway{journal: w.Journal, mode: &recording{w, f}, tools: mcp.Record(w, f.forwardDirect, start)}
}

// forwardDirect sends a request to the host that it names.
func (f *Forwarder) forwardDirect(r *http.Request, body []byte) (*http.Response, error) {
	direct := directRequest(r)
	direct.raw = body
	direct.Header.Del("Content-Encoding")
	return f.forward(direct)
}

type recording struct {
	world *world.Recording
	*Forwarder
}

// release leaves the buffer to the collector, since the transport may still be reading it.
func (m *recording) release(*bytes.Buffer) {}

// A response is a real model's, whole.
type response struct {
	status int
	header http.Header
	body   []byte
}

func (m *recording) model(w http.ResponseWriter, r *request, q live.Question) error {
	x, err := m.world.OpenModel(q.Protocol, q.Request, q.Transport)
	if err != nil {
		return err
	}
	if x == nil {
		refuseModel(w, m.world.Journal, q.Protocol, nil)
		return nil
	}
	relay, end := relayFor(w, m.world.Journal, q.Transport)
	defer end()
	started := time.Now()
	var got response
	m.world.AwaitModel(func() { got, err = m.exchange(r, q.Protocol, relay) })
	if err != nil {
		m.world.ModelFailed(x, err.Error())
		if m.world.Ended() || relay.Started() {
			refuseModel(w, m.world.Journal, q.Protocol, relay)
			return nil
		}
		body := q.Protocol.Refusal(http.StatusBadGateway, "retake: "+err.Error())
		httpio.Respond(w, http.StatusBadGateway, "application/json", body)
		return nil
	}
	if answer, err := readAnswer(q.Protocol, got); err != nil {
		m.world.ModelFailed(x, err.Error())
	} else {
		q.Stamp(&answer)
		m.world.CloseModel(x, answer, time.Since(started))
	}
	end()
	if relay.Started() {
		relay.Finish()
		return nil
	}
	httpio.PassHeader(w, got.header)
	w.Header().Del("Content-Encoding")
	httpio.Respond(w, got.status, "", got.body)
	return nil
}

func (m *recording) exchange(r *request, p *wire.Protocol, relay *live.Relay) (response, error) {
	alive, stop := m.Live.Watch(func(slow live.Slow) {
		reason := fmt.Sprintf("the model's answer had not ended after %s", slow.Limit)
		if slow.Silent {
			reason = fmt.Sprintf("the model sent nothing for %s", slow.Limit)
		}
		m.world.Stop(doubt.Doubt{Kind: doubt.Outage, Reason: reason, Next: "record it again, or raise timeout"})
	})
	defer stop()
	got, err := m.forward(r)
	if err != nil {
		return response{}, err
	}
	defer got.Body.Close()
	body, err := relay.Read(p, got, alive)
	return response{got.StatusCode, got.Header, body}, err
}

// readAnswer returns what a trace keeps of a model's response: an answer, or a refusal that the request itself
// earned. Anything else is an error.
func readAnswer(p *wire.Protocol, got response) (trace.Model, error) {
	if got.status/100 == 2 {
		reply, err := live.Parse(p, got.header, got.body)
		return trace.Model{Answer: reply.Answer, Served: reply.Served}, err
	}
	refusal := wire.ReadFailure(got.status, got.header, got.body)
	if refusal.Retry || refusal.Denied || got.status/100 != 4 {
		return trace.Model{}, fmt.Errorf("HTTP %d: %s", got.status, refusal.Message)
	}
	if trace.Valid(got.body) != nil {
		return trace.Model{Status: got.status, Answer: p.Refusal(got.status, refusal.Message)}, nil
	}
	return trace.Model{Status: got.status, Answer: got.body}, nil
}
