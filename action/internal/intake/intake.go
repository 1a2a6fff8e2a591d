// Package intake brings runs into a suite: it turns exports into trace files,
// and lists new traces, recorded or imported, in the manifest.
package intake

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/suite"
)

// A Console is how the package talks to the user.
type Console struct {
	// Printf writes a line of the result, and Notef a line of advice or complaint.
	Printf, Notef func(format string, args ...any)
	// Ask puts a question and returns the line typed. It is nil if nobody is there to answer.
	Ask func(ctx context.Context, question string) (string, error)
}

// ConsoleOf returns the Console that talks through a command's terminal.
func ConsoleOf(c *term.Console) Console {
	console := Console{Printf: c.Printf, Notef: c.Notef}
	if c.Interactive() {
		console.Ask = c.Ask
	}
	return console
}

// LoadOrEmpty reads the manifest at path, or returns the suite that a new one would start as.
func LoadOrEmpty(path string) (*suite.Suite, error) {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return suite.Load(path)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	return &suite.Suite{Path: path, Dir: dir}, err
}

// Excerpt returns the start of text, on one line.
func Excerpt(text string) string {
	const most = 120
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > most {
		return string(line[:most]) + "..."
	}
	return string(line)
}
