// Package action is Retake's command line and GitHub Action. Each subcommand has
// a file, which parses, calls and prints. Only this package and those below it
// read the environment.
package action

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/action/internal/settings"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite"
)

// An app is one invocation: its console, its arguments and its global flag.
type app struct {
	*term.Console
	args []string
	// config is the manifest's path that -c gave, or empty.
	config string
}

func newApp() *app { return &app{Console: term.New()} }

// Main runs the command line args, without the program's name, and returns the exit code.
func Main(args []string) int {
	a := newApp()
	ctx, stop := a.WatchSignals()
	defer stop()
	return a.execute(ctx, args)
}

// execute prints a command's error and maps it to an exit code: a status.Error's
// own, Undecided after a signal, and otherwise Usage.
func (a *app) execute(ctx context.Context, args []string) int {
	a.args = args
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args
	err := root.ExecuteContext(ctx)
	if err == nil {
		return status.Pass
	}
	code := status.Usage
	if exit, ok := errors.AsType[*status.Error](err); ok {
		code = exit.Code
		err = exit.Err
	} else if ctx.Err() != nil {
		code = status.Undecided
		if errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
	}
	if err != nil {
		a.Notef("%v", err)
	}
	return code
}

// resolveConfig makes the value of -c, which may be a folder, the path of a manifest.
func (a *app) resolveConfig() {
	a.config = paths.Unambiguous(a.config)
	if paths.IsDir(a.config) {
		a.config = manifest.At(a.config)
	}
}

// findManifest returns the path that -c gave, or else that of the nearest manifest upward.
func (a *app) findManifest() (string, error) {
	if a.config != "" {
		return a.config, nil
	}
	found, err := suite.Find(".")
	if err != nil {
		return "", err
	}
	return paths.Relative(found), nil
}

// manifestPath returns the path of the manifest, or where to create one.
func (a *app) manifestPath() string {
	path, err := a.findManifest()
	if err != nil {
		return suite.FileName
	}
	return path
}

func (a *app) load() (*suite.Suite, error) {
	path, err := a.findManifest()
	if err != nil {
		return nil, err
	}
	return suite.Load(path)
}

// loadIfAny is for a command that also works without a manifest. It returns nil if there is none.
func (a *app) loadIfAny() (*suite.Suite, error) {
	path, err := a.findManifest()
	if err != nil {
		return nil, nil
	}
	return suite.Load(path)
}

// options resolves the settings of a command.
func (a *app) options(cmd *cobra.Command, s *suite.Suite) (runner.Options, error) {
	return settings.Options(a.Console, settings.Given{Flags: cmd.Flags()}, s)
}

// ready resolves the settings, selects cases, and fetches their traces.
func (a *app) ready(cmd *cobra.Command, s *suite.Suite, names []string) (runner.Options, []*suite.Case, error) {
	return a.readyAgainst(cmd, s, names, "")
}

// readyAgainst prepares a run that tests a change against a base, which may be empty.
func (a *app) readyAgainst(
	cmd *cobra.Command, s *suite.Suite, names []string, base string,
) (runner.Options, []*suite.Case, error) {
	o, err := a.options(cmd, s)
	if err != nil {
		return o, nil, err
	}
	o.Base = base
	warnings, err := suiterun.GuardKeys(cmd.Context(), a.Console, s, &o, suiterun.ReviewedAt(base))
	if err != nil {
		return o, nil, err
	}
	for _, warning := range warnings {
		a.Warnf("%s", warning)
	}
	cases, err := s.Select(names)
	if err != nil {
		return o, nil, err
	}
	return o, cases, suiterun.Fetch(cmd.Context(), a.Console, s, cases)
}

// printJSON writes what a renderer returned to stdout.
func (a *app) printJSON(data []byte, err error) error {
	if err != nil {
		return err
	}
	_, err = a.Stdout.Write(data)
	return err
}
