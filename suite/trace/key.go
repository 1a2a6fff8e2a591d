package trace

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/retake/retake/suite/internal/rawjson"
)

// Effect says how much a decision matters.
type Effect string

// The effects.
const (
	EffectWrite Effect = "write" // gates
	EffectRead  Effect = "read"  // is shown
	EffectNone  Effect = "none"  // is left out
	EffectFiles Effect = "files" // runs in the workspace; the files gate, and its calls are shown
)

// Rules decide when two calls are the same, and what each does. The zero value
// compares every argument and takes every tool for a write.
type Rules struct {
	Tools map[string]ToolRule
	// Services are tried in order; the first that matches a request applies.
	Services []ServiceRule
	// Errors matches the results that mean "did not take effect".
	Errors *regexp.Regexp
	// Skip lists the default gates that are off for the whole suite.
	Skip []Gate

	// shown is set by For.
	shown *shown
}

// ToolRule is what the manifest says about one tool.
type ToolRule struct {
	// Effect is empty where it is not declared.
	Effect Effect
	// Ignore lists arguments, as dotted paths, that are no part of the key.
	Ignore []string
	// Masks find text that is no part of the key in what the tool's code sends: the first group, else the whole match.
	Masks []*regexp.Regexp
	// Nearest answers a read outside the recording with the nearest recorded one.
	Nearest bool
	// Result is "recorded", "computed" or empty: which result the model gets
	// where the agent's own tool gives another than the recording.
	Result string
	// Unsealed lets the tool run where the network cannot be sealed.
	Unsealed bool
	// Text lists the arguments, as dotted paths, that are prose: they are compared by the values that they state.
	Text []string
	// Was is the name that the tool had when it was recorded, or empty if it was not renamed.
	Was string
	// Skip lists the default gates that are off for this tool.
	Skip []Gate
}

// ServiceRule is what the manifest says about requests to one service.
type ServiceRule struct {
	// Name is the rule's key in the manifest.
	Name string
	// Method is empty for any.
	Method string
	// Host may end in a port and start with "*.".
	Host string
	// Path is a prefix of whole segments, in which "*" is any one segment.
	Path string

	Effect Effect
	// Ignore lists query parameters, headers, form fields and dotted paths in a JSON body.
	Ignore []string
	// Masks find text that is no part of the key, in the URL's path and in the request's values.
	Masks   []*regexp.Regexp
	Nearest bool
}

// Effect returns the tool's effect. An undeclared tool is a write.
func (r *Rules) Effect(tool string) Effect {
	if effect := r.Tool(tool).Effect; effect != "" {
		return effect
	}
	return EffectWrite
}

// Args returns the arguments that count, in canonical form.
func (r *Rules) Args(tool string, args JSON) JSON {
	if len(args) == 0 {
		return JSON("{}")
	}
	return rawjson.AppendCanonical(nil, args, r.Tool(tool).Ignore)
}

// Key is equal for two calls exactly when they are the same call. Lookup and
// diff both use it.
func (r *Rules) Key(tool string, args JSON) string {
	return r.Name(tool) + " " + string(r.Args(tool, args))
}

// Refused reports whether the result says that its call did not take effect.
func (r *Rules) Refused(result *Result) bool {
	if result == nil {
		return false
	}
	return result.Error || (r.Errors != nil && r.Errors.MatchString(result.Text()))
}

// Service returns the rule for a request, or the zero rule.
func (r *Rules) Service(h *HTTP) ServiceRule {
	u, err := url.Parse(h.URL)
	if err != nil {
		return ServiceRule{}
	}
	for _, rule := range r.Services {
		methodMatches := rule.Method == "" || rule.Method == h.Method
		if methodMatches && hostMatches(rule.Host, u) && pathMatches(rule.Path, u.Path) {
			return rule
		}
	}
	return ServiceRule{}
}

func hostMatches(pattern string, u *url.URL) bool {
	pattern = strings.ToLower(pattern)
	port := u.Port()
	if port == "" {
		port = defaultPorts[u.Scheme]
	}
	name := strings.ToLower(strings.TrimSuffix(u.Host, ":"+port))
	matches := func(host string) bool { return host == pattern }
	if suffix, wild := strings.CutPrefix(pattern, "*"); wild {
		matches = func(host string) bool { return strings.HasSuffix(host, suffix) }
	}
	return matches(name) || matches(name+":"+port)
}

func pathMatches(pattern, path string) bool {
	split := func(s string) []string { return strings.FieldsFunc(s, func(r rune) bool { return r == '/' }) }
	want := split(pattern)
	got := split(path)
	matches := func(wanted, segment string) bool { return wanted == "*" || wanted == segment }
	return len(want) <= len(got) && slices.EqualFunc(want, got[:len(want)], matches)
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// Request returns a request as a call: its name is the method and the URL
// without the query, and its arguments hold the body, the headers and the query by value,
// after the service's rules. Which credential was sent is no part of either.
func (r *Rules) Request(h *HTTP) (name string, args JSON) {
	return r.RequestIn(h, nil)
}

// RequestIn is Request for one that was sent inside the call cause, or nil. What
// that tool's rule ignores does not count in the request either.
func (r *Rules) RequestIn(h *HTTP, cause *Call) (name string, args JSON) {
	if r.skipsHeaders(cause) {
		h = h.withoutHeaders()
	}
	name, args = request(h, r.ignoredIn(h, cause))
	masks := r.masksIn(h, cause)
	return maskedPath(name, masks), maskedStrings(args, masks)
}

// ignoredIn returns what the rules ignore in a request that was sent inside the call cause, or nil.
func (r *Rules) ignoredIn(h *HTTP, cause *Call) []string {
	if cause == nil {
		return r.Service(h).Ignore
	}
	return slices.Concat(r.Service(h).Ignore, r.Tool(cause.Tool).Ignore)
}

// ComparesHeader reports whether the rules let a header count in a request that was sent inside the call cause, or nil.
func (r *Rules) ComparesHeader(h *HTTP, cause *Call, name string) bool {
	return !r.skipsHeaders(cause) && !ignoresHeader(r.ignoredIn(h, cause), name)
}

func (r *Rules) skipsHeaders(cause *Call) bool {
	if cause == nil {
		return r.Skips(GateHeaders, "")
	}
	return r.Skips(GateHeaders, cause.Tool)
}

func request(h *HTTP, ignore []string) (name string, args JSON) {
	address, query, _ := strings.Cut(h.URL, "?")
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		host := strings.TrimSuffix(strings.ToLower(u.Host), ":"+defaultPorts[u.Scheme])
		address = u.Scheme + "://" + host + "/" + strings.TrimPrefix(u.EscapedPath(), "/")
	}
	var o rawjson.Object
	if body := bodyValue(h); body != nil {
		o = o.Set("body", rawjson.AppendCanonical(nil, body, ignore))
	}
	if headers := headersValue(h, ignore); headers != nil {
		o = o.Set("headers", headers)
	}
	if query != "" {
		if value := rawjson.AppendCanonical(nil, formValue(query), ignore); string(value) != "{}" {
			o = o.Set("query", value)
		}
	}
	return h.Method + " " + anyCredential(address), MapStrings(o.JSON(), anyCredential)
}
