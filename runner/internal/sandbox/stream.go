package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"regexp"
	"sync"
	"time"
)

// The values of Event.Why.
const (
	whyAllowed    = "an allowed service"
	whyRaw        = "raw TCP"
	whyTLS        = "TLS that does not carry HTTP"
	whyDistrust   = "TLS from a client that does not trust Retake's CA"
	whyUnusedTLS  = "TLS with no request; the client may not trust Retake's CA"
	whyUDP        = "UDP"
	whyClosedPort = "a local port that is not in the recording"
	whyUndiverted = "TCP opened in a way that Retake cannot capture"
	whyLookup     = "a DNS lookup"
	whyUpgrade    = "a WebSocket or other Upgrade"
)

const (
	// greetingDelay is how long a client may be silent before an Open router asks the real server to speak first.
	greetingDelay = 200 * time.Millisecond
	// silenceLimit is how long it may be silent before it is taken to await a greeting, and blocked.
	silenceLimit = 5 * time.Second
	// maxRequestLine bounds what is read to tell HTTP from the rest.
	maxRequestLine = 64 << 10
)

// A stream is a connection of the child, or the plain text inside one, with the bytes that were read ahead.
type stream struct {
	net.Conn
	to     destination
	scheme string
	ahead  []byte
	closed func() // runs once
}

// newStream makes conn count as open until it is closed, which the end of the router's context forces.
func (r *router) newStream(conn net.Conn, to destination) *stream {
	s := &stream{Conn: conn, to: to, scheme: "http", closed: func() {}}
	if !r.enter() {
		conn.Close()
		return s
	}
	release := context.AfterFunc(r.ctx, func() { conn.Close() })
	s.closed = sync.OnceFunc(func() {
		release()
		switch {
		case r.interrupted.Load() || r.ctx.Err() != nil:
		case s.scheme == "https":
			r.doubt(s.to, false, whyUnusedTLS)
		default:
			r.doubt(s.to, r.spec.Open, whyRaw)
		}
		r.leave()
	})
	return s
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.ahead) == 0 {
		return s.Conn.Read(p)
	}
	n := copy(p, s.ahead)
	s.ahead = s.ahead[n:]
	return n, nil
}

func (s *stream) Close() error {
	defer s.closed()
	return s.Conn.Close()
}

func (s *stream) CloseWrite() error { return closeWrite(s.Conn) }

// readAhead reads more bytes without consuming them. A zero limit waits for ever.
func (s *stream) readAhead(limit time.Duration) error {
	if limit > 0 {
		_ = s.SetReadDeadline(time.Now().Add(limit)) // a closed connection fails the read too
		defer s.SetReadDeadline(time.Time{})         //nolint:errcheck // likewise
	}
	buffer := make([]byte, 4096)
	n, err := s.Conn.Read(buffer)
	if s.ahead = append(s.ahead, buffer[:n]...); n > 0 {
		return nil
	}
	return err
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// route takes a connection whose protocol is unknown. server is the real other end, if that is connected already.
func (r *router) route(s *stream, server net.Conn) {
	if to, ok := r.allowed(s.to); ok {
		r.report(to, true, whyAllowed)
		r.splice(s, server)
		return
	}
	r.sniff(s, server)
}

// sniff routes s by its first bytes.
func (r *router) sniff(s *stream, server net.Conn) {
	var greeted bool
	switch {
	case len(s.ahead) > 0:
	case r.expectsHTTP(s.to):
		_ = s.readAhead(0) // here and below, what counts is whether bytes came
	case r.spec.Open:
		server, greeted = r.firstWord(s, server)
	default:
		if errors.Is(s.readAhead(silenceLimit), os.ErrDeadlineExceeded) && r.expectsHTTP(s.to) {
			_ = s.readAhead(0)
		}
	}
	for len(s.ahead) > 0 && classify(s.ahead) == undecided && s.readAhead(silenceLimit) == nil {
	}
	kind, silent := classify(s.ahead), len(s.ahead) == 0 && !greeted
	if server != nil && (silent || kind == plainHTTP) {
		server.Close()
	}
	switch {
	case silent:
		s.Close() // which leaves a doubt
	case kind == plainHTTP:
		r.serve(s)
	case kind == clientHello && s.scheme == "http":
		r.terminateTLS(s, server)
	case s.scheme == "https":
		r.notHTTP(s, server, whyTLS)
	default:
		r.notHTTP(s, server, whyRaw)
	}
}

// firstWord waits until the client or the real server speaks or hangs up. It returns the connection to the server,
// if there is one by then, and whether the server has spoken.
func (r *router) firstWord(s *stream, server net.Conn) (net.Conn, bool) {
	if server == nil && !errors.Is(s.readAhead(greetingDelay), os.ErrDeadlineExceeded) {
		return nil, false
	}
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	var greeted *stream
	done := make(chan struct{})
	go func() {
		defer close(done)
		if server == nil {
			var err error
			if server, err = r.dial(ctx, s.to, s.scheme); err != nil {
				_ = s.SetReadDeadline(time.Now().Add(silenceLimit)) // a slow HTTP client still reaches Traffic
				return
			}
		}
		greeted = &stream{Conn: server, closed: func() {}}
		woken := make(chan struct{})
		context.AfterFunc(ctx, func() {
			_ = server.SetReadDeadline(time.Unix(1, 0))
			close(woken)
		})
		if err := greeted.readAhead(0); !errors.Is(err, os.ErrDeadlineExceeded) {
			_ = s.SetReadDeadline(time.Unix(1, 0))
		}
		<-woken
		_ = server.SetReadDeadline(time.Time{})
	}()
	_ = s.readAhead(0)
	cancel()
	<-done
	_ = s.SetReadDeadline(time.Time{})
	if greeted == nil {
		return nil, false
	}
	return greeted, len(greeted.ahead) > 0
}

// notHTTP connects s for real if the router is Open, and blocks it otherwise.
func (r *router) notHTTP(s *stream, server net.Conn, why string) {
	live := r.spec.Open && !s.to.gateway
	r.report(s.to, live, why)
	if live {
		r.splice(s, server)
	} else {
		s.Close()
	}
}

// splice copies bytes both ways between s and the real server, and closes both.
func (r *router) splice(s *stream, server net.Conn) {
	defer s.Close()
	if server == nil {
		var err error
		if server, err = r.dial(r.ctx, s.to, s.scheme); err != nil {
			return
		}
	}
	defer context.AfterFunc(r.ctx, func() { server.Close() })()
	// Either side learns of a failed copy as the end of its stream.
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		_, _ = io.Copy(s, server)
		_ = s.CloseWrite()
	}()
	_, _ = io.Copy(server, s)
	_ = closeWrite(server)
	select {
	case <-answered:
	case <-r.ended:
	}
	server.Close()
	<-answered
}

type protocol int

const (
	undecided protocol = iota
	plainHTTP
	clientHello
	otherProtocol
)

var (
	requestLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[A-Za-z_-]{1,24} [^\x00-\x20]+ HTTP/1\.[01]\r?\n`)
	})
	requestLineStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[A-Za-z_-]{0,24}( [^\x00-\x20]*( [HTP/1.0]{0,8}\r?)?)?$`)
	})
)

// classify tells a protocol from the first bytes that its client sent.
func classify(start []byte) protocol {
	switch {
	case bytes.HasPrefix(start, []byte{0x16, 0x03}):
		return clientHello
	case requestLine().Match(start):
		return plainHTTP
	case string(start) == "\x16":
		return undecided
	case !requestLineStart().Match(start):
		return otherProtocol
	case len(start) > maxRequestLine:
		return plainHTTP
	}
	return undecided
}
