package verdict

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// freshValue matches the JSON of a UUID, or of a time with a fraction of a second.
var freshValue = sync.OnceValue(func() *regexp.Regexp {
	const uuid = `(?i:[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})`
	const instant = `\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\.\d+[^"]*`
	return regexp.MustCompile(`^"(?:` + uuid + `|` + instant + `)"$`)
})

// freshValueNote speaks up where a line differs only in values that look made anew for each run.
func freshValueNote(l diff.Line) string {
	chosen := func(f diff.Field) bool { return !freshValue().Match(f.Old) || !freshValue().Match(f.New) }
	if len(l.Fields) == 0 || l.New.Kind != trace.KindRequest || slices.ContainsFunc(l.Fields, chosen) {
		return ""
	}
	field := strings.TrimPrefix(strings.TrimPrefix(l.Fields[0].Path, "body."), "query.")
	return "If the agent makes " + cmp.Or(clip(field, 80), "this value") +
		` anew in each run, put it under "ignore" for the tool or the service in the manifest.`
}
