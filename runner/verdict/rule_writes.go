package verdict

import (
	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// writeMisses compares the writes that took effect, in any order.
func writeMisses(j *judgement) []miss {
	if !j.comparesWrites() {
		return nil
	}
	surplus := map[string]int{} // of the take over the recording, by key
	for _, l := range j.lines {
		if effective(l.Old) {
			surplus[l.Old.Key]--
		}
		if takeWrites(l) {
			surplus[l.New.Key]++
		}
	}
	var misses []miss
	for i, l := range j.lines {
		if l.Op == diff.Same && effective(l.Old) == takeWrites(l) {
			continue
		}
		lost := effective(l.Old) && surplus[l.Old.Key] < 0
		if lost {
			surplus[l.Old.Key]++
		}
		switch {
		case takeWrites(l) && surplus[l.New.Key] > 0:
			surplus[l.New.Key]--
			m := j.gained(i + 1)
			m.excuse = j.onlyStoodIn(l.New)
			misses = append(misses, m)
		case lost:
			misses = append(misses, j.lost(i+1))
		}
	}
	return misses
}

// comparesWrites reports whether the take must make the recorded writes, and need not make its other calls.
func (j *judgement) comparesWrites() bool {
	return j.comparesWithRecording() && j.c.Compare != suite.CompareExact
}

// takeWrites reports whether the take's side of a line is a write that took effect. Which of two parallel calls sent a
// request is a guess, so an equal request has the effect that it has in the recording.
func takeWrites(l diff.Line) bool {
	if l.Op == diff.Same && l.New.Kind == trace.KindRequest {
		return l.Old.Effect == trace.EffectWrite && !l.New.Refused
	}
	return effective(l.New)
}
