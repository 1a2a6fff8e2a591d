package action

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/intake"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite/importer"
)

func (a *app) importCommand() *cobra.Command {
	var job intake.Import
	var toolsFile string
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Turn exported runs into traces",
		Long: `Import turns the runs in other tools' exports into traces, and says what each
source lacked. A FILE may be a folder, or - for standard input, and may be gzipped.

The traces go to traces/ beside the manifest, which then lists them. With --out
they are only written. The exit code is 2 if any run was refused; the others are kept.`,
		Example: `  retake import runs.jsonl --model-id gpt-4o --tools tools.json
  retake import spans.json.gz --trace-id 4b0b96 --failure
  retake import month.jsonl.gz --select 40
  retake import exports/ --out traces/healthy`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("select") && job.Select < 1 {
				return errors.New("--select takes the number of runs to keep, which is at least 1")
			}
			return a.runImport(cmd.Context(), job, toolsFile, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&job.Dir, "out", "", "only write the traces, to `DIR`; no manifest is needed or changed")
	flags.StringVar(&job.Name, "name", "", "the `NAME` of the traces (default: the source's)")
	flags.StringVar(&job.Options.Model, "model-id", "", "the model's `ID`, where the source does not name it")
	flags.StringVar(&toolsFile, "tools", "",
		"a JSON `FILE` of the tool definitions, where the source does not hold them")
	flags.StringVar(&job.Options.Format, "format", "",
		"read only this `FORMAT`, such as otel or codex (default: detect it)")
	flags.StringSliceVar(&job.Options.IDs, "trace-id", nil,
		"import only the runs whose `ID` starts so; may be repeated")
	flags.BoolVar(&job.Force, "force", false, "replace a different trace of the same name")
	flags.IntVar(&job.Select, "select", 0, "keep only the `N` runs that add the most tools, errors and orders of calls")
	job.Listing.AddFlags(flags)
	_ = cmd.MarkFlagDirname("out")
	formats := cobra.FixedCompletions(importer.Formats(), cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc("format", formats)
	return cmd
}

func (a *app) runImport(ctx context.Context, job intake.Import, toolsFile string, paths []string) error {
	if job.Dir != "" && job.Listing != (intake.Listing{}) {
		return errors.New("--out only writes traces, so the manifest would not get the failure, note or link; " +
			"leave out one or the other")
	}
	err := job.Check()
	if err != nil {
		return err
	}
	if toolsFile != "" {
		job.Options.Tools, err = intake.ReadTools(toolsFile)
		if err != nil {
			return err
		}
	}
	if job.Dir != "" {
		job.Suite, err = a.loadIfAny()
	} else {
		job.Manifest = a.manifestPath()
		job.Dir = filepath.Join(filepath.Dir(job.Manifest), "traces")
		job.Suite, err = intake.LoadOrEmpty(job.Manifest)
	}
	if err != nil {
		return err
	}
	job.Redactor = runner.Redactor(job.Suite, a.Environ)
	job.Stdin = a.Stdin
	job.Console = intake.ConsoleOf(a.Console)
	err = job.Run(ctx, paths)
	if errors.Is(err, intake.ErrAllRefused) {
		return status.Exit(status.Usage)
	}
	return err
}
