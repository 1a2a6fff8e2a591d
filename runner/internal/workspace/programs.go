package workspace

import (
	"bytes"
	"cmp"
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
	env := slices.Concat(t.checkout.Env, t.variables)
	return sandbox.Program{
		Argv: t.relocate(argv, inWorkspace), Dir: t.Dir(), Env: func(string) []string { return env },
		Stdout: output, Stderr: output,
	}
}

// Run runs a command in the workspace to its end, and returns its exit code and the end of its output.
// An error means that it did not start, or did not end by itself.
func (t *Take) Run(ctx context.Context, argv []string, stdin []byte) (code int, output string, err error) {
	if err := t.checkout.checkBaseHas(argv, t.checkout.holds); err != nil {
		return 0, "", err
	}
	log := sandbox.NewTail(keptLog)
	program := t.program(argv, log)
	program.Stdin = bytes.NewReader(stdin)
	code, err = t.box.Run(ctx, program, t.checkout.Timeout)
	return code, log.String(), err
}

// RunInCheckout is Take.Run for a take that had no workspace. The command runs in the side's own folder.
func RunInCheckout(ctx context.Context, c Config, argv []string, stdin []byte) (code int, output string, err error) {
	dir := cmp.Or(c.BaseDir, c.Dir)
	if err := c.checkBaseHas(argv, func(path string) bool { return namesFile(dir, path) }); err != nil {
		return 0, "", err
	}
	box, err := sandbox.Enclose(ctx, c.OfflineSpec(), nil)
	if err != nil {
		return 0, "", err
	}
	defer box.Close()
	box.Disconnect()
	log := sandbox.NewTail(keptLog)
	code, err = box.Run(ctx, sandbox.Program{
		Argv: argv, Dir: dir, Env: func(string) []string { return append(slices.Clone(c.Env), "PWD="+dir) },
		Stdin: bytes.NewReader(stdin), Stdout: log, Stderr: log,
	}, c.Timeout)
	return code, log.String(), err
}

// checkBaseHas refuses a command of the base's that names a file which only the change has. The command would fail
// for the lack of it, and a base that fails excuses the change.
func (c Config) checkBaseHas(argv []string, has func(path string) bool) error {
	for _, word := range argv {
		_, path := splitFlag(word)
		if c.BaseDir != "" && namesFile(c.Dir, path) && !has(path) {
			return fmt.Errorf("the base has no %s", path)
		}
	}
	return nil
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
