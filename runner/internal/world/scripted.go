package world

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/retake/retake/suite/trace"
)

// A scripted take gets the recorded model answers whatever it asks. It proves nothing about the agent by itself. It
// serves only to show that two agents do the same, by their footprints.

// scriptedAnswer returns the recorded step that answers a request of a scripted take, or nil.
func (r *Replay) scriptedAnswer(found foundRequest) *trace.Step {
	if found.nearest == nil {
		return nil
	}
	r.scriptedRequests = append(r.scriptedRequests, found.redacted.Digest())
	if found.equal == nil {
		r.noteDifference(found)
		r.tape.Use(found.nearest)
	}
	return found.nearest
}

// Footprint is equal for two finished scripted takes if they sent the same requests, to the model and to services, if
// their tools gave the same results, and if they printed the same. Order is left out, since timing may decide it.
func (r *Replay) Footprint() string {
	if !r.config.Scripted {
		return ""
	}
	take := r.Redactor.Trace(r.log.Trace)
	marks := append(slices.Clone(r.scriptedRequests), take.End.Output)
	for _, d := range r.rules.Decisions(take) {
		marks = append(marks, d.Key)
	}
	for _, step := range take.Steps {
		if step.Call != nil && step.Call.Result != nil {
			marks = append(marks, string(step.Call.Result.Local))
		}
	}
	slices.Sort(marks)
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", marks)))
}
