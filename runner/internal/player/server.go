package player

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/suite"
)

// serverPort returns the port on which a server agent is to listen, and what to call when the take is over.
func (p *Player) serverPort(server *suite.Server) (port int, release func(), err error) {
	release = func() {}
	switch {
	case server == nil:
		return 0, release, nil
	case server.Port != 0 && p.isolation.sealed():
		return server.Port, release, nil
	case server.Port != 0:
		p.fixedPort.Lock()
		release = p.fixedPort.Unlock
	}
	// Listening finds a free port, or shows that the turns would go to some other server.
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", server.Port))
	if err != nil {
		release()
		return 0, nil, fmt.Errorf("the agent's port is not free: %w", err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, release, nil
}

// converse waits until the server is ready, and sends it each turn. It returns
// the responses, and what went wrong, if anything.
func (c *command) converse(ctx context.Context, process *sandbox.Process) (output, fault string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	exited := make(chan string, 1)
	go func() {
		exited <- cmp.Or(exitFault(process), "the agent's server exited")
		cancel()
	}()
	// If the server has exited, that is the better explanation.
	failed := func(why string) string {
		select {
		case exit := <-exited:
			return exit
		default:
			return why
		}
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return process.Dial(ctx, c.port) }
	client := &serverClient{
		Server:    c.Server,
		transport: &http.Transport{DialContext: dial, DisableKeepAlives: true},
		base:      fmt.Sprintf("http://127.0.0.1:%d", c.port),
		session:   "retake-" + strings.ToLower(rand.Text()[:12]),
		history:   newHistory(c.Server),
	}
	if !client.awaitReady(ctx) {
		return "", failed("the agent's server never became ready")
	}
	for n := 1; fault == ""; n++ {
		turn, ok := c.speaker.next()
		if !ok {
			break
		}
		err := client.turn(ctx, n, turn, c.speaker)
		// A route that fails before it asks any model has done nothing, and may expect the other shape.
		if err != nil && n == 1 && !c.journal.Reached() && client.tryOtherShape() {
			err = client.turn(ctx, n, turn, c.speaker)
		}
		switch {
		case errors.Is(err, errBrokenOff):
			fault = failed("the agent's server " + err.Error())
		case err != nil:
			fault = "the agent's server " + err.Error()
		}
	}
	return strings.Join(client.responses, "\n"), fault
}
