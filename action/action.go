package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/wire"
)

func (a *app) actionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "action",
		Short: "Run as a step of a GitHub workflow",
		Long: `Run as a step of a GitHub workflow; this is what action.yml starts.

It takes the inputs from INPUT_* and the event from GITHUB_*, runs the suite,
and delivers the verdict as outputs, annotations, a job summary and one comment
on the pull request.`,
		Example:           "  INPUT_SUITE=agents/shop retake action",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.runStep(cmd.Context()) },
	}
}

// A step is one run of the action.
type step struct {
	app   *app
	job   *github.Job
	event *github.Event
	in    stepInputs
	// suite is nil until the manifest is read, and where no agent runs.
	suite *suite.Suite
	// takesFrom holds, by case, the folder that has the case's take.
	takesFrom map[string]string
}

func (a *app) runStep(ctx context.Context) error {
	st := &step{app: a, job: github.NewJob(a.getenv, a.stdout), takesFrom: map[string]string{}}
	var badInput, badEvent error
	st.in, badInput = a.readInputs(st.job)
	st.mask()
	if st.event, badEvent = github.ReadEvent(a.getenv); badEvent != nil {
		st.note(github.Warning, "%v; running without a base and a comment", badEvent)
	}

	if st.relaying() {
		if proceed, err := st.findSourcePull(ctx); err != nil {
			return st.deliverError(ctx, err)
		} else if !proceed {
			return nil
		}
	}
	if badInput != nil {
		return st.deliverError(ctx, badInput)
	}
	judge := st.runSuite
	if st.in.results != "" {
		judge = st.mergeResults
	}
	result, err := judge(ctx)
	if err != nil {
		return st.deliverError(ctx, err)
	}
	return st.deliver(ctx, result)
}

// relaying reports whether the step only posts the verdict of another run.
func (st *step) relaying() bool {
	return st.event.Source != nil && st.in.results != ""
}

// mask covers the keys that did not come from the repository's secrets, which
// the runner knows already.
func (st *step) mask() {
	st.job.Mask(st.in.token)
	for _, provider := range wire.Providers() {
		for _, name := range provider.KeyVars {
			// A local server's key is a word like "none", which must stay readable in the log.
			if key := strings.TrimSpace(st.app.getenv(name)); len(key) >= 8 {
				st.job.Mask(key)
			}
		}
	}
}

func (st *step) runSuite(ctx context.Context) (result *verdict.Result, err error) {
	if err := st.event.MayRunAgent(); err != nil {
		return nil, err
	}
	if !exists(st.in.manifest) {
		return nil, fmt.Errorf(`%s is missing; check the repository out first, and name its manifest in the input "suite"`, st.in.manifest)
	}
	if st.suite, err = suite.Load(st.in.manifest); err != nil {
		return nil, err
	}
	base, noBase := st.base(ctx)
	st.quoted(func() {
		result, err = st.app.gate(ctx, st.suite, gateRequest{names: st.in.cases, base: base, shard: st.in.shard})
	})
	if err != nil {
		return nil, err
	}
	if noBase != nil {
		warning := st.clean(fmt.Sprintf("The base is not to be had (%v), so this run has no control and does not show changes to the suite.", noBase))
		result.Warnings = append(result.Warnings, warning)
		st.note(github.Warning, "%s", warning)
	}
	result.Suite = st.in.suite
	if st.event.Pull != 0 && st.event.Head != "" { // HEAD is GitHub's test merge, which no reviewer knows
		result.Commit = st.event.Head
	}
	if scratch, err := st.suite.Scratch(); err == nil {
		for _, c := range result.Cases {
			st.takesFrom[c.Name] = scratch
		}
	}
	return result, nil
}

func (st *step) base(ctx context.Context) (string, error) {
	ref := st.in.base
	switch ref {
	case "none":
		return "", nil
	case "auto":
		ref = ""
	}
	return github.Checkout{Dir: st.suite.Dir, Environ: st.app.environ, Token: st.in.token}.Base(ctx, st.event, ref)
}

// exitCode is the step's own, which the inputs may soften.
func (st *step) exitCode(r *verdict.Result) int {
	switch {
	case st.relaying(): // its check belongs to the default branch, not to the pull request
		return exitPass
	case r.Verdict != verdict.Undecided || r.Interrupted:
		return r.ExitCode()
	case !st.in.failOnInconclusive:
		return exitPass
	case r.Shard != nil && len(casesWhere(r, isInconclusive)) == 0:
		return exitPass // whether enough was checked is a question about the whole suite
	}
	return r.ExitCode()
}

// quoted runs work with all of its output on one stream, where the runner obeys none of it.
func (st *step) quoted(work func()) {
	a := st.app
	defer func(stdout, stderr io.Writer) { a.stdout, a.stderr = stdout, stderr }(a.stdout, a.stderr)
	st.job.Quote(func(log io.Writer) {
		a.stdout, a.stderr = log, log
		work()
	})
}

// clean makes a message fit to leave the process. The runner's masks do not
// reach what goes to the API or into an artifact.
func (st *step) clean(text string) string {
	redactor := runner.Redactor(st.suite, st.app.environ)
	redactor.Learn(st.in.token)
	return report.Plain(redactor.Text(text))
}

func (st *step) note(level github.Level, format string, args ...any) {
	st.job.Annotate(github.Annotation{Level: level, Message: st.clean(fmt.Sprintf(format, args...))})
}

// warnOf reports what went wrong beside the verdict, and leaves the verdict as it is.
func (st *step) warnOf(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		st.note(github.Warning, "%v", err)
	}
}
