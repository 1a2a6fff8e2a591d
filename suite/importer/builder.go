package importer

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A builder makes one trace, and keeps account of what its source lacks.
type builder struct {
	options Options
	trace   *trace.Trace
	log     wire.Log
	headers []http.Header
	// unanswered says, for a call's step, where its result should have been.
	unanswered map[int]string
	// main is the conversation that holds the user's turns.
	main *wire.Conversation
}

func newBuilder(format, id string, o Options) *builder {
	t := &trace.Trace{Source: format, Origin: id}
	return &builder{options: o, trace: t, log: wire.Log{Trace: t}, unanswered: map[int]string{}}
}

func (b *builder) lack(what trace.Lack, step int, detail string) {
	b.trace.Lacks = append(b.trace.Lacks, trace.Gap{What: what, Step: step, Detail: detail})
}

// complete adds the model and the tools that the user supplied to a request
// that has none, and returns what it still lacks.
func (b *builder) complete(p *wire.Protocol, r trace.Request) (trace.Request, []trace.Lack) {
	var lacks []trace.Lack
	if r.Model = cmp.Or(r.Model, b.options.Model); r.Model == "" {
		lacks = append(lacks, trace.LacksModel)
	}
	if r.Tools == nil {
		if r = p.WithTools(r, b.options.Tools); r.Tools == nil {
			lacks = append(lacks, trace.LacksTools)
		}
	}
	if r.Params == nil {
		lacks = append(lacks, trace.LacksParameters)
	}
	return r, lacks
}

// answer closes an exchange with an answer of which the source kept only the
// messages, and returns the model's step and then its calls.
func (b *builder) answer(x *wire.Exchange, s *shape, items []trace.JSON, r reply) ([]*trace.Step, error) {
	for _, m := range x.Conversation.Protocol.Read(trace.Request{Messages: items}, nil).Messages() {
		r.calls = r.calls || slices.ContainsFunc(m.Parts, func(p wire.Part) bool { return p.Kind == wire.PartCall && !p.Call.Provider })
	}
	r.id = cmp.Or(r.id, fmt.Sprintf("imported-%d", len(b.trace.Steps)+1))
	steps, _, err := b.log.Close(x, trace.Model{Answer: s.answer(items, r)})
	return steps, err
}

// finish names the gaps that show in the steps themselves, and returns the trace.
func (b *builder) finish() (*trace.Trace, error) {
	t := b.log.Finish()
	models := 0
	for _, s := range t.Steps {
		switch {
		case s.Model != nil && s.Model.Status == 0:
			if models++; s.Model.Served == "" {
				b.lack(trace.LacksRevision, s.N, "")
			}
		case s.Call == nil || s.Call.Provider:
		case s.Call.Result == nil:
			b.lack(trace.LacksResult, s.N, cmp.Or(b.unanswered[s.N], "the source holds no result for it"))
		}
	}
	if models == 0 {
		return nil, errors.New("it holds no answer from a model, so there is nothing to replay")
	}
	if b.main != nil {
		t.Input = b.main.UserTurns()
	}
	t.Lacks = condense(t.Lacks, models)
	return t, nil
}

// condense sorts the gaps, and makes one for the whole run of those that every answer has.
func condense(gaps []trace.Gap, models int) []trace.Gap {
	order := []trace.Lack{trace.LacksModel, trace.LacksRevision, trace.LacksInstructions, trace.LacksTools, trace.LacksParameters, trace.LacksText, trace.LacksResult}
	sorted := func() {
		slices.SortStableFunc(gaps, func(a, b trace.Gap) int {
			return cmp.Or(slices.Index(order, a.What)-slices.Index(order, b.What), a.Step-b.Step)
		})
		gaps = slices.Compact(gaps)
	}
	sorted()
	counts := map[trace.Gap]int{}
	for _, g := range gaps {
		counts[trace.Gap{What: g.What, Detail: g.Detail}]++
	}
	for i, g := range gaps {
		whole := trace.Gap{What: g.What, Detail: g.Detail}
		if g.What != trace.LacksResult && g.What != trace.LacksText && counts[whole] >= models {
			gaps[i] = whole
		}
	}
	sorted()
	return gaps
}
