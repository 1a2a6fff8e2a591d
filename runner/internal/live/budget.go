package live

import (
	"fmt"
	"sync"
	"time"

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
func (b *Budget) reserve() *Failure {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.Requests > 0 && b.requests >= b.Requests:
		return b.spent(fmt.Sprintf("%d live requests", b.Requests), "max_requests")
	case b.Tokens > 0 && b.tokens >= b.Tokens:
		return b.spent(fmt.Sprintf("%d tokens", b.Tokens), "max_tokens")
	case b.Time > 0 && time.Since(b.Started) >= b.Time:
		return b.OutOfTime()
	}
	b.requests++
	return nil
}

// OutOfTime is the failure of a run whose time is spent.
func (b *Budget) OutOfTime() *Failure { return b.spent(b.Time.String(), "max_time") }

func (b *Budget) spent(amount, setting string) *Failure {
	failure := &Failure{Reason: "the budget of " + amount + " is spent", Next: "raise " + setting, Passing: true}
	if !b.Fresh {
		failure.Next += ", or run it again: the answers so far are saved"
	}
	return failure
}

func (b *Budget) spend(usage trace.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tokens += usage.Input + usage.Output
}
