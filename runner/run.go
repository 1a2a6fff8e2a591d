package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/outcome/sample"
	"github.com/retake/retake/runner/internal/trim"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// Run replays cases against the suite's agent. An error means that Retake
// itself could not work. If ctx ends, the result is partial and says so.
func Run(ctx context.Context, s *suite.Suite, cases []*suite.Case, o Options) (*verdict.Result, error) {
	run, err := newSession(s, o)
	if err != nil {
		return nil, err
	}
	defer run.close()
	if err := run.findBase(ctx); err != nil {
		return nil, err
	}
	// The suite is reviewed first, before the run adds saved answers of its own.
	var changes []verdict.SuiteChange
	if run.base != nil {
		changes = run.base.review(ctx, run.redactor)
	}
	takes := keepTakes
	if o.DryRun {
		takes = discardTakes
	}
	result, err := run.runCases(ctx, s.Agent, cases, takes)
	if err != nil {
		return nil, err
	}
	result.SuiteChanges = changes
	if o.Mutate && run.base != nil && !result.Interrupted {
		result.NewRules = run.checkNewRules(ctx, cases)
	}
	return result, nil
}

// A caseReport is what came of one case.
type caseReport struct {
	verdict.Case
	// warnings are about the whole run.
	warnings []string
	err      error
}

// runCases judges the cases against one agent.
func (s *session) runCases(
	ctx context.Context, described suite.Agent, cases []*suite.Case, takes takePolicy,
) (*verdict.Result, error) {
	result := &verdict.Result{
		Cases:      make([]verdict.Case, len(cases)),
		Started:    time.Now(),
		Base:       s.Base,
		SuiteCases: len(s.suite.Cases),
		MinJudged:  s.suite.MinJudged,
		MaxGrowth:  s.suite.MaxGrowth,
	}
	inTime, cancel := s.live.Budget.Within(ctx)
	defer cancel(nil)
	agent, err := s.player.Prepare(inTime, s.suite, described)
	if err != nil && inTime.Err() == nil {
		return nil, err
	}
	result.Network, result.Warnings = s.network(described)

	changedFiles := s.watchCheckout(ctx, described, cases)

	reports := make([]caseReport, len(cases))
	progress := s.progress(len(cases))
	crowd := s.crowd(described)
	s.live.Crowd = crowd
	s.causes = sample.NewCauses(s.casesToAwait(cases), crowd.Aside)
	var group sync.WaitGroup
	for i, c := range cases {
		crowd.Enter()
		group.Go(func() {
			defer crowd.Leave()
			reports[i] = s.runCase(inTime, agent, c, takes)
			reports[i].Diff = trim.Results(reports[i].Diff)
			if reports[i].err != nil {
				cancel(reports[i].err)
			}
			if inTime.Err() == nil {
				progress(&reports[i].Case)
			}
		})
	}
	group.Wait()

	var errs []error
	for i, report := range reports {
		result.Cases[i] = report.Case
		errs = append(errs, report.err)
		for _, warning := range report.warnings {
			if !slices.Contains(result.Warnings, warning) {
				result.Warnings = append(result.Warnings, warning)
			}
		}
	}
	if err := joinDistinct(errs); err != nil && ctx.Err() == nil {
		return nil, err
	}
	result.Warnings = append(result.Warnings, s.changedFilesWarning(changedFiles())...)
	result.Interrupted = ctx.Err() != nil
	result.Millis = time.Since(result.Started).Milliseconds()
	result.Decide()
	return result, nil
}

// casesToAwait is how many cases must have had their first take before one that missed is taken again. With one job the
// order of the takes is fixed without that, and each case is decided before the next begins.
func (s *session) casesToAwait(cases []*suite.Case) int {
	if s.Jobs == 1 {
		return 0
	}
	return len(cases)
}

// progress returns what tells Options.Progress of a finished case.
func (s *session) progress(total int) func(*verdict.Case) {
	var mu sync.Mutex
	done := 0
	return func(c *verdict.Case) {
		mu.Lock()
		defer mu.Unlock()
		done++
		if s.Progress != nil {
			s.Progress(done, total, c)
		}
	}
}

// network says how an agent that has been prepared is kept from live services.
func (s *session) network(agent suite.Agent) (network string, warnings []string) {
	why := s.player.Unsealed()
	switch {
	case len(agent.Command) == 0:
		return "not used", nil
	case why == "":
		return "sealed", nil
	}
	return "best effort", []string{"The network was not sealed (" + why + "), " +
		"so only clients that follow proxy variables were kept from live services."}
}

func joinDistinct(errs []error) error {
	const most = 20
	var distinct []error
	seen := map[string]bool{}
	for _, err := range errs {
		if err != nil && !seen[err.Error()] {
			seen[err.Error()] = true
			distinct = append(distinct, err)
		}
	}
	if len(distinct) > most {
		distinct = append(distinct[:most], fmt.Errorf("and %d more", len(distinct)-most))
	}
	return errors.Join(distinct...)
}
