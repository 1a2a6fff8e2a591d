package gateway

import (
	"net/http"
	"time"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/suite/trace"
)

func (m *replaying) service(w http.ResponseWriter, r *request, sent *trace.HTTP) {
	if q, ok := m.modelCallOf(r, sent); ok {
		m.deliver(w, r, m.world.ModelCall(r.Context(), sent, r.URL.Host, q))
		return
	}
	m.deliver(w, r, m.world.Request(sent, r.URL.Host))
}

// deliver gives the agent the response that the world has for its request. h is nil if the take has ended.
func (m *replaying) deliver(w http.ResponseWriter, r *request, h *trace.HTTP) {
	if h == nil {
		httpio.Refuse(w, m.world.Refusal())
		return
	}
	if h.Status == 0 {
		awaitGivingUp(r, h)
		httpio.Abort() // the service could not be reached then, either
	}
	setHeader(w, h)
	switch {
	case h.Method == http.MethodHead:
		w.WriteHeader(h.Status) // with the recorded length
	case h.GaveUpAfter > 0:
		w.WriteHeader(h.Status)
		httpio.Send(w, h.Response)
		awaitGivingUp(r, h)
	default:
		respond(w, r, h)
	}
}

func setHeader(w http.ResponseWriter, h *trace.HTTP) {
	for name, values := range h.Header {
		w.Header()[http.CanonicalHeaderKey(name)] = values
	}
	for _, name := range []string{"Content-Encoding", "Transfer-Encoding", "Retry-After-Ms"} {
		w.Header().Del(name)
	}
	if w.Header().Get("Retry-After") != "" {
		w.Header().Set("Retry-After", "0")
	}
	keepUntyped(w)
}

// respond sends a whole body, in the coding that the client expects and with checksums that fit it.
func respond(w http.ResponseWriter, r *request, h *trace.HTTP) {
	body := []byte(h.Response)
	if r.Header.Get("X-Amz-Target") != "" {
		body = httpio.FitMessageChecksums(r.body, body)
	}
	expectsGzip := h.Gzip == trace.GzipUnasked || (h.Gzip == trace.GzipOffered && httpio.AcceptsGzip(r.Header))
	if expectsGzip && len(body) > 0 {
		body = httpio.Gzip(body)
		w.Header().Set("Content-Encoding", "gzip")
	}
	httpio.FitChecksums(w.Header(), h.Method, h.Status, body)
	httpio.Respond(w, h.Status, "", body)
}

// awaitGivingUp stays silent where the service did, until the agent's own timeout ends the request as it did in the
// recording. An agent that has become far more patient is not kept waiting.
func awaitGivingUp(r *request, h *trace.HTTP) {
	const grace = 5 * time.Second
	if h.GaveUpAfter <= 0 {
		return
	}
	select {
	case <-r.Context().Done():
	case <-time.After(2*time.Duration(h.GaveUpAfter)*time.Millisecond + grace):
	}
}
