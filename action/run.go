package action

import (
	"errors"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/retake/retake/action/internal/outputs"
	"github.com/retake/retake/action/internal/settings"
	"github.com/retake/retake/action/internal/suiterun"
)

func (a *app) runCommand() *cobra.Command {
	var (
		req     suiterun.Request
		files   outputs.Files
		verbose bool
	)
	cmd := &cobra.Command{
		Use:   "run [CASE...]",
		Short: "Replay the suite against the agent, and gate on it",
		Long: `Replay the suite against the agent, and gate on it.

A CASE is a name, a glob over names, or a trace's path; with none, every case
runs. A model request that equals a recorded one gets the recorded answer, free.
One that differs goes to the recorded model, where a key or a base URL is set.`,
		Example: `  retake run
  retake run 'refund-*' --model recorded
  retake run --base origin/main --shard 2/4 --junit junit.xml`,
		ValidArgsFunction: a.completeCases(cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := files.Prepare(); err != nil {
				return err
			}
			if req.Mutate && req.Base == "" {
				return errors.New("--mutate needs a base, to know which rules are new; add --base REF")
			}
			s, err := a.load()
			if err != nil {
				return err
			}
			req.Names = args
			req.Reviewed = suiterun.ReviewedAt(req.Base)
			req.Settings.Flags = cmd.Flags()
			result, err := suiterun.Run(cmd.Context(), a.Console, s, req)
			if err != nil {
				return err
			}
			return files.Conclude(a.Console, result, verbose)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.Base, "base", "", "sample against the agent as it is at this git `REF`")
	flags.StringVar(&req.Shard, "shard", "", "run only part `I/N` of the selection")
	flags.BoolVar(&req.Failed, "failed", false, "run only the cases that did not pass when they last ran")
	flags.BoolVar(&req.Mutate, "mutate", false, "also say which of the rules that are new since --base no case checks")
	flags.BoolVar(&req.DryRun, "dry-run", false, "say what would go live, and spend nothing")
	flags.BoolVarP(&verbose, "verbose", "v", false, "show every case in full")
	files.AddFlags(flags)
	settings.AddFlags(cmd)
	cmd.SetFlagErrorFunc(a.clearReportsOnFlagError)
	return cmd
}

// clearReportsOnFlagError finds the reports in a command line that does not
// parse, since that too must leave no earlier report standing.
func (a *app) clearReportsOnFlagError(cmd *cobra.Command, err error) error {
	var files outputs.Files
	lenient := pflag.NewFlagSet("", pflag.ContinueOnError)
	lenient.SetOutput(io.Discard)
	lenient.ParseErrorsAllowlist.UnknownFlags = true
	files.AddFlags(lenient)
	_ = lenient.Parse(a.args)
	files.Clear()
	return usageError(cmd, err)
}
