package player

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/internal/chat"
	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/waiting"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A serverClient is the user's client of an agent that is a server.
type serverClient struct {
	*suite.Server
	transport *http.Transport
	base      string
	// session stands for {session} in every turn.
	session string
	// history stands for {messages}. It is nil if the body has none.
	history chat.History
	// responses holds the end of each response so far.
	responses []string
}

// messagesField is a value in a request's body that stands for the conversation so far.
var messagesField = []byte(`"{messages}"`)

func newHistory(server *suite.Server) chat.History {
	switch {
	case !bytes.Contains(server.Body, messagesField):
		return nil
	case server.Messages == suite.MessagesAISDK:
		return &chat.AISDK{}
	}
	return &chat.OpenAI{}
}

// tryOtherShape starts the conversation again in the AI SDK's shape, if the manifest leaves the shape open.
func (c *serverClient) tryOtherShape() bool {
	if c.history == nil || c.Messages != "" {
		return false
	}
	c.history = &chat.AISDK{}
	c.responses = nil
	return true
}

// awaitReady reports whether the server became ready before ctx ended.
func (c *serverClient) awaitReady(ctx context.Context) bool {
	defer waiting.For(ctx, "the agent's server to start")()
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
	status, err := c.send(ctx, http.MethodGet, c.Ready, http.Header{}, nil, io.Discard)
	return err == nil && status < http.StatusInternalServerError
}

// errBrokenOff marks a response that did not come, or not to its end.
var errBrokenOff = errors.New("broke off")

// turn sends turn number n, and then the answers to any approvals that the server asks for in it.
// The error completes a sentence that starts with "the agent's server".
func (c *serverClient) turn(ctx context.Context, n int, input string, speaker speaker) error {
	if c.history != nil {
		c.history.Say(input)
	}
	for {
		approvals, err := c.exchange(ctx, n, input)
		if err != nil || len(approvals) == 0 {
			return err
		}
		for _, approval := range approvals {
			approved, ok := speaker.approve(approval.Tool)
			if !ok {
				return fmt.Errorf("asks in turn %d whether it may run %s; answer with a next --input of yes or no",
					n, approval.Tool)
			}
			approval.Answer(approved)
		}
	}
}

// exchange sends the request of a turn once, and returns the approvals that its response asks for.
func (c *serverClient) exchange(ctx context.Context, n int, input string) ([]chat.Approval, error) {
	header, body := c.request(input)
	escaped := strings.ReplaceAll(url.QueryEscape(input), "+", "%20")
	target := strings.NewReplacer("{input}", escaped, "{session}", c.session).Replace(c.Path)

	end := sandbox.NewTail(keptOutput)
	var whole bytes.Buffer
	response := io.Writer(end)
	if c.history != nil {
		response = io.MultiWriter(end, &whole)
	}
	status, err := c.send(ctx, cmp.Or(c.Method, http.MethodPost), target, header, body, response)
	c.responses = append(c.responses, end.String())
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w turn %d: %w", errBrokenOff, n, err)
	case status/100 != 2:
		return nil, fmt.Errorf("answered turn %d with status %d", n, status)
	case c.history == nil:
		return nil, nil
	}
	approvals, err := c.history.Receive(whole.Bytes())
	if err != nil {
		return nil, fmt.Errorf("answered turn %d with an error: %w", n, err)
	}
	return approvals, nil
}

// request fills in the manifest's headers and body.
func (c *serverClient) request(input string) (http.Header, []byte) {
	fill := strings.NewReplacer("{input}", input, "{session}", c.session)
	header := http.Header{}
	body := c.fillBody(fill)
	if text := gjson.ParseBytes(body); text.Type == gjson.String {
		body = []byte(text.Str)
		header.Set("Content-Type", "text/plain; charset=utf-8")
	} else if body != nil {
		header.Set("Content-Type", "application/json")
	}
	for name, value := range c.Headers {
		header.Set(name, fill.Replace(value))
	}
	return header, body
}

// fillBody fills each string of the body once, so that a placeholder in the user's own words stays as it is.
func (c *serverClient) fillBody(fill *strings.Replacer) []byte {
	if c.history == nil {
		return trace.MapStrings(c.Body, fill.Replace)
	}
	marker := "messages of " + c.session
	body := trace.MapStrings(c.Body, func(text string) string {
		if text == "{messages}" {
			return marker
		}
		return fill.Replace(text)
	})
	return bytes.ReplaceAll(body, trace.String(marker), c.history.Messages())
}

func (c *serverClient) send(
	ctx context.Context, method, target string, header http.Header, body []byte, response io.Writer,
) (status int, err error) {
	address := c.base + "/" + strings.TrimPrefix(target, "/")
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header = header
	got, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer got.Body.Close()
	_, err = io.Copy(response, io.LimitReader(got.Body, httpio.MaxBody))
	return got.StatusCode, err
}
