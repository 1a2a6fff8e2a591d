// Package action is Retake's command line and GitHub Action: the subcommands,
// their settings and their exit codes. It is the only reader of the environment.
package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/retake/retake/report"
)

// The exit codes.
const (
	exitPass      = 0 // the gate holds
	exitFail      = 1 // a regression
	exitUsage     = 2 // bad usage or input
	exitUndecided = 3 // could not judge
)

// An app is one invocation: its streams, its environment and its global flags.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	environ        []string
	getenv         func(string) string

	args []string
	// manifest is the path that -c gave, or empty.
	manifest string
	// overrides stand in for flags, by setting.
	overrides map[string]override
	// typed delivers the lines of stdin, once a question has been asked.
	typed chan string
}

func newApp() *app {
	return &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, environ: os.Environ(), getenv: os.Getenv}
}

// Main runs the command line args, without the program's name, and returns the exit code.
func Main(args []string) int {
	a := newApp()
	ctx, stop := a.watchSignals()
	defer stop()
	return a.execute(ctx, args)
}

// execute prints a command's error and maps it to an exit code: an exitError's
// own, exitUndecided after a signal, and otherwise exitUsage.
func (a *app) execute(ctx context.Context, args []string) int {
	a.args = args
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra takes nil for os.Args
	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitPass
	}
	code := exitUsage
	if exit, ok := errors.AsType[*exitError](err); ok {
		code, err = exit.code, exit.err
	} else if ctx.Err() != nil {
		code = exitUndecided
		if errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
	}
	if err != nil {
		a.notef("%v", err)
	}
	return code
}

// An exitError ends a command with a chosen code. Its err is nil where all has been said.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string {
	if e.err != nil {
		return e.err.Error()
	}
	return fmt.Sprintf("exit status %d", e.code)
}

func (e *exitError) Unwrap() error { return e.err }

// exit returns the error that ends a command with code and prints nothing.
func exit(code int) error {
	if code == exitPass {
		return nil
	}
	return &exitError{code: code}
}

// printf writes a line to stdout. Users' text in it cannot drive the terminal.
func (a *app) printf(format string, args ...any) {
	fmt.Fprintln(a.stdout, report.Plain(fmt.Sprintf(format, args...)))
}

// notef is printf for stderr.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, report.Plain(fmt.Sprintf(format, args...)))
}

func (a *app) warnf(format string, args ...any) {
	a.notef("warning: "+format, args...)
}
