package tape

import (
	"slices"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// An Entry is a recorded query, with the step that holds its answer.
type Entry struct {
	Query
	Step *trace.Step
	// refused says that the step holds no success.
	refused bool
}

// Answered reports whether the recording holds a final answer to the entry.
func (e *Entry) Answered() bool {
	if rpc := e.Step.RPC; rpc != nil {
		return rpc.Result != nil && !rpc.Interim()
	}
	return e.Step.Call == nil || e.Step.Call.Result != nil
}

type index struct {
	all   []Entry
	byKey map[string][]*trace.Step
}

func (r *Recording) buildIndex() *index {
	x := &index{byKey: map[string][]*trace.Step{}}
	for _, s := range r.Trace.Steps {
		e := Entry{Step: s}
		switch {
		case s.Call != nil:
			e.Query = r.CallQuery(s.Call)
		case s.HTTP != nil:
			e.Query = r.RequestQuery(s.HTTP, r.senderOf(s, s.HTTP.FilledFor))
		case s.RPC != nil:
			e.Query = r.RPCQuery(s.RPC, r.senderOf(s, s.RPC.FilledFor))
		default:
			continue
		}
		givenUp := s.RPC != nil && s.RPC.Result == nil
		e.refused = r.rules.RefusedStep(s) || givenUp
		x.all = append(x.all, e)
		x.byKey[e.key()] = append(x.byKey[e.key()], s)
	}
	// What a wrapped function asked for is not asked again, so it must not take the turn of an equal query.
	for _, equal := range x.byKey {
		slices.SortStableFunc(equal, func(a, b *trace.Step) int { return Rank(a.Wrapped) - Rank(b.Wrapped) })
	}
	return x
}

// senderOf returns the call whose rule applies to a request or an RPC, or nil. A filled one only names its tool.
func (r *Recording) senderOf(s *trace.Step, filledFor string) *trace.Call {
	if filledFor != "" {
		return &trace.Call{Tool: filledFor}
	}
	return r.CauseOf(s)
}

// Equal returns the recorded steps that equal a query.
func (r *Recording) Equal(q Query) []*trace.Step { return r.index().byKey[q.key()] }

// Asked returns how often the take has asked Next for a query.
func (t *Tape) Asked(q Query) int { return t.asked[q.key()] }

// Next returns the recorded step that answers a query, or nil. Equal queries are answered in recorded order. After
// that, a read gets its last answer again, and a write gets none.
func (t *Tape) Next(q Query, effect trace.Effect) (*trace.Step, trace.From) {
	t.asked[q.key()]++
	equal := t.Equal(q)
	for _, s := range equal {
		if s.N >= t.from && s.N < t.to && !t.used[s.N] {
			t.used[s.N] = true
			return s, trace.FromRecording
		}
	}
	if effect == trace.EffectWrite {
		return t.writeOfAnotherTurn(equal), trace.FromRecording
	}
	for _, s := range slices.Backward(equal) {
		if s.N < t.to {
			return s, trace.FromRepeat
		}
	}
	if len(equal) > 0 {
		return equal[0], trace.FromRecording
	}
	return nil, ""
}

// writeOfAnotherTurn serves a prompt that makes a write in another turn than the recording did. A write that comes
// early stays unused, since its own turn is still to be played.
func (t *Tape) writeOfAnotherTurn(equal []*trace.Step) *trace.Step {
	for _, s := range equal {
		switch {
		case s.N >= t.to && !t.early[s.N]:
			t.early[s.N] = true
			return s
		case s.N < t.from && !t.used[s.N]:
			t.used[s.N] = true
			return s
		}
	}
	return nil
}

// Claim uses up a recorded call that a recorded answer has made again. It reports false if that has been done before.
func (t *Tape) Claim(call *trace.Step) bool {
	if t.used[call.N] {
		return false
	}
	t.used[call.N] = true
	t.asked[t.CallQuery(call.Call).key()]++
	return true
}

// Causes returns the recorded calls inside which an equal query was sent that the take has not yet repeated. A query
// that no call caused gives nil in its place.
func (t *Tape) Causes(q Query) []*trace.Step {
	var causes []*trace.Step
	for _, s := range t.Equal(q) {
		if !t.used[s.N] && !s.Wrapped {
			causes = append(causes, t.Trace.Step(s.Parent))
		}
	}
	return causes
}

// Stub returns the case's first stub that matches a query, or nil.
func (r *Recording) Stub(q Query) *suite.Stub {
	for i := range r.stubs {
		stub := &r.stubs[i]
		matches := func(name string) bool { return stub.Match(name, q.Args) }
		if matches(q.Name) || slices.ContainsFunc(q.aliases, matches) {
			return stub
		}
	}
	return nil
}

// NearestEntry returns the recorded query of q's family that is most like it, or nil. Of two that are as near, a
// success beats a refusal.
func (r *Recording) NearestEntry(q Query) *Entry {
	return r.nearest(q, func(*Entry) bool { return true })
}

// NearestSuccess is NearestEntry among the queries that took effect.
func (r *Recording) NearestSuccess(q Query) *Entry {
	return r.nearest(q, func(e *Entry) bool { return !e.refused && e.Answered() })
}

func (r *Recording) nearest(q Query, wanted func(*Entry) bool) *Entry {
	var best *Entry
	most := -1.0
	all := r.index().all
	for i := range all {
		e := &all[i]
		if e.channel != q.channel || e.family != q.family || !wanted(e) {
			continue
		}
		score := diff.Similarity(e.Args, q.Args) + similarText(e.Name, q.Name)
		if score > most || (score == most && best.refused && !e.refused) {
			best = e
			most = score
		}
	}
	return best
}
