package verdict

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/suite/trace"
)

func asCall(d *trace.Decision) vary.Call { return vary.Call{Name: d.Tool, Args: d.Args} }

// sameButForNoise reports whether two calls differ, and only in values that are known to be noise.
func (j *judgement) sameButForNoise(old, new *trace.Decision) bool {
	if len(j.take.Noise) == 0 || old.Kind != new.Kind {
		return false
	}
	points, comparable := vary.Between(asCall(old), asCall(new))
	return comparable && j.take.Noise.Covers(points)
}

// decidedFields lists the arguments in which two calls differ, less those that are noise.
func (j *judgement) decidedFields(old, new *trace.Decision) []diff.Field {
	return slices.DeleteFunc(diff.Fields(old.Args, new.Args), func(f diff.Field) bool {
		return j.take.Noise.Covers(vary.OfField(old.Tool, f))
	})
}

// points lists the values in which the take's calls and requests differ from the recorded ones, and the default gates
// that it misses.
func (j *judgement) points(misses []miss) vary.Points {
	points := vary.Points{}
	var lost, gained []*trace.Decision
	for _, l := range j.lines {
		switch {
		case l.Op == diff.Same, isReply(l):
		case l.Op == diff.Changed:
			differing, _ := vary.Between(asCall(l.Old), asCall(l.New))
			points.Add(differing)
		case l.Old != nil && l.Old.Kind == trace.KindRequest:
			lost = append(lost, l.Old)
		case l.New != nil && l.New.Kind == trace.KindRequest:
			gained = append(gained, l.New)
		}
	}
	// A request with another id in its address is aligned with none.
	for _, old := range lost {
		for n, new := range gained {
			if differing, comparable := vary.Between(asCall(old), asCall(new)); comparable {
				points.Add(differing)
				gained = slices.Delete(gained, n, n+1)
				break
			}
		}
	}
	for _, m := range misses {
		switch {
		case m.ofWording:
			points[m.topic] = vary.Point{Kind: vary.Wording}
		case m.topic != "":
			points[m.topic] = vary.Point{Kind: vary.Gate}
		}
	}
	return points
}

// freshValueNote speaks up where a request differs only in values that look made anew for each run.
func freshValueNote(l diff.Line) string {
	chosen := func(f diff.Field) bool { return !freshValue().Match(f.Old) || !freshValue().Match(f.New) }
	if len(l.Fields) == 0 || l.New.Kind != trace.KindRequest || slices.ContainsFunc(l.Fields, chosen) {
		return ""
	}
	field := strings.TrimPrefix(strings.TrimPrefix(l.Fields[0].Path, "body."), "query.")
	return "If the agent makes " + cmp.Or(clip(field, 80), "this value") +
		` anew in each run, put it under "ignore" for the tool or the service in the manifest.`
}

// freshValue matches the JSON of a UUID, or of a time with a fraction of a second. With one take to go by, only these
// are safe to call made anew.
var freshValue = sync.OnceValue(func() *regexp.Regexp {
	const uuid = `(?i:[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})`
	const instant = `\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\.\d+[^"]*`
	return regexp.MustCompile(`^"(?:` + uuid + `|` + instant + `)"$`)
})
