package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
)

// ShimPath is where "retake mcp" sends one request for as long as it runs. The
// body is a Server on one line, and then the shim's stdin. Each line of the
// response starts with a byte that says what it is. No content means that the
// shim is to run the server itself.
const ShimPath = "mcp"

// The kinds of line that a shim gets.
const (
	shimStdout = 'o'
	shimStderr = 'e'
	shimExit   = 'x'
)

// A Server is an MCP server that speaks over stdio.
type Server struct {
	// Name is what a trace calls it.
	Name      string
	Argv, Env []string
	Dir       string

	Stdin          io.Reader `json:"-"`
	Stdout, Stderr io.Writer `json:"-"`
}

// A link is Retake's end of the connection to one shim.
type link struct {
	server Server
	// in holds the client's lines.
	in *bufio.Scanner
	// interrupt ends a wait for the client's next line.
	interrupt func()

	mu sync.Mutex
	w  http.ResponseWriter
}

func (l *link) send(kind byte, line []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	httpio.Send(l.w, slices.Concat([]byte{kind}, line, []byte{'\n'}))
}

// DeclineShim tells a shim to run its server itself.
func DeclineShim(w http.ResponseWriter) {
	_ = http.NewResponseController(w).EnableFullDuplex() // the shim's request has no end to wait for
	w.Header().Set("Connection", "close")
	w.WriteHeader(http.StatusNoContent)
}

// serveLink lets play be the server of a shim, and gives the shim the exit code that play returns.
func serveLink(w http.ResponseWriter, r *http.Request, j *world.Journal, play func(context.Context, *link) int) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex() // only HTTP/1 needs it
	w.Header().Set("Connection", "close")
	w.Header().Set("Content-Type", "text/plain")
	l := &link{in: newScanner(r.Body), w: w}
	if !l.in.Scan() || json.Unmarshal(l.in.Bytes(), &l.server) != nil || len(l.server.Argv) == 0 {
		http.Error(w, `retake: this is for "retake mcp"`, http.StatusBadRequest)
		return
	}
	_ = control.Flush() // a shim that has gone ends the request's context
	// The client may keep its end open after the server's has closed.
	l.interrupt = func() { _ = control.SetReadDeadline(time.Unix(1, 0)) }
	defer l.interrupt()
	defer context.AfterFunc(r.Context(), l.interrupt)()
	code := play(r.Context(), l)
	stopIfTooLong(j, l.in, l.server.Name)
	l.send(shimExit, []byte(strconv.Itoa(code)))
}

func newScanner(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, httpio.MaxBody)
	searched := 0 // ScanLines alone would search a long line from its start after every read
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	})
	return lines
}

// stopIfTooLong ends the take if the lines ended on one that is too long.
func stopIfTooLong(j *world.Journal, lines *bufio.Scanner, server string) {
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		reason := fmt.Sprintf("a message of the MCP server %q could not be read: %v", server, httpio.ErrTooLarge)
		j.Stop(world.Unanswerable(reason, "keep messages under the limits in docs/limits.md"))
	}
}

func (p *replayer) serveShim(w http.ResponseWriter, r *http.Request) {
	serveLink(w, r, p.world.Journal, p.playServer)
}

func (p *replayer) playServer(ctx context.Context, l *link) (code int) {
	var waiting sync.WaitGroup
	defer waiting.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	send := func(data []byte) { l.send(shimStdout, data) }
	for l.in.Scan() {
		messages := parseMessages(l.in.Bytes())
		if messages == nil && len(bytes.TrimSpace(l.in.Bytes())) > 0 {
			refusal := &trace.RPC{Error: rpcError(parseError, "this line is no JSON-RPC message")}
			send(response(message{id: "null"}, refusal))
		}
		for _, m := range messages {
			switch c := p.answer(l.server.Name, m, origin{ctx: ctx, server: l.server}); {
			case c == nil:
			case c.Lost:
				return 1 // the server died here
			case c.Replies != nil: // it needs this loop to read on
				waiting.Go(func() { p.deliver(ctx, m, c, send) })
			default:
				p.deliver(ctx, m, c, send)
			}
		}
	}
	return 0
}
