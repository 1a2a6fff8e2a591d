package verdict

import (
	"fmt"
	"slices"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// credentialMisses finds the requests that have lost a credential. The recording answers them all the same, where the
// real service would refuse. A CI job often lacks the token, so only a base can show that the change is the cause.
func credentialMisses(j *judgement) []miss {
	if !j.gates(trace.GateHeaders, "") || (j.replayed && !j.take.Controlled) {
		return nil
	}
	var misses []miss
	for i, l := range j.lines {
		for _, name := range j.lostCredentials(l) {
			misses = append(misses, miss{
				reason: fmt.Sprintf("%s no longer sends a credential in its %s header", l.New.Tool, name),
				advice: j.skipAdvice(trace.GateHeaders, toolThatSent(j.take.Trace, l.New)),
				ways:   []string{"credential " + name + " " + l.New.Tool},
				topic:  "credential " + name + " " + l.New.Tool,
				at:     decided(l.New),
				line:   i + 1,
			})
		}
	}
	return misses
}

// lostCredentials names the headers that held a credential in a line's recorded request, and hold none in the take's.
func (j *judgement) lostCredentials(l diff.Line) []string {
	if l.Old == nil || l.New == nil {
		return nil
	}
	old := j.recording.Step(l.Old.Step).HTTP
	step := j.take.Trace.Step(l.New.Step)
	if old == nil || step.HTTP == nil || step.HTTP.RequestHeader == nil {
		return nil
	}
	var cause *trace.Call
	if parent := j.take.Trace.Step(step.Parent); parent != nil {
		cause = parent.Call
	}
	return slices.DeleteFunc(slices.Clone(old.Credentials), func(name string) bool {
		return slices.Contains(step.HTTP.Credentials, name) || !j.rules.ComparesHeader(step.HTTP, cause, name)
	})
}

// toolThatSent returns the tool inside which a request was sent, or "".
func toolThatSent(t *trace.Trace, d *trace.Decision) string {
	if parent := t.Step(t.Step(d.Step).Parent); parent != nil && parent.Call != nil {
		return parent.Call.Tool
	}
	return ""
}
