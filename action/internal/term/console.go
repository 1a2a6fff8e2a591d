// Package term is a command's side of the terminal: messages, questions, progress and signals.
package term

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/retake/retake/report"
)

// A Console holds the streams and the environment of one invocation.
type Console struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Environ        []string
	Getenv         func(string) string

	// typed delivers the lines of Stdin, once a question has been asked.
	typed chan string
}

// New returns this process's console.
func New() *Console {
	return &Console{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Environ: os.Environ(), Getenv: os.Getenv}
}

// Printf writes a line to Stdout. Users' text in it cannot drive the terminal.
func (c *Console) Printf(format string, args ...any) {
	fmt.Fprintln(c.Stdout, report.Plain(fmt.Sprintf(format, args...)))
}

// Notef writes a line to Stderr. Users' text in it cannot drive the terminal.
func (c *Console) Notef(format string, args ...any) {
	fmt.Fprintln(c.Stderr, report.Plain(fmt.Sprintf(format, args...)))
}

// Warnf writes a warning to Stderr.
func (c *Console) Warnf(format string, args ...any) {
	c.Notef("warning: "+format, args...)
}

// Interactive reports whether a person is there to answer a question.
func (c *Console) Interactive() bool {
	return isTerminal(c.Stdin) && isTerminal(c.Stderr)
}

// Ask puts a question and returns the line typed, trimmed. The error is io.EOF
// at the end of input.
func (c *Console) Ask(ctx context.Context, question string) (string, error) {
	if c.typed == nil {
		c.typed = make(chan string)
		go c.readLines() // a read of a terminal cannot be cancelled
	}
	fmt.Fprint(c.Stderr, report.Plain(question), " ")
	select {
	case line, ok := <-c.typed:
		if ok {
			return strings.TrimSpace(line), nil
		}
		fmt.Fprintln(c.Stderr)
		return "", io.EOF
	case <-ctx.Done():
		fmt.Fprintln(c.Stderr)
		return "", ctx.Err()
	}
}

func (c *Console) readLines() {
	defer close(c.typed)
	lines := bufio.NewScanner(c.Stdin)
	for lines.Scan() {
		c.typed <- lines.Text()
	}
}

// Layout says how to write a report to w. Only a terminal gets colour, and none under NO_COLOR.
func (c *Console) Layout(w io.Writer, verbose bool) report.TerminalOptions {
	return report.TerminalOptions{
		Color:   c.takesEscapes(w) && c.Getenv("NO_COLOR") == "",
		Width:   width(w),
		Verbose: verbose,
	}
}

func (c *Console) takesEscapes(w io.Writer) bool {
	return isTerminal(w) && c.Getenv("TERM") != "dumb" && enableEscapes(w.(*os.File))
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// width returns the number of columns of a terminal, and 0 for any other writer.
func width(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok {
		return 0
	}
	columns, _, err := term.GetSize(int(f.Fd()))
	if err != nil {
		return 0
	}
	return columns
}
