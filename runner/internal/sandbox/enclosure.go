package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"
)

// An Enclosure is a network, and maybe a View, that several programs share: an agent, the servers that it needs,
// and the checks that follow it. Each program has a process tree of its own.
type Enclosure struct {
	spec   Spec
	router *router
	site   site
	// gateway and proxy are the URLs that a program is given. proxy is empty when sealed.
	gateway, proxy string
	// folders is where this process finds the folders of the View.
	folders string

	disconnect   func()
	disconnected bool
	processes    []*Process
}

// A site is where the programs of an Enclosure run: in namespaces, or behind a proxy.
type site interface {
	network
	startTree(c command, spec Spec) (*tree, error)
	// close ends whatever still runs there.
	close()
}

// A Program is one command in an Enclosure. Its fields mean what they do in a Spec.
type Program struct {
	Argv []string
	// Dir is a path in the View, if there is one.
	Dir            string
	Env            func(gateway string) []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Program returns the part of the Spec that describes its process.
func (s Spec) Program() Program {
	return Program{Argv: s.Argv, Dir: s.Dir, Env: s.Env, Stdin: s.Stdin, Stdout: s.Stdout, Stderr: s.Stderr}
}

// Enclose makes the network that spec describes, and starts nothing in it. A view, which may be nil, needs the
// seal. The methods of the Enclosure must be called from one goroutine, and Close last.
func Enclose(ctx context.Context, spec Spec, view *View) (*Enclosure, error) {
	switch {
	case spec.CA == nil || spec.Gateway == nil || spec.Traffic == nil:
		return nil, errIncomplete
	case view != nil && !spec.Seal:
		return nil, errors.New("sandbox: a View needs the seal")
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	e := &Enclosure{spec: spec, router: newRouter(ctx, spec)}
	var err error
	if spec.Seal {
		err = e.openSealed(view)
	} else {
		err = e.openProxied()
	}
	if err != nil {
		e.router.close()
		return nil, err
	}
	e.disconnect = sync.OnceFunc(func() {
		e.site.drain()
		e.router.close()
	})
	return e, nil
}

// Start starts a program. When ctx ends, its tree is killed.
func (e *Enclosure) Start(ctx context.Context, program Program) (*Process, error) {
	return e.start(ctx, program, func() {})
}

// StartAgent starts the program whose traffic the Enclosure is for. Its end disconnects the Enclosure, and its
// Wait returns only after that.
func (e *Enclosure) StartAgent(ctx context.Context, program Program) (*Process, error) {
	e.router.agentStarted.Store(true)
	p, err := e.start(ctx, program, e.disconnect)
	e.disconnected = true // whatever starts next starts after the agent
	return p, err
}

func (e *Enclosure) start(ctx context.Context, program Program, afterEnd func()) (*Process, error) {
	if len(program.Argv) == 0 || program.Argv[0] == "" {
		return nil, errEmptyCommand
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	spec := e.spec
	spec.Argv = program.Argv
	spec.Env = program.Env
	spec.Stdin = program.Stdin
	spec.Stdout = program.Stdout
	spec.Stderr = program.Stderr
	c, err := describe(spec, e.gateway, e.proxy)
	if err != nil {
		return nil, err
	}
	c.dir = program.Dir
	if e.disconnected && e.proxy != "" {
		// The proxy is gone, so requests through it fail. A server that the program starts must stay in reach.
		const loopback = "localhost,127.0.0.1,::1"
		c.env = withVariables(c.env, "NO_PROXY="+loopback, "no_proxy="+loopback)
	}
	t, err := e.site.startTree(c, spec)
	if err != nil {
		return nil, err
	}
	p := &Process{tree: t, network: e.site, router: e.router, done: make(chan struct{})}
	p.follow(ctx, afterEnd)
	e.processes = append(e.processes, p)
	return p, nil
}

// Run runs a program to its end, and returns its exit code. An error means that it did not start, or did not end
// by itself within the limit.
func (e *Enclosure) Run(ctx context.Context, program Program, limit time.Duration) (exitCode int, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not end within %s", limit))
	defer cancel()
	p, err := e.Start(ctx, program)
	if err != nil {
		return 0, err
	}
	exitCode, err = p.Wait()
	if exitCode < 0 && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return exitCode, err
}

// Disconnect stops serving the Enclosure's traffic. From then on its programs reach only each other, and no handler
// of the Spec is called.
func (e *Enclosure) Disconnect() {
	e.disconnected = true
	e.disconnect()
}

// Dial connects to a loopback port on which one of the programs listens.
func (e *Enclosure) Dial(ctx context.Context, port int) (net.Conn, error) {
	return e.site.dial(ctx, port)
}

// Close kills every program, and discards the View.
func (e *Enclosure) Close() {
	for _, p := range e.processes {
		p.tree.kill()
	}
	for _, p := range e.processes {
		<-p.done
	}
	e.Disconnect()
	e.site.close()
}
