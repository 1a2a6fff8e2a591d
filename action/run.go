package action

import (
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (a *app) runCommand() *cobra.Command {
	var (
		req     gateRequest
		files   reportFiles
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
			if err := a.prepareReports(files); err != nil {
				return err
			}
			s, err := a.load()
			if err != nil {
				return err
			}
			req.names, req.flags = args, cmd.Flags()
			result, err := a.gate(cmd.Context(), s, req)
			if err != nil {
				return err
			}
			return a.conclude(files, result, verbose)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&req.base, "base", "", "sample against the agent as it is at this git `REF`")
	flags.StringVar(&req.shard, "shard", "", "run only part `I/N` of the selection")
	flags.BoolVar(&req.failed, "failed", false, "run only the cases that did not pass when they last ran")
	flags.BoolVar(&req.dryRun, "dry-run", false, "say what would go live, and spend nothing")
	flags.BoolVarP(&verbose, "verbose", "v", false, "show every case in full")
	files.addFlags(flags)
	addSettingFlags(flags)
	completeChoices(cmd)
	cmd.SetFlagErrorFunc(a.clearReportsOnFlagError)
	return cmd
}

// clearReportsOnFlagError finds the reports in a command line that does not
// parse, since that too must leave no earlier report standing.
func (a *app) clearReportsOnFlagError(cmd *cobra.Command, err error) error {
	var files reportFiles
	lenient := pflag.NewFlagSet("", pflag.ContinueOnError)
	lenient.SetOutput(io.Discard)
	lenient.ParseErrorsAllowlist.UnknownFlags = true
	files.addFlags(lenient)
	_ = lenient.Parse(a.args)
	for _, f := range files.wanted() {
		if !f.toStdout() && exists(f.path) {
			_ = clearReport(f.path, false)
		}
	}
	return usageError(cmd, err)
}
