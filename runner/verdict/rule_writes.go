package verdict

import (
	"bytes"
	"fmt"
	"net/url"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// writeMisses finds the writes that only one side makes.
func writeMisses(j *judgement) []miss {
	if !j.comparesWrites() {
		return nil
	}
	var misses []miss
	for i, l := range j.lines {
		switch {
		case takeWrites(l) && !j.writes.matched(l.New):
			m := j.gained(i + 1)
			m.excuse = j.onlyStoodIn(l.New)
			m.advice = j.adviseOnNewWrite(l)
			misses = append(misses, m)
		case effective(l.Old) && !j.writes.matched(l.Old):
			m := j.lost(i + 1)
			m.advice = j.adviseOnLostWrite(l)
			misses = append(misses, m)
		}
	}
	return misses
}

// comparesWrites reports whether the take must make the recorded writes, and need not make its other calls.
func (j *judgement) comparesWrites() bool {
	return j.comparesWithRecording() && j.c.Compare != suite.CompareExact
}

// adviseOnNewWrite gives the manifest line for a call or a request that may be no new write at all, or returns "".
func (j *judgement) adviseOnNewWrite(l diff.Line) string {
	if l.Old != nil {
		return ""
	}
	for _, old := range j.writes.recorded {
		if j.mayBeRenamed(old, l.New) {
			return renameAdvice(old, l.New)
		}
	}
	if h := j.take.Trace.Step(l.New.Step).HTTP; h != nil {
		return serviceAdvice(h)
	}
	if j.rules.Tools[l.New.Tool].Effect == "" {
		const format = `if %s changes nothing, add "%[1]s: {effect: read}" under "tools" in the manifest`
		return fmt.Sprintf(format, l.New.Tool)
	}
	return ""
}

func (j *judgement) adviseOnLostWrite(l diff.Line) string {
	for _, new := range j.writes.taken {
		if j.mayBeRenamed(l.Old, new) {
			return renameAdvice(l.Old, new)
		}
	}
	return ""
}

// mayBeRenamed reports whether a recorded write is gone, and a tool that the manifest does not know got its arguments.
func (j *judgement) mayBeRenamed(old, new *trace.Decision) bool {
	if !bytes.Equal(old.Args, new.Args) {
		return false
	}
	bothCalls := old.Kind == trace.KindCall && new.Kind == trace.KindCall
	unmatched := !j.writes.matched(old) && !j.writes.matched(new)
	unknown := j.rules.Tools[new.Tool].Effect == "" && new.Tool != old.Tool
	return bothCalls && unmatched && unknown
}

func renameAdvice(old, new *trace.Decision) string {
	const format = `if %s is the new name of %s, add "%[1]s: {was: %[2]s}" under "tools" in the manifest`
	return fmt.Sprintf(format, new.Tool, old.Tool)
}

func serviceAdvice(h *trace.HTTP) string {
	to, err := url.Parse(h.URL)
	if err != nil || to.Host == "" {
		return ""
	}
	const format = `if that request does not matter, as for a log, add "'%s %s%s': {effect: none}" under "services" ` +
		"in the manifest"
	return fmt.Sprintf(format, h.Method, to.Host, to.EscapedPath())
}
