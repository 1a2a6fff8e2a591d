package action

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/settings"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
)

func (a *app) explainCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain CASE",
		Short: "Find the part of the change that moved a decision",
		Long: `Find the part of the change that moved a decision.

It takes the case once. Then it asks the pinned model the diverging question
again, with only some of the edited lines, tools and parameters, until the
smallest part that moves the decision is left. The exit code is 3 if the search
could not be made or finished.`,
		Example: `  retake explain red-eye-to-boston
  retake explain red-eye-to-boston --max-requests 40 --json`,
		Args:              takes(1, 1),
		ValidArgsFunction: a.completeCases(cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := a.load()
			if err != nil {
				return err
			}
			o, cases, err := a.ready(cmd, s, args)
			if err != nil {
				return err
			}
			if len(cases) > 1 {
				return fmt.Errorf("%q names %d cases; name one, such as %q", args[0], len(cases), cases[0].Name)
			}
			ctx, stop := a.ShowWaits(cmd.Context())
			x, err := runner.Explain(ctx, s, cases[0], o)
			stop()
			if err != nil {
				return err
			}
			if asJSON {
				err = a.printJSON(report.ExplanationJSON(x))
			} else {
				err = report.Explanation(a.Stdout, x, a.Layout(a.Stdout, false))
			}
			if err == nil && x.Undecided {
				return status.Exit(status.Undecided)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the explanation as JSON")
	settings.AddFlags(cmd)
	_ = cmd.Flags().MarkHidden("explain") // that is what the command does
	return cmd
}
