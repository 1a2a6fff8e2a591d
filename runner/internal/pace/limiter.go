// Package pace decides how much a run does at once: when a provider gets its next
// request, and when the next case starts.
package pace

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/waiting"
	"github.com/retake/retake/suite/wire"
)

// LongestWait is the longest pause that a run sits out: a little over the usual rate window.
const LongestWait = 65 * time.Second

// A Limiter spaces the requests to one provider. It holds none back until the
// provider's headers say that a limit is near, or the provider refuses one. After
// a refusal all requests pause, go on at the rate that got through, and speed up
// with each answer. It is safe for concurrent use.
type Limiter struct {
	// turn is held by the request that goes next, so that they go in order of arrival.
	turn chan struct{}
	// changed tells that request to work out its delay again.
	changed chan struct{}

	mu sync.Mutex
	// sent counts all requests, and open those that are not answered yet.
	sent, open int
	lastSent   time.Time
	// gap is the least time between two requests.
	gap time.Duration
	// stretch holds the requests since the last pause.
	stretch stretch
	// pause is nil while requests may go.
	pause *pause
	// fruitless counts the pauses since the last answer.
	fruitless int
	allowed   allowed
}

// A stretch is the time from the end of one pause to the end of the next.
type stretch struct {
	started time.Time
	// first is the number of its first request.
	first             int
	refused, answered int
}

// A pause ends at until, or at the earlier time named once an answer shows that the provider works.
type pause struct{ named, until time.Time }

// allowed is what the latest headers permit: the requests up to a number, until the limit resets.
type allowed struct {
	// by is the request whose response had those headers.
	by, upTo int
	until    time.Time
}

// NewLimiter returns a Limiter that knows of no limit yet.
func NewLimiter() *Limiter {
	return &Limiter{turn: make(chan struct{}, 1), changed: make(chan struct{}, 1)}
}

// A Ticket stands for one request under way. Call exactly one of its methods.
type Ticket struct {
	limiter *Limiter
	number  int
	// beside counts the earlier requests that were under way. The provider may have seen those later.
	beside int
}

// Wait returns when a request may be sent, or with ctx's error.
func (l *Limiter) Wait(ctx context.Context) (Ticket, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return Ticket{}, ctx.Err()
	}
	for {
		ticket, delay := l.take(time.Now())
		if delay <= 0 {
			return ticket, nil
		}
		if err := l.sleep(ctx, delay); err != nil {
			return Ticket{}, err
		}
	}
}

// sleep returns after the delay, or sooner if an answer may have shortened it.
func (l *Limiter) sleep(ctx context.Context, delay time.Duration) error {
	defer waiting.For(ctx, "the provider's rate limit")()
	select {
	case <-time.After(delay):
	case <-l.changed:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// take returns a ticket, or how long it is until there may be one.
func (l *Limiter) take(now time.Time) (Ticket, time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pause != nil {
		if now.Before(l.pause.until) {
			return Ticket{}, l.pause.until.Sub(now)
		}
		l.resume(now)
	}
	if l.sent >= l.allowed.upTo && now.Before(l.allowed.until) {
		return Ticket{}, l.allowed.until.Sub(now)
	}
	if delay := l.lastSent.Add(l.gap).Sub(now); delay > 0 {
		return Ticket{}, delay
	}
	if l.sent == 0 {
		l.stretch = stretch{started: now, first: 1}
	}
	l.sent++
	l.open++
	l.lastSent = now
	return Ticket{limiter: l, number: l.sent, beside: l.open - 1}, 0
}

// resume ends a pause. The new pace is a little over the mean one since the
// pause before. A slower pace than longestGap is left to further pauses, so that
// one stray refusal cannot slow a whole run.
func (l *Limiter) resume(now time.Time) {
	const longestGap = time.Second
	accepted := max(1, l.sent+1-l.stretch.first-l.stretch.refused)
	achieved := now.Sub(l.stretch.started) / time.Duration(accepted)
	l.gap = min(achieved-achieved/20, longestGap)
	l.stretch = stretch{started: now, first: l.sent + 1}
	l.pause = nil
	l.lastSent = time.Time{} // the last request was refused, and used up nothing
}

// Answered takes a success, with its headers and the tokens that it used.
func (t Ticket) Answered(header http.Header, tokens int) {
	l := t.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open--
	l.fruitless = 0
	if l.pause != nil {
		l.pause.until = l.pause.named
	}
	if t.number >= l.stretch.first {
		// Each answer in a row speeds up by 2% more than the one before.
		l.stretch.answered++
		l.gap = l.gap * 50 / time.Duration(50+l.stretch.answered)
	}
	if left := requestsLeft(header, tokens); left != nil && t.number > l.allowed.by {
		until := time.Now().Add(min(left.Reset, LongestWait))
		l.allowed = allowed{by: t.number, upTo: t.number - t.beside + left.Remaining, until: until}
	}
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// requestsLeft returns how many more requests of that many tokens the headers allow, or nil if they do not say.
func requestsLeft(header http.Header, tokens int) *wire.Allowance {
	byRequests, byTokens := wire.Allowances(header)
	if byTokens == nil {
		return byRequests
	}
	byTokens.Remaining /= max(1, tokens)
	if byRequests != nil && byRequests.Remaining < byTokens.Remaining {
		return byRequests
	}
	return byTokens
}

// Limited takes a refusal for the rate, with the wait that the provider named, or 0.
// It reports whether to send the request again, which is so for as long as others get through.
func (t Ticket) Limited(named time.Duration) (again bool) {
	l := t.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open--
	if named > LongestWait {
		return false
	}
	if t.number < l.stretch.first {
		return true // the run has paused since it was sent
	}
	l.stretch.refused++
	if l.pause != nil {
		return true
	}
	waits := backoff(named)
	if l.fruitless >= len(waits) && l.open == 0 {
		return false
	}
	wait := waits[min(l.fruitless, len(waits)-1)]
	jitter := rand.N(wait/20 + 1)
	now := time.Now()
	l.pause = &pause{named: now.Add(waits[0] + jitter), until: now.Add(wait + jitter)}
	l.fruitless++
	return true
}

// backoff lists the pauses to make in a row while nothing gets through. The last
// ones outlast a window of a minute, in case the provider names too short a wait.
func backoff(named time.Duration) []time.Duration {
	if named > 0 {
		return []time.Duration{named, min(2*named, LongestWait), min(64*named, LongestWait)}
	}
	var waits []time.Duration
	for wait := time.Second / 4; wait < time.Minute; wait *= 2 {
		waits = append(waits, wait)
	}
	return waits
}

// Failed takes any other end of a request.
func (t Ticket) Failed() {
	t.limiter.mu.Lock()
	defer t.limiter.mu.Unlock()
	t.limiter.open--
}
