package action

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// commands lists the subcommands, sorted by name.
func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.acceptCommand(),
		a.actionCommand(),
		a.checkCommand(),
		a.compareCommand(),
		a.diffCommand(),
		a.explainCommand(),
		a.fillCommand(),
		a.importCommand(),
		a.initCommand(),
		a.mcpCommand(),
		a.mutateCommand(),
		a.recordCommand(),
		a.reportCommand(),
		a.runCommand(),
		a.schemaCommand(),
		a.showCommand(),
		a.storeCommand(),
		a.versionCommand(),
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "retake",
		Short: "A regression gate for AI agents",
		Long: `Retake is a regression gate for AI agents. It replays recorded runs against
your changed agent, in the world that each recording saw, and says whether the
agent still decides well.

Exit codes: 0 the gate passes, 1 a regression, 2 bad usage or input,
3 could not judge.`,
		Example: `  retake init
  retake record refund --input "Refund order 41"
  retake run`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("retake {{.Version}}\n")
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetFlagErrorFunc(usageError)
	root.PersistentFlags().StringVarP(&a.config, "config", "c", "",
		"the manifest `FILE` (default: retake.yaml, looked for upward)")
	_ = root.MarkPersistentFlagFilename("config", "yaml", "yml")
	root.PersistentPreRun = func(*cobra.Command, []string) { a.resolveConfig() }
	root.AddCommand(a.commands()...)
	tightenBuiltIns(root)
	return root
}

// tightenBuiltIns makes cobra's own commands refuse a word that they do not
// know. They would print help and exit 0, into a file that a shell then reads.
func tightenBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  retake help run"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			cmd.Example = "  source <(retake completion bash)"
			cmd.Args = cobra.ArbitraryArgs
			cmd.RunE = func(*cobra.Command, []string) error {
				return errors.New("name a shell; use: retake completion bash|zsh|fish|powershell")
			}
		}
	}
}

// usageError adds the next step to an error in the command line.
func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %q", err, cmd.CommandPath()+" --help")
}

// takes accepts from least to most arguments; most is -1 for no bound.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; use: %s", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return fmt.Errorf("unexpected argument %q; use: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// splitCommand separates the arguments from the command that follows "--".
func splitCommand(cmd *cobra.Command, args []string) (before, command []string, err error) {
	switch dash := cmd.ArgsLenAtDash(); dash {
	case -1:
		return args, nil, nil
	case len(args):
		return nil, nil, fmt.Errorf("the command after -- is missing; use: %s", cmd.UseLine())
	default:
		return args[:dash], args[dash:], nil
	}
}

// completeCases offers the names of the cases that are not on the line yet.
func (a *app) completeCases(then cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		s, err := a.load()
		if err != nil {
			return nil, then
		}
		var names []cobra.Completion
		for _, c := range s.Cases {
			if strings.HasPrefix(c.Name, prefix) && !slices.Contains(args, c.Name) {
				names = append(names, cobra.CompletionWithDesc(c.Name, string(c.Kind)))
			}
		}
		return names, then
	}
}
