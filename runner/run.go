package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// Run replays cases against the suite's agent. An error means that Retake
// itself could not work. If ctx ends, the result is partial and says so.
func Run(ctx context.Context, s *suite.Suite, cases []*suite.Case, o Options) (*verdict.Result, error) {
	st, err := newStudio(s, o)
	if err != nil {
		return nil, err
	}
	defer st.close()
	if err := st.findBase(ctx); err != nil {
		return nil, err
	}
	// The suite is reviewed first, before the run adds saved answers of its own.
	var changes []verdict.SuiteChange
	if st.base != nil {
		changes = st.base.Review(ctx, st.redactor)
	}
	result, err := st.run(ctx, s.Agent, cases, !o.DryRun)
	if err != nil {
		return nil, err
	}
	result.SuiteChanges = changes
	return result, nil
}

// run judges the cases against one agent. keep says whether takes are kept for "retake accept".
func (st *studio) run(ctx context.Context, agent suite.Agent, cases []*suite.Case, keep bool) (*verdict.Result, error) {
	result := &verdict.Result{Cases: make([]verdict.Case, len(cases)), Started: time.Now(), Network: "not used", Base: st.Base}
	takes, cancel := st.inTime(ctx)
	defer cancel(nil)
	c, err := st.prepare(takes, st.suite, agent)
	if err != nil && takes.Err() == nil {
		return nil, err
	}
	if len(agent.Command) > 0 {
		if stage, err := st.stage(); err == nil {
			result.Network, result.Warnings = stage.network()
		}
	}

	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(st.Jobs)
	done, errs, warnings := 0, make([]error, len(cases)), make([][]string, len(cases))
	for i, kase := range cases {
		group.Go(func() error {
			// After a fault in one case the others are still opened, so that all faults are named at once.
			if result.Cases[i], warnings[i], errs[i] = st.runCase(takes, c, kase, keep); errs[i] != nil {
				cancel(errs[i])
			}
			mu.Lock()
			defer mu.Unlock()
			if done++; st.Progress != nil && takes.Err() == nil {
				st.Progress(done, len(cases), &result.Cases[i])
			}
			return nil
		})
	}
	_ = group.Wait()
	if err := joinDistinct(errs); err != nil && ctx.Err() == nil {
		return nil, err
	}
	for _, warning := range slices.Concat(warnings...) {
		if !slices.Contains(result.Warnings, warning) {
			result.Warnings = append(result.Warnings, warning)
		}
	}
	result.Interrupted, result.Millis = ctx.Err() != nil, time.Since(result.Started).Milliseconds()
	result.Decide()
	return result, nil
}

// inTime returns a context that also ends, with errOutOfTime, when the run's budget of time is spent.
func (st *studio) inTime(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if st.MaxTime > 0 {
		timer := time.AfterFunc(time.Until(st.live.Budget.Started.Add(st.MaxTime)), func() { cancel(errOutOfTime) })
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	return ctx, cancel
}

func (s *stage) network() (network string, warnings []string) {
	if s.unsealed == "" {
		return "sealed", nil
	}
	return "best effort", []string{fmt.Sprintf("The network was not sealed (%s), so only clients that follow proxy variables were kept from live services.", s.unsealed)}
}

func (st *studio) runCase(ctx context.Context, c *candidate, kase *suite.Case, keep bool) (_ verdict.Case, warnings []string, err error) {
	started := time.Now()
	unjudged := func() verdict.Case {
		problem := st.cutShort(ctx)
		return verdict.Case{
			Name: kase.Name, Kind: string(kase.Kind), Trace: kase.Recording(), Line: kase.Line,
			Outcome: verdict.Inconclusive, Reason: problem.Reason, Next: problem.Next,
		}
	}
	if cause := context.Cause(ctx); errors.Is(cause, context.Canceled) || errors.Is(cause, errOutOfTime) {
		return unjudged(), nil, nil
	}
	sc, err := st.open(kase, c)
	if err != nil || ctx.Err() != nil {
		return unjudged(), nil, err
	}
	t, err := st.decide(ctx, c, sc)
	if err != nil {
		if ctx.Err() != nil {
			err = nil
		}
		return unjudged(), nil, err
	}
	if keep {
		// The verdict has been paid for, and stands without the file.
		if t.Case.Take, err = st.keep(sc, t); err != nil {
			t.Case.Take, t.Case.Notes = "", append(t.Case.Notes, err.Error()+".")
			t.Warnings = append(t.Warnings, "A take could not be kept, so it cannot be accepted.")
		}
	}
	t.Case.Millis = time.Since(started).Milliseconds()
	return t.Case, t.Warnings, nil
}

func joinDistinct(errs []error) error {
	const most = 20
	var distinct []error
	seen := map[string]bool{}
	for _, err := range errs {
		if err != nil && !seen[err.Error()] {
			seen[err.Error()], distinct = true, append(distinct, err)
		}
	}
	if len(distinct) > most {
		distinct = append(distinct[:most], fmt.Errorf("and %d more", len(distinct)-most))
	}
	return errors.Join(distinct...)
}
