package verdict

import (
	"cmp"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// exactMisses compares every call, in order, for a case with "compare: exact".
func exactMisses(j *judgement) []miss {
	if j.open() || j.c.Compare != suite.CompareExact {
		return nil
	}
	var misses []miss
	for i, l := range j.lines {
		switch {
		case l.Op == diff.Same && effective(l.Old) == effective(l.New):
		case isReply(l), l.Op == diff.Changed && j.sameButForNoise(l.Old, l.New):
		case l.New == nil:
			misses = append(misses, j.lost(i+1))
		default:
			misses = append(misses, j.gained(i+1))
		}
	}
	return misses
}

func isReply(l diff.Line) bool { return cmp.Or(l.New, l.Old).Kind == trace.KindReply }
