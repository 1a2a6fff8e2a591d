package volatile

import (
	"regexp"
	"strings"
	"sync"
)

var dateInTimestamp = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(date) })

// Left returns text that a take left behind, in a file or a database, with the recorded text's masked values and
// fresh ones in place of its own. Lines pair up in order.
//
// Whether a value is fresh is told from the recording alone: it is an id, or a time on the recorded day, that is
// neither in the repository nor among the values that the recorded run was given or chose, which inRun reports.
func (r *Rules) Left(text, recorded string, inRun func(value string) bool) string {
	if text == recorded || strings.Count(text, "\n") != strings.Count(recorded, "\n") {
		return text
	}
	isFresh := func(s span, value string) bool {
		if day := dateInTimestamp().FindString(value); s.kind == timestampKind && day != "" && !r.isRecordedDay(day) {
			return false
		}
		return !inRun(value) && !r.Tracked(value)
	}
	lines := strings.Split(text, "\n")
	for n, oldText := range strings.Split(recorded, "\n") {
		if lines[n] == oldText {
			continue
		}
		old := r.lines(oldText, all, r.isRecordedDay)[0]
		now := r.lines(lines[n], all, r.isTakeDay)[0]
		onlyNoise := old.shape == now.shape && len(old.spans) == len(now.spans)
		for i, s := range old.spans {
			onlyNoise = onlyNoise && (s.isMask() || old.value(i) == now.value(i) || isFresh(s, old.value(i)))
		}
		if onlyNoise {
			lines[n] = oldText
		}
	}
	return strings.Join(lines, "\n")
}
