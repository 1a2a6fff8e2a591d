package user

import (
	"context"
	"slices"

	"github.com/retake/retake/suite/trace"
)

// Asides are the answers in a prompt's take. A prompt starts each turn from the recorded history, so an answer
// only prolongs the turn in which it is given, and is needed only for a write of that turn.
type Asides struct {
	*User
	given []aside
}

type aside struct {
	Answer
	// turn is the recorded turn that it prolongs. first and last bound the take's steps from it to that turn's end.
	turn, first, last int
}

// Asides starts with none.
func (u *User) Asides() *Asides { return &Asides{User: u} }

// Reply returns the answer to the last step of a take, or "" if the turn ends there.
// recorded holds the recorded model steps that the take has just played.
func (a *Asides) Reply(ctx context.Context, take *trace.Trace, reply string, recorded []*trace.Step) string {
	turn := a.script.turns.At(recorded[0].N)
	m := Moment{Reply: reply}
	for n := 1; n <= turn; n++ {
		m.Said = append(m.Said, n)
	}
	for _, w := range a.script.Pending(take, len(take.Steps)) {
		if slices.ContainsFunc(recorded, func(model *trace.Step) bool { return model.N == w.parent }) {
			m.Pending = append(m.Pending, w)
		}
	}
	answer := a.Answer(ctx, m)
	if answer.Text != "" {
		a.given = append(a.given, aside{Answer: answer, turn: turn, first: len(take.Steps) + 1})
	}
	return answer.Text
}

// EndTurn says that the turn which was being played has ended with this step of the take.
func (a *Asides) EndTurn(last int) {
	for i := range a.given {
		if a.given[i].last == 0 {
			a.given[i].last = last
		}
	}
}

// Mark writes the added turns into the take's trace.
func (a *Asides) Mark(take *trace.Trace) {
	if len(a.given) == 0 {
		return
	}
	take.Input = nil
	for i, turn := range a.script.turns {
		take.Input = append(take.Input, turn.Text)
		for _, given := range a.given {
			if given.turn != i+1 {
				continue
			}
			take.Input = append(take.Input, given.Text)
			added := trace.AddedTurn{Turn: len(take.Input), Step: given.first, Recorded: given.Turn}
			take.AddedTurns = append(take.AddedTurns, added)
		}
	}
	for _, step := range take.Steps {
		reached := step.Turn
		own := step.Turn
		for _, given := range a.given {
			follows := given.first <= step.N && step.N <= given.last
			if follows || a.script.turns[given.turn-1].Number < step.Turn {
				own++
			}
			if follows && given.Kind == Anticipate {
				reached = max(reached, a.script.turns[given.Turn-1].Number)
			}
		}
		renumber(step, reached, own)
	}
}
