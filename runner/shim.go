package runner

import (
	"context"
	"io"

	"github.com/retake/retake/runner/internal/mcp"
)

// A Shim stands between an MCP client and a server that speaks over stdio.
type Shim struct {
	// Name is what traces call the server. It is made from Argv if empty.
	Name           string
	Argv, Environ  []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// ErrNoTake says that nothing is being recorded or replayed, so that the caller is to run the server itself.
var ErrNoTake = mcp.ErrNoTake

// Serve connects the client to the take that it runs in, and returns the
// server's exit code. It never starts the server: in a recording the gateway does.
func (sh Shim) Serve(ctx context.Context) (code int, err error) { return mcp.Shim(sh).Serve(ctx) }
