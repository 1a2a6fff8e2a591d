package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/suite/trace"
)

// endingMisses reports a run that did not reach its end. Frameworks often catch an error and exit 0, so it also looks
// for the two signs of that: a tool's result, or a user's turn, that never reached the model.
func endingMisses(j *judgement) []miss {
	reason, way := j.badEnding()
	if reason == "" {
		return nil
	}
	m := miss{reason: reason, ways: []string{way}, at: atEnd, isEnding: true}
	if cause := j.interference(); cause != "" {
		m.excuse = &doubt.Doubt{Kind: doubt.Interfered, Reason: reason + ", after " + cause, Next: stubOrRecord}
		j.derailed = m.excuse
	}
	return []miss{m}
}

func (j *judgement) badEnding() (reason, way string) {
	end := j.take.Trace.End
	if end.Fault == trace.Stopped {
		return "", ""
	}
	if end.Fault != "" {
		return cmp.Or(end.Detail, "the run ended with a fault: "+string(end.Fault)), string(end.Fault)
	}
	if call := j.abandoned(); call != nil {
		return "the agent ended without giving the model the result of " + call.Tool, "abandoned " + call.Tool
	}
	mayEndEarly := j.open() && j.expectsCall() // the expected call may be one that ends the conversation
	if turn := j.take.Unheard; turn > 0 && !mayEndEarly {
		return fmt.Sprintf("the agent never gave the model the user's turn %d", turn), fmt.Sprint("unheard ", turn)
	}
	return "", ""
}

// interference names something that Retake did which may have broken the agent, or returns "".
func (j *judgement) interference() string {
	if d := j.doubts.First(doubt.Interfered); d != nil {
		return d.Reason
	}
	for i, d := range j.all {
		if j.replayed && d.Result != nil && d.Result.From == trace.FromStandIn {
			return "a stand-in for " + describe(&j.all[i])
		}
	}
	return ""
}

// abandoned returns a call at which the agent stopped although it went on from that tool in the recording, or nil.
func (j *judgement) abandoned() *trace.Call {
	if !j.replayed || j.take.Prompt {
		return nil
	}
	goesOn := alwaysAnswered(j.recording)
	var unanswered *trace.Call
	mayEnd := map[int]bool{} // the model steps with a call that may end a conversation
	for _, s := range slices.Backward(j.take.Trace.Steps) {
		switch {
		case s.Call != nil && !s.Call.Provider:
			mayEnd[s.Parent] = mayEnd[s.Parent] || !goesOn[s.Call.Tool]
			if s.Call.Result == nil {
				unanswered = s.Call
			}
		case s.Model == nil:
		case unanswered != nil && !mayEnd[s.N]:
			return unanswered
		case s.Model.From != trace.FromRecording:
			return nil // this request may hold earlier results in words of the agent's own
		default:
			unanswered = nil
		}
	}
	return nil
}

// alwaysAnswered marks the tools whose every call in a trace got a result.
func alwaysAnswered(t *trace.Trace) map[string]bool {
	answered := map[string]bool{}
	for _, s := range t.Steps {
		if s.Call != nil {
			soFar, seen := answered[s.Call.Tool]
			answered[s.Call.Tool] = s.Call.Result != nil && (soFar || !seen)
		}
	}
	return answered
}
