package verdict

import (
	"bytes"
	"regexp"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

var errorStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:(?i:error)|[\w.]*(?:Error|Exception)|Traceback|An error occurred)\b`)
})

// readsAsError knows the ways in which frameworks pass an exception to a model.
func readsAsError(result *trace.Result) bool {
	if !mentionsError(result.Content) {
		return false
	}
	text := result.Text()
	if trace.Valid([]byte(text)) != nil {
		return errorStart().MatchString(text)
	}
	cause := gjson.Get(text, "error")
	return cause.Type == gjson.True || cause.Str != "" || (cause.IsObject() && len(cause.Map()) > 0)
}

// mentionsError spares most results their decoding. An error's word opens a text, or is a key anywhere in an object.
func mentionsError(content []byte) bool {
	opening := len(content) // in a protocol's wrapper, the text may start anywhere
	if bytes.HasPrefix(content, []byte(`"`)) {
		opening = min(opening, 256)
	}
	start := bytes.ToLower(content[:opening])
	isInStart := func(word string) bool { return bytes.Contains(start, []byte(word)) }
	return slices.ContainsFunc([]string{"error", "exception", "traceback"}, isInStart) ||
		bytes.Contains(content, []byte("error"))
}

// markGuarded refuses each write that a command's own tool turned down with an error, before it sent anything. Most
// protocols have no mark for that.
func markGuarded(decisions []trace.Decision, requests map[int][]*trace.Decision) {
	for i := range decisions {
		d := &decisions[i]
		if d.Kind != trace.KindCall || !effective(d) || d.Result == nil || len(requests[d.Step]) > 0 {
			continue
		}
		// A stand-in has the shape of a recorded result, and means a success whatever that was.
		d.Refused = d.Result.From != trace.FromStandIn && readsAsError(d.Result)
	}
}

// markNewErrors refuses each write for which the agent's own tool now reports an
// error, where the recording has none. Most protocols have no mark for that.
func (j *judgement) markNewErrors() {
	for _, l := range j.lines {
		sameWrite := l.Op == diff.Same && l.New.Kind == trace.KindCall && effective(l.New) && effective(l.Old)
		if !sameWrite || l.New.Result == nil || l.Old.Result == nil {
			continue
		}
		if l.New.Result.From == trace.FromTool && readsAsError(l.New.Result) && !readsAsError(l.Old.Result) {
			l.New.Refused = true
			n := slices.IndexFunc(j.all, func(d trace.Decision) bool { return d.Step == l.New.Step })
			j.all[n].Refused = true
		}
	}
}
