package action

import (
	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/recording"
	"github.com/retake/retake/action/internal/settings"
)

func (a *app) recordCommand() *cobra.Command {
	req := recording.Request{Console: a.Console}
	cmd := &cobra.Command{
		Use:   "record NAME [flags] [-- COMMAND...]",
		Short: "Run the agent for real, and keep the run as a case",
		Long: `Run the agent once, for real, and keep the run as traces/NAME.jsonl.

The agent talks to the live model and its tools have their real side effects.
COMMAND stands in for the manifest's agent, and becomes the agent of a manifest
that has none. Without --input, a case that exists is given its old input.`,
		Example: `  retake record refund --input "Refund order 41" -- python3 agent.py
  retake record refund
  retake record wrong-flight --failure --wrong book_flight --input "Fly me to Boston"`,
		ValidArgsFunction: a.completeCases(cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			names, command, err := splitCommand(cmd, args)
			if err != nil {
				return err
			}
			if err := takes(1, 1)(cmd, names); err != nil {
				return err
			}
			req.Manifest = a.manifestPath()
			req.Command = command
			req.Settings.Flags = cmd.Flags()
			return req.One(cmd.Context(), names[0])
		},
	}
	cmd.Flags().StringArrayVar(&req.Input, "input", nil, "what the user says, as `TEXT`; repeat it for each turn")
	req.Listing.AddFlags(cmd.Flags())
	settings.AddFlags(cmd, "isolation", "max_steps", "timeout")
	return cmd
}
