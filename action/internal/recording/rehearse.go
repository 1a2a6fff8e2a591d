package recording

import (
	"context"
	"slices"
	"strings"

	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite"
)

// rehearse replays the case that has just been listed, proposes the rules that it needs, and says whether it replays.
// The recording is safe by now, so nothing that goes wrong here fails the command.
func (r *recording) rehearse(ctx context.Context) {
	if err := r.tryReplay(ctx); err != nil && ctx.Err() == nil {
		r.Console.Warnf("case %q could not be tried in a replay: %v", r.name, err)
	}
}

func (r *recording) tryReplay(ctx context.Context) error {
	s, err := suite.Load(r.suite.Path)
	if err != nil {
		return err
	}
	c := manifest.CaseNamed(s, r.name)
	if c == nil || !slices.Equal(s.Agent.Command, r.agent.Command) {
		return nil // another agent replays it, so a difference would be no noise
	}
	switch {
	case len(r.changedFiles) > 0:
		r.notReplayed("it changed files outside a workspace")
		return nil
	case r.reachedUnrecorded:
		r.notReplayed("it reached a service that cannot be recorded")
		return nil
	}
	found, err := runner.Rehearse(ctx, s, c, r.options)
	if err != nil {
		return err
	}
	if err := r.propose(found.Proposals); err != nil {
		return err
	}
	switch {
	case found.Skipped != "":
		r.notReplayed(found.Skipped)
	case found.Problem != "":
		r.Console.Warnf("case %q does not replay: %s. Make the agent repeat itself, or add a rule; %q shows more",
			r.name, found.Problem, manifest.NextCommand(s.Path, "run", r.name))
	default:
		r.Console.Notef("It replays: two takes from the recording held.")
	}
	return nil
}

func (r *recording) notReplayed(why string) {
	r.Console.Notef("It was not replayed to check it, since %s.", why)
}

func (r *recording) propose(proposals []runner.Proposal) error {
	if len(proposals) == 0 {
		return nil
	}
	err := suite.Edit(r.suite.Path, func(e *suite.Editor) error {
		for _, p := range proposals {
			if _, err := e.ProposeItems(p.Keys, []string{p.Item}, p.Why); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, p := range proposals {
		r.Console.Printf("Proposed %s: %s, since %s.", strings.Join(p.Keys, "."), p.Item, p.Why)
	}
	return nil
}
