package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// askedInstead returns a doubt if a prompt asked the user a question in the turn in which the recording made this
// write, or nil. The recorded user cannot answer a new question.
func (j *judgement) askedInstead(write *trace.Decision) *doubt.Doubt {
	if !j.take.Prompt {
		return nil
	}
	var last *trace.Decision
	for i, d := range j.new {
		if d.Turn != write.Turn || d.Thread != write.Thread {
			continue
		}
		recorded := slices.ContainsFunc(j.old, func(old trace.Decision) bool { return old.Key == d.Key })
		if d.Tool == write.Tool && !recorded {
			return nil // it did not put the write off, but made another
		}
		last = &j.new[i]
	}
	if last == nil || last.Kind != trace.KindReply || !isQuestion(last.Text) {
		return nil
	}
	reason := fmt.Sprintf("it put off %s with a question that the recorded user cannot answer", write.Tool)
	return &doubt.Doubt{Kind: doubt.OpenQuestion, Reason: reason, Next: stubOrRecord}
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

func isQuestion(text string) bool {
	return strings.ContainsAny(text, "?？؟") || strings.Contains(strings.ToLower(text), "please confirm")
}
