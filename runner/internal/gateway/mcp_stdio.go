package gateway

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

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// ShimPath is where "retake mcp" sends one request for as long as it runs. The
// body is a Server on one line, and then the shim's stdin. Each line of the
// response starts with a byte that says what it is. No content means that the
// shim is to run the server itself.
const ShimPath = "mcp"

// The kinds of line that a shim gets.
const (
	ShimStdout = 'o'
	ShimStderr = 'e'
	ShimExit   = 'x'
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

const (
	// replyGrace is how long a server has for its pending replies once its input has ended.
	replyGrace = 10 * time.Second
	// exitGrace is how long it then has to exit by itself.
	exitGrace = time.Second
)

// A shim is the gateway's end of one "retake mcp".
type shim struct {
	in *bufio.Scanner
	mu sync.Mutex
	w  http.ResponseWriter
}

func (sh *shim) send(kind byte, line []byte) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	_, _ = flushing{sh.w}.Write(slices.Concat([]byte{kind}, line, []byte{'\n'})) // a shim that has gone ends the request's context
}

func newScanner(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, live.MaxBody)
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

// tooLong ends the take if that is why the lines ended.
func (s *Session) tooLong(lines *bufio.Scanner, server string) {
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		s.Stop(verdict.Problem{Reason: fmt.Sprintf("a message of the MCP server %q could not be read: %v", server, live.ErrTooLarge), Next: "keep messages under the limits in docs/limits.md"})
	}
}

func (s *Session) serveShim(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex() // only HTTP/1 needs it
	w.Header().Set("Connection", "close")
	sh := &shim{in: newScanner(r.Body), w: w}
	var server Server
	if !sh.in.Scan() || json.Unmarshal(sh.in.Bytes(), &server) != nil || len(server.Argv) == 0 {
		http.Error(w, `retake: this is for "retake mcp"`, http.StatusBadRequest)
		return
	}
	_ = control.Flush() // as in send
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	// The client may keep its end open after the server's has closed.
	interrupt := func() { _ = control.SetReadDeadline(time.Unix(1, 0)) }
	defer context.AfterFunc(ctx, interrupt)()
	var code int
	if s.tape == nil {
		code = s.recordShim(ctx, sh, server, interrupt)
	} else {
		code = s.replayShim(ctx, sh, server.Name)
	}
	s.tooLong(sh.in, server.Name)
	sh.send(ShimExit, []byte(strconv.Itoa(code)))
	interrupt()
}

func (s *Session) replayShim(ctx context.Context, sh *shim, server string) (code int) {
	var waiting sync.WaitGroup
	defer waiting.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	send := func(data []byte) { sh.send(ShimStdout, data) }
	for sh.in.Scan() {
		messages := parseMessages(sh.in.Bytes())
		if messages == nil && len(bytes.TrimSpace(sh.in.Bytes())) > 0 {
			send(response(message{id: "null"}, &trace.RPC{Error: rpcError(-32700, "this line is no JSON-RPC message")}))
		}
		for _, m := range messages {
			switch c := s.answerMCP(server, m); {
			case c == nil:
			case c.Lost:
				return 1 // the server died here
			case c.Replies != nil: // it needs this loop to read on
				waiting.Go(func() { s.deliver(ctx, m, c, send) })
			default:
				s.deliver(ctx, m, c, send)
			}
		}
	}
	return 0
}

// recordShim runs the server beside the take and not in it, so that the server's own traffic is no part of the trace.
func (s *Session) recordShim(ctx context.Context, sh *shim, server Server, interrupt func()) (code int) {
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	complaints, stderr := io.Pipe()
	server.Stdin, server.Stdout, server.Stderr = stdin, stdout, stderr
	process, err := s.StartServer(context.WithoutCancel(ctx), s, server)
	if err != nil {
		sh.send(ShimStderr, []byte("retake: "+err.Error()))
		s.Stop(verdict.Problem{Reason: "an MCP server cannot be started: " + err.Error(), Next: "then record it again"})
		return 1
	}
	rec := &recorder{Session: s, server: server.Name}
	inputEnded, replied, exited := make(chan struct{}), make(chan struct{}, 1), make(chan struct{})
	observe := func(line []byte, take func(message)) (pending int) {
		messages := parseMessages(line)
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, m := range messages {
			take(m)
		}
		return len(rec.open)
	}
	var output sync.WaitGroup
	output.Go(func() {
		lines := newScanner(fromServer)
		for lines.Scan() {
			observe(lines.Bytes(), func(m message) { rec.fromServer(m, nil) })
			sh.send(ShimStdout, lines.Bytes())
			select {
			case replied <- struct{}{}:
			default:
			}
		}
		s.tooLong(lines, server.Name)
		fromServer.Close()
	})
	output.Go(func() {
		for lines := newScanner(complaints); lines.Scan(); {
			sh.send(ShimStderr, lines.Bytes())
		}
		complaints.Close()
	})
	go func() {
		defer close(inputEnded)
		defer toServer.Close()
		for sh.in.Scan() {
			observe(sh.in.Bytes(), func(m message) { rec.fromClient(m) })
			_, _ = toServer.Write(slices.Concat(sh.in.Bytes(), []byte{'\n'})) // a server that has died is noticed below
		}
	}()
	go func() {
		defer close(exited)
		code, _ = process.Wait() // its output goes to pipes, whose readers report for themselves
	}()

	select {
	case <-exited:
	case <-inputEnded:
	case <-ctx.Done():
	}
	late := time.After(replyGrace)
	for waiting := true; waiting && observe(nil, nil) > 0; {
		select {
		case <-replied:
			continue
		case <-exited:
		case <-late:
		case <-ctx.Done():
		}
		waiting = false
	}
	died := true
	select {
	case <-exited:
	case <-time.After(exitGrace):
		died = false
	}
	process.Stop()
	<-exited
	stdin.Close()
	stdout.Close()
	stderr.Close()
	output.Wait()
	interrupt()
	<-inputEnded
	if !died {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, x := range rec.open {
		x.step.RPC.Lost = true
	}
	return code
}
