package live

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

const (
	attempts    = 4
	firstWait   = 400 * time.Millisecond
	longestWait = 65 * time.Second // a little over the usual rate window
)

// An Upstream is where a provider's live model is. URL is empty for its own service.
type Upstream struct{ URL, Key string }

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
}

// A Reply is a whole answer.
type Reply struct {
	Answer trace.JSON
	// Served is the model that gave it, or "" if the provider does not say.
	Served string
	Usage  trace.Usage
}

// DummyKey is the key that an agent gets for a provider, in place of the real one.
func DummyKey(provider string) string { return wire.DummyKey + "-" + provider }

// pins reports whether the provider, where it is set to be, takes a served revision as a model id.
func (c *Client) pins(provider *wire.Provider) bool {
	if u, err := url.Parse(c.Upstreams[provider.Name].URL); err == nil {
		provider = cmp.Or(wire.ProviderAt(u.Host), provider)
	}
	return provider.Pins()
}

// Upstream returns where a provider's live model is, and reports whether there is one.
func (c *Client) Upstream(provider *wire.Provider) (Upstream, bool) {
	upstream, set := c.Upstreams[provider.Name]
	return upstream, set && upstream.reaches(provider)
}

func (u Upstream) reaches(provider *wire.Provider) bool {
	return u.URL != "" || provider.DefaultURL != ""
}

// send sends the question, and again after a transient failure, a few times.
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
	for attempt := 1; ; attempt++ {
		if spent := c.Budget.reserve(); spent != nil {
			return Reply{}, &failure{Doubt: spent}
		}
		reply, failed := c.try(ctx, q, upstream)
		if failed == nil {
			c.Budget.spend(reply.Usage)
			return reply, nil
		}
		wait := cmp.Or(failed.After, firstWait<<(attempt-1)+rand.N(firstWait/4))
		worthRetrying := failed.Retry && attempt < attempts && wait <= longestWait && !q.Relay.Started()
		if !worthRetrying {
			return Reply{}, failed.explain(q.Provider)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return Reply{}, failed.explain(q.Provider)
		}
	}
}

// try sends the question once.
func (c *Client) try(ctx context.Context, q Question, upstream Upstream) (Reply, *failedTry) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	alive, stop := c.Watch(func(why Slow) { cancel(why) })
	defer stop()

	path, body := q.Protocol.EncodeRequest(q.Request, q.Transport)
	target := q.Provider.URL(cmp.Or(upstream.URL, q.Provider.DefaultURL), path)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return Reply{}, &failedTry{Failure: wire.Failure{Message: "its base URL is not valid"}}
	}
	request.Header = httpio.Forwarded(q.Header)
	maps.Copy(request.Header, q.Protocol.Headers(q.Request))
	request.Header.Set("Content-Type", "application/json")
	q.Provider.Authorize(request.Header, upstream.Key)

	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return Reply{}, broken(ctx, err)
	}
	defer response.Body.Close()
	data, err := q.Relay.Read(q.Protocol, response, alive)
	if err != nil {
		return Reply{}, broken(ctx, err)
	}
	if response.StatusCode/100 != 2 {
		return Reply{}, refusal(response, data)
	}
	reply, err := Parse(q.Protocol, response.Header, data)
	if err != nil {
		return Reply{}, broken(ctx, err)
	}
	return reply, nil
}

// Slow says how a model was too slow: silent for Limit, or else not done after it.
type Slow struct {
	Silent bool
	Limit  time.Duration
}

func (s Slow) Error() string {
	if s.Silent {
		return fmt.Sprintf("it sent nothing for %s", s.Limit)
	}
	return fmt.Sprintf("its answer had not ended after %s", s.Limit)
}

// Watch times one answer, and calls tooSlow if it stalls or does not end. Call alive whenever bytes arrive.
func (c *Client) Watch(tooSlow func(Slow)) (alive, stop func()) {
	silence := time.AfterFunc(c.Stall, func() { tooSlow(Slow{Silent: true, Limit: c.Stall}) })
	whole := time.AfterFunc(c.Longest, func() { tooSlow(Slow{Limit: c.Longest}) })
	alive = func() { silence.Reset(c.Stall) }
	stop = func() {
		silence.Stop()
		whole.Stop()
	}
	return alive, stop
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
