package sandbox

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

const (
	// greetingDelay is how long a client may be silent before an Open router asks the real server to speak first.
	greetingDelay = 200 * time.Millisecond
	// silenceLimit is how long it may be silent before it is taken to await a greeting, and blocked.
	silenceLimit = 5 * time.Second
)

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
		err := s.readAhead(silenceLimit)
		if errors.Is(err, os.ErrDeadlineExceeded) && r.expectsHTTP(s.to) {
			_ = s.readAhead(0)
		}
	}
	for len(s.ahead) > 0 && classify(s.ahead) == undecided {
		if err := s.readAhead(silenceLimit); err != nil {
			break
		}
	}
	kind := classify(s.ahead)
	if s.to.gateway && bytes.HasPrefix(s.ahead, []byte("PRI * HTTP/2.0")) {
		kind = plainHTTP // AWS's client for Node speaks HTTP/2 to Bedrock, with TLS or without
	}
	silent := len(s.ahead) == 0 && !greeted
	if server != nil && (silent || kind == plainHTTP) {
		server.Close()
	}
	switch {
	case silent:
		s.Close() // which leaves a pending Event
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
	if server == nil {
		if err := s.readAhead(greetingDelay); !errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, false
		}
	}
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	var greeted *stream
	done := make(chan struct{})
	go func() {
		defer close(done)
		if server == nil {
			var err error
			server, err = r.dial(ctx, s.to, s.scheme)
			if err != nil {
				_ = s.SetReadDeadline(time.Now().Add(silenceLimit)) // a slow HTTP client still reaches Traffic
				return
			}
		}
		greeted = &stream{Conn: server, closed: func() {}}
		woken := make(chan struct{})
		context.AfterFunc(ctx, func() {
			_ = server.SetReadDeadline(longAgo)
			close(woken)
		})
		if err := greeted.readAhead(0); !errors.Is(err, os.ErrDeadlineExceeded) {
			_ = s.SetReadDeadline(longAgo)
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
		server, err = r.dial(r.ctx, s.to, s.scheme)
		if err != nil {
			return
		}
	}
	release := context.AfterFunc(r.ctx, func() { server.Close() })
	defer release()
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
