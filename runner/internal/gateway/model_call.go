package gateway

import (
	"strings"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// modelCallOf returns the question for a live model if a request is an embedding, a token count or their like.
func (m *replaying) modelCallOf(r *request, sent *trace.HTTP) (q live.Question, ok bool) {
	if !sent.ModelCall() {
		return q, false
	}
	q.Protocol, q.Request, q.Transport, ok = wire.ModelCall(r.path, r.body)
	q.Header = r.Header
	q.Host = r.host()
	if r.provider != nil {
		q.Provider, q.Upstream = m.liveModel(r, q.Protocol)
		return q, ok
	}
	// Retake has no key for a service that only embeds and reranks, so the agent's own goes to that host alone.
	q.Provider = &wire.Provider{Name: r.URL.Host, DefaultURL: "https://" + r.URL.Host}
	_, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	q.Upstream = &live.Upstream{Key: key}
	return q, ok
}
