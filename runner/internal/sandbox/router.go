package sandbox

import (
	"context"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// drainGrace bounds the wait for connections whose client is gone. They end at once unless a process escaped the
// kill or a handler is busy with a request that nobody waits for.
const drainGrace = 2 * time.Second

// A router decides what becomes of each connection of one process tree, and keeps the account of them.
type router struct {
	spec    Spec
	bundle  string      // roots for TLS connections made on the child's behalf
	gateway destination // set before the first connection
	secret  string      // the Proxy-Authorization that the proxy demands; empty when sealed

	ctx          context.Context // ends when whatever is still open must close
	cancel       context.CancelFunc
	ended        chan struct{} // closed once the tree is gone
	interrupted  atomic.Bool   // Retake is ending the tree, so a connection that breaks off means nothing
	agentStarted atomic.Bool   // an Enclosure has started its agent
	queue        *connQueue
	serving      sync.Once
	server       *http.Server

	mu       sync.Mutex
	idle     *sync.Cond // signals busy == 0
	busy     int        // open connections and running handlers
	closed   bool
	reported map[Event]bool
	known    map[string]bool  // destinations that carried a request or have an Event
	pending  map[string]Event // reported at the end unless their destination is known by then
}

func newRouter(ctx context.Context, spec Spec) *router {
	r := &router{
		spec: spec, ended: make(chan struct{}), queue: newConnQueue(),
		reported: map[Event]bool{}, known: map[string]bool{}, pending: map[string]Event{},
	}
	r.idle = sync.NewCond(&r.mu)
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.server = &http.Server{
		Handler:     http.HandlerFunc(r.serveHTTP),
		ErrorLog:    log.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return r.ctx },
		ConnContext: withStream,
		Protocols:   new(http.Protocols),
	}
	r.server.Protocols.SetHTTP1(true)
	r.server.Protocols.SetHTTP2(true)
	r.server.Protocols.SetUnencryptedHTTP2(true)
	return r
}

// enter counts a piece of work that close must wait for. It fails once close is done waiting.
func (r *router) enter() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.busy++
	}
	return !r.closed
}

func (r *router) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.busy--
	if r.busy == 0 {
		r.idle.Broadcast()
	}
}

// spawn runs work in a goroutine that close waits for. The caller must itself have entered, or run before close.
func (r *router) spawn(work func()) {
	if r.enter() {
		go func() {
			defer r.leave()
			work()
		}()
	}
}

// serve hands conn to the HTTP server, which closes it.
func (r *router) serve(conn net.Conn) {
	r.serving.Do(func() {
		go r.server.Serve(r.queue) //nolint:errcheck // it ends when close closes the queue
	})
	r.queue.put(conn)
}

// close lets the connections of the ended tree run out, so that a request sent just before the exit still counts.
func (r *router) close() {
	close(r.ended)
	force := time.AfterFunc(drainGrace, r.cancel)
	r.mu.Lock()
	for r.busy > 0 {
		r.idle.Wait()
	}
	r.closed = true
	r.mu.Unlock()
	force.Stop()
	r.cancel()
	r.queue.Close()
	r.server.Close()
	for _, key := range slices.Sorted(maps.Keys(r.pending)) {
		if !r.known[key] && r.spec.Event != nil {
			r.spec.Event(r.pending[key])
		}
	}
}

// allowed reports whether Allow accepts one of the names of d, and returns d under that name.
func (r *router) allowed(d destination) (destination, bool) {
	if r.spec.Allow != nil && !d.gateway {
		for _, name := range d.names() {
			if r.spec.Allow(name, d.port) {
				return d.as(name), true
			}
		}
	}
	return d, false
}

// report passes an Event on, unless it is a repeat.
func (r *router) report(d destination, live bool, why string) {
	event := Event{Host: d.host, Port: d.port, Live: live, Why: why}
	r.mu.Lock()
	repeat := r.reported[event]
	r.reported[event] = true
	r.known[d.key()] = true
	r.mu.Unlock()
	if !repeat && r.spec.Event != nil {
		r.spec.Event(event)
	}
}

// reportLater notes a connection that carried nothing. HTTP clients open spare ones, so it becomes an Event only if
// nothing else is ever learnt about its destination.
func (r *router) reportLater(d destination, live bool, why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed && !d.gateway {
		r.pending[d.key()] = Event{Host: d.host, Port: d.port, Live: live, Why: why}
	}
}

// markKnown notes that d carried a request or is the tree's own, which cancels a pending Event about it.
func (r *router) markKnown(d destination) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.known[d.key()] = true
	}
}

// expectsHTTP reports whether a silent connection to d is an idle HTTP client's, not one that awaits a greeting.
func (r *router) expectsHTTP(d destination) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for event := range r.reported {
		if event.Port == d.port && slices.Contains(d.names(), event.Host) {
			return false
		}
	}
	return d.gateway || d.port == 80 || d.port == 443 || r.known[d.key()]
}
