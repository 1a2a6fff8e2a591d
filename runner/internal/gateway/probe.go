package gateway

import (
	"context"
	"errors"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/wire"
)

// Probe puts a request to the model after the take, outside its trace, as the
// take's own live requests went: to the same provider, pinned, and saved.
// Asking the same again gets another answer.
func (s *Session) Probe(ctx context.Context, c *wire.Conversation) (wire.Answer, verdict.Cost, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.asked[c.Protocol]
	if q.Provider == nil {
		q.Provider = wire.ProviderNamed(c.Protocol.Provider)
	}
	q.Protocol, q.Request, q.Relay = c.Protocol, c.Request, nil
	before := s.take.Cost
	s.take.Cost = verdict.Cost{}
	m, failure := s.ask(ctx, q, c.Digest(), nil)
	cost := s.take.Cost
	if s.take.Cost = before; failure != nil {
		return wire.Answer{}, cost, errors.New(s.Redactor.Text(failure.Reason) + "; " + failure.Next)
	}
	answer, err := c.Protocol.Answer(m.Answer)
	return answer, cost, err
}

// remember notes where a protocol's live requests go, for Probe.
func (s *Session) remember(q live.Question) {
	if s.asked == nil {
		s.asked = map[*wire.Protocol]live.Question{}
	}
	s.asked[q.Protocol] = q
}
