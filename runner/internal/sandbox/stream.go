package sandbox

import (
	"context"
	"net"
	"sync"
	"time"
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
			r.reportLater(s.to, false, whyUnusedTLS)
		default:
			r.reportLater(s.to, r.spec.Open, whyRaw)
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
	s.ahead = append(s.ahead, buffer[:n]...)
	if n > 0 {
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
