package noise

import (
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/noise/volatile"
	"github.com/retake/retake/suite/trace"
)

// inRequests looks at what the agent's code sent to services, MCP servers and wrapped functions.
func (f *finder) inRequests(take *trace.Trace) {
	lines := diff.Align(f.requestsOf(f.recording.Trace), f.requestsOf(take))
	var added []*trace.Decision
	for _, l := range lines {
		if l.Old == nil {
			added = append(added, l.New)
		}
	}
	for _, l := range lines {
		switch {
		case l.Old == nil:
		case l.New != nil:
			f.compare(l.Old, l.New)
		default:
			// With another id in its path, a request has another name, and so a line of its own.
			i := slices.IndexFunc(added, func(d *trace.Decision) bool { return f.differing(l.Old.Tool, d.Tool) != nil })
			if i >= 0 {
				f.compare(l.Old, added[i])
				added = slices.Delete(added, i, i+1)
			}
		}
	}
}

func (f *finder) requestsOf(t *trace.Trace) []trace.Decision {
	return slices.DeleteFunc(f.rules.Decisions(t), func(d trace.Decision) bool {
		return d.Kind != trace.KindRequest || d.Effect == trace.EffectNone
	})
}

// compare finds the fresh values of a recorded request, given the same request of the take.
func (f *finder) compare(old, new *trace.Decision) {
	step := f.recording.Trace.Step(old.Step)
	fresh := func(old, new string) []volatile.Fresh {
		if old == new {
			return f.clocks(old, step.N)
		}
		return f.differing(old, new)
	}
	if step.HTTP != nil {
		path := pathOf(new.Tool)
		for _, v := range fresh(pathOf(old.Tool), path) {
			f.propose(step, Rule{Mask: maskFor(path, v), Why: why("the URL's path", v)})
		}
	}
	eachValue(nil, gjson.ParseBytes(old.Args), gjson.ParseBytes(new.Args), func(keys []string, was, is string) {
		if trace.StandsForBytes(is) {
			return
		}
		field := fieldPath(step, keys)
		found := fresh(was, is)
		switch {
		case field != "" && was != is && isDigest(was) && isDigest(is) && keys[0] == "headers":
			f.propose(step, Rule{Ignore: field, Why: field + " is new on each run"})
		case field != "" && found != nil && littleElse(is, found):
			f.propose(step, Rule{Ignore: field, Why: why(field, found[0])})
		case field != "" && found == nil && was != is && namesID(field) && !f.isLongData(is):
			f.propose(step, Rule{Ignore: field, Why: field + " is new on each run"})
		default:
			for _, v := range found {
				f.propose(step, Rule{Mask: maskFor(is, v), Why: why(strings.Join(keys, "."), v)})
			}
		}
	})
}

// pathOf returns the path in the name of a request.
func pathOf(name string) string {
	_, address, _ := strings.Cut(name, " ")
	if _, rest, absolute := strings.Cut(address, "://"); absolute {
		return rest[max(strings.IndexByte(rest, '/'), 0):]
	}
	return address
}

// eachValue visits the strings and numbers that two values have in the same place.
func eachValue(keys []string, old, new gjson.Result, visit func(keys []string, old, new string)) {
	switch {
	case old.IsObject() && new.IsObject():
		members := new.Map()
		for key, value := range old.ForEach {
			eachValue(append(slices.Clip(keys), key.Str), value, members[key.Str], visit)
		}
	case old.IsArray() && new.IsArray():
		was := old.Array()
		is := new.Array()
		for i := range min(len(was), len(is)) {
			eachValue(keys, was[i], is[i], visit)
		}
	case old.Type == gjson.String && new.Type == gjson.String:
		visit(keys, old.Str, new.Str)
	case old.Type == gjson.Number && new.Type == gjson.Number:
		visit(keys, old.Raw, new.Raw)
	}
}

// fieldPath returns how "ignore" names a value of a request. It returns "" for a whole body.
func fieldPath(step *trace.Step, keys []string) string {
	if step.HTTP != nil {
		keys = keys[1:] // body, headers or query
	}
	return strings.Join(keys, ".")
}

// isDigest reports whether a value is a placeholder, such as a trace holds for a long generated header.
func isDigest(value string) bool { return strings.HasPrefix(value, trace.Placeholder+"-") }

// littleElse reports whether a text is its fresh values, with at most a label such as "req_".
func littleElse(text string, found []volatile.Fresh) bool {
	const longestLabel = 8
	for _, v := range found {
		text = strings.Replace(text, v.New, "", 1)
	}
	return len(text) <= longestLabel && !strings.ContainsAny(text, "0123456789")
}

// namesID reports whether a field's name says that it holds an id or a time, where its value is too short to show it.
func namesID(field string) bool {
	name := field[strings.LastIndexByte(field, '.')+1:]
	endings := []string{"_id", "-id", "Id", "ID", "nonce", "Nonce", "_ms", "Ms"}
	return slices.Contains([]string{"id", "seq", "pid", "duration", "elapsed"}, name) ||
		slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// isLongData reports whether the recorded world holds a value that is too long to stand there by chance.
func (f *finder) isLongData(value string) bool { return len(value) > 2 && f.recording.Holds(value) }

// propose notes a rule for the request at a recorded step. It goes to the tool that sent the request, which covers
// that tool's requests alone and on any host. It goes to the service if it would hide something else of the tool's.
func (f *finder) propose(step *trace.Step, rule Rule) {
	cause := f.recording.CauseOf(step)
	forTool := rule
	if step.RPC != nil {
		name, _, _ := step.RPC.Decision()
		forTool.Tool = f.rules.Name(f.rules.RPCName(name, cause))
		f.found = append(f.found, []Rule{forTool})
		return
	}
	var choices []Rule
	if cause != nil && !f.usesElsewhere(step, cause, rule.Ignore) {
		forTool.Tool = f.rules.Name(cause.Tool)
		choices = append(choices, forTool)
	}
	if service, ok := f.serviceOf(step.HTTP); ok {
		rule.Service = service.Name
		rule.service = service
		choices = append(choices, rule)
	}
	f.found = append(f.found, choices)
}

// usesElsewhere reports whether a field, if one is given, is also an argument of the call, or holds data in another
// of its requests.
func (f *finder) usesElsewhere(step *trace.Step, cause *trace.Call, field string) bool {
	if field == "" {
		return false
	}
	used := gjson.GetBytes(cause.Args, field).Exists()
	for _, other := range f.recording.Inside(step.Parent) {
		if other == step || other.HTTP == nil {
			continue
		}
		_, args := f.rules.Request(other.HTTP)
		eachValue(nil, gjson.ParseBytes(args), gjson.ParseBytes(args), func(keys []string, value, _ string) {
			used = used || (fieldPath(other, keys) == field && f.recording.HeldBefore(other.N, value))
		})
	}
	return used
}

// serviceOf returns the manifest's rule for a request, or else a new one for its endpoint. Only the first rule that
// matches applies, so a second would do nothing. It reports false for a request to a model's provider.
func (f *finder) serviceOf(h *trace.HTTP) (trace.ServiceRule, bool) {
	if rule := f.rules.Service(h); rule.Name != "" {
		return rule, true
	}
	u, err := url.Parse(h.URL)
	if err != nil || u.Host == "" {
		return trace.ServiceRule{}, false
	}
	segments := strings.Split(strings.TrimSuffix(u.Path, "/"), "/")
	for i, segment := range segments {
		isVersion := len(segment) <= len("v10") && strings.HasPrefix(segment, "v")
		if (strings.ContainsAny(segment, "0123456789") && !isVersion) || strings.ContainsAny(segment, " ?#@%") {
			segments[i] = "*"
		}
	}
	host := strings.ToLower(strings.TrimSuffix(u.Host, ":"+u.Port()))
	rule := trace.ServiceRule{Method: h.Method, Host: host, Path: strings.Join(segments, "/")}
	rule.Name = rule.Method + " " + rule.Host + rule.Path
	return rule, true
}
