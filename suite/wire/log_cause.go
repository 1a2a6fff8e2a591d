package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// Pending returns the calls that await a result, oldest first.
func (l *Log) Pending() []*trace.Step { return slices.Clone(l.open) }

// Touch notes that something happened inside the call at step n.
func (l *Log) Touch(n int) {
	if l.busy == nil {
		l.busy = map[int]int{}
	}
	l.busy[n]++
}

// Touched reports whether the call at step n sent a request or ran a sub-agent.
func (l *Log) Touched(n int) bool { return l.busy[n] > 0 }

// Cause returns the open call that most likely led to something whose text is
// given, or nil if no call is open. Among several it takes the one that prefer
// ranks highest, if set; then the one with most of its arguments in the text;
// then one that fits, if that is set; then the one inside which least has
// happened; then the newest answer's first.
func (l *Log) Cause(text string, prefer func(*trace.Step) int, fits func(*trace.Call) bool) *trace.Step {
	var best *trace.Step
	var bestScore []int
	for _, step := range l.open {
		score := []int{0, 0, 0, -l.busy[step.N], step.Parent}
		if prefer != nil {
			score[0] = prefer(step)
		}
		if len(l.open) > 1 {
			score[1] = mentioned(gjson.ParseBytes(step.Call.Args), text)
			if fits != nil && fits(step.Call) {
				score[2] = 1
			}
		}
		if l.waitsOnChild(step) {
			score[0] -= 1 << 16
		}
		if best == nil || slices.Compare(score, bestScore) > 0 {
			best = step
			bestScore = score
		}
	}
	return best
}

// waitsOnChild reports whether a sub-agent inside the call has an open call of its own.
func (l *Log) waitsOnChild(call *trace.Step) bool {
	return slices.ContainsFunc(l.open, func(s *trace.Step) bool { return l.Trace.Step(s.Parent).Parent == call.N })
}

// mentioned adds up the lengths of the values in args that the text holds.
func mentioned(args gjson.Result, text string) (n int) {
	if args.Type != gjson.JSON {
		if value := args.String(); strings.Contains(text, value) {
			return len(value)
		}
		return 0
	}
	for _, value := range args.ForEach {
		n += mentioned(value, text)
	}
	return n
}
