package action

import (
	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/workflow"
)

func (a *app) actionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "action",
		Short: "Run as a step of a GitHub workflow",
		Long: `Run as a step of a GitHub workflow; this is what action.yml starts.

It takes the inputs from INPUT_* and the event from GITHUB_*, runs the suite,
and delivers the verdict as outputs, annotations, a job summary and one comment
on the pull request.`,
		Example:           "  INPUT_SUITE=agents/shop retake action",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return workflow.Run(cmd.Context(), a.Console, a.config)
		},
	}
}
