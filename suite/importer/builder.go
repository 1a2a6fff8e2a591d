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
	// final marks the calls with which a conversation is known to end, such as a structured answer.
	final map[int]bool
	// pending holds the gaps of the open exchange, until it has a step.
	pending []trace.Gap
	// roots are the conversations that are no sub-agent's, and turn is the latest one's turn.
	roots []*root
	turn  int
}

type root struct {
	thread, answers int
	last            *wire.Conversation
}

func newBuilder(format, id string, o Options) *builder {
	t := &trace.Trace{Source: format, Origin: id}
	return &builder{options: o, trace: t, log: wire.Log{Trace: t}, unanswered: map[int]string{}, final: map[int]bool{}, turn: 1}
}

func (b *builder) lack(what trace.Lack, step int, detail string) {
	b.trace.Lacks = append(b.trace.Lacks, trace.Gap{What: what, Step: step, Detail: detail})
}

// complete adds the model and the tools that the user supplied to a request
// that has none, and returns what it still lacks.
func (b *builder) complete(p *wire.Protocol, r trace.Request) (trace.Request, []trace.Gap) {
	var lacks []trace.Gap
	if r.Model = cmp.Or(r.Model, b.options.Model); r.Model == "" {
		lacks = append(lacks, trace.Gap{What: trace.LacksModel})
	}
	if p.Read(r, nil).Instructions() == "" {
		lacks = append(lacks, trace.Gap{What: trace.LacksInstructions})
	}
	if r.Tools == nil {
		if r = p.WithTools(r, b.options.Tools); r.Tools == nil {
			lacks = append(lacks, trace.Gap{What: trace.LacksTools})
		}
	}
	if r.Params == nil {
		lacks = append(lacks, trace.Gap{What: trace.LacksParameters})
	}
	return r, lacks
}

// open starts an exchange; where names it in the source.
func (b *builder) open(p *wire.Protocol, r trace.Request, t wire.Transport, where string) (*wire.Exchange, error) {
	if len(r.Messages) > maxMessages {
		return nil, errTooLong
	}
	b.pending = nil
	x, err := b.log.Open(p, r, t)
	if errors.Is(err, wire.ErrUnknownHistory) {
		b.pending = []trace.Gap{{What: trace.LacksText, Detail: fmt.Sprintf("%s: %v", where, err)}}
		return b.log.Open(p, r, wire.Transport{})
	}
	return x, err
}

// within makes an exchange part of the call at step parent, or of none.
func (b *builder) within(x *wire.Exchange, parent int) {
	if x.Parent, x.Turn = parent, max(1, len(x.Conversation.UserTurns())); parent != 0 {
		x.Turn = b.trace.Step(parent).Turn
	}
}

// close ends an exchange, and returns the model's step and then its calls.
func (b *builder) close(x *wire.Exchange, m trace.Model) ([]*trace.Step, error) {
	steps, _, err := b.log.Close(x, m)
	if err != nil {
		return nil, err
	}
	step := steps[0]
	for _, gap := range b.pending {
		b.lack(gap.What, step.N, gap.Detail)
	}
	if b.pending = nil; step.Parent == 0 {
		n := slices.IndexFunc(b.roots, func(r *root) bool { return r.thread == step.Thread })
		if n < 0 {
			n, b.roots = len(b.roots), append(b.roots, &root{thread: step.Thread})
		}
		b.roots[n].answers++
		b.roots[n].last, b.turn = x.Conversation, step.Turn
	}
	return steps, nil
}

// envelope returns an answer of which the source kept only the messages.
func (b *builder) envelope(s *shape, items []trace.JSON, r reply) trace.JSON {
	for _, m := range s.protocol().Read(trace.Request{Messages: items}, nil).Messages() {
		r.calls = r.calls || slices.ContainsFunc(m.Parts, func(p wire.Part) bool { return p.Kind == wire.PartCall && !p.Call.Provider })
	}
	r.id = cmp.Or(r.id, fmt.Sprintf("imported-%d", len(b.trace.Steps)+1))
	return s.answer(items, r)
}

// finish names the gaps that show in the steps themselves, and returns the trace.
func (b *builder) finish() (*trace.Trace, error) {
	t := b.log.Finish()
	if len(t.Steps) == 0 {
		return nil, errors.New("it holds no answer from a model, so there is nothing to replay")
	}
	models := 0
	for _, s := range t.Steps {
		switch {
		case s.Model != nil && s.Model.Status == 0:
			if models++; s.Model.Served == "" {
				b.lack(trace.LacksRevision, s.N, "")
			}
		case s.Call != nil && !s.Call.Provider && s.Call.Result == nil && !b.final[s.N]:
			b.lack(trace.LacksResult, s.N, cmp.Or(b.unanswered[s.N], "the source holds no result for it"))
		}
	}
	if t.Input == nil && len(b.roots) > 0 {
		// The user talks in the longest conversation; the others are side calls, such as for a title.
		t.Input = slices.MaxFunc(b.roots, func(a, b *root) int { return a.answers - b.answers }).last.UserTurns()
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
