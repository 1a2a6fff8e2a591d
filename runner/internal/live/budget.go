package live

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/suite/trace"
)

// A Budget bounds what a run spends on live models. Zero is no bound. Tokens
// are known only afterwards, so requests under way can go a little past theirs.
type Budget struct {
	Requests, Tokens int
	Time             time.Duration
	Started          time.Time
	// Fresh says that the next run will not use the answers that this one saves.
	Fresh bool

	mu               sync.Mutex
	requests, tokens int
}

// reserve counts one request, or says which budget is spent.
func (b *Budget) reserve() *doubt.Doubt {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.Requests > 0 && b.requests >= b.Requests:
		return b.spent(fmt.Sprintf("%d live requests", b.Requests), "max_requests")
	case b.Tokens > 0 && b.tokens >= b.Tokens:
		return b.spent(fmt.Sprintf("%d tokens", b.Tokens), "max_tokens")
	case b.Time > 0 && time.Since(b.Started) >= b.Time:
		return b.outOfTime()
	}
	b.requests++
	return nil
}

// refund takes back a request that cost nothing.
func (b *Budget) refund() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests--
}

// Within returns a context that also ends when the budget of time is spent. Its cause is then a *doubt.Doubt.
func (b *Budget) Within(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if b.Time > 0 {
		timer := time.AfterFunc(time.Until(b.Started.Add(b.Time)), func() { cancel(b.outOfTime()) })
		context.AfterFunc(ctx, func() { timer.Stop() })
	}
	return ctx, cancel
}

func (b *Budget) outOfTime() *doubt.Doubt { return b.spent(b.Time.String(), "max_time") }

func (b *Budget) spent(amount, setting string) *doubt.Doubt {
	next := "raise " + setting
	if !b.Fresh {
		next += ", or run it again: the answers so far are saved"
	}
	return &doubt.Doubt{Kind: doubt.Outage, Reason: "the budget of " + amount + " is spent", Next: next}
}

func (b *Budget) spend(usage trace.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tokens += usage.Input + usage.Output
}
