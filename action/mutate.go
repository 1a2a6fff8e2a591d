package action

import (
	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/outputs"
	"github.com/retake/retake/action/internal/settings"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
)

func (a *app) mutateCommand() *cobra.Command {
	var files outputs.Files
	var base string
	cmd := &cobra.Command{
		Use:   "mutate [CASE...]",
		Short: "Find out which rules of the instructions the suite guards",
		Long: `Delete each rule of the agent's instructions in turn, and see what the suite says.

A rule is guarded if a case fails without it, unguarded if the agent acts
differently but no case fails, and unexercised if nothing changes. No file is edited.
It needs the live model. The exit code is 3 if some rule could not be tried.`,
		Example: `  retake mutate --max-requests 500
  retake mutate --base origin/main --markdown rules.md`,
		ValidArgsFunction: a.completeCases(cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := files.Prepare(); err != nil {
				return err
			}
			m, err := a.mutate(cmd, args, base)
			if err != nil {
				return err
			}
			if err := files.ShowMutation(a.Console, m); err != nil {
				return err
			}
			if m.Stopped != "" {
				return status.Exit(status.Undecided)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&base, "base", "", "try only the rules that are new since this git `REF`")
	flags.StringVar(&files.Markdown, "markdown", "", "write the findings as markdown to `FILE` (- for stdout)")
	flags.StringVar(&files.JSON, "json", "", "write the findings as JSON to `FILE` (- for stdout)")
	settings.AddFlags(cmd)
	_ = flags.MarkHidden("explain") // it has no regression to explain
	return cmd
}

func (a *app) mutate(cmd *cobra.Command, names []string, base string) (*verdict.Mutation, error) {
	s, err := a.load()
	if err != nil {
		return nil, err
	}
	o, cases, err := a.readyAgainst(cmd, s, names, base)
	if err != nil {
		return nil, err
	}
	ctx, progress, stop := a.ShowProgress(cmd.Context(), "rule", 0)
	defer stop()
	o.Progress = progress.Add
	return runner.Mutate(ctx, s, cases, o)
}
