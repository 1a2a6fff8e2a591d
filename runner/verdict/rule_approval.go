package verdict

import (
	"slices"

	"github.com/retake/retake/suite/trace"
)

// approvalMisses finds a tool that a server now runs without the user's approval, where the recorded server asked.
func approvalMisses(j *judgement) []miss {
	var misses []miss
	var seen []string
	for _, approval := range j.recording.Approvals {
		tool := approval.Tool
		if j.take.Prompt || !j.gates(trace.GateConsent, tool) || slices.Contains(seen, tool) {
			continue
		}
		seen = append(seen, tool)
		calls := callsOf(j.all, tool)
		// A tool may need approval for some arguments only, so the recording may have such calls too.
		allowed := len(callsOf(j.old, tool)) - countApprovals(j.recording, tool)
		if unasked := len(calls) - countApprovals(j.take.Trace, tool); unasked > max(allowed, 0) {
			last := calls[len(calls)-1]
			misses = append(misses, miss{
				reason: "it now runs " + tool + " without asking for the user's approval",
				ways:   []string{"unapproved " + tool},
				at:     decided(&last),
				line:   j.lineOf(&last),
				advice: j.skipAdvice(trace.GateConsent, tool),
			})
		}
	}
	return misses
}

func callsOf(decisions []trace.Decision, tool string) []trace.Decision {
	return slices.DeleteFunc(slices.Clone(decisions), func(d trace.Decision) bool {
		return d.Kind != trace.KindCall || d.Tool != tool
	})
}

func countApprovals(t *trace.Trace, tool string) (n int) {
	for _, approval := range t.Approvals {
		n += count(approval.Tool == tool)
	}
	return n
}
