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
	format  *format
	options Options
	trace   *trace.Trace
	headers []http.Header
	notes   []string
	audit   audit
	// unanswered says, for a call's step, where its result should have been.
	unanswered map[int]string
	// final marks the calls with which a conversation is known to end, such as a structured answer.
	final map[int]bool
	// threads counts the dialogues that have a step.
	threads int
}

func newBuilder(f *format, id string, o Options) *builder {
	return &builder{
		format: f, options: o, trace: &trace.Trace{Source: f.name, Origin: id},
		audit: newAudit(f.copies), unanswered: map[int]string{}, final: map[int]bool{},
	}
}

var errNoAnswer = errors.New("it holds no answer from a model, so there is nothing to replay")

// build reads a run's rows, and checks that none of its decisions was lost.
func (b *builder) build(load func() ([]row, error)) (*trace.Trace, error) {
	rows, err := load()
	if err != nil {
		return nil, err
	}
	if err := b.format.read(b, rows); err != nil {
		return nil, err
	}
	if err := b.accountFor(rows); err != nil {
		return nil, err
	}
	if len(b.trace.Steps) == 0 {
		return nil, errNoAnswer
	}
	b.nameGaps()
	return b.trace, nil
}

func (b *builder) lack(what trace.Lack, step int, detail string) {
	b.trace.Lacks = append(b.trace.Lacks, trace.Gap{What: what, Step: step, Detail: detail})
}

// lackAt notes gaps as those of one step.
func (b *builder) lackAt(step int, gaps []trace.Gap) {
	for _, gap := range gaps {
		b.lack(gap.What, step, gap.Detail)
	}
}

// maxNotes bounds the notes on one run, and the gaps that the audit adds to it.
const maxNotes = 10

// note names something that the source holds and that the trace can do without.
func (b *builder) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	switch {
	case slices.Contains(b.notes, text) || len(b.notes) > maxNotes:
	case len(b.notes) == maxNotes:
		b.notes = append(b.notes, "and more like these")
	default:
		b.notes = append(b.notes, text)
	}
}

// requested returns the id of the model that was asked. If neither the source
// nor the user names it, the revision that answered stands for it, with a gap.
func (b *builder) requested(model, served string) (string, []trace.Gap) {
	if model == "" && b.options.Model == "" && served != "" {
		return served, []trace.Gap{{What: trace.LacksModel, Detail: "the revision that answered stands for it"}}
	}
	return cmp.Or(model, b.options.Model), nil
}

// complete adds the tools that the user supplied to a request that has none,
// and returns what the request still lacks.
func (b *builder) complete(p *wire.Protocol, r trace.Request) (trace.Request, []trace.Gap) {
	if r.Tools == nil {
		r = p.WithTools(r, b.options.Tools)
	}
	var gaps []trace.Gap
	if r.Model == "" {
		gaps = append(gaps, trace.Gap{What: trace.LacksModel})
	}
	if p.Read(r, nil).Instructions() == "" {
		gaps = append(gaps, trace.Gap{What: trace.LacksInstructions})
	}
	if r.Tools == nil {
		gaps = append(gaps, trace.Gap{What: trace.LacksTools})
	}
	if r.Params == nil {
		gaps = append(gaps, trace.Gap{What: trace.LacksParameters})
	}
	return r, gaps
}

// nameGaps adds the gaps that show in the steps themselves.
func (b *builder) nameGaps() {
	answers := 0
	for _, s := range b.trace.Steps {
		switch {
		case s.Model != nil && s.Model.Status == 0:
			answers++
			if s.Model.Served == "" {
				b.lack(trace.LacksRevision, s.N, "")
			}
		case s.Call != nil && !s.Call.Provider && s.Call.Result == nil && !b.final[s.N]:
			b.lack(trace.LacksResult, s.N, cmp.Or(b.unanswered[s.N], "the source holds no result for it"))
		}
	}
	b.trace.Lacks = condense(b.trace.Lacks, answers)
}

// condense sorts the gaps, and makes one for the whole run of those that every answer has.
func condense(gaps []trace.Gap, answers int) []trace.Gap {
	gaps = sortGaps(gaps)
	counts := map[trace.Gap]int{}
	for _, g := range gaps {
		counts[trace.Gap{What: g.What, Detail: g.Detail}]++
	}
	for i, g := range gaps {
		whole := trace.Gap{What: g.What, Detail: g.Detail}
		concernsRequests := g.What != trace.LacksResult && g.What != trace.LacksText
		if concernsRequests && counts[whole] >= answers {
			gaps[i] = whole
		}
	}
	return sortGaps(gaps)
}

var gapOrder = []trace.Lack{
	trace.LacksModel, trace.LacksRevision, trace.LacksInstructions, trace.LacksTools, trace.LacksParameters,
	trace.LacksText, trace.LacksResult,
}

// sortGaps orders the gaps by kind and step, and drops repeats.
func sortGaps(gaps []trace.Gap) []trace.Gap {
	slices.SortStableFunc(gaps, func(a, b trace.Gap) int {
		return cmp.Or(slices.Index(gapOrder, a.What)-slices.Index(gapOrder, b.What), a.Step-b.Step)
	})
	return slices.Compact(gaps)
}
