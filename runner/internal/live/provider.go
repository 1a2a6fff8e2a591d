package live

import (
	"sync"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/pace"
	"github.com/retake/retake/suite/wire"
)

// mostFailures is how many questions in a row may end in an outage before a run gives up on their provider.
const mostFailures = 3

// A providerState is what all takes of a run have learned about one provider.
type providerState struct {
	limiter *pace.Limiter
	// refusedPins holds the revisions that it does not take as a model's id.
	refusedPins sync.Map

	mu sync.Mutex
	// failures counts the outages since its last answer, and down is the one that made the run give up.
	failures int
	down     *failure
}

func (c *Client) state(provider *wire.Provider) *providerState {
	state, known := c.states.Load(provider.Name)
	if !known {
		state, _ = c.states.LoadOrStore(provider.Name, &providerState{limiter: pace.NewLimiter()})
	}
	return state.(*providerState)
}

// note takes the end of one question: its failure, or nil for an answer.
func (s *providerState) note(f *failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if f == nil || f.Kind != doubt.Outage {
		s.failures = 0
		return
	}
	s.failures++
	if s.failures >= mostFailures && s.down == nil {
		s.down = f
	}
}

// givenUp returns the failure of a provider that is down or out of quota, or nil.
func (s *providerState) givenUp() *failure {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.down
}
