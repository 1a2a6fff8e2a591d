package live

import (
	"fmt"
	"time"
)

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
