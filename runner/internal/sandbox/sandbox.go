// Package sandbox starts an agent process, hands its HTTP and HTTPS traffic to a handler, and ends its whole
// process tree. It knows nothing of traces or models.
//
// Sealed (Linux only), the process has a network namespace with no way out. Unsealed, it is only asked, through
// proxy variables, to send its traffic here.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// SealedGateway is the gateway's address inside every namespace, so that a child with a stripped environment
// can find it. The port lies above Linux's ephemeral range.
const SealedGateway = "http://127.0.0.1:61173"

// Resolver is the content of /etc/resolv.conf inside every namespace.
const Resolver = "nameserver 127.0.0.1\nsearch .\noptions ndots:0\n"

const (
	stopGrace   = 2 * time.Second // from the polite signal to the kill
	outputGrace = 3 * time.Second // how long a process that escaped the kill may hold stdout open
)

// longAgo is a deadline that wakes whoever waits on a connection.
var longAgo = time.Unix(1, 0)

// Spec describes a process and what becomes of its traffic.
type Spec struct {
	// Argv[0] is relative to Dir if it has a slash; a bare name is looked up in the PATH of the child's environment.
	Argv []string
	Dir  string
	// Env returns the child's whole environment, given the base URL at which the child reaches Gateway. The
	// package replaces the CA and proxy variables in it.
	Env            func(gateway string) []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Seal gives the process its own network namespace. Without it there are only proxy variables.
	Seal bool
	CA   *CA
	// Keepers, if set, spares the start of a helper process where an earlier one is idle.
	Keepers *Keepers
	// Gateway gets the requests that are addressed to the gateway URL itself.
	Gateway http.Handler
	// Traffic gets every other HTTP or HTTPS request. r.URL is absolute and has no default port. Both handlers
	// must return once the request's context ends.
	Traffic http.Handler
	// Allow, if set, picks what is connected for real, unseen by Traffic. It is asked about each name of a
	// destination: for loopback, "localhost", "127.0.0.1" and "::1".
	Allow func(host string, port int) bool
	// Open connects for real whatever is not HTTP(S).
	Open bool
	// Local, if set, says whether Traffic stands in for a service on this loopback port. It matters when sealed
	// and not Open: other loopback ports then refuse connections, so an agent can wait for a server that it has
	// just started. A refusal is an Event unless the agent goes on to bind that port.
	Local func(port int) bool
	// Event, if set, is called once for each distinct Event, maybe concurrently, and before Wait or Stop returns.
	Event func(Event)
}

// An Event is traffic that Traffic did not see.
type Event struct {
	Host string // a name where one is known, or the path of a Unix socket
	Port int    // 0 for a Unix socket
	Live bool   // passed through by Allow or Open; else blocked
	Why  string // a noun phrase, such as "raw TCP"
}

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
	whyUnixSocket = "a Unix socket outside the workspace"
	whyUpgrade    = WhyUpgrade
)

// A Process is a running agent and everything that it started.
type Process struct {
	tree    *tree
	network network
	router  *router

	stop sync.Once
	done chan struct{}
	code int
	err  error
}

// A network brings a tree's connections to the router: a proxy, or a namespace.
type network interface {
	dial(ctx context.Context, port int) (net.Conn, error)
	// drain hands over what the ended tree left queued, and releases the sockets.
	drain()
}

var (
	errEmptyCommand = errors.New("the command is empty; name a program to run")
	errIncomplete   = errors.New("sandbox: Spec needs CA, Gateway and Traffic")
)

// Start starts the process. When ctx ends, the tree is killed.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	switch {
	case len(spec.Argv) == 0 || spec.Argv[0] == "":
		return nil, errEmptyCommand
	case spec.CA == nil || spec.Gateway == nil || spec.Traffic == nil:
		return nil, errIncomplete
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	p := &Process{router: newRouter(ctx, spec), done: make(chan struct{})}
	start := startProxied
	if spec.Seal {
		start = startSealed
	}
	var err error
	p.tree, p.network, err = start(spec, p.router)
	if err != nil {
		p.router.close()
		return nil, err
	}
	p.follow(ctx, func() {
		p.network.drain()
		p.router.close()
	})
	return p, nil
}

// follow kills the tree when ctx ends. Once the tree has ended, it calls afterEnd and lets Wait return.
func (p *Process) follow(ctx context.Context, afterEnd func()) {
	release := context.AfterFunc(ctx, p.tree.kill)
	go func() {
		defer close(p.done)
		p.code, p.err = p.tree.wait()
		release()
		afterEnd()
		p.tree.close()
	}()
}

// Done is closed when Wait would return.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits until the main process has exited, nothing that it started is left, and every handler has returned.
// The code is -1 if a signal ended it, as Stop and the end of the context do. An error means that its output
// could not be written. Wait may be called many times, and concurrently with Stop.
func (p *Process) Wait() (exitCode int, err error) {
	<-p.done
	return p.code, p.err
}

// Stop asks the tree to end, kills it after a short grace, and waits as Wait does.
func (p *Process) Stop() {
	p.stop.Do(func() {
		p.router.interrupted.Store(true)
		p.tree.terminate()
		select {
		case <-p.done:
		case <-time.After(stopGrace):
			p.tree.kill()
		}
	})
	<-p.done
}

// Dial connects to a loopback port on which the child listens. It fails at once while nothing listens there.
func (p *Process) Dial(ctx context.Context, port int) (net.Conn, error) {
	select {
	case <-p.done:
		return nil, fmt.Errorf("connect to port %d: the agent has exited", port)
	default:
		return p.network.dial(ctx, port)
	}
}

func lostOutput(err error) error { return fmt.Errorf("keep the agent's output: %w", err) }

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

// WhyUpgrade is the Why of an Event about a request that would leave HTTP.
const WhyUpgrade = "a WebSocket or other Upgrade"
