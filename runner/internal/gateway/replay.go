package gateway

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/mcp"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Replay returns the gateway of a take. It has no way to reach a service. upstreams says where the live models are.
func Replay(w *world.Replay, upstreams map[string]live.Upstream) *Gateway {
	return &Gateway{journal: w.Journal, mode: &replaying{w, upstreams}, tools: mcp.Replay(w)}
}

type replaying struct {
	world     *world.Replay
	upstreams map[string]live.Upstream
}

func (m *replaying) release(buffer *bytes.Buffer) { buffers.Put(buffer) }

func (m *replaying) model(w http.ResponseWriter, r *request, q live.Question) error {
	relay, end := relayFor(w, m.world.Journal, q.Transport)
	defer end()
	if relay != nil {
		// Without a seal, the world may stop the take before the agent learns of a call.
		relay.HoldCalls = m.world.Traffic == trace.TrafficProxy
	}
	q.Relay = relay
	q.Header = r.Header
	q.TakesErrors = true
	q.Provider, q.Upstream = m.liveModel(r, q.Protocol)
	answer, err := m.world.Model(r.Context(), q)
	end()
	switch {
	case err != nil:
		return err
	case answer == nil:
		refuseModel(w, m.world.Journal, q.Protocol, relay)
	case relay.Started():
		relay.Finish()
	case answer.Status != 0:
		httpio.RespondFinal(w, answer.Status, answer.Answer)
	default:
		contentType, body := q.Protocol.Serve(answer.Answer, q.Transport)
		httpio.Respond(w, http.StatusOK, contentType, body)
	}
	return nil
}

// liveModel says whom to ask if the recording has no answer. That is where Retake's own environment points. An agent
// that names a known provider's own host gets that provider, with the key whose dummy it sent.
func (m *replaying) liveModel(r *request, p *wire.Protocol) (*wire.Provider, *live.Upstream) {
	if r.provider == nil {
		// The request was not meant for the protocol's own provider, so only a base URL will do.
		return live.ByBaseURL(p), nil
	}
	if _, set := m.upstreams[r.provider.Name]; set || !r.direct {
		return r.provider, nil
	}
	for name, upstream := range m.upstreams {
		if upstream.URL == "" && strings.Contains(fmt.Sprint(r.Header), live.DummyKey(name)) {
			return r.provider, &upstream
		}
	}
	return r.provider, nil
}
