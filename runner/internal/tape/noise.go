package tape

import (
	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/suite/trace"
)

// NextButForNoise is Next for a query that differs from the recorded ones in the values of t.Noise. It returns nil if
// there is no such step.
func (t *Tape) NextButForNoise(q Query, effect trace.Effect) *trace.Step {
	if len(t.Noise) == 0 {
		return nil
	}
	var lastUsed *trace.Step
	for _, e := range t.index().all {
		if e.channel != q.channel || e.server != q.server {
			continue
		}
		points, comparable := vary.Between(vary.Call{Name: e.Name, Args: e.Args}, vary.Call{Name: q.Name, Args: q.Args})
		if !comparable || !t.Noise.Covers(points) {
			continue
		}
		if !t.used[e.Step.N] {
			t.Use(e.Step)
			return e.Step
		}
		lastUsed = e.Step
	}
	if effect == trace.EffectWrite {
		return nil
	}
	return lastUsed
}

// Use marks a recorded step as served.
func (t *Tape) Use(s *trace.Step) { t.used[s.N] = true }
