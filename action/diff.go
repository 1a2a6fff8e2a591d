package action

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

func (a *app) diffCommand() *cobra.Command {
	var verbose bool
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Compare two traces; exit 1 where NEW would not pass as OLD",
		Long: `Compare the decisions of two traces, and exit 1 where NEW would not pass as OLD.

Each is a file's path or a case's name. The manifest's tool rules apply, and so
do OLD's expectations if it is a case. Without a manifest every tool is a write.`,
		Example: `  retake diff refund .retake/takes/refund.jsonl
  retake diff monday.jsonl tuesday.jsonl`,
		Args:              takes(2, 2),
		ValidArgsFunction: a.completeCases(cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.loadIfAny()
			if err != nil {
				return err
			}
			before, c, err := a.openTrace(cmd.Context(), s, args[0])
			if err != nil {
				return err
			}
			if c != nil && c.Fixed != "" && !paths.Same(args[0], s.Abs(c.Fixed)) {
				c = unlocked(*c)
			}
			after, _, err := a.openTrace(cmd.Context(), s, args[1])
			if err != nil {
				return err
			}
			judged := runner.Diff(s, before, after, c)
			judged.Name = cmp.Or(judged.Name, args[0])
			err = report.Difference(a.Stdout, &judged, a.Layout(a.Stdout, verbose))
			switch {
			case err != nil:
				return err
			case judged.Fails():
				return status.Exit(status.Fail)
			case judged.Outcome == verdict.Inconclusive:
				return status.Exit(status.Undecided)
			}
			return nil
		},
	}
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "show every decision in full")
	return cmd
}

// unlocked returns a locked case as the failure itself, which a run must mend
// rather than match. It gates all the same.
func unlocked(c suite.Case) *suite.Case {
	c.Fixed = ""
	c.Required = true
	return &c
}
