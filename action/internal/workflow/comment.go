package workflow

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner/verdict"
)

// cancelGrace is how long a cancelled step may spend on its comment. The runner
// waits 7.5 seconds before it insists.
const cancelGrace = 6 * time.Second

// comments reports whether this step is the one that writes the suite's comment.
func (st *step) comments() bool {
	return st.in.Comment && st.in.Shard == "" && st.event.Pull != 0
}

// comment makes text the suite's comment on the pull request, if there is one.
// It has already warned of the error that it returns.
func (st *step) comment(ctx context.Context, text string) error {
	if !st.comments() {
		return nil
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), cancelGrace)
		defer cancel()
	}
	var address string
	client, err := github.NewClient(st.event, st.in.Token)
	if err == nil {
		address, err = client.Comment(ctx, st.event.Pull, st.in.commentKey(), text)
	}
	switch {
	case err == nil:
		st.warnOf(st.job.Output("comment-url", address))
	case errors.Is(err, github.ErrSuperseded):
		st.note(github.Notice, "%v", err)
		return nil
	case errors.Is(err, github.ErrReadOnly) && st.event.ReadOnly:
		st.note(github.Warning, "cannot comment: a run for a fork or for Dependabot has a read-only token. "+
			"The report is in the job summary; the workflow retake-comment.yml from Retake's examples would post it")
	case errors.Is(err, github.ErrReadOnly):
		st.note(github.Warning, `cannot comment: %v; give the job the permission "pull-requests: write". `+
			"The report is in the job summary", err)
	default:
		st.note(github.Warning, "cannot comment: %v. The report is in the job summary", err)
	}
	return err
}

// markdown returns the report with the action's own lines around it, in at most limit bytes.
// The offer is nil if takes cannot be accepted by a comment.
func (st *step) markdown(r *verdict.Result, o *offer, limit int) string {
	options := report.MarkdownOptions{MoreURL: st.event.RunURL()}
	header := st.header(r)
	if o != nil {
		header = o.String() + "\n\n" + header
		options.AcceptComment = o.command(st.event.Head)
	}
	var footer string
	for _, note := range st.footnotes(r, o) {
		footer += "\n" + note + "\n"
	}
	options.Limit = limit - len(header) - len(footer)
	return header + string(report.Markdown(r, options)) + footer
}

// header warns of a relayed result that passes although its run did not.
func (st *step) header(r *verdict.Result) string {
	if !st.relaying() || r.Verdict != verdict.Pass || st.event.Source.Conclusion == "success" {
		return ""
	}
	return "> [!WARNING]\n> This result passes, but the run behind it ended in " +
		report.CodeSpan(st.event.Source.Conclusion) + ". Read its log before you merge.\n\n"
}

func (st *step) footnotes(r *verdict.Result, o *offer) []string {
	var notes []string
	if st.in.Label != "" {
		notes = append(notes, "Job "+report.CodeSpan(st.in.Label)+".")
	}
	if r.Verdict == verdict.Undecided && !r.Interrupted && !st.in.FailOnInconclusive {
		notes = append(notes, "This workflow lets an inconclusive run pass.")
	}
	if o == nil && st.event.Run.ID != 0 && len(suiterun.CasesWhere(r, hasNewTake)) > 0 {
		notes = append(notes, st.acceptFromArtifact(r))
	}
	if st.relaying() {
		notes = append(notes, "This is what the pull request's own run reported. "+
			"Its author can change that run, so review any edit to the workflow.")
	}
	return notes
}

func hasNewTake(c *verdict.Case) bool {
	isNewFix := c.Outcome == verdict.Fixed && c.Standing() != verdict.StandsLocked
	return c.Outcome == verdict.Changed || c.Outcome == verdict.Regressed || isNewFix
}

func (st *step) acceptFromArtifact(r *verdict.Result) string {
	run := st.event.Run.ID
	dir := verdict.ShellWord(path.Join(path.Dir(st.in.Suite), ".retake", fmt.Sprint("run-", run)))
	download := fmt.Sprintf("gh run download %d -n %s -D %s", run, st.in.artifactName(), dir)
	accept := strings.TrimSpace("retake accept "+r.Flags) + " --from " + dir + " CASE"
	return fmt.Sprintf("To accept the very take shown here, from the run's artifact: %s, then %s.",
		report.CodeSpan(download), report.CodeSpan(accept))
}

// errorMarkdown returns the comment of a run that has no verdict.
func (st *step) errorMarkdown(message string) string {
	about := "Suite " + report.CodeSpan(st.in.Suite)
	if st.in.Label != "" {
		about += ", job " + report.CodeSpan(st.in.Label)
	}
	if st.event.Head != "" {
		about += ", at commit " + report.CodeSpan(fmt.Sprintf("%.7s", st.event.Head))
	}
	if url := st.event.RunURL(); url != "" {
		about += ". [Log and reports](" + url + ")"
	}
	const headline = "⚠️ **Retake: no verdict.** The run stopped before it could judge this commit."
	return headline + "\n\n" + indentedBlock(message) + "\n\n" + about + ".\n"
}

// indentedBlock quotes a message. Unlike a fence, such a block has no closing line that the message could forge.
func indentedBlock(message string) string {
	const mostCharacters = 4000
	message = strings.TrimSpace(report.Clip(message, mostCharacters))
	return "    " + strings.NewReplacer("\n", "\n    ", "\r", " ").Replace(message)
}
