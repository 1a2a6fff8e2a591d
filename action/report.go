package action

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

func (a *app) reportCommand() *cobra.Command {
	var files reportFiles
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
		RunE: func(_ *cobra.Command, paths []string) error {
			if err := a.prepareReports(files, append(shardsAmong(files), paths...)...); err != nil {
				return err
			}
			result, err := a.mergeResults(paths)
			if err != nil {
				return err
			}
			return a.conclude(files, result, verbose)
		},
	}
	files.addFlags(cmd.Flags())
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "print every case in full")
	return cmd
}

// shardsAmong returns the reports' paths that hold a shard. "report" writes none,
// so such a file is an input that slipped, as in "retake report --json *.json".
func shardsAmong(files reportFiles) (paths []string) {
	for _, f := range files.wanted() {
		if info, err := os.Stat(f.path); f.toStdout() || err != nil || !info.Mode().IsRegular() {
			continue
		}
		if result, err := readResult(f.path); err == nil && result.Shard != nil {
			paths = append(paths, f.path)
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
		results, errs = append(results, result), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return verdict.Merge(results)
}

// resultAt takes "-" for standard input.
func (a *app) resultAt(path string) (*verdict.Result, error) {
	if path != "-" {
		return readResult(path)
	}
	data, err := io.ReadAll(io.LimitReader(trace.TextReader(a.stdin), verdict.MaxResult+1))
	if err != nil {
		return nil, fmt.Errorf("standard input: %w", err)
	}
	return parseResult("standard input", data)
}
