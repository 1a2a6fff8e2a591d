package gateway

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/retake/retake/runner/internal/cloud"
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/wire"
)

// WebSocketRefused is the doubt about an agent that talks to a model over a WebSocket, at a host or a path.
func WebSocketRefused(where string) doubt.Doubt {
	return world.Unanswerable(
		"the agent opened a WebSocket to a model API at "+where+", which Retake can neither record nor replay",
		"have it use the provider's HTTP API")
}

// answerAtOnce answers the requests to a provider that are no part of a run, and reports whether r was one.
func (g *Gateway) answerAtOnce(w http.ResponseWriter, r *request, route string) bool {
	switch {
	case r.provider == nil:
		return false
	case r.provider == cloud.Vertex && route == cloud.TokenPath:
		httpio.Respond(w, http.StatusOK, "application/json", []byte(cloud.TokenAnswer))
		return true
	case !strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		return false
	}
	refusal := WebSocketRefused(route)
	// An API that is served over HTTP too has clients that fall back to that on this status.
	if wire.Route(http.MethodPost, route) == nil {
		g.journal.Stop(refusal)
	} else {
		g.journal.Note("The agent was refused a WebSocket at " + route + ", and told to use HTTP.")
	}
	http.Error(w, "retake: "+refusal.Error(), http.StatusUpgradeRequired)
	return true
}

// modelProviderAt returns the provider at a host, unless it is a cloud. A cloud's
// host serves much else, and counts as a provider only for a model request.
func modelProviderAt(host string) *wire.Provider {
	if provider := wire.ProviderAt(host); provider != nil && !provider.Cloud() {
		return provider
	}
	return nil
}

func (m *recording) heldAsService(*request) bool { return false }

func (m *replaying) heldAsService(r *request) bool {
	return m.world.Recording().Reached(func(u *url.URL) bool { return u.Host == r.URL.Host && u.Path == r.URL.Path })
}
