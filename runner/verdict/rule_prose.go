package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/prose"
	"github.com/retake/retake/runner/internal/values"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// proseMisses compares each reworded text of a write by the values that it states.
func proseMisses(j *judgement) []miss {
	var misses []miss
	for _, call := range j.gatedProse() {
		for _, text := range call.texts {
			subject := call.new.Tool + ": " + text.Path
			m := miss{at: decided(call.new), line: j.lineOf(call.new)}
			m.advice = j.skipAdvice(trace.GateProse, call.new.Tool)
			if replaced := changedValues(text); replaced != nil {
				m.reason, m.ways = describeReplaced(subject, replaced)
			} else if lost := j.loss(text); lost != "" {
				m.reason = subject + " " + lost
				m.ways = []string{"-values of " + subject}
			} else {
				continue
			}
			misses = append(misses, m)
		}
	}
	return misses
}

// gatedProse returns the reworded calls whose words matter.
func (j *judgement) gatedProse() []rewordedCall {
	return slices.DeleteFunc(slices.Clone(j.reworded), func(call rewordedCall) bool {
		matters := j.c.Compare == suite.CompareExact || (effective(call.old) && !call.new.Refused)
		return !matters || !j.gates(trace.GateProse, call.new.Tool) || !j.gates(trace.GateProse, call.old.Tool)
	})
}

func changedValues(text prose.Rewording) []values.Replacement {
	return values.Replaced(values.Read(text.Recorded), values.Read(text.Now), values.Text{})
}

// loss says what a text has lost, or returns "". Good runs often leave out some values, and now and then all. Only
// the base tells that from the change's doing.
func (j *judgement) loss(text prose.Rewording) string {
	if strings.TrimSpace(text.Now) == "" && strings.TrimSpace(text.Recorded) != "" {
		return "is now empty"
	}
	recorded := values.Read(text.Recorded)
	now := values.Read(text.Now)
	if !j.take.Controlled || !values.LostAll(recorded, now) {
		return ""
	}
	var lost []string
	for _, v := range values.Lost(recorded, now) {
		lost = append(lost, v.Text)
	}
	return "no longer states any of its values (" + clip(strings.Join(lost, ", "), 120) + ")"
}

// describeReplaced returns the reason and the ways of a miss in which a text states other values.
func describeReplaced(subject string, replaced []values.Replacement) (reason string, ways []string) {
	for _, r := range replaced {
		ways = append(ways, "~"+subject+" "+r.Old.Text)
	}
	slices.Sort(ways)
	ways = slices.Compact(ways)
	first := replaced[0]
	reason = fmt.Sprintf("%s stated %s, and now states %s", subject, clip(first.Old.Text, 80), clip(first.New.Text, 80))
	if more := len(ways) - 1; more > 0 {
		reason += fmt.Sprintf(" (and %d more)", more)
	}
	return reason, ways
}
