package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/outputs"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// maxAnnotations is the most that GitHub shows for a job.
const maxAnnotations = 50

// markdownFile is the artifact's copy of the comment.
const markdownFile = "report.md"

// deliver hands a result to the outputs, the artifact, the summary, the log and
// the pull request. What needs no network comes first, and no failure to deliver
// changes the verdict.
func (st *step) deliver(ctx context.Context, r *verdict.Result) error {
	st.warnOf(
		st.job.Output("verdict", string(r.Verdict)),
		st.job.Output("regressions", strconv.Itoa(len(suiterun.CasesWhere(r, (*verdict.Case).Fails)))),
	)
	artifact, err := st.writeArtifact(r)
	st.warnOf(err)
	st.warnOf(st.job.Summary(st.markdown(r, nil, github.SummaryLimit)))
	var printErr error
	st.quoted(func(console *term.Console) { printErr = report.Terminal(console.Stdout, r, report.TerminalOptions{}) })
	st.warnOf(printErr)

	text := st.markdown(r, st.offer(ctx, r, artifact), github.CommentLimit)
	if err := st.comment(ctx, text); err != nil && st.relaying() {
		err = errors.New("the comment, which is this step's whole job, was not written")
		return &status.Error{Code: status.Usage, Err: err}
	}
	code := st.exitCode(r)
	// The job that merges annotates for the shards. A relay's annotations would
	// land on the default branch.
	if r.Shard == nil && !st.relaying() {
		st.annotate(r, code)
	}
	return status.Exit(code)
}

// exitCode is the step's own, which the inputs may soften.
func (st *step) exitCode(r *verdict.Result) int {
	switch {
	case st.relaying(): // its check belongs to the default branch, not to the pull request
		return status.Pass
	case r.Verdict != verdict.Undecided || r.Interrupted:
		return r.ExitCode()
	case !st.in.FailOnInconclusive:
		return status.Pass
	case r.Shard != nil && len(suiterun.CasesWhere(r, isInconclusive)) == 0:
		return status.Pass // whether enough was checked is a question about the whole suite
	}
	return r.ExitCode()
}

// deliverError says everywhere that there is no verdict, so that no place goes on showing an earlier one.
func (st *step) deliverError(ctx context.Context, cause error) error {
	code := status.Usage
	message := st.clean(cause.Error())
	if ctx.Err() != nil {
		code = status.Undecided
		message = "the run was interrupted; run it again"
	}
	st.annotateError(message)
	text := st.errorMarkdown(message)
	st.warnOf(st.job.Output("verdict", "error"), st.job.Summary(text))
	// The upload of this folder replaces an earlier attempt's artifact, and its result with it.
	dir, err := st.newArtifact()
	if err == nil {
		err = trace.ReplaceFile(filepath.Join(dir, markdownFile), []byte(text))
	}
	st.warnOf(err)
	_ = st.comment(ctx, text) // it has warned
	return &status.Error{Code: code, Err: errors.New(message)}
}

// newArtifact returns an empty folder, so that nothing old passes for this run's.
func (st *step) newArtifact() (string, error) {
	dir, err := os.MkdirTemp(st.console.Getenv("RUNNER_TEMP"), "retake-")
	if err != nil {
		return "", fmt.Errorf("cannot write the reports: %w", err)
	}
	return dir, errors.Join(st.job.Output("directory", dir), st.job.Output("artifact-name", st.in.artifactName()))
}

// writeArtifact lays out the reports and takes as "retake accept --from" reads them, and returns their folder.
func (st *step) writeArtifact(r *verdict.Result) (string, error) {
	dir, err := st.newArtifact()
	if dir == "" {
		return "", err
	}
	files := outputs.Files{
		JSON:     filepath.Join(dir, suiterun.ResultFile),
		JUnit:    filepath.Join(dir, "junit.xml"),
		HTML:     filepath.Join(dir, "report.html"),
		Markdown: filepath.Join(dir, markdownFile),
	}
	errs := []error{
		err,
		files.WriteResult(st.console, r),
		st.job.Output("json", files.JSON),
		st.job.Output("junit", files.JUnit),
		st.job.Output("html", files.HTML),
	}
	if !st.relaying() {
		for _, c := range suiterun.CasesWhere(r, suiterun.HasTake) {
			errs = append(errs, copyTake(st.takesFrom[c.Name], dir, c.Name))
		}
	}
	if r.Shard != nil && st.tracesInGit {
		errs = append(errs, trace.ReplaceFile(filepath.Join(dir, tracesInGitFile), nil))
	}
	return dir, errors.Join(errs...)
}

func copyTake(from, to, name string) error {
	if from == "" {
		return nil
	}
	data, err := os.ReadFile(runner.TakePath(from, name))
	if errors.Is(err, fs.ErrNotExist) { // the case ended before its first take
		return nil
	}
	if err != nil {
		return err
	}
	return trace.ReplaceFile(runner.TakePath(to, name), data)
}

// annotate marks the manifest's line of each case that holds up the gate.
func (st *step) annotate(r *verdict.Result, code int) {
	levelOf := func(fails bool) github.Level {
		if fails || code == status.Undecided {
			return github.Error
		}
		return github.Warning
	}
	if r.Reason != "" {
		st.note(levelOf(r.Verdict == verdict.Fail), "%s", r.Reason)
	}
	cases := append(suiterun.CasesWhere(r, (*verdict.Case).Fails), suiterun.CasesWhere(r, isInconclusive)...)
	for _, c := range cases[:min(len(cases), maxAnnotations)] {
		message := c.Name + ": " + cmp.Or(c.Reason, string(c.Outcome)) + "\n" + c.Next
		st.job.Annotate(github.Annotation{
			Level:   levelOf(c.Fails()),
			File:    r.Suite,
			Line:    c.Line,
			Title:   report.Plain(fmt.Sprintf("Retake: %s %s", c.Name, c.Outcome)),
			Message: report.Plain(strings.TrimSpace(message)),
		})
	}
}

// annotateError puts each line of an error that starts with FILE:LINE, as a manifest's do, on that line.
func (st *step) annotateError(message string) {
	position := regexp.MustCompile(`^` + regexp.QuoteMeta(st.in.Manifest) + `:(\d+):(?:\d+:)? (.*)`)
	var rest []string
	for line := range strings.SplitSeq(message, "\n") {
		match := position.FindStringSubmatch(line)
		if match == nil {
			rest = append(rest, line)
			continue
		}
		number, _ := strconv.Atoi(match[1])
		st.job.Annotate(github.Annotation{Level: github.Error, File: st.in.Suite, Line: number, Message: match[2]})
	}
	if len(rest) > 0 {
		st.job.Annotate(github.Annotation{Level: github.Error, Message: strings.Join(rest, "\n")})
	}
}

func isInconclusive(c *verdict.Case) bool { return c.Outcome == verdict.Inconclusive }
