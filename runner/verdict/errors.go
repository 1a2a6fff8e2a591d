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

// errorWords has a word of every text that reads as an error. Most results hold none, and so need no decoding.
var errorWords = []string{"error", "exception", "traceback"}

var errorStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:(?i:error)|[\w.]*(?:Error|Exception)|Traceback|An error occurred)\b`)
})

// readsAsError knows the ways in which frameworks pass an exception to a model.
func readsAsError(result *trace.Result) bool {
	lower := bytes.ToLower(result.Content)
	mentions := func(word string) bool { return bytes.Contains(lower, []byte(word)) }
	if !slices.ContainsFunc(errorWords, mentions) {
		return false
	}
	text := result.Text()
	if trace.Valid([]byte(text)) != nil {
		return errorStart().MatchString(text)
	}
	cause := gjson.Get(text, "error")
	return cause.Type == gjson.True || cause.Str != "" || (cause.IsObject() && len(cause.Map()) > 0)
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
