package grader

import (
	"context"
	"strings"

	"github.com/retake/retake/runner/internal/prose"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// sameMeaning is more lenient than sameFacts, since nobody asked for it and good runs often leave a detail out.
// As for sameFacts, a change to these words makes every user pay for their saved findings again.
const sameMeaning = "The replies state the same facts as the recorded replies on all that matters to their reader: " +
	"what was done or refused, what will happen, the answer to the question, and what the reader must do. " +
	"None of that may be changed, reversed or missing. " +
	"Wording, tone, order, length and language may differ, and lesser details may be added or left out."

// ReadWording asks whether each text means what the recorded one does, and fills in take.Findings. The manifest
// did not ask for this, so a judge that cannot decide casts no doubt on the take. Its wording stays unchecked.
func (g *Grader) ReadWording(
	ctx context.Context, take *verdict.Take, redactor *trace.Redactor, texts []prose.Rewording,
) {
	work := &grading{Grader: g, take: take, redactor: redactor}
	take.Findings = map[prose.Rewording]prose.Finding{}
	for _, text := range texts {
		found, failure := work.ask(ctx, question{
			Criterion: sameMeaning,
			User:      g.Recording.Trace.Input,
			Recorded:  redactor.Text(text.Recorded),
			Replies:   redactor.Text(text.Now),
		})
		if failure != nil {
			take.Findings[text] = prose.Finding{Reason: redactor.Text(failure.Reason)}
			continue
		}
		reason := redactor.Text(strings.TrimSuffix(found.reason, "."))
		take.Findings[text] = prose.Finding{Decided: true, Same: found.met, Reason: reason}
	}
}
