package world

import (
	"maps"
	"slices"

	"github.com/retake/retake/suite/trace"
)

// In a workspace, a local tool really does its work, on files that belong to the take. This file says when the
// model is told of that work, and when of the recorded one.

type workspaceState struct {
	// compared says that the take and its recording both have a workspace.
	compared bool
	outdated map[int]bool
}

// InWorkspace says, before the agent starts, that the take has a workspace. outdated marks the recorded calls
// whose results no longer describe it.
func (r *Replay) InWorkspace(outdated map[int]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.workspace.compared = r.tape.Trace.Workspace != nil
	r.workspace.outdated = outdated
}

// chooseInWorkspace decides on the result of a call, if the workspace has a bearing on it.
func (r *Replay) chooseInWorkspace(step *trace.Step, own trace.Result) (choice, bool) {
	c := r.calls[step.N]
	rule := r.rules.Tool(step.Call.Tool)
	if !r.workspace.compared || rule.Result != "" || c.result == nil || c.stubbed() || c.stopped || c.answeredByRPC {
		return 0, false
	}
	onFiles := rule.Effect == trace.EffectFiles
	switch {
	case c.recorded == nil:
		return ownResult, onFiles || !r.log.Touched(step.N) // such as a query that a sidecar has answered
	case own.Error == c.result.Error && r.sameContent(own, c.result.Content):
		return equalResult, true
	case r.workspace.outdated[c.recorded.N]:
		return ownResult, true
	case r.take.LiveFrom == 0:
		// A shell's output holds timings and process ids. The files that it changed are compared in its place.
		return recordedResult, onFiles && !r.log.Touched(step.N)
	}
	// Once the take has changed files in its own way, a recorded read of them would tell the model a lie.
	return ownResult, onFiles || r.wroteOutsideRecording()
}

func (r *Replay) wroteOutsideRecording() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.calls)), func(n int) bool {
		effect := r.rules.Effect(r.log.Trace.Step(n).Call.Tool)
		writes := effect == trace.EffectWrite || effect == trace.EffectFiles
		return writes && r.calls[n].recorded == nil && !r.log.Touched(n)
	})
}

// mayActForReal reports whether a tool could write outside the take, if nothing seals it.
func (r *Replay) mayActForReal(tool string) bool {
	effect := r.rules.Effect(tool)
	return effect == trace.EffectWrite || (effect == trace.EffectFiles && !r.workspace.compared)
}
