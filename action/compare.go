package action

import (
	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/outputs"
	"github.com/retake/retake/action/internal/settings"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
)

func (a *app) compareCommand() *cobra.Command {
	var (
		files outputs.Files
		names []string
		base  string
	)
	cmd := &cobra.Command{
		Use:   "compare [CANDIDATE...]",
		Short: "Run the suite against several candidates, and say which to ship",
		Long: `Run the suite against several candidates, and say which to ship.

A CANDIDATE is an entry of the manifest's "candidates", or "agent" for its own
agent; with none, every entry runs. The exit code is 0 if there is one to ship,
1 if none passes the gate, and 3 if any could not be judged.`,
		Example: `  retake compare
  retake compare agent terse --case 'refund-*' --markdown compare.md`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := files.Prepare(); err != nil {
				return err
			}
			comparison, err := a.compare(cmd, args, names, base)
			if err != nil {
				return err
			}
			if err := files.ShowComparison(a.Console, comparison); err != nil {
				return err
			}
			return status.Exit(comparison.ExitCode())
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&names, "case", nil, "run only this `CASE`, or the cases that this glob names (repeatable)")
	flags.StringVar(&base, "base", "", "sample against the agent as it is at this git `REF`")
	flags.StringVar(&files.Markdown, "markdown", "", "write the table as markdown to `FILE` (- for stdout)")
	flags.StringVar(&files.JSON, "json", "", "write the comparison as JSON to `FILE` (- for stdout)")
	settings.AddFlags(cmd)
	return cmd
}

func (a *app) compare(cmd *cobra.Command, names, caseNames []string, base string) (*verdict.Comparison, error) {
	s, err := a.load()
	if err != nil {
		return nil, err
	}
	candidates, err := runner.Candidates(s, names)
	if err != nil {
		return nil, err
	}
	o, cases, err := a.readyAgainst(cmd, s, caseNames, base)
	if err != nil {
		return nil, err
	}
	ctx, progress, stop := a.ShowProgress(cmd.Context(), "case", len(cases)*len(candidates))
	defer stop()
	done := 0
	o.Progress = func(_, _ int, c *verdict.Case) {
		done++
		progress.Add(done, len(cases)*len(candidates), c)
	}
	comparison, err := runner.Compare(ctx, s, candidates, cases, o)
	if err != nil {
		return nil, err
	}
	for _, row := range comparison.Candidates {
		manifest.Label(row.Result, s)
	}
	return comparison, nil
}
