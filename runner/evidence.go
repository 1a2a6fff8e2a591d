package runner

import (
	"fmt"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// This file adds to a judged take what a report shows beside the verdict.

// abridge keeps a flood out of the reports. The take itself still holds it.
func abridge(lines []diff.Line) {
	const longest = 64 << 10
	brief := func(value trace.JSON) trace.JSON {
		if len(value) <= longest {
			return value
		}
		return trace.String(fmt.Sprintf("(%d KiB, left out)", len(value)>>10))
	}
	for _, line := range lines {
		if line.Old != nil {
			continue
		}
		line.New.Args = brief(line.New.Args)
		if line.New.Result != nil {
			result := *line.New.Result
			result.Content = brief(result.Content)
			line.New.Result = &result
		}
	}
}

func size(t *trace.Trace) verdict.Size {
	requests, tokens := t.Usage()
	return verdict.Size{Requests: requests, Tokens: tokens.Input + tokens.Output}
}

// inputAtDivergence returns what the user said in the turn where the case first misses the gate, or else first differs.
func inputAtDivergence(recording *tape.Recording, take *trace.Trace, c *verdict.Case) string {
	line := c.Divergence
	if c.Gating != nil {
		line = c.Gating[0]
	}
	turn := 1
	if line > 0 {
		turn = turnOf(c.Diff[line-1], recording, take)
	}
	turns := recording.Trace.Input
	for _, step := range recording.Models {
		if len(turns) == 0 && step.Parent == 0 && step.Turn == turn {
			turns = recording.Conversation(step).UserTurns()
		}
	}
	if len(turns) == 0 {
		return ""
	}
	return turns[min(max(turn, 1), len(turns))-1]
}

// turnOf returns the recording's turn in which a line's decision was made.
func turnOf(line diff.Line, recording *tape.Recording, take *trace.Trace) int {
	switch {
	case line.Old != nil:
		return verdict.TurnAt(recording.Trace)(line.Old)
	case len(take.AddedTurns) > 0:
		return line.New.Turn // the take's own count is not the recording's
	}
	return verdict.TurnAt(take)(line.New)
}
