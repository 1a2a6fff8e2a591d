// Package live is the one way to ask a real model. An answer comes from the saved ones if it can. Otherwise the
// pinned revision is asked, within the run's budget, and its answer is checked, counted and saved.
package live

import (
	"context"
	"net/http"
	"sync"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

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
	// Host is the one that the agent named, or "" if it used the base URL.
	Host string
	// TakesErrors says that the asker is an agent, which may recover from an error such as a malformed call.
	TakesErrors bool
	// Relay, if set, gets a streamed answer as it arrives.
	Relay *Relay

	// Digest is that of the redacted request. The answer is saved under it.
	Digest string
	// FormerDigest, if set, is another under which an earlier release may have saved it.
	FormerDigest string
	// Revision is the model that must answer, or "" for any.
	Revision string
	// Check, if set, says why a reply is of no use. Such a reply is not saved.
	Check func(Reply) *doubt.Doubt
}

// An Answer is a reply, with where it came from and what it cost.
type Answer struct {
	Reply
	// From is trace.FromLive or trace.FromSaved.
	From trace.From
	// Cost is set even where the reply was turned down.
	Cost verdict.Cost
	// Unsaved says why a live reply could not be saved, or is nil.
	Unsaved error
	// Unpinned says that the recording names only an alias, so that another revision may have answered.
	Unpinned bool
}

// An Asker puts the questions of one take. It is safe for concurrent use.
type Asker struct {
	Client *Client
	// Redactor redacts what is saved.
	Redactor *trace.Redactor
	// Take numbers the takes of a case, from 1. Each has its own saved answers.
	Take int
	// Fresh asks the live model even where an answer is saved.
	Fresh bool
	// AllowDrift takes an answer from another revision than the pinned one.
	AllowDrift bool
	// OnDrift tells the user what to do where the pinned revision does not answer.
	OnDrift string
	// OnRetired follows OnDrift where that revision is gone for good. It may be empty.
	OnRetired string

	mu sync.Mutex
	// repeats counts the answered questions, by digest. Asking the same again gets another answer.
	repeats map[string]int
	// answered holds the answers so far, for Rewind.
	answered map[Slot]Answer
}

// Ask returns the answer to a question, or why there is none.
func (a *Asker) Ask(ctx context.Context, q Question) (Answer, *doubt.Doubt) {
	slot := Slot{Request: q.Digest, Revision: q.Revision, Take: a.Take, Repeat: a.count(q.Digest, 1)}
	if answer, ok := a.recall(slot); ok {
		return answer, nil
	}
	answer, failure := a.fetch(ctx, q, slot)
	if failure != nil {
		a.count(q.Digest, -1)
		return answer, failure
	}
	if failure := a.check(q, answer.Reply); failure != nil {
		return answer, failure
	}
	answer.Unpinned = floats(q) && answer.Status == 0
	if answer.From == trace.FromLive {
		answer.Unsaved = a.Client.Saved.Put(q.Protocol, slot, answer.Reply, a.Redactor)
	}
	a.remember(slot, answer)
	return answer, nil
}

// count adds n to how often a question was asked, and returns the number before.
func (a *Asker) count(digest string, n int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.repeats == nil {
		a.repeats = map[string]int{}
	}
	before := a.repeats[digest]
	a.repeats[digest] += n
	return before
}

func (a *Asker) fetch(ctx context.Context, q Question, slot Slot) (Answer, *doubt.Doubt) {
	if !a.Fresh {
		reply, saved, err := a.Client.Saved.Get(q.Protocol, slot)
		if !saved && err == nil && q.FormerDigest != "" {
			slot.Request = q.FormerDigest
			reply, saved, err = a.Client.Saved.Get(q.Protocol, slot)
		}
		if err != nil {
			const next = "delete that file, or restore it"
			return Answer{}, &doubt.Doubt{Kind: doubt.Unanswerable, Reason: err.Error(), Next: next}
		}
		if saved {
			return Answer{Reply: reply, From: trace.FromSaved, Cost: verdict.Cost{Saved: 1}}, nil
		}
	}
	reply, failure := a.askPinned(ctx, q)
	if failure != nil {
		return Answer{}, failure
	}
	cost := verdict.Cost{Requests: 1, Tokens: reply.Usage, Cached: reply.Cached}
	return Answer{Reply: reply, From: trace.FromLive, Cost: cost}, nil
}
