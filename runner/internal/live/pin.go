package live

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/suite/wire"
)

// floats reports whether the provider answered the recording under the very alias that it was asked for.
func floats(q Question) bool {
	return q.Revision != "" && q.Revision == q.Request.Model && !wire.Dated(q.Revision)
}

// pinOf returns the id under which to ask for the question's revision.
func (c *Client) pinOf(q Question) string {
	provider := q.Provider
	if u, err := url.Parse(c.Upstreams[provider.Name].URL); err == nil {
		provider = cmp.Or(wire.ProviderAt(u.Host), provider)
	}
	if q.Revision == "" || !provider.Pins() {
		return q.Request.Model
	}
	return wire.Pin(q.Request.Model, q.Revision)
}

// askPinned asks for the pinned revision by name. If the provider refuses that
// name, the alias will do for as long as it serves that revision.
func (a *Asker) askPinned(ctx context.Context, q Question) (Reply, *doubt.Doubt) {
	pinned := q
	pinned.Request.Model = a.Client.pinOf(q)
	refusedPins := &a.Client.state(q.Provider).refusedPins
	known, refused := refusedPins.Load(pinned.Request.Model)
	refusal, _ := known.(*failure)
	if !refused {
		reply, failed := a.Client.send(ctx, pinned)
		mayBeTheName := failed.retired() || (failed != nil && failed.forbidden)
		if !mayBeTheName || pinned.Request.Model == q.Request.Model {
			return reply, a.doubtOf(q, failed)
		}
		refusal = failed
		refusedPins.Store(pinned.Request.Model, refusal)
	}
	if !a.AllowDrift {
		q.Relay = nil // the agent must not see an answer before its revision is known
	}
	reply, failed := a.Client.send(ctx, q)
	switch {
	case failed != nil:
		return Reply{}, a.doubtOf(q, failed)
	case a.AllowDrift, reply.Status != 0, reply.Served == q.Revision:
		return reply, nil
	}
	return Reply{}, a.retired(q, refusal)
}

func (a *Asker) doubtOf(q Question, f *failure) *doubt.Doubt {
	switch {
	case f == nil:
		return nil
	case f.retired() && q.Revision != "":
		return a.retired(q, f)
	}
	return f.Doubt
}

func (a *Asker) retired(q Question, refusal *failure) *doubt.Doubt {
	const format = "model drift: %s, which served the recording for %s, is no longer offered (%s)"
	reason := fmt.Sprintf(format, q.Revision, q.Request.Model, refusal.message)
	return &doubt.Doubt{Kind: doubt.Retired, Reason: reason, Next: a.OnDrift + a.OnRetired}
}

// check turns down a reply from another revision than the pinned one, and what the question's own check does.
func (a *Asker) check(q Question, reply Reply) *doubt.Doubt {
	// A provider that only echoed the alias then may name the date now.
	same := reply.Served == q.Revision || (floats(q) && wire.SameRevision(q.Revision, reply.Served))
	drifted := q.Revision != "" && reply.Served != "" && !same
	if drifted && !a.AllowDrift {
		reason := fmt.Sprintf("model drift: %s served the recording, but %s answered", q.Revision, reply.Served)
		return &doubt.Doubt{Kind: doubt.Drift, Reason: reason, Next: a.OnDrift}
	}
	if q.Check != nil {
		return q.Check(reply)
	}
	return nil
}
