package player

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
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
func converse(
	ctx context.Context, process *sandbox.Process, server *suite.Server, port int, turns []string,
) (output, fault string) {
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
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return process.Dial(ctx, port) }
	client := &serverClient{
		Server:    server,
		transport: &http.Transport{DialContext: dial, DisableKeepAlives: true},
		base:      fmt.Sprintf("http://127.0.0.1:%d", port),
		session:   "retake-" + strings.ToLower(rand.Text()[:12]),
	}
	if !client.awaitReady(ctx) {
		return "", failed("the agent's server never became ready")
	}
	var responses []string
	for i, turn := range turns {
		status, body, err := client.turn(ctx, turn)
		responses = append(responses, body)
		if err != nil {
			fault = failed(fmt.Sprintf("the agent's server broke off turn %d: %v", i+1, err))
			break
		}
		if status/100 != 2 {
			fault = fmt.Sprintf("the agent's server answered turn %d with status %d", i+1, status)
			break
		}
	}
	return strings.Join(responses, "\n"), fault
}

// A serverClient is the user's client of an agent that is a server.
type serverClient struct {
	*suite.Server
	transport *http.Transport
	base      string
	// session stands for {session} in every turn.
	session string
}

// awaitReady reports whether the server became ready before ctx ended.
func (c *serverClient) awaitReady(ctx context.Context) bool {
	for !c.ready(ctx) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(25 * time.Millisecond):
		}
	}
	return true
}

func (c *serverClient) ready(ctx context.Context) bool {
	if c.Ready == "" {
		conn, err := c.transport.DialContext(ctx, "", "")
		return err == nil && conn.Close() == nil
	}
	status, _, err := c.send(ctx, http.MethodGet, c.Ready, http.Header{}, "")
	return err == nil && status < http.StatusInternalServerError
}

func (c *serverClient) turn(ctx context.Context, input string) (status int, response string, err error) {
	fill := strings.NewReplacer("{input}", input, "{session}", c.session)
	header := http.Header{}
	body := trace.MapStrings(c.Body, fill.Replace)
	if text := gjson.ParseBytes(body); text.Type == gjson.String {
		body = []byte(text.Str)
		header.Set("Content-Type", "text/plain; charset=utf-8")
	} else if body != nil {
		header.Set("Content-Type", "application/json")
	}
	for name, value := range c.Headers {
		header.Set(name, fill.Replace(value))
	}
	escaped := strings.ReplaceAll(url.QueryEscape(input), "+", "%20")
	target := strings.NewReplacer("{input}", escaped, "{session}", c.session).Replace(c.Path)
	return c.send(ctx, cmp.Or(c.Method, http.MethodPost), target, header, string(body))
}

func (c *serverClient) send(
	ctx context.Context, method, target string, header http.Header, body string,
) (status int, response string, err error) {
	address := c.base + "/" + strings.TrimPrefix(target, "/")
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header = header
	got, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer got.Body.Close()
	text := &tail{limit: keptOutput}
	_, err = io.Copy(text, got.Body)
	return got.StatusCode, text.String(), err
}
