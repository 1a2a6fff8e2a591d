// Package live asks a real model, within a budget and the provider's limits,
// and keeps its answers so that a second run is free.
package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// MaxBody bounds a request's or a response's body.
const MaxBody = 64 << 20

const (
	attempts    = 4
	firstWait   = 400 * time.Millisecond
	longestWait = 65 * time.Second // a little over the usual rate window
)

// An Upstream is where a provider's live model is. URL is empty for its own service.
type Upstream struct{ URL, Key string }

// A Client reaches live models. It is safe for concurrent use.
type Client struct {
	Upstreams map[string]Upstream
	Transport http.RoundTripper
	// Stall is how long a provider may stay silent, and Longest how long one answer may take.
	Stall, Longest time.Duration
	Budget         *Budget
	Saved          *Saved
	// Offline, if set, is why no live request may be made.
	Offline *Failure
}

// A Question is a request for a live model.
type Question struct {
	Protocol  *wire.Protocol
	Request   trace.Request
	Transport wire.Transport
	// Provider is whom to ask, at Upstream if that is set.
	Provider *wire.Provider
	Upstream *Upstream
	// Header is the agent's own. It may be nil.
	Header http.Header
	// Relay, if set, gets a streamed answer as it arrives.
	Relay *Relay
}

// A Failure says why there is no answer. It is never the agent's fault.
type Failure struct {
	Reason, Next string
	// Retired and State are as in wire.Failure.
	Retired, State bool
	// Passing says that nothing is wrong with the request: an outage, or a spent budget.
	Passing bool
}

// A Reply is a whole answer.
type Reply struct {
	Answer trace.JSON
	// Served is the model that gave it, or "" if the provider does not say.
	Served string
	Usage  trace.Usage
}

// NoModel is the failure of a provider for which there is neither a key nor a base URL.
func NoModel(pr *wire.Provider) *Failure {
	var names []string
	for _, vars := range [][]string{pr.KeyVars, pr.URLVars} {
		if len(vars) > 0 {
			names = append(names, vars[0])
		}
	}
	return &Failure{Reason: "there is no live model to ask", Next: "set " + strings.Join(names, " or ") + ", and run it again"}
}

// Pins reports whether the provider, where it is set to be, takes a served revision as a model id.
func (c *Client) Pins(pr *wire.Provider) bool {
	if u, err := url.Parse(c.Upstreams[pr.Name].URL); err == nil {
		pr = cmp.Or(wire.ProviderAt(u.Host), pr)
	}
	return pr.Pins()
}

// Ask sends the question, and again after a passing failure, a few times.
func (c *Client) Ask(ctx context.Context, q Question) (Reply, *Failure) {
	upstream, ok := c.Upstreams[q.Provider.Name]
	if q.Upstream != nil {
		upstream, ok = *q.Upstream, true
	}
	switch {
	case c.Offline != nil:
		return Reply{}, c.Offline
	case !ok || upstream.URL == "" && q.Provider.DefaultURL == "":
		return Reply{}, NoModel(q.Provider)
	}
	for attempt := 1; ; attempt++ {
		if spent := c.Budget.reserve(); spent != nil {
			return Reply{}, spent
		}
		reply, failure := c.try(ctx, q, upstream)
		if failure == nil {
			c.Budget.spend(reply.Usage)
			return reply, nil
		}
		wait := cmp.Or(failure.After, firstWait<<(attempt-1)+rand.N(firstWait/4))
		if !failure.Retry || attempt == attempts || wait > longestWait || q.Relay.Started() {
			return Reply{}, explain(q.Provider, failure)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return Reply{}, explain(q.Provider, failure)
		}
	}
}

func explain(pr *wire.Provider, f *wire.Failure) *Failure {
	out := &Failure{Reason: "the live model failed: " + f.Message, Next: "run it again once the provider answers", Retired: f.Retired, State: f.State, Passing: true}
	switch {
	case f.Denied && len(pr.KeyVars) > 0:
		out.Next = "check " + pr.KeyVars[0] + " and its account's credit"
	case !f.Retry && strings.HasPrefix(f.Message, "HTTP 4"):
		out.Passing = false
		out.Reason, out.Next = "the live model refused the request: "+f.Message, "check what the change sends, and that the provider accepts it"
	}
	return out
}

var errStalled, errEndless = errors.New("stalled"), errors.New("endless")

func (c *Client) try(ctx context.Context, q Question, upstream Upstream) (Reply, *wire.Failure) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(c.Stall, func() { cancel(errStalled) })
	defer silence.Stop()
	defer time.AfterFunc(c.Longest, func() { cancel(errEndless) }).Stop()
	broken := func(err error) (Reply, *wire.Failure) {
		if errors.Is(context.Cause(ctx), errStalled) {
			return Reply{}, &wire.Failure{Message: fmt.Sprintf("it sent nothing for %s", c.Stall)}
		}
		if errors.Is(context.Cause(ctx), errEndless) {
			return Reply{}, &wire.Failure{Message: fmt.Sprintf("its answer had not ended after %s", c.Longest)}
		}
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return Reply{}, &wire.Failure{Message: err.Error(), Retry: ctx.Err() == nil}
	}

	path, body := q.Protocol.EncodeRequest(q.Request, q.Transport)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, q.Provider.URL(cmp.Or(upstream.URL, q.Provider.DefaultURL), path), bytes.NewReader(body))
	if err != nil {
		return Reply{}, &wire.Failure{Message: "its base URL is not valid"}
	}
	request.Header = Forwarded(q.Header)
	maps.Copy(request.Header, q.Protocol.Headers(q.Request))
	request.Header.Set("Content-Type", "application/json")
	q.Provider.Authorize(request.Header, upstream.Key)
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return broken(err)
	}
	defer response.Body.Close()
	ok := response.StatusCode/100 == 2
	relay := q.Relay
	if !ok {
		relay = nil
	}
	data, err := relay.Read(q.Protocol, response, func() { silence.Reset(c.Stall) })
	if err != nil {
		return broken(err)
	}
	if !ok {
		failure := wire.ReadFailure(response.StatusCode, response.Header, data)
		failure.Message = fmt.Sprintf("HTTP %d: %s", response.StatusCode, failure.Message)
		return Reply{}, &failure
	}
	reply, err := Parse(q.Protocol, response.Header, data)
	if err != nil {
		return broken(err)
	}
	return reply, nil
}

// Parse reads the body of a successful response, plain or streamed.
func Parse(p *wire.Protocol, header http.Header, body []byte) (Reply, error) {
	whole, err := p.Assemble(header.Get("Content-Type"), body)
	if err != nil {
		return Reply{}, err
	}
	answer, err := p.Answer(whole)
	return Reply{whole, cmp.Or(wire.ServedBy(header), answer.Served), answer.Usage}, err
}

// Forwarded returns the part of a header that is meant for the far end. The
// transport chooses the content coding, so that it can undo it.
func Forwarded(header http.Header) http.Header {
	out := http.Header{}
	for name, values := range header {
		switch name {
		case "Accept-Encoding", "Connection", "Content-Length", "Expect", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
			"Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Alt-Svc":
		default:
			out[name] = append([]string(nil), values...)
		}
	}
	return out
}

// ReadBody reads a whole body, up to MaxBody, and undoes its content coding.
func ReadBody(body io.Reader, length int64, header http.Header) ([]byte, error) {
	return ReadBodyInto(new(bytes.Buffer), body, length, header)
}

// ReadBodyInto is ReadBody, whose result may lie in data.
func ReadBodyInto(data *bytes.Buffer, body io.Reader, length int64, header http.Header) ([]byte, error) {
	data.Reset()
	data.Grow(int(min(max(length, 0), MaxBody)) + bytes.MinRead)
	if _, err := data.ReadFrom(io.LimitReader(body, MaxBody+1)); err != nil {
		return nil, err
	}
	if data.Len() > MaxBody {
		return nil, ErrTooLarge
	}
	if coding := header.Get("Content-Encoding"); coding != "" {
		return wire.Decompress(coding, data.Bytes())
	}
	return data.Bytes(), nil
}

// ErrTooLarge is the error for a body of more than MaxBody bytes.
var ErrTooLarge = fmt.Errorf("the body is larger than the limit of %d MiB", MaxBody>>20)
