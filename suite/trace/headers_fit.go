package trace

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A header that the recording has is part of a request, and one that a change adds is not. No key can say that, since
// a key is the same from both sides. So a later run's requests are first cut down to the recording's headers.

// RecordedHeaders knows which headers a recording sent with each of its requests.
type RecordedHeaders struct {
	rules *Rules
	// byRequest is keyed by a request without its headers, and byEndpoint by its Endpoint.
	byRequest, byEndpoint map[string]*headerNames
}

type headerNames struct {
	// unknown says that the trace does not hold the request's headers.
	unknown           bool
	data, credentials map[string]bool
}

// RecordedHeaders indexes the request headers of a redacted trace.
func (r *Rules) RecordedHeaders(t *Trace) *RecordedHeaders {
	x := &RecordedHeaders{rules: r, byRequest: map[string]*headerNames{}, byEndpoint: map[string]*headerNames{}}
	for _, s := range t.Steps {
		if s.HTTP != nil {
			address, request := x.keys(s.HTTP, t.cause(s))
			x.byEndpoint[Endpoint(address)] = x.byEndpoint[Endpoint(address)].with(s.HTTP)
			x.byRequest[request] = x.byRequest[request].with(s.HTTP)
		}
	}
	return x
}

// cause returns the call inside which a step happened, or nil.
func (t *Trace) cause(s *Step) *Call {
	if parent := t.Step(s.Parent); parent != nil {
		return parent.Call
	}
	return nil
}

func (x *RecordedHeaders) keys(h *HTTP, cause *Call) (address, request string) {
	name, args := x.rules.RequestIn(h.withoutHeaders(), cause)
	return name, name + " " + string(args)
}

func (h *HTTP) withoutHeaders() *HTTP {
	bare := *h
	bare.RequestHeader = nil
	bare.Credentials = nil
	return &bare
}

// with adds the names of a request's headers to n, which may be nil.
func (n *headerNames) with(h *HTTP) *headerNames {
	if n == nil {
		n = &headerNames{data: map[string]bool{}, credentials: map[string]bool{}}
	}
	n.unknown = n.unknown || h.RequestHeader == nil
	for name := range h.RequestHeader {
		n.data[name] = true
	}
	for _, name := range h.Credentials {
		n.credentials[name] = true
	}
	return n
}

// Fit returns a redacted request, which was sent inside the call cause or nil, with the headers that count: those
// that the recording has on the same request or else at the same endpoint, and those that change its meaning. The note
// names the others for a reviewer, or is empty.
func (x *RecordedHeaders) Fit(h *HTTP, cause *Call) (fitted *HTTP, note string) {
	address, request := x.keys(h, cause)
	recorded := x.byRequest[request]
	if recorded == nil {
		recorded = x.byEndpoint[Endpoint(address)]
	}
	switch {
	case recorded == nil || h.RequestHeader == nil:
		return h, ""
	case recorded.unknown:
		return h.withoutHeaders(), ""
	}
	out := *h
	out.RequestHeader = map[string]string{}
	var added []string
	for _, name := range slices.Sorted(maps.Keys(h.RequestHeader)) {
		switch {
		case recorded.data[name], changesMeaning(name):
			out.RequestHeader[name] = h.RequestHeader[name]
		case recorded.credentials[name]: // a dummy, which does not look like one
			out.Credentials = append(slices.Clip(out.Credentials), name)
		case x.rules.ComparesHeader(h, cause, name):
			added = append(added, name)
		}
	}
	if added != nil {
		const format = "%s has headers that the recording lacks, and that are not compared: %s."
		note = fmt.Sprintf(format, address, strings.Join(added, ", "))
	}
	return &out, note
}

// Comparable returns two redacted runs with the request headers that count between them, and Fit's notes.
func (r *Rules) Comparable(old, new *Trace) (fittedOld, fittedNew *Trace, notes []string) {
	hasHeaders := func(s *Step) bool { return s.HTTP != nil && s.HTTP.RequestHeader != nil }
	if !slices.ContainsFunc(old.Steps, hasHeaders) || !slices.ContainsFunc(new.Steps, hasHeaders) {
		return old.WithoutHeaders(), new.WithoutHeaders(), nil
	}
	recorded := r.RecordedHeaders(old)
	fittedNew = new.mapRequests(func(h *HTTP, cause *Call) *HTTP {
		fitted, note := recorded.Fit(h, cause)
		if note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
		return fitted
	})
	return old, fittedNew, notes
}

// WithoutHeaders returns a copy of t that holds no request headers, so that none are compared with it.
func (t *Trace) WithoutHeaders() *Trace {
	return t.mapRequests(func(h *HTTP, _ *Call) *HTTP { return h.withoutHeaders() })
}

func (t *Trace) mapRequests(f func(h *HTTP, cause *Call) *HTTP) *Trace {
	out := *t
	out.Steps = slices.Clone(t.Steps)
	for i, s := range t.Steps {
		if s.HTTP != nil {
			next := *s
			next.HTTP = f(s.HTTP, t.cause(s))
			out.Steps[i] = &next
		}
	}
	return &out
}

// Endpoint is equal for the names of requests whose paths differ only in their ids.
func Endpoint(name string) string {
	const beforePath = 3 // "GET https:", "" and the host
	segments := strings.Split(name, "/")
	for i := beforePath; i < len(segments); i++ {
		if hasDigit(segments[i]) {
			segments[i] = "*"
		}
	}
	return strings.Join(segments, "/")
}
