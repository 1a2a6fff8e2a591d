package verdict

import (
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// askedInstead returns a doubt if the agent put off a recorded write with a question that got no answer, or nil.
func (j *judgement) askedInstead(write *trace.Decision) *doubt.Doubt {
	// A request is put off with the call that sent it.
	for _, step := range []int{write.Step, j.recording.Step(write.Step).Parent} {
		if d, ok := j.take.Unanswered[step]; ok {
			return &d
		}
	}
	return nil
}

// askedInsteadOf is askedInstead for any recorded write of a tool, whose name may be a pattern.
func (j *judgement) askedInsteadOf(tool string) *doubt.Doubt {
	ofTool := matches(&suite.Pattern{Tool: tool})
	for i, d := range j.old {
		if !effective(&d) || !ofTool(d) {
			continue
		}
		if asked := j.askedInstead(&j.old[i]); asked != nil {
			return asked
		}
	}
	return nil
}
