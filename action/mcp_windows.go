package action

import (
	"errors"
	"os/exec"
)

// become runs the program on this process's streams, and ends with its exit code.
func (a *app) become(path string, argv []string) error {
	err := (&exec.Cmd{Path: path, Args: argv, Env: a.environ, Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr}).Run()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit(failed.ExitCode())
	}
	return err
}
