package action

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/outputs"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/runner/verdict"
)

func (a *app) reportCommand() *cobra.Command {
	var files outputs.Files
	var verbose bool
	cmd := &cobra.Command{
		Use:   "report RESULT.json...",
		Short: "Merge the shards of a run, or render a result again",
		Long: `Report reads what "retake run --json" wrote, and renders it again. Given every
shard of a run, it merges them into one verdict; a missing, doubled or foreign
shard is an error. A RESULT may be - for standard input.

It needs no manifest and runs no agent. The exit code is the run's.`,
		Example: `  retake report result.json --html report.html
  retake report shards/*.json --junit junit.xml --markdown comment.md`,
		Args: takes(1, -1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return []string{"json"}, cobra.ShellCompDirectiveFilterFileExt
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if err := files.Prepare(append(shardsAmong(files), args...)...); err != nil {
				return err
			}
			result, err := a.mergeResults(args)
			if err != nil {
				return err
			}
			return files.Conclude(a.Console, result, verbose)
		},
	}
	files.AddFlags(cmd.Flags())
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "print every case in full")
	return cmd
}

// shardsAmong returns the reports' paths that hold a shard. "report" writes none,
// so such a file is an input that slipped, as in "retake report --json *.json".
func shardsAmong(files outputs.Files) (paths []string) {
	for _, path := range files.Paths() {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if result, err := suiterun.ReadResult(path); err == nil && result.Shard != nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// mergeResults reads one result, or the shards of one run. It names every file that it cannot use.
func (a *app) mergeResults(paths []string) (*verdict.Result, error) {
	var results []*verdict.Result
	var errs []error
	for _, path := range paths {
		result, err := a.resultAt(path)
		results = append(results, result)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return verdict.Merge(results)
}

// resultAt takes "-" for standard input.
func (a *app) resultAt(path string) (*verdict.Result, error) {
	if path == "-" {
		return suiterun.DecodeResult("standard input", a.Stdin)
	}
	return suiterun.ReadResult(path)
}
