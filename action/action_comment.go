package action

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"
	"unicode"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner/verdict"
)

// lastWords is how long a cancelled step may spend on its comment. The runner
// waits 7.5 seconds before it insists.
const lastWords = 6 * time.Second

// comment makes text the suite's comment on the pull request, if there is one.
// It has already warned of the error that it returns.
func (st *step) comment(ctx context.Context, text string) error {
	if !st.in.comment || st.in.shard != "" || st.event.Pull == 0 {
		return nil
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), lastWords)
		defer cancel()
	}
	var address string
	client, err := github.NewClient(st.event, st.in.token)
	if err == nil {
		address, err = client.Comment(ctx, st.event.Pull, st.in.key(), text)
	}
	switch {
	case err == nil:
		st.warnOf(st.job.Output("comment-url", address))
	case errors.Is(err, github.ErrSuperseded):
		st.note(github.Notice, "%v", err)
		return nil
	case errors.Is(err, github.ErrReadOnly) && st.event.ReadOnly:
		st.note(github.Warning, "cannot comment: a run for a fork or for Dependabot has a read-only token. The report is in the job summary; the workflow retake-comment.yml from Retake's examples would post it")
	case errors.Is(err, github.ErrReadOnly):
		st.note(github.Warning, `cannot comment: %v; give the job the permission "pull-requests: write". The report is in the job summary`, err)
	default:
		st.note(github.Warning, "cannot comment: %v. The report is in the job summary", err)
	}
	return err
}

// markdown returns the report with the action's own lines around it, in at most limit bytes.
func (st *step) markdown(r *verdict.Result, limit int) string {
	var notes []string
	if st.in.label != "" {
		notes = append(notes, "Job "+codeSpan(st.in.label)+".")
	}
	if r.Verdict == verdict.Undecided && !r.Interrupted && !st.in.failOnInconclusive {
		notes = append(notes, "This workflow lets an inconclusive run pass.")
	}
	acceptable := casesWhere(r, func(c *verdict.Case) bool {
		return c.Outcome == verdict.Changed || c.Outcome == verdict.Regressed || c.Outcome == verdict.Fixed && c.Standing() != verdict.StandsLocked
	})
	if len(acceptable) > 0 && st.event.Run.ID != 0 {
		dir := verdict.ShellWord(path.Join(path.Dir(st.in.suite), ".retake", fmt.Sprint("run-", st.event.Run.ID)))
		notes = append(notes, fmt.Sprintf("To accept the very take shown here, from the run's artifact: %s, then %s.",
			codeSpan(fmt.Sprintf("gh run download %d -n %s -D %s", st.event.Run.ID, st.in.artifactName(), dir)),
			codeSpan(strings.TrimSpace("retake accept "+r.Flags)+" --from "+dir+" CASE")))
	}
	var header string
	if st.relaying() {
		if conclusion := st.event.Source.Conclusion; r.Verdict == verdict.Pass && conclusion != "success" {
			header = "> [!WARNING]\n> This result passes, but the run behind it ended in " + codeSpan(conclusion) + ". Read its log before you merge.\n\n"
		}
		notes = append(notes, "This is what the pull request's own run reported. Its author can change that run, so review any edit to the workflow.")
	}
	var footer string
	for _, note := range notes {
		footer += "\n" + note + "\n"
	}
	options := report.MarkdownOptions{Limit: limit - len(header) - len(footer), MoreURL: st.event.RunURL()}
	return header + string(report.Markdown(r, options)) + footer
}

// errorMarkdown returns the comment of a run that has no verdict.
func (st *step) errorMarkdown(message string) string {
	const most = 4000 // characters
	if runes := []rune(message); len(runes) > most {
		message = string(runes[:most]) + "…"
	}
	// An indented block has no closing line that the message could forge.
	block := "    " + strings.NewReplacer("\n", "\n    ", "\r", " ").Replace(strings.TrimSpace(message))
	about := "Suite " + codeSpan(st.in.suite)
	if st.in.label != "" {
		about += ", job " + codeSpan(st.in.label)
	}
	if st.event.Head != "" {
		about += ", at commit " + codeSpan(fmt.Sprintf("%.7s", st.event.Head))
	}
	if url := st.event.RunURL(); url != "" {
		about += ". [Log and reports](" + url + ")"
	}
	return "⚠️ **Retake: no verdict.** The run stopped before it could judge this commit.\n\n" + block + "\n\n" + about + ".\n"
}

// codeSpan shows a name from the workflow as it is, short of what could end the span.
func codeSpan(text string) string {
	return "`" + strings.Map(func(r rune) rune {
		if r == '`' || unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, fmt.Sprintf("%.500s", text)) + "`"
}
