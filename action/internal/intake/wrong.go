package intake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/retake/retake/suite/trace"
)

// wrongDecision shows the run's decisions and returns the one that the flag or
// the user names. It returns nil, and no error, where neither does.
func (c Console) wrongDecision(
	ctx context.Context, rules *trace.Rules, item Written, choice string,
) (*trace.Decision, error) {
	decisions := rules.Decisions(item.Trace)
	if len(decisions) > 0 {
		c.Notef("The decisions of %s:", item.Path)
	}
	for _, d := range decisions {
		if d.Kind == trace.KindReply {
			c.Notef("%4d  reply  %s", d.Step, Excerpt(d.Text))
		} else {
			c.Notef("%4d  %s  %s", d.Step, d.Tool, Excerpt(string(d.Args)))
		}
	}
	if choice != "" {
		d, err := pickDecision(decisions, choice)
		if err != nil {
			return nil, fmt.Errorf("--wrong: %w", err)
		}
		return d, nil
	}
	for len(decisions) > 0 && c.Ask != nil {
		choice, err := c.Ask(ctx, "Which one is wrong? Give its number, or nothing to decide later:")
		if choice == "" {
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return nil, err
		}
		d, err := pickDecision(decisions, choice)
		if err == nil {
			return d, nil
		}
		c.Notef("%v", err)
	}
	return nil, nil
}

// pickDecision takes a step's number, a tool that was called in one way only,
// or "reply" for the last reply.
func pickDecision(decisions []trace.Decision, choice string) (*trace.Decision, error) {
	var found *trace.Decision
	for i, d := range decisions {
		switch {
		case strconv.Itoa(d.Step) == choice, choice == "reply" && d.Kind == trace.KindReply:
			found = &decisions[i]
		case d.Tool == choice && found != nil && found.Key != d.Key:
			return nil, fmt.Errorf("steps %d and %d call %s with different arguments; give a number",
				found.Step, d.Step, choice)
		case d.Tool == choice:
			found = &decisions[i]
		}
	}
	if found == nil {
		const advice = "give one of their numbers, a tool's name, or reply"
		return nil, fmt.Errorf("%q is none of the run's decisions; %s", choice, advice)
	}
	return found, nil
}
