package gateway

import (
	"context"
	"net/http"
	"slices"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/mcp"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
)

// Fill returns the gateway of a take that "retake fill" repeats. It sends to a service what the world tells it to.
func Fill(w *world.Filling, forwarder *Forwarder, start mcp.Starter) *Gateway {
	replay := &replaying{world: w.Replay, upstreams: forwarder.Live.Upstreams}
	tools := mcp.Fill(w, forwarder.forwardDirect, start, forwarder.Live.Stall)
	return &Gateway{journal: w.Journal, mode: &filling{replay, w, forwarder}, tools: tools}
}

type filling struct {
	*replaying
	filling   *world.Filling
	forwarder *Forwarder
}

func (m *filling) service(w http.ResponseWriter, r *request, sent *trace.HTTP) {
	if sent.Provider != "" || sent.ModelCall() || overridesMethod(r) {
		m.replaying.service(w, r, sent)
		return
	}
	m.deliver(w, r, m.filling.Request(sent, r.URL.Host, func(h *trace.HTTP) error { return m.perform(r, h) }))
}

// overridesMethod reports whether a request asks its service to take it for another method, as a GET for a DELETE.
func overridesMethod(r *request) bool {
	headers := []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"}
	isSent := func(name string) bool { return r.Header.Get(name) != "" }
	return r.URL.Query().Has("_method") || slices.ContainsFunc(headers, isSent)
}

// perform sends a request to its service, and fills in the response.
func (m *filling) perform(r *request, h *trace.HTTP) error {
	ctx, cancel := context.WithTimeout(r.Context(), m.forwarder.Live.Stall)
	defer cancel()
	bounded := *r
	bounded.Request = r.WithContext(ctx)
	got, err := m.forwarder.forwardUnaltered(&bounded)
	if err != nil {
		return err
	}
	defer got.Body.Close()
	keepHead(h, r, got, m.filling.Redactor)
	h.Response, err = httpio.ReadBody(got.Body, -1, got.Header)
	return err
}
