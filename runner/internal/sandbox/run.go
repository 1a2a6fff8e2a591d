package sandbox

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
)

// Run runs a program whose traffic is left alone, and returns once nothing that it started is left. When ctx ends,
// the tree is killed and the error is the context's cause.
func Run(ctx context.Context, argv []string, dir string, env []string, output io.Writer) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	env = withVariables(env, "PWD="+dir)
	path, err := findProgram(argv[0], dir, getenv(env, "PATH"))
	if err != nil {
		return err
	}
	t, err := startTree(command{path: path, dir: dir, argv: argv, env: env}, Spec{Stdout: output, Stderr: output})
	if err != nil {
		return err
	}
	defer t.close()
	release := context.AfterFunc(ctx, t.kill)
	defer release()
	code, err := t.wait()
	switch {
	case code == 0:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case code < 0:
		return fmt.Errorf("%s was ended by a signal", argv[0])
	default:
		return fmt.Errorf("exit status %d", code)
	}
}
