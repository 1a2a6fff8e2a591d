package user

import (
	"slices"

	"github.com/retake/retake/suite/trace"
)

// Approve answers a server that asks before it runs a tool. given holds the take's earlier answers.
//
// The recorded answers for that tool come first, in their order. After those, the user approves what changes
// nothing, and a write as often as the recording made it. The verdict compares the arguments.
func Approve(recording *trace.Trace, rules *trace.Rules, tool string, given []trace.Approval) trace.Approval {
	forTool := func(approvals []trace.Approval) []trace.Approval {
		return slices.DeleteFunc(slices.Clone(approvals), func(a trace.Approval) bool { return a.Tool != tool })
	}
	asked := len(forTool(given))
	if recorded := forTool(recording.Approvals); asked < len(recorded) {
		return trace.Approval{Tool: tool, Approved: recorded[asked].Approved}
	}
	made := 0
	for _, step := range recording.Steps {
		if step.Call != nil && step.Call.Tool == tool {
			made++
		}
	}
	approved := asked < made || rules.Effect(tool) != trace.EffectWrite
	return trace.Approval{Tool: tool, Approved: approved, Added: true}
}
