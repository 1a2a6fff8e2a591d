package outputs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/suite/trace"
)

// Prepare comes before any other work. It removes what an earlier run wrote,
// which would pass for this run's report if this one fails, and finds a path that
// cannot be written while that is still free. It spares the command's inputs.
func (f Files) Prepare(inputs ...string) error {
	var errs []error
	writers := map[string]Format{}
	for _, t := range f.targets() {
		place := "stdout"
		if !t.isStdout() {
			place, _ = filepath.Abs(t.path)
			if err := prepare(t.path, inputs); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", t.format, err))
			}
		}
		if other, ok := writers[place]; ok {
			errs = append(errs, fmt.Errorf("%s and %s both write to %s; give each its own file",
				other, t.format, paths.Relative(place)))
		}
		writers[place] = t.format
	}
	return errors.Join(errs...)
}

// Clear removes what it can of an earlier run's reports, and creates nothing.
func (f Files) Clear() {
	for _, path := range f.Paths() {
		if paths.Exists(path) {
			_ = prepare(path, nil) // the command is failing for another reason
		}
	}
}

func prepare(path string, inputs []string) error {
	info, err := os.Stat(path)
	switch {
	case strings.HasPrefix(path, "--"):
		return fmt.Errorf("the file name is missing before %s; give a path, or - for stdout", path)
	case err != nil:
		return paths.CheckWritable(path)
	case info.IsDir():
		return fmt.Errorf("%s is a folder; give a file's path", path)
	case !info.Mode().IsRegular():
		return nil
	case isSuiteFile(path):
		// As after "retake run --json traces/refund.jsonl", where --json was taken for a switch.
		return fmt.Errorf("%s is a trace or a manifest; give another path, or - for stdout", path)
	}
	isInput := slices.ContainsFunc(inputs, func(input string) bool { return paths.Same(input, path) })
	if !isInput {
		if err := erase(path); err != nil {
			return paths.CannotWrite(path, err)
		}
	}
	return paths.CheckWritable(path)
}

// erase removes a file. It only empties one that is behind a link, or that cannot be removed.
func erase(path string) error {
	info, err := os.Lstat(path)
	isLink := err == nil && info.Mode()&fs.ModeSymlink != 0
	if isLink {
		return os.Truncate(path, 0)
	}
	if err := os.Remove(path); err != nil {
		return os.Truncate(path, 0)
	}
	return nil
}

func isSuiteFile(path string) bool {
	if manifest.IsYAML(path) {
		return true
	}
	_, err := trace.Read(path)
	return err == nil
}
