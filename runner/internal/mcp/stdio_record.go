package mcp

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/world"
)

const (
	// replyGrace is how long a server has for its pending replies once its input has ended.
	replyGrace = 10 * time.Second
	// exitGrace is how long it then has to exit by itself.
	exitGrace = time.Second
)

func (c *recorder) serveShim(w http.ResponseWriter, r *http.Request) {
	serveLink(w, r, c.world.Journal, c.runServer)
}

// A stdioServer is a real server, with the pipes between it and its client.
type stdioServer struct {
	*session
	link *link
	// inputEnded and exited are closed when that has happened. replied is signalled after each line of output.
	inputEnded, exited, replied chan struct{}
}

// runServer runs the server beside the take and not in it, so that the server's own traffic is no part of the trace.
func (c *recorder) runServer(ctx context.Context, l *link) (code int) {
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	complaints, stderr := io.Pipe()
	server := l.server
	server.Stdin = stdin
	server.Stdout = stdout
	server.Stderr = stderr
	process, err := c.start(context.WithoutCancel(ctx), server)
	if err != nil {
		l.send(shimStderr, []byte("retake: "+err.Error()))
		c.world.Stop(world.Unanswerable("an MCP server cannot be started: "+err.Error(), "then record it again"))
		return 1
	}
	s := &stdioServer{
		session:    &session{recorder: c, server: server.Name},
		link:       l,
		inputEnded: make(chan struct{}),
		exited:     make(chan struct{}),
		replied:    make(chan struct{}, 1),
	}
	var output sync.WaitGroup
	output.Go(func() { s.passOutput(fromServer) })
	output.Go(func() { s.passErrors(complaints) })
	go s.passInput(toServer)
	go func() {
		defer close(s.exited)
		code, _ = process.Wait() // its output goes to pipes, whose readers report for themselves
	}()

	exitedByItself := s.awaitEnd(ctx)
	process.Stop()
	<-s.exited
	stdin.Close()
	stdout.Close()
	stderr.Close()
	output.Wait()
	l.interrupt()
	<-s.inputEnded
	if !exitedByItself {
		return 0
	}
	s.lose()
	return code
}

func (s *stdioServer) passInput(toServer io.WriteCloser) {
	defer close(s.inputEnded)
	defer toServer.Close()
	for s.link.in.Scan() {
		line := s.link.in.Bytes()
		s.fromClient(parseMessages(line))
		_, _ = toServer.Write(slices.Concat(line, []byte{'\n'})) // awaitEnd notices a server that has died
	}
}

func (s *stdioServer) passOutput(fromServer io.ReadCloser) {
	defer fromServer.Close()
	lines := newScanner(fromServer)
	for lines.Scan() {
		s.fromServer(lines.Bytes(), nil)
		s.link.send(shimStdout, lines.Bytes())
		select {
		case s.replied <- struct{}{}:
		default:
		}
	}
	stopIfTooLong(s.world.Journal, lines, s.server)
}

func (s *stdioServer) passErrors(complaints io.ReadCloser) {
	defer complaints.Close()
	lines := newScanner(complaints)
	for lines.Scan() {
		s.link.send(shimStderr, lines.Bytes())
	}
}

// awaitEnd waits until the server's work is done, and reports whether it has exited.
func (s *stdioServer) awaitEnd(ctx context.Context) bool {
	select {
	case <-s.exited:
	case <-s.inputEnded:
	case <-ctx.Done():
	}
	s.awaitReplies(ctx)
	select {
	case <-s.exited:
		return true
	case <-time.After(exitGrace):
		return false
	}
}

func (s *stdioServer) awaitReplies(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, replyGrace)
	defer cancel()
	for s.pending() > 0 {
		select {
		case <-s.replied:
		case <-s.exited:
			return
		case <-ctx.Done():
			return
		}
	}
}
