package trace

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// RequestEffect returns the effect of a request that the given call caused; cause is nil where none did. Rules that
// come from For also go by what else the tool sent, and by the effect that the request had in the recording.
func (r *Rules) RequestEffect(h *HTTP, cause *Call) Effect {
	effect, settled := r.ownEffect(h, cause)
	if settled || r.shown == nil {
		return effect
	}
	if h.onlyAsks() && r.shown.sendsWrites[r.Name(cause.Tool)] {
		return EffectRead
	}
	return r.recordedEffect(h)
}

// ownEffect returns the effect that follows from a request and its tool alone. It is not settled if the request is a
// write only because its tool is one.
func (r *Rules) ownEffect(h *HTTP, cause *Call) (effect Effect, settled bool) {
	declared := r.Service(h).Effect
	inWriteTool := cause != nil && r.Effect(cause.Tool) == EffectWrite
	switch {
	case declared == EffectRead && inWriteTool && h.Mutates():
		// A rule knows a request by its URL, which a GraphQL service's queries share with its mutations.
		return EffectWrite, true
	case declared != "":
		return declared, true
	case h.Provider != "" && h.Undecoded == "", h.ModelCall():
		return EffectRead, true
	case cause != nil && r.Effect(cause.Tool) == EffectNone:
		return EffectNone, true
	case h.Grant() != "":
		return EffectRead, true
	case h.Alters(), h.Mutates():
		return EffectWrite, true
	case cause != nil:
		effect = r.Effect(cause.Tool)
		return effect, effect != EffectWrite
	case h.onlyAsks():
		return EffectRead, true
	}
	return EffectWrite, true
}

// Safe reports whether the request is a GET or a HEAD.
func (h *HTTP) Safe() bool { return h.Method == http.MethodGet || h.Method == http.MethodHead }

// onlyAsks reports whether the request's own protocol says that it changes nothing.
func (h *HTTP) onlyAsks() bool { return h.Safe() || h.onlyQueries() }

// Alters reports whether the request is a PUT, a PATCH or a DELETE. A POST may be either: many searches are one.
func (h *HTTP) Alters() bool {
	return h.Method == http.MethodPut || h.Method == http.MethodPatch || h.Method == http.MethodDelete
}

// Grant returns the grant type of a request for an OAuth token, or "" for any other request.
func (h *HTTP) Grant() string {
	const field = "grant_type"
	if h.Alters() {
		return ""
	}
	_, query, _ := strings.Cut(h.URL, "?")
	var fields JSON
	switch {
	case strings.Contains(query, field):
		fields = formValue(query)
	case strings.Contains(string(h.Body), field):
		fields = bodyValue(h)
		if text := gjson.ParseBytes(fields); text.Type == gjson.String {
			fields = formValue(text.Str) // a form that was sent without its Content-Type
		}
	}
	if grant := gjson.GetBytes(fields, field).Str; isOAuthGrant(grant) {
		return grant
	}
	return ""
}

// isOAuthGrant tells OAuth's grant types from the values of a field that only has the same name, as in an application
// for a research grant. An extension's type is a URI, and vendors name theirs after the standard ones.
func isOAuthGrant(grant string) bool {
	endings := []string{"authorization_code", "password", "_credential", "_credentials", "_token"}
	endsSo := func(ending string) bool { return strings.HasSuffix(grant, ending) }
	return slices.ContainsFunc(endings, endsSo) || strings.HasPrefix(grant, "urn:") || strings.Contains(grant, "://")
}
