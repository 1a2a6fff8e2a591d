// Package workflow is Retake as a step of a GitHub workflow. It reads the inputs and
// the event, gets a result, and delivers it to the job and the pull request.
package workflow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/wire"
)

// forkAdvice replaces the advice to set a key, which such a run would never be given.
const forkAdvice = `a run for a fork or for Dependabot gets no key; with a key of your own, run "retake run" and ` +
	`"retake accept --all", and commit the traces, ` +
	`or ask a maintainer to push this commit to a branch of the repository`

// A step is one run of the action.
type step struct {
	console *term.Console
	job     *github.Job
	event   *github.Event
	in      Inputs
	// suite is nil until the manifest is read, and if no agent runs.
	suite *suite.Suite
	// takesFrom holds, by case, the folder that has the case's take.
	takesFrom map[string]string
	// tracesInGit says that an accepted take would be a plain file of this repository, in the suite's folder.
	tracesInGit bool
}

// Run does the step. manifest is the value of -c, which the input "suite" outranks.
func Run(ctx context.Context, console *term.Console, manifest string) error {
	job := github.NewJob(console.Getenv, console.Stdout)
	in, badInput := ReadInputs(console.Getenv, manifest)
	event, badEvent := github.ReadEvent(console.Getenv)
	st := &step{console: console, job: job, event: event, in: in, takesFrom: map[string]string{}}
	st.mask()
	if badEvent != nil {
		st.note(github.Warning, "%v; running without a base and a comment", badEvent)
	}

	if in.Accept {
		return st.accept(ctx, badInput)
	}
	if st.relaying() {
		found, err := st.findSourcePull(ctx)
		if err != nil {
			return st.deliverError(ctx, err)
		}
		if !found {
			return nil
		}
	}
	if badInput != nil {
		return st.deliverError(ctx, badInput)
	}
	result, err := st.result(ctx)
	if err != nil {
		return st.deliverError(ctx, err)
	}
	return st.deliver(ctx, result)
}

func (st *step) result(ctx context.Context) (*verdict.Result, error) {
	if st.in.Results != "" {
		return st.mergeResults()
	}
	return st.runSuite(ctx)
}

// relaying reports whether the step only posts the verdict of another run.
func (st *step) relaying() bool {
	return st.event.Source != nil && st.in.Results != ""
}

// mask hides the token and the model keys in the log. The runner knows only
// those that came from the repository's secrets.
func (st *step) mask() {
	// A local server's key is a word like "none", which must stay readable in the log.
	const shortestKey = 8
	st.job.Mask(st.in.Token)
	for _, provider := range wire.Providers() {
		for _, name := range provider.KeyVars {
			if key := strings.TrimSpace(st.console.Getenv(name)); len(key) >= shortestKey {
				st.job.Mask(key)
			}
		}
	}
}

func (st *step) runSuite(ctx context.Context) (result *verdict.Result, err error) {
	if err := st.event.MayRunAgent(); err != nil {
		return nil, err
	}
	if !paths.Exists(st.in.Manifest) {
		return nil, fmt.Errorf(
			`%s is missing; check the repository out first, and name its manifest in the input "suite"`,
			st.in.Manifest)
	}
	st.suite, err = suite.Load(st.in.Manifest)
	if err != nil {
		return nil, err
	}
	st.warnOf(st.trustWorkspace(ctx))
	checkout := github.Checkout{Dir: st.suite.Dir, Environ: st.console.Environ, Token: st.in.Token}
	base, noBase := st.base(ctx, checkout)
	request := suiterun.Request{
		Names:      st.in.Cases,
		Base:       base,
		Shard:      st.in.Shard,
		Settings:   st.in.Settings,
		Mutate:     st.in.Mutate,
		Reviewed:   st.reviewed(checkout, base),
		GitEnviron: checkout.GitEnviron(st.event),
	}
	if st.event.ReadOnly {
		request.NoModelAdvice = forkAdvice
	}
	st.quoted(func(console *term.Console) { result, err = suiterun.Run(ctx, console, st.suite, request) })
	if err != nil {
		return nil, err
	}
	if noBase != nil {
		warning := st.clean(fmt.Sprintf(
			"The base is not to be had (%v), so this run has no control and does not show changes to the suite.",
			noBase))
		result.Warnings = append(result.Warnings, warning)
		st.note(github.Warning, "%s", warning)
	}
	st.tracesInGit = st.checkTracesInGit(ctx)
	result.Suite = st.in.Suite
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

func (st *step) base(ctx context.Context, checkout github.Checkout) (string, error) {
	ref := st.in.Base
	switch ref {
	case "none":
		return "", nil
	case "auto":
		ref = ""
	}
	return checkout.Base(ctx, st.event, ref)
}

// reviewed finds the commit whose manifest says where keys may go. For a pull
// request that is its base, even in a run that samples against no base.
func (st *step) reviewed(checkout github.Checkout, base string) suiterun.Reviewed {
	isMerged := st.event.Name == "push" && st.event.Base != "" // only a push to the default branch has a base
	switch {
	case isMerged:
		return nil
	case base == "" && st.event.Pull != 0:
		return func(ctx context.Context) (string, error) { return checkout.Base(ctx, st.event, "") }
	}
	return suiterun.ReviewedAt(base)
}

// quoted runs work with all of its output on one stream, where the runner obeys none of it.
func (st *step) quoted(work func(*term.Console)) {
	st.job.Quote(func(log io.Writer) {
		console := *st.console
		console.Stdout = log
		console.Stderr = log
		work(&console)
	})
}

// clean makes a message fit to leave the process. The runner's masks do not
// reach what goes to the API or into an artifact.
func (st *step) clean(text string) string {
	redactor := runner.Redactor(st.suite, st.console.Environ)
	redactor.Learn(st.in.Token)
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
