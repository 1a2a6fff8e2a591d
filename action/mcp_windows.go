package action

import (
	"errors"
	"os/exec"

	"github.com/retake/retake/action/internal/status"
)

// become runs the program on this process's streams, and ends with its exit code.
func (a *app) become(path string, argv []string) error {
	cmd := &exec.Cmd{Path: path, Args: argv, Env: a.Environ, Stdin: a.Stdin, Stdout: a.Stdout, Stderr: a.Stderr}
	err := cmd.Run()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return status.Exit(failed.ExitCode())
	}
	return err
}
