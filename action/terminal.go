package action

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

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// interactive reports whether a person is there to answer a question.
func (a *app) interactive() bool {
	return isTerminal(a.stdin) && isTerminal(a.stderr)
}

// ask puts a question and returns the line typed, trimmed. The error is io.EOF
// at the end of input.
func (a *app) ask(ctx context.Context, question string) (string, error) {
	if a.typed == nil {
		a.typed = make(chan string)
		go func() { // a read of a terminal cannot be cancelled
			defer close(a.typed)
			for lines := bufio.NewScanner(a.stdin); lines.Scan(); {
				a.typed <- lines.Text()
			}
		}()
	}
	fmt.Fprint(a.stderr, report.Plain(question), " ")
	select {
	case line, ok := <-a.typed:
		if ok {
			return strings.TrimSpace(line), nil
		}
		fmt.Fprintln(a.stderr)
		return "", io.EOF
	case <-ctx.Done():
		fmt.Fprintln(a.stderr)
		return "", ctx.Err()
	}
}

// redraws reports whether w takes escape codes.
func (a *app) redraws(w io.Writer) bool {
	return isTerminal(w) && a.getenv("TERM") != "dumb" && enableEscapes(w.(*os.File))
}

// terminalWidth returns 0 for what is no terminal.
func terminalWidth(w io.Writer) int {
	if f, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil {
			return width
		}
	}
	return 0
}

// plural returns a count with its noun, such as "1 case" or "2 cases".
func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
