package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/retake/retake/runner/internal/base"
)

// A baseSide is the control's checkout, with its agent. The agent is built when a case first needs it.
type baseSide struct {
	*base.Checkout
	candidate func() (*candidate, error)
}

// errBaseCut says that the run ended while the base was being prepared, so nothing is known of the base.
var errBaseCut = errors.New("the base was not ready when the run ended")

// findBase checks that Options.Base names a commit, if it is set.
func (st *studio) findBase(ctx context.Context) error {
	if st.Base == "" {
		return nil
	}
	checkout, err := base.Find(ctx, st.suite, st.Base)
	if err != nil {
		return err
	}
	st.cleanups = append(st.cleanups, func() { checkout.Remove(context.WithoutCancel(ctx)) })
	st.base = &baseSide{Checkout: checkout}
	st.base.candidate = sync.OnceValues(func() (*candidate, error) {
		ctx, cancel := st.inTime(ctx)
		defer cancel(nil)
		c, err := st.prepareBase(ctx)
		switch {
		case err == nil:
			return c, nil
		case ctx.Err() != nil:
			return nil, errBaseCut
		}
		return nil, checkout.Shorten(err)
	})
	return nil
}

// prepareBase builds the base's agent, and refuses one that would run with the change in it.
func (st *studio) prepareBase(ctx context.Context) (*candidate, error) {
	home, err := st.base.Home()
	if err != nil {
		return nil, err
	}
	if err := st.build(ctx, home.Dir, home.Agent, st.suite.BaseSetup); err != nil {
		return nil, fmt.Errorf("the setup command failed: %w", err)
	}
	c, err := st.prepare(ctx, home, home.Agent)
	if err != nil {
		return nil, err
	}
	if err := st.base.CheckApart(ctx, home, st.environment(home.Agent)); err != nil {
		return nil, err
	}
	return c, nil
}
