package verdict

import (
	"cmp"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/internal/user"
	"github.com/retake/retake/suite/trace"
)

// TurnAt returns a function that gives the turn of a run's input to which a decision belongs, from 1. Its own
// number counts the turns in its request, and so falls short if the agent drops some of its history.
func TurnAt(t *trace.Trace) func(*trace.Decision) int {
	var turns user.Turns
	if len(t.Input) > 1 {
		turns = readTurns(t, &trace.Rules{})
	}
	return func(d *trace.Decision) int {
		counted := d.Turn
		if step := t.Step(d.Step); step != nil {
			counted = cmp.Or(step.OwnTurn, counted)
		}
		return max(turns.At(d.Step), counted)
	}
}

// readTurns divides a run by what its user said. It returns none for a protocol that Retake does not know.
func readTurns(t *trace.Trace, rules *trace.Rules) user.Turns {
	run, err := tape.Open(t, rules, nil)
	if err != nil {
		return nil
	}
	return user.ReadTurns(run)
}
