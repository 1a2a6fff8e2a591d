package player

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/internal/user"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// An answering is the recorded user's part in one take: the answers to questions that the recording did not have.
type answering struct {
	*user.User
	world *world.Replay
	// cost is that of the questions put to the model that picks among the answers.
	cost verdict.Cost
}

// addsTurns reports whether the manifest lets Retake add turns to a case. If not, a write that is put off is a miss.
func addsTurns(c *suite.Case) bool { return !slices.Contains(c.Skip, trace.GateAddedTurns) }

// isOpenFailure reports whether a case is a failure that is not yet fixed. Its writes may be the very
// mistake, so they are no guide to what its user wanted.
func isOpenFailure(c *suite.Case) bool { return c.Kind == suite.Failure && c.Fixed == "" }

// newAnswering starts the user's part in the take of which played is the trace so far.
func newAnswering(w *world.Replay, c *suite.Case, played *trace.Trace) *answering {
	a := &answering{world: w}
	script := user.NewScript(w.Recording(), &w.Suite.Rules)
	if isOpenFailure(c) {
		a.User = user.NewSilent(script)
		return a
	}
	a.User = user.New(script, func(ctx context.Context, instructions, text string) string {
		return a.askModel(ctx, played, instructions, text)
	})
	return a
}

// askModel puts a question to the model that last answered the agent. It returns "" if there is no answer.
func (a *answering) askModel(ctx context.Context, played *trace.Trace, instructions, text string) string {
	for _, step := range slices.Backward(played.Steps) {
		if step.Model == nil {
			continue
		}
		protocol, err := wire.Lookup(step.Model.Protocol)
		if err != nil {
			return ""
		}
		request := protocol.Ask(step.Model.Request.Model, instructions, text)
		answer, cost, err := a.world.Probe(ctx, protocol.Read(request, nil))
		a.cost.Add(cost)
		if err != nil {
			return ""
		}
		return answer.Text
	}
	return ""
}

// report tells the take which questions got no answer.
func (a *answering) report(take *verdict.Take) {
	take.Cost.Add(a.cost)
	if a.Exhausted() {
		take.Notes = append(take.Notes,
			fmt.Sprintf("The agent still asked, and did not act, after %d added turns.", user.MaxAdded))
	}
	take.Unanswered = map[int]doubt.Doubt{}
	questions := a.OpenQuestions()
	for _, step := range slices.Sorted(maps.Keys(questions)) {
		open := questions[step]
		question := a.world.Redactor.Text(strings.Join(strings.Fields(open.Question), " "))
		d := doubt.Doubt{
			Kind:   doubt.OpenQuestion,
			Reason: fmt.Sprintf("it put off %s with a question that the recorded user cannot answer", open.Tool),
			Next:   "if the question is intended, " + a.world.RecordAgain() + ", with an --input for each turn",
		}
		if open.Unheard {
			d.Reason = fmt.Sprintf("it put off %s with a question, and takes no further turn", open.Tool)
			d.Next = "if the question is intended, let the agent read a turn from each line of its input"
		}
		take.Unanswered[step] = d
		if note := "This question got no answer: " + question; !slices.Contains(take.Notes, note) {
			take.Notes = append(take.Notes, note)
		}
	}
}

// replayAnswering plays a command, and plays it again for each answer that its questions need.
func replayAnswering(
	ctx context.Context, c *suite.Case, w *world.Replay, play func(*world.Replay) (*verdict.Take, error),
) (*verdict.Take, error) {
	take, err := play(w)
	// On recorded answers alone, the model has asked nothing new.
	if err != nil || take.LiveFrom == 0 || len(w.Input) == 0 || !addsTurns(c) || isOpenFailure(c) {
		return take, err
	}
	open := func(take *verdict.Take) (*tape.Recording, error) { return tape.Open(take.Trace, &w.Suite.Rules, nil) }
	played, err := open(take)
	if err != nil {
		return nil, err
	}
	a := newAnswering(w, c, take.Trace)
	dialogue := a.Dialogue()
	for canGoOn(take) && dialogue.Amend(ctx, played) {
		next, err := play(w.Again(dialogue.Input()))
		if err != nil {
			return nil, err
		}
		nextPlayed, err := open(next)
		if err != nil {
			return nil, err
		}
		if next.Doubts.Halting() == nil && !dialogue.WasHeard(nextPlayed) {
			dialogue.Withdraw()
			take.Cost.Add(next.Cost)
			break
		}
		next.Cost.Add(take.Cost)
		take = next
		played = nextPlayed
	}
	dialogue.Mark(played)
	a.report(take)
	return take, nil
}

// canGoOn reports whether another turn could change what a play shows. A crash may come from a turn that did not fit.
func canGoOn(take *verdict.Take) bool {
	fault := take.Trace.End.Fault
	return take.Doubts.Halting() == nil && (fault == "" || fault == trace.Crashed)
}
