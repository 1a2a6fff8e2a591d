package sandbox

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// acceptAll calls accept for each connection of listener. The returned function also takes the connections that
// are still queued, and closes the listener.
func acceptAll(listener *net.TCPListener, accept func(net.Conn)) (drain func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			conn, err := listener.Accept()
			switch {
			case err == nil:
				accept(conn)
			case errors.Is(err, os.ErrDeadlineExceeded):
				return
			default: // out of descriptors, most likely
				time.Sleep(10 * time.Millisecond)
			}
		}
	}()
	return func() {
		defer listener.Close()
		_ = listener.SetDeadline(longAgo) // fails only on a closed listener
		<-done
		_ = listener.SetDeadline(time.Now().Add(drainGrace))
		for readable(listener) {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			accept(conn)
		}
	}
}

// A connQueue is the listener of an http.Server whose connections are accepted elsewhere.
type connQueue struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newConnQueue() *connQueue {
	return &connQueue{conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (q *connQueue) put(conn net.Conn) {
	select {
	case q.conns <- conn:
	case <-q.closed:
		conn.Close()
	}
}

func (q *connQueue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (q *connQueue) Close() error {
	q.once.Do(func() { close(q.closed) })
	return nil
}

func (q *connQueue) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }
