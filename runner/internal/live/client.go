package live

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/cloud"
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/pace"
	"github.com/retake/retake/runner/internal/waiting"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

const (
	// attempts bounds the tries of a question that fails. Those that a rate limit refuses do not count.
	attempts  = 4
	firstWait = 400 * time.Millisecond
)

// A Client reaches live models. All takes of a run share one, and it is safe for concurrent use.
type Client struct {
	Upstreams map[string]Upstream
	Transport http.RoundTripper
	// Stall is how long a provider may stay silent, and Longest how long one answer may take.
	Stall, Longest time.Duration
	Budget         *Budget
	Saved          *Saved
	// Offline, if set, is why no live request may be made.
	Offline *doubt.Doubt
	Cloud   *cloud.Credentials
	// Crowd is told of the requests under way. It may be nil.
	Crowd *pace.Crowd

	// states maps a provider's name to its *providerState.
	states   sync.Map
	prefixes pace.Prefixes
}

// A Reply is a whole answer.
type Reply struct {
	Answer trace.JSON
	// Served is the model that gave it, or "" if the provider does not say.
	Served string
	Usage  trace.Usage
	// Cached counts the input tokens that the provider read from its prompt cache.
	Cached int
	// Status is 0, or that of an error which Answer holds, and which the agent may recover from.
	Status int
}

// send gets a question answered by its provider, unless the run has given up on that one.
func (c *Client) send(ctx context.Context, q Question) (Reply, *failure) {
	if c.Offline != nil {
		return Reply{}, &failure{Doubt: c.Offline}
	}
	upstream, found := c.Upstream(q.Provider)
	if q.Upstream != nil {
		upstream = *q.Upstream
		found = upstream.reaches(q.Provider)
	}
	if !found {
		return Reply{}, &failure{Doubt: NoModel(q.Provider)}
	}
	instructions := q.Protocol.Read(q.Request, nil).Instructions()
	prefixRead := c.prefixes.Await(ctx, q.Provider.Name, q.Request.Model, string(q.Request.Tools), instructions)
	defer prefixRead()
	return c.sendUntilAnswered(ctx, &sending{q, upstream, c.state(q.Provider), prefixRead})
}

// A sending is a question on its way.
type sending struct {
	Question
	upstream Upstream
	state    *providerState
	// prefixRead lets the questions go that start with the same long text.
	prefixRead func()
}

// sendUntilAnswered tries again for as long as a rate limit lets other requests
// through, and a few times after any other transient failure.
func (c *Client) sendUntilAnswered(ctx context.Context, s *sending) (Reply, *failure) {
	for failures := 0; ; {
		ticket, refusal := c.admit(ctx, s.state)
		if refusal != nil {
			return Reply{}, refusal
		}
		reply, header, failed := c.tryCounted(ctx, s)
		if failed == nil {
			ticket.Answered(header, reply.Usage.Input+reply.Usage.Output)
			c.Budget.spend(reply.Usage)
			s.state.note(nil)
			return reply, nil
		}
		again := failed.Retry && !s.Relay.Started()
		if failed.limited() {
			c.Budget.refund()
			again = ticket.Limited(failed.After) && again
		} else {
			ticket.Failed()
			failures++
			wait := cmp.Or(failed.After, firstWait<<(failures-1)+rand.N(firstWait))
			again = again && failures < attempts && wait <= pace.LongestWait && awaitRetry(ctx, wait)
		}
		if !again {
			explained := failed.explain(s.Provider)
			if ctx.Err() == nil { // else the agent or the run gave up, which says nothing of the provider
				s.state.note(explained)
			}
			return Reply{}, explained
		}
	}
}

// admit waits for the provider's pace, and counts one request against the budget.
func (c *Client) admit(ctx context.Context, state *providerState) (pace.Ticket, *failure) {
	if down := state.givenUp(); down != nil {
		return pace.Ticket{}, down
	}
	if spent := c.Budget.reserve(); spent != nil {
		return pace.Ticket{}, &failure{Doubt: spent}
	}
	ticket, err := state.limiter.Wait(ctx)
	if err != nil {
		c.Budget.refund()
		return ticket, &failure{Doubt: new(doubt.OfEnd(ctx))}
	}
	return ticket, nil
}

// awaitRetry reports whether the time passed before ctx ended.
func awaitRetry(ctx context.Context, d time.Duration) bool {
	defer waiting.For(ctx, "another try at a model that failed")()
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// tryCounted is try, and tells the Crowd how the provider fared. A server that
// queues its requests must not get so many that they seem to stall.
func (c *Client) tryCounted(ctx context.Context, s *sending) (Reply, http.Header, *failedTry) {
	started := time.Now()
	c.Crowd.Sent()
	reply, header, failed := c.try(ctx, s)
	switch took := time.Since(started); {
	case failed != nil && failed.Retry, took > c.Stall/3:
		c.Crowd.Returned(pace.Strained)
	case failed != nil, took > c.Stall/6:
		c.Crowd.Returned(pace.Busy)
	default:
		c.Crowd.Returned(pace.Easy)
	}
	return reply, header, failed
}

// try sends the question once, and returns the reply with its response's header.
func (c *Client) try(ctx context.Context, s *sending) (Reply, http.Header, *failedTry) {
	defer waiting.For(ctx, "a live model")()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	alive, stop := c.Watch(func(why Slow) { cancel(why) })
	defer stop()

	out := Outgoing{Provider: s.Provider, Upstream: s.upstream, Method: http.MethodPost, Host: s.Host}
	out.Path, out.Body = s.Protocol.EncodeRequest(s.Request, s.Transport)
	out.Header = httpio.Forwarded(s.Header)
	maps.Copy(out.Header, s.Protocol.Headers(s.Request))
	out.Header.Set("Content-Type", "application/json")
	request, err := c.Request(ctx, out)
	if err != nil {
		return Reply{}, nil, unsent(err)
	}
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return Reply{}, nil, broken(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		s.prefixRead()
	}
	data, err := s.Relay.Read(s.Protocol, response, alive)
	if err != nil {
		return Reply{}, nil, broken(ctx, err)
	}
	reply, failed := s.read(response, data)
	return reply, response.Header, failed
}

// read makes a whole response into a reply.
func (s *sending) read(response *http.Response, body []byte) (Reply, *failedTry) {
	if response.StatusCode/100 != 2 {
		failed := refusal(response, body)
		if failed.Recoverable && s.TakesErrors && trace.Valid(body) == nil {
			return Reply{Answer: body, Status: response.StatusCode}, nil
		}
		return Reply{}, failed
	}
	reply, err := Parse(s.Protocol, response.Header, body)
	if err != nil {
		return Reply{}, unreadable(response, body, err)
	}
	return reply, nil
}

// Parse reads the body of a successful response, plain or streamed. An answer
// that the provider cut short for reasons of its own is an error.
func Parse(p *wire.Protocol, header http.Header, body []byte) (Reply, error) {
	whole, err := p.Assemble(header.Get("Content-Type"), body)
	if err != nil {
		return Reply{}, err
	}
	answer, err := p.Answer(whole)
	if answer.Interrupted != "" {
		return Reply{}, fmt.Errorf("the provider cut the answer short, with the reason %q", answer.Interrupted)
	}
	served := cmp.Or(wire.ServedBy(header), answer.Served)
	return Reply{Answer: whole, Served: served, Usage: answer.Usage, Cached: answer.Cached}, err
}
