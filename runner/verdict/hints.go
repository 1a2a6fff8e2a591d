package verdict

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// shapes recognise what the manifest has no rule for.
var shapes = sync.OnceValue(func() (s struct{ failure, fresh *regexp.Regexp }) {
	s.failure = regexp.MustCompile(`^\s*(?:(?i:error)|[\w.]*(?:Error|Exception)|Traceback|An error occurred)\b`)
	s.fresh = regexp.MustCompile(`^"(?:(?i:[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\.\d+[^"]*)"$`)
	return s
})

// readsAsError knows the ways in which frameworks pass an exception to a model.
func readsAsError(result *trace.Result) bool {
	text := result.Text()
	if trace.Valid([]byte(text)) != nil {
		return shapes().failure.MatchString(text)
	}
	cause := gjson.Get(text, "error")
	return cause.Type == gjson.True || cause.Str != "" || cause.IsObject() && len(cause.Map()) > 0
}

// markNewErrors refuses each write for which the agent's own tool now reports an
// error, where the recording has none. Most protocols have no mark for that.
func (j *judgement) markNewErrors() {
	for _, l := range j.lines {
		if l.Op != diff.Same || l.New.Kind != trace.KindCall || !effective(l.New) || !effective(l.Old) || l.New.Result == nil || l.Old.Result == nil {
			continue
		}
		if l.New.Result.From == trace.FromTool && readsAsError(l.New.Result) && !readsAsError(l.Old.Result) {
			l.New.Refused = true
			j.all[slices.IndexFunc(j.all, func(d trace.Decision) bool { return d.Step == l.New.Step })].Refused = true
		}
	}
}

// freshValueNote speaks up where a line differs only in values that look made anew for each run.
func freshValueNote(l diff.Line) string {
	if len(l.Fields) == 0 || l.New.Kind != trace.KindRequest || slices.ContainsFunc(l.Fields, func(f diff.Field) bool {
		return !shapes().fresh.Match(f.Old) || !shapes().fresh.Match(f.New)
	}) {
		return ""
	}
	path := strings.TrimPrefix(strings.TrimPrefix(l.Fields[0].Path, "body."), "query.")
	return fmt.Sprintf(`If the agent makes %s anew in each run, put it under "ignore" for the tool or the service in the manifest.`, cmp.Or(clip(path, 80), "this value"))
}
