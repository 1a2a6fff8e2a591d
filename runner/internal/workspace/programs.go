package workspace

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// keptLog is how much of the end of a program's output is kept.
const keptLog = 4 << 10

// program describes one of the manifest's commands other than the agent's. A file that it names is the workspace's,
// or else the one beside the manifest.
func (t *Take) program(argv []string, output io.Writer) sandbox.Program {
	inWorkspace := func(path string) bool { return exists(filepath.Join(t.before, t.workDir, path)) }
	env := append(slices.Clone(t.checkout.Env), "PWD="+t.Dir())
	return sandbox.Program{
		Argv: t.relocate(argv, inWorkspace), Dir: t.Dir(), Env: func(string) []string { return env },
		Stdout: output, Stderr: output,
	}
}

// Run runs a command in the workspace to its end, and returns its exit code and the end of its output.
// An error means that it did not start, or did not end by itself.
func (t *Take) Run(ctx context.Context, argv []string, stdin []byte) (code int, output string, err error) {
	if path := t.checkout.onlyInChange(argv); path != "" {
		return 0, "", fmt.Errorf("the base has no %s", path)
	}
	log := sandbox.NewTail(keptLog)
	program := t.program(argv, log)
	program.Stdin = bytes.NewReader(stdin)
	code, err = t.box.Run(ctx, program, t.checkout.Timeout)
	return code, log.String(), err
}

// onlyInChange returns a file that a command of the base's take names and that the change adds. The command would
// fail for the lack of it, and a base that fails excuses the change.
func (c *Checkout) onlyInChange(argv []string) string {
	for _, word := range argv {
		_, path := splitFlag(word)
		if c.BaseRoot != "" && namesFile(c.Dir, path) && !c.holds(path) {
			return path
		}
	}
	return ""
}

// State runs the state commands, while the sidecars are still up. The error is a *Failure.
func (t *Take) State(ctx context.Context, commands []suite.State) ([]trace.State, error) {
	var states []trace.State
	for _, command := range commands {
		output := sandbox.NewTail(mostState + 1)
		log := sandbox.NewTail(keptLog)
		program := t.program(command.Command, log)
		program.Stdout = output
		code, err := t.box.Run(ctx, program, t.checkout.Timeout)
		if err == nil && code != 0 {
			err = fmt.Errorf("exit status %d", code)
		}
		switch {
		case err != nil:
			return nil, &Failure{
				Reason: fmt.Sprintf("the state %q could not be read: %v", command.Name, err),
				Next:   `check its command under "state"`, Log: log.String(),
			}
		case output.Written() > mostState:
			return nil, &Failure{
				Reason: fmt.Sprintf("the state %q is larger than the limit of %d MiB", command.Name, mostState>>20),
				Next:   "select only the rows and columns that matter, or print a digest",
			}
		}
		text := strings.ToValidUTF8(t.shownPaths(output.String()), "\uFFFD")
		states = append(states, trace.State{Name: command.Name, Output: text})
	}
	return states, nil
}
