package runner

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

// serverPort returns the port on which a server agent is to listen, and what to
// call when the take is over.
func (st *studio) serverPort(server *suite.Server, stage *stage) (port int, release func(), err error) {
	switch {
	case server == nil:
		return 0, func() {}, nil
	case server.Port != 0 && stage.traffic == trace.TrafficSealed:
		return server.Port, func() {}, nil
	case server.Port != 0:
		st.fixedPort.Lock()
	}
	// Listening finds a free port, or shows that the turns would go to some other server.
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", server.Port))
	if release = func() {}; server.Port != 0 {
		release = st.fixedPort.Unlock
	}
	if err != nil {
		release()
		return 0, nil, fmt.Errorf("the agent's port is not free: %w", err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, release, nil
}

// converse waits until the server is ready, and sends it each turn. It returns
// the responses, and what went wrong, if anything.
func converse(ctx context.Context, process *sandbox.Process, server *suite.Server, port int, turns []string) (output, fault string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	exited := make(chan string, 1)
	go func() {
		exited <- cmp.Or(exitFault(process), "the agent's server exited")
		cancel()
	}()
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return process.Dial(ctx, port) }
	client := &serverClient{&http.Transport{DialContext: dial, DisableKeepAlives: true}, server, fmt.Sprintf("http://127.0.0.1:%d", port)}
	failed := func(why string) string {
		select {
		case exit := <-exited:
			return exit
		default:
			return why
		}
	}
	for !client.ready(ctx) {
		select {
		case <-ctx.Done():
			return "", failed("the agent's server never became ready")
		case <-time.After(25 * time.Millisecond):
		}
	}
	var responses []string
	session := "retake-" + strings.ToLower(rand.Text()[:12])
	for i, turn := range turns {
		status, body, err := client.turn(ctx, turn, session)
		responses = append(responses, body)
		if output = strings.Join(responses, "\n"); err != nil {
			return output, failed(fmt.Sprintf("the agent's server broke off turn %d: %v", i+1, err))
		} else if status/100 != 2 {
			return output, fmt.Sprintf("the agent's server answered turn %d with status %d", i+1, status)
		}
	}
	return output, ""
}

type serverClient struct {
	transport *http.Transport
	*suite.Server
	base string
}

func (c *serverClient) ready(ctx context.Context) bool {
	if c.Ready == "" {
		conn, err := c.transport.DialContext(ctx, "", "")
		return err == nil && conn.Close() == nil
	}
	status, _, err := c.send(ctx, http.MethodGet, c.Ready, nil, "")
	return err == nil && status < http.StatusInternalServerError
}

func (c *serverClient) turn(ctx context.Context, input, session string) (status int, response string, err error) {
	fill := strings.NewReplacer("{input}", input, "{session}", session)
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
	path := strings.NewReplacer("{input}", escaped, "{session}", session).Replace(c.Path)
	return c.send(ctx, cmp.Or(c.Method, http.MethodPost), path, header, string(body))
}

func (c *serverClient) send(ctx context.Context, method, path string, header http.Header, body string) (int, string, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+"/"+strings.TrimPrefix(path, "/"), strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	if header != nil {
		request.Header = header
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text := &tail{limit: keptOutput}
	_, err = io.Copy(text, response.Body)
	return response.StatusCode, text.String(), err
}
