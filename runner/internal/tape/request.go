package tape

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

func (r *Recording) requestQuery(h *trace.HTTP, cause *trace.Call) query {
	name, args := r.rules.RequestIn(h, cause)
	// Paths that differ only in their ids are one endpoint.
	segments := strings.Split(name, "/")
	for i := min(3, len(segments)); i < len(segments); i++ {
		if strings.ContainsAny(segments[i], "0123456789") {
			segments[i] = "*"
		}
	}
	return query{channel: requests, name: h.Provider + name, args: args, family: strings.Join(segments, "/")}
}

// Request fills in the response of h, a redacted request that was sent inside
// the call cause (or nil), and returns a note as Answer does.
func (t *Tape) Request(h *trace.HTTP, cause *trace.Call) (note string) {
	q := t.requestQuery(h, cause)
	m := t.find(q, t.rules.RequestEffect(h, cause), t.rules.Service(h).Nearest || cause != nil && t.rules.Tools[cause.Tool].Nearest)
	h.From, h.Like = m.from, m.like()
	respond := func(status int, body string) {
		h.Status, h.Response, h.Header = status, trace.Body(body), http.Header{"Content-Type": {"text/plain; charset=utf-8"}}
		if trace.Valid(h.Response) == nil {
			h.Header["Content-Type"] = []string{"application/json"}
		}
	}
	switch {
	case m.stub != nil && m.stub.Result.Error:
		respond(http.StatusBadRequest, m.stub.Result.Text())
	case m.stub != nil:
		respond(http.StatusOK, gjson.ParseBytes(m.stub.Result.Content).String())
	case m.step != nil:
		had := m.step.HTTP
		h.Status, h.Error, h.Header, h.Response = had.Status, had.Error, had.Header, had.Response
		if m.from == trace.FromStandIn && trace.Valid(had.Response) == nil {
			h.Response = trace.Body(adapt(trace.JSON(had.Response), t.requestValues(had), t.requestValues(h)))
		}
	case m.from == trace.FromStandIn:
		respond(http.StatusOK, plainSuccess)
	default:
		respond(http.StatusBadRequest, `{"error":{"message":"retake: this request is not in the recording"}}`)
		h.Header["X-Should-Retry"] = []string{"false"}
	}
	return m.note
}

// requestValues lists what a response may echo: the arguments and the path's segments.
func (r *Recording) requestValues(h *trace.HTTP) trace.JSON {
	name, args := r.rules.Request(h)
	values := append(trace.JSON("["), args...)
	for segment := range strings.SplitSeq(name, "/") {
		values = append(append(values, ','), trace.String(segment)...)
	}
	return append(values, ']')
}

// Causes returns the recorded calls inside which a request equal to h, and not
// yet replayed, was sent. It is empty if the recording has no such request left;
// a request that no call caused gives nil in its place. likely is the call whose rule applies to h, or nil.
func (t *Tape) Causes(h *trace.HTTP, likely *trace.Call) []*trace.Step {
	var causes []*trace.Step
	for _, s := range t.entries().byKey[t.requestQuery(h, likely).key()] {
		if !t.used[s.N] && !s.Wrapped {
			causes = append(causes, t.Trace.Step(s.Parent))
		}
	}
	return causes
}

// Knows reports whether the recording holds a request equal to h.
func (r *Recording) Knows(h *trace.HTTP, cause *trace.Call) bool {
	return len(r.entries().byKey[r.requestQuery(h, cause).key()]) > 0
}

// Reached reports whether the recording holds a request for which has is true of the URL.
func (r *Recording) Reached(has func(*url.URL) bool) bool {
	return slices.ContainsFunc(r.Trace.Steps, func(s *trace.Step) bool {
		switch {
		case s.HTTP != nil:
			u, err := url.Parse(s.HTTP.URL)
			return err == nil && has(u)
		case s.RPC != nil && OverHTTP(s.RPC):
			u, err := url.Parse(s.RPC.Server)
			return err == nil && has(u)
		case s.Model != nil && s.Model.Host != "":
			return has(&url.URL{Host: s.Model.Host})
		}
		return false
	})
}

// Stubs reports whether one of the case's stubs answers this call or request.
func (t *Tape) Stubs(name string, args trace.JSON) bool {
	return t.stub(query{name: name, args: args}) != nil
}
