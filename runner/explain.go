package runner

import (
	"context"

	"github.com/retake/retake/runner/internal/bisect"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// Explain takes a case once, and names the part of the change that moved its decision.
func Explain(ctx context.Context, s *suite.Suite, kase *suite.Case, o Options) (*verdict.Explanation, error) {
	st, err := newStudio(s, o)
	if err != nil {
		return nil, err
	}
	defer st.close()
	c, err := st.prepare(ctx, s, s.Agent)
	if err != nil {
		return nil, err
	}
	sc, err := st.open(kase, c)
	if err != nil {
		return nil, err
	}
	t, err := st.take(ctx, c, sc, slate{number: 1})
	if err != nil {
		return nil, err
	}
	x := st.explain(ctx, sc, t)
	x.Cost.Add(t.Cost)
	return x, nil
}

func (st *studio) explain(ctx context.Context, sc *scene, t *take) *verdict.Explanation {
	return bisect.Explain(ctx, bisect.Subject{
		Suite:       st.suite,
		Case:        sc.Case,
		Recording:   sc.recording,
		Take:        t.Trace,
		Judgement:   t.Judgement,
		AllRecorded: !t.Touched && t.LiveFrom == 0,
		Redactor:    t.session.Redactor,
		Ask:         t.session.Probe,
	})
}
