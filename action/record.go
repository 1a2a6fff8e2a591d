package action

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/action/internal/recording"
	"github.com/retake/retake/action/internal/settings"
)

func (a *app) recordCommand() *cobra.Command {
	req := recording.Request{Console: a.Console}
	var all bool
	cmd := &cobra.Command{
		Use:   "record NAME... [flags] [-- COMMAND...]",
		Short: "Run the agent for real, and keep the run as a case",
		Long: `Run the agent once, for real, and keep the run as traces/NAME.jsonl.

The agent talks to the live model and its tools have their real side effects.
COMMAND stands in for the manifest's agent, and becomes the agent of a manifest
that has none. Without --input, a case that exists is given its old input.

Several names, a glob or --all record cases again, each with its old input. A glob
and --all pass over failures and imports.`,
		Example: `  retake record refund --input "Refund order 41" -- python3 agent.py
  retake record refund
  retake record 'refund-*'
  retake record wrong-flight --failure --wrong book_flight --input "Fly me to Boston"`,
		ValidArgsFunction: a.completeCases(cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			names, command, err := splitCommand(cmd, args)
			if err != nil {
				return err
			}
			req.Manifest = a.manifestPath()
			req.Command = command
			req.Settings.Flags = cmd.Flags()
			switch {
			case all && len(names) > 0:
				return errors.New("--all takes no case names; give one or the other")
			case all, recording.NamesSeveral(names) && paths.Exists(req.Manifest):
				return req.Several(cmd.Context(), names)
			}
			if err := takes(1, 1)(cmd, names); err != nil {
				return err
			}
			return req.One(cmd.Context(), names[0])
		},
	}
	cmd.Flags().StringArrayVar(&req.Input, "input", nil, "what the user says, as `TEXT`; repeat it for each turn")
	cmd.Flags().BoolVar(&all, "all", false, "record every case again, but for failures and imports")
	req.Listing.AddFlags(cmd.Flags())
	settings.AddFlags(cmd, "isolation", "max_steps", "timeout")
	return cmd
}
