package action

import (
	"github.com/spf13/cobra"

	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
)

func (a *app) compareCommand() *cobra.Command {
	var (
		files reportFiles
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
			if err := a.prepareReports(files); err != nil {
				return err
			}
			comparison, err := a.compare(cmd, args, names, base)
			if err != nil {
				return err
			}
			err = a.writeFiles(files, func(f reportFile) ([]byte, error) {
				if f.flag == "--json" {
					return report.ComparisonJSON(comparison)
				}
				return report.ComparisonMarkdown(comparison), nil
			})
			if err != nil {
				return err
			}
			w := a.screen(files)
			if err := report.ComparisonTerminal(w, comparison, a.terminalOptions(w)); err != nil {
				return err
			}
			return exit(comparison.ExitCode())
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&names, "case", nil, "run only this `CASE`, or the cases that this glob names (repeatable)")
	flags.StringVar(&base, "base", "", "sample against the agent as it is at this git `REF`")
	flags.StringVar(&files.markdown, "markdown", "", "write the table as markdown to `FILE` (- for stdout)")
	flags.StringVar(&files.json, "json", "", "write the comparison as JSON to `FILE` (- for stdout)")
	addSettingFlags(flags)
	completeChoices(cmd)
	return cmd
}

func (a *app) compare(cmd *cobra.Command, candidateNames, caseNames []string, base string) (*verdict.Comparison, error) {
	s, err := a.load()
	if err != nil {
		return nil, err
	}
	candidates, err := runner.Candidates(s, candidateNames)
	if err != nil {
		return nil, err
	}
	o, cases, err := a.ready(cmd, s, caseNames)
	if err != nil {
		return nil, err
	}
	progress, stop := a.showProgress(len(cases) * len(candidates))
	defer stop()
	done := 0
	o.Base, o.Progress = base, func(_, _ int, c *verdict.Case) {
		done++
		progress.add(done, len(cases)*len(candidates), c)
	}
	comparison, err := runner.Compare(cmd.Context(), s, candidates, cases, o)
	if err != nil {
		return nil, err
	}
	for _, row := range comparison.Candidates {
		row.Result.Suite, row.Result.Flags = pathInRepository(s), manifestFlags(s.Path)
	}
	return comparison, nil
}
