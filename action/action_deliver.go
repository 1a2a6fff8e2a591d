package action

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
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// maxAnnotations is the most that GitHub shows for a job.
const maxAnnotations = 50

// markdownFile is the artifact's copy of the comment.
const markdownFile = "report.md"

// deliver hands a result to every channel. What needs no network comes first,
// and no channel's failure changes the verdict.
func (st *step) deliver(ctx context.Context, r *verdict.Result) error {
	st.warnOf(
		st.job.Output("verdict", string(r.Verdict)),
		st.job.Output("regressions", strconv.Itoa(len(casesWhere(r, (*verdict.Case).Fails)))),
	)
	st.warnOf(st.writeArtifact(r))
	st.warnOf(st.job.Summary(st.markdown(r, github.SummaryLimit)))
	var unprinted error
	st.quoted(func() { unprinted = st.app.printResult(reportFiles{}, r, false) })
	st.warnOf(unprinted)

	if err := st.comment(ctx, st.markdown(r, github.CommentLimit)); err != nil && st.relaying() {
		return &exitError{exitUsage, errors.New("the comment, which is this step's whole job, was not written")}
	}
	code := st.exitCode(r)
	// The job that merges annotates for the shards. A relay's annotations would
	// land on the default branch.
	if r.Shard == nil && !st.relaying() {
		st.annotate(r, code)
	}
	return exit(code)
}

// deliverError tells every channel that there is no verdict, so that none goes
// on showing an earlier one.
func (st *step) deliverError(ctx context.Context, err error) error {
	code, message := exitUsage, st.clean(err.Error())
	if ctx.Err() != nil {
		code, message = exitUndecided, "the run was interrupted; run it again"
	}
	st.annotateError(message)
	text := st.errorMarkdown(message)
	st.warnOf(st.job.Output("verdict", "error"), st.job.Summary(text))
	// Its upload replaces an earlier attempt's artifact, and its result with it.
	dir, err := st.newArtifact()
	if err == nil {
		err = trace.ReplaceFile(filepath.Join(dir, markdownFile), []byte(text))
	}
	st.warnOf(err)
	_ = st.comment(ctx, text) // it has warned
	return &exitError{code, errors.New(message)}
}

// newArtifact returns an empty folder, so that nothing old passes for this run's.
func (st *step) newArtifact() (string, error) {
	dir, err := os.MkdirTemp(st.app.getenv("RUNNER_TEMP"), "retake-")
	if err != nil {
		return "", fmt.Errorf("cannot write the reports: %w", err)
	}
	return dir, errors.Join(st.job.Output("directory", dir), st.job.Output("artifact-name", st.in.artifactName()))
}

// writeArtifact lays out the reports and the takes as "retake accept --from" reads them.
func (st *step) writeArtifact(r *verdict.Result) error {
	dir, err := st.newArtifact()
	if dir == "" {
		return err
	}
	files := reportFiles{
		json: filepath.Join(dir, lastResultFile), junit: filepath.Join(dir, "junit.xml"),
		html: filepath.Join(dir, "report.html"), markdown: filepath.Join(dir, markdownFile),
	}
	errs := []error{
		err, st.app.writeReports(files, r),
		st.job.Output("json", files.json), st.job.Output("junit", files.junit), st.job.Output("html", files.html),
	}
	if !st.relaying() {
		for _, c := range casesWhere(r, hasTake) {
			errs = append(errs, copyTake(st.takesFrom[c.Name], dir, c.Name))
		}
	}
	return errors.Join(errs...)
}

func copyTake(from, to, name string) error {
	if from == "" {
		return nil
	}
	data, err := os.ReadFile(runner.TakePath(from, name))
	if errors.Is(err, fs.ErrNotExist) { // the case ended before its first take
		return nil
	} else if err != nil {
		return err
	}
	return trace.ReplaceFile(runner.TakePath(to, name), data)
}

// annotate marks the manifest's line of each case that holds up the gate.
func (st *step) annotate(r *verdict.Result, code int) {
	undecided := github.Warning
	if code == exitUndecided {
		undecided = github.Error
	}
	if r.Reason != "" && r.Verdict == verdict.Fail {
		st.note(github.Error, "%s", r.Reason)
	} else if r.Reason != "" {
		st.note(undecided, "%s", r.Reason)
	}
	cases := append(casesWhere(r, (*verdict.Case).Fails), casesWhere(r, isInconclusive)...)
	for _, c := range cases[:min(len(cases), maxAnnotations)] {
		level := undecided
		if c.Fails() {
			level = github.Error
		}
		st.job.Annotate(github.Annotation{
			Level: level, File: r.Suite, Line: c.Line,
			Title:   report.Plain(fmt.Sprintf("Retake: %s %s", c.Name, c.Outcome)),
			Message: report.Plain(strings.TrimSpace(c.Name + ": " + cmp.Or(c.Reason, string(c.Outcome)) + "\n" + c.Next)),
		})
	}
}

// annotateError puts each of a manifest's errors on its line.
func (st *step) annotateError(message string) {
	position := regexp.MustCompile(`^` + regexp.QuoteMeta(st.in.manifest) + `:(\d+):(?:\d+:)? (.*)`)
	var rest []string
	for _, line := range strings.Split(message, "\n") {
		if m := position.FindStringSubmatch(line); m != nil {
			number, _ := strconv.Atoi(m[1])
			st.job.Annotate(github.Annotation{Level: github.Error, File: st.in.suite, Line: number, Message: m[2]})
		} else {
			rest = append(rest, line)
		}
	}
	if len(rest) > 0 {
		st.job.Annotate(github.Annotation{Level: github.Error, Message: strings.Join(rest, "\n")})
	}
}

func isInconclusive(c *verdict.Case) bool { return c.Outcome == verdict.Inconclusive }
func hasTake(c *verdict.Case) bool        { return c.Outcome != verdict.Same || c.Take != "" }

func casesWhere(r *verdict.Result, keep func(*verdict.Case) bool) (cases []*verdict.Case) {
	for i := range r.Cases {
		if keep(&r.Cases[i]) {
			cases = append(cases, &r.Cases[i])
		}
	}
	return cases
}
