package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/retake/retake/runner/internal/base"
	"github.com/retake/retake/runner/internal/outcome"
	"github.com/retake/retake/runner/internal/player"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// A baseSide is the control's checkout, with its agent. The agent is built when a case first needs it.
type baseSide struct {
	*base.Checkout
	agent func() (*player.Agent, error)
	watch baseWatch
	// unedited holds the cases that the base has too, as they are. It is set by review.
	unedited map[string]bool
}

// review lists how the change edits the suite.
func (b *baseSide) review(ctx context.Context, redactor *trace.Redactor) []verdict.SuiteChange {
	changes := b.Review(ctx, redactor)
	b.unedited = map[string]bool{}
	if home, err := b.Home(); err == nil {
		for _, c := range home.Cases {
			b.unedited[c.Name] = true
		}
	}
	for _, change := range changes {
		delete(b.unedited, change.Case)
	}
	return changes
}

// errBaseCut says that the run ended while the base was being prepared, so nothing is known of the base.
var errBaseCut = errors.New("the base was not ready when the run ended")

// findBase checks that Options.Base names a commit, if it is set.
func (s *session) findBase(ctx context.Context) error {
	if s.Base == "" {
		return nil
	}
	checkout, err := base.Find(ctx, s.suite, s.Base, s.gitEnviron())
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, func() { checkout.Remove(context.WithoutCancel(ctx)) })
	s.base = &baseSide{Checkout: checkout}
	s.base.agent = sync.OnceValues(func() (*player.Agent, error) {
		ctx, cancel := s.live.Budget.Within(ctx)
		defer cancel(nil)
		agent, err := s.prepareBase(ctx)
		switch {
		case err == nil:
			return agent, nil
		case ctx.Err() != nil:
			return nil, errBaseCut
		}
		return nil, checkout.Shorten(err)
	})
	return nil
}

// prepareBase builds the base's agent, and refuses one that would run with the change in it.
func (s *session) prepareBase(ctx context.Context) (*player.Agent, error) {
	home, err := s.base.Home()
	if err != nil {
		return nil, err
	}
	if err := s.player.Build(ctx, "the base's setup", home.Dir, home.Agent, s.suite.BaseSetup); err != nil {
		return nil, fmt.Errorf(`the manifest's setup command failed (mend it, or remove "setup" if the base `+
			`can run with the packages that are installed): %w`, err)
	}
	env := s.player.Environment(home.Agent)
	home.Agent = base.WithOwnPackages(home, env.PathName(), env[env.PathName()])
	agent, err := s.player.Prepare(ctx, home, home.Agent)
	if err != nil {
		return nil, err
	}
	if err := s.checkApart(ctx, agent); err != nil {
		return nil, err
	}
	return agent, nil
}

// takeBase makes one take of the base. A base that cannot be built or started is unfit, which does not end the run.
func (s *session) takeBase(ctx context.Context, c *openCase, o outcome.Options) (*outcome.Take, error) {
	agent, err := s.base.agent()
	if errors.Is(err, errBaseCut) {
		<-ctx.Done() // it ends for the same reason
		return nil, err
	}
	var t *outcome.Take
	if err == nil {
		t, err = s.base.watch.guard(ctx, agent, c, func() (*outcome.Take, error) {
			return s.takeInTurn(ctx, agent, c, o)
		})
	}
	if err != nil {
		return nil, outcome.Unfit(s.redactor.Text(err.Error()))
	}
	return t, nil
}
