package workflow

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite"
)

const acceptLocally = `accept them in a checkout, with "retake accept --from"`

// An acceptance is what a comment has had committed.
type acceptance struct {
	commit string
	cases  []string
	// warnings name the results in the takes that no real tool gave.
	warnings []string
}

// accept answers a "/retake accept" comment: it commits the takes that were
// reviewed, or says why not. It runs no code of the pull request.
func (st *step) accept(ctx context.Context, badInput error) error {
	if badInput != nil {
		return st.fail(badInput)
	}
	if st.event.Name != "issue_comment" {
		return st.fail(fmt.Errorf(`the input "accept" needs the event issue_comment, and this is %q`, st.event.Name))
	}
	remark := st.event.Remark
	if remark == nil {
		st.note(github.Notice, "this is no new comment on a pull request, so there is nothing to accept")
		return nil
	}
	line, isRequest := acceptLine(remark.Text)
	if !isRequest {
		st.note(github.Notice, "the comment does not start with %q, so there is nothing to accept", acceptVerb)
		return nil
	}
	client, err := github.NewClient(st.event, st.in.Token)
	if err != nil {
		return st.fail(err)
	}
	accepted, err := st.commitTakes(ctx, client, line)
	if err != nil {
		st.reply(ctx, client, "⚠️ **Retake: nothing was accepted.**\n\n"+indentedBlock(st.clean(err.Error()))+"\n")
		return st.fail(err)
	}
	st.reply(ctx, client, accepted.markdown(client.HasJobToken(ctx)))
	return nil
}

func (st *step) fail(err error) error {
	st.note(github.Error, "%v", err)
	return status.Exit(status.Usage)
}

func (st *step) reply(ctx context.Context, client *github.Client, text string) {
	st.warnOf(st.job.Summary(text))
	address, err := client.Reply(ctx, st.event.Remark.Pull, text)
	if err != nil {
		st.note(github.Warning, "cannot reply: %v. The reply is in the job summary", err)
		return
	}
	st.warnOf(st.job.Output("comment-url", address))
}

// commitTakes commits all of the takes that the comment selects, or none.
func (st *step) commitTakes(ctx context.Context, client *github.Client, line string) (*acceptance, error) {
	remark := st.event.Remark
	if err := checkPermission(ctx, client, remark.Author); err != nil {
		return nil, err
	}
	req, err := parseAcceptRequest(line)
	if err != nil {
		return nil, err
	}
	pull, reviewed, err := findReview(ctx, client, remark, req)
	if err != nil {
		return nil, err
	}

	temp, err := os.MkdirTemp(st.console.Getenv("RUNNER_TEMP"), "retake-accept-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	run, err := fetchRun(ctx, client, reviewed, temp)
	if err != nil {
		return nil, err
	}
	tree := filepath.Join(temp, "branch")
	if err := os.Mkdir(tree, 0o755); err != nil {
		return nil, err
	}
	branch, err := github.CheckOut(ctx, st.event, pull, tree, st.in.Token, st.console.Environ)
	if err != nil {
		return nil, err
	}
	accepted, files, err := st.keepTakes(filepath.Join(tree, filepath.FromSlash(reviewed.suite)), run, req.selection)
	if err != nil {
		return nil, withoutFolders(err, tree, temp)
	}
	accepted.commit, err = branch.Commit(ctx, files, accepted.message(reviewed), remark)
	return accepted, err
}

func checkPermission(ctx context.Context, client *github.Client, login string) error {
	mayWrite, err := client.MayWrite(ctx, login)
	if err != nil {
		return fmt.Errorf("cannot find out whether %s has write permission: %w", login, err)
	}
	if !mayWrite {
		return fmt.Errorf("%s has no write permission in this repository; ask someone who has", login)
	}
	return nil
}

// findReview returns the pull request and the report that the request is about, if both are as they were reviewed.
func findReview(
	ctx context.Context, client *github.Client, remark *github.Remark, req acceptRequest,
) (github.Pull, review, error) {
	pull, err := client.Pull(ctx, remark.Pull)
	switch {
	case err != nil:
	case !pull.Open:
		err = errors.New("the pull request is closed")
	case pull.FromFork:
		err = errors.New("the branch is in a fork, where this job cannot commit the takes; " + acceptLocally)
	case !strings.HasPrefix(pull.Head, req.commit):
		err = fmt.Errorf("%w to %.7s; review that commit's report, and use its command", github.ErrMoved, pull.Head)
	}
	if err != nil {
		return pull, review{}, err
	}
	reports, err := client.Reports(ctx, remark.Pull)
	if err != nil {
		return pull, review{}, err
	}
	reviewed, err := req.choose(reports, pull.Head)
	switch {
	case err != nil:
	case reviewed.Written.After(remark.Made):
		err = errors.New("the report was rewritten after your comment; review it, and comment again")
	case !isPlainPath(reviewed.suite):
		err = fmt.Errorf("the manifest %s is outside the folders that this job may write", reviewed.suite)
	}
	return pull, reviewed, err
}

// keepTakes writes the selected takes into the suite whose manifest is at path, and returns the files to commit.
func (st *step) keepTakes(
	path string, run *suiterun.PastRun, selection suiterun.Selection,
) (*acceptance, []string, error) {
	var err error
	st.suite, err = suite.Load(path)
	if err != nil {
		return nil, nil, err
	}
	if st.suite.Store != "" {
		return nil, nil, errors.New("the suite's traces live in a store; " + acceptLocally)
	}
	cases, err := run.Select(st.suite, selection)
	if err != nil {
		return nil, nil, err
	}
	if selection.IsAll() {
		cases = slices.DeleteFunc(cases, func(c *suite.Case) bool { return !run.Judged[c.Name].Acceptable() })
	}
	accepted := &acceptance{}
	files := []string{path} // locking a fix edits the manifest
	var refused []error
	for _, c := range cases {
		take, err := st.keepTake(c, run)
		if errors.Is(err, runner.ErrNothingToAccept) {
			continue
		}
		if err != nil {
			refused = append(refused, err)
			continue
		}
		files = append(files, st.suite.Abs(take.Path))
		accepted.cases = append(accepted.cases, c.Name)
		for _, warning := range take.Warnings {
			accepted.warnings = append(accepted.warnings, st.clean(c.Name+": "+warning))
		}
	}
	if len(refused) == 0 && len(accepted.cases) == 0 {
		return nil, nil, errors.New("no take differs from its recording")
	}
	return accepted, files, errors.Join(refused...)
}

func (st *step) keepTake(c *suite.Case, run *suiterun.PastRun) (*runner.Acceptance, error) {
	judged := run.Judged[c.Name]
	if judged == nil {
		return nil, fmt.Errorf("case %q: it was not in the run", c.Name)
	}
	if leavesSuite(c) {
		return nil, fmt.Errorf("case %q: %s is outside the suite's own files; %s", c.Name, c.Recording(), acceptLocally)
	}
	take, err := runner.Review(st.suite, c, judged, run.Dir)
	if err != nil {
		return nil, err
	}
	return take, take.Keep(runner.Redactor(st.suite, st.console.Environ))
}

// withoutFolders shortens the paths in an error to the ones that a reviewer knows.
func withoutFolders(err error, dirs ...string) error {
	text := err.Error()
	for _, dir := range dirs {
		text = strings.ReplaceAll(text, dir+string(filepath.Separator), "")
	}
	return errors.New(text)
}

// mostListed bounds the lists in a reply and in a commit's message.
const mostListed = 50

func listed(items []string, spell func(string) string) string {
	var text strings.Builder
	for _, item := range items[:min(len(items), mostListed)] {
		text.WriteString("- " + spell(report.Clip(item, 300)) + "\n")
	}
	if rest := len(items) - mostListed; rest > 0 {
		fmt.Fprintf(&text, "- and %d more\n", rest)
	}
	return text.String()
}

func (a *acceptance) message(reviewed review) string {
	where := ""
	if id := manifest.ID(reviewed.suite); id != "." {
		where = " in " + report.Plain(id)
	}
	return fmt.Sprintf("Accept the new takes of %s%s\n\nThey were reviewed at %.7s, in run %d.\n\n%s",
		report.Plural(len(a.cases), "case"), where, reviewed.Head, reviewed.Run.ID, listed(a.cases, report.Plain))
}

func (a *acceptance) markdown(byJobToken bool) string {
	text := fmt.Sprintf("✅ **Retake: accepted %s** in %s.\n\n%s\n",
		report.Plural(len(a.cases), "take"), a.commit, listed(a.cases, report.CodeSpan))
	if len(a.warnings) > 0 {
		text += "These results are made up. Record the case again to get real ones:\n\n" +
			listed(a.warnings, report.CodeSpan) + "\n"
	}
	if byJobToken {
		return text + "The commit was made with the job's own token, so its checks do not start by themselves. " +
			"Select **Approve workflows to run** in the merge box, or close and reopen the pull request.\n"
	}
	return text + "The commit was made with an app's token or a personal one, so its checks start as usual.\n"
}
