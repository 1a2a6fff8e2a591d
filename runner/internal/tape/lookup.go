package tape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A channel is a kind of step that is looked up by name and arguments.
type channel int

const (
	calls channel = iota
	requests
	rpcs
)

// A query is a call, a request or an RPC, reduced to what the lookup compares.
type query struct {
	channel channel
	name    string
	args    trace.JSON // canonical, after the rules
	// family groups the names whose answers can stand in for one another.
	family string
	// server is the MCP server that an RPC is for.
	server string
	// alias is the name under which the model called an RPC's tool.
	alias string
}

func (q query) key() string {
	return string(rune('0'+q.channel)) + q.server + "\x00" + q.name + " " + string(q.args)
}

type entry struct {
	query
	step    *trace.Step
	refused bool
}

type index struct {
	all   []entry
	byKey map[string][]*trace.Step
}

func (r *Recording) index() *index {
	x := &index{byKey: map[string][]*trace.Step{}}
	for _, s := range r.Trace.Steps {
		e := entry{step: s}
		switch {
		case s.Call != nil:
			e.query, e.refused = r.callQuery(s.Call), r.rules.Refused(s.Call.Result)
		case s.HTTP != nil:
			e.query, e.refused = r.requestQuery(s.HTTP, r.causeOf(s)), s.HTTP.Status == 0 || s.HTTP.Status >= 400
		case s.RPC != nil:
			e.query, e.refused = r.rpcQuery(s.RPC, r.causeOf(s)), r.refusedRPC(s.RPC)
		default:
			continue
		}
		x.all, x.byKey[e.key()] = append(x.all, e), append(x.byKey[e.key()], s)
	}
	// What a wrapped function asked for is not asked again, so it must not take the turn of an equal query.
	for _, equal := range x.byKey {
		slices.SortStableFunc(equal, func(a, b *trace.Step) int { return rank(a.Wrapped) - rank(b.Wrapped) })
	}
	return x
}

// A match is what the recording has for a query.
type match struct {
	from trace.From
	// step holds the answer. For a stand-in it gives the shape, and may be nil.
	step *trace.Step
	// near is the nearest recorded query, for anything outside the recording.
	near *entry
	stub *suite.Stub
	note string
}

func (m match) like() int {
	switch {
	case m.near != nil:
		return m.near.step.N
	case m.step != nil:
		return m.step.N
	}
	return 0
}

// find applies the rules of replay, which are the same on every channel.
func (t *Tape) find(q query, effect trace.Effect, nearestWillDo bool) match {
	t.asked[q.key()]++
	equal := t.entries().byKey[q.key()]
	if m := t.recorded(equal, effect); m.step != nil {
		if m.from == trace.FromRepeat && t.asked[q.key()] > len(equal) {
			m.note = fmt.Sprintf("%s was recorded %s, asked %s: it got its last answer again.", describe(q), times(len(equal)), times(t.asked[q.key()]))
		}
		return m
	}
	if stub := t.stub(q); stub != nil {
		return match{from: trace.FromStub, stub: stub}
	}
	m := match{near: t.nearest(q, false)}
	what := "got an error"
	switch {
	case effect != trace.EffectRead:
		m.from, what = trace.FromStandIn, "got a stand-in success"
		if shape := t.nearest(q, true); shape != nil {
			m.step = shape.step
		}
	case nearestWillDo && m.near != nil && answered(m.near.step):
		m.from, m.step, what = trace.FromNearest, m.near.step, "got the nearest recorded answer"
	default:
		m.from = trace.FromMiss
	}
	switch {
	case effect == trace.EffectNone:
	case len(equal) > 0:
		m.note = fmt.Sprintf("%s was recorded %s, asked %s, and %s.", describe(q), times(len(equal)), times(t.asked[q.key()]), what)
	case m.near != nil:
		m.note = fmt.Sprintf("%s is not in the recording, and %s. The nearest is %s.", describe(q), what, describe(m.near.query))
	default:
		m.note = fmt.Sprintf("%s is not in the recording, and %s.", describe(q), what)
	}
	return m
}

// recorded picks among the recorded steps that equal a query.
func (t *Tape) recorded(equal []*trace.Step, effect trace.Effect) match {
	for _, s := range equal {
		if s.N >= t.from && s.N < t.to && !t.used[s.N] {
			t.used[s.N] = true
			return match{from: trace.FromRecording, step: s}
		}
	}
	if effect == trace.EffectWrite {
		// A write from another turn. It stays unused for its own turn if that is still to come.
		for _, s := range equal {
			if s.N >= t.to && t.asked[fmt.Sprint(s.N, t.from)] == 0 || s.N < t.from && !t.used[s.N] {
				t.asked[fmt.Sprint(s.N, t.from)]++
				t.used[s.N] = s.N < t.from
				return match{from: trace.FromRecording, step: s}
			}
		}
		return match{}
	}
	for _, s := range slices.Backward(equal) {
		if s.N < t.to {
			return match{from: trace.FromRepeat, step: s}
		}
	}
	if len(equal) > 0 {
		return match{from: trace.FromRecording, step: equal[0]}
	}
	return match{}
}

func (t *Tape) stub(q query) *suite.Stub {
	for i := range t.stubs {
		if t.stubs[i].Match(q.name, q.args) || q.alias != "" && t.stubs[i].Match(q.alias, q.args) {
			return &t.stubs[i]
		}
	}
	return nil
}

// nearest returns the recorded query of q's family that is most like it, or
// nil. Of two that are as near, a success beats a refusal.
func (t *Tape) nearest(q query, successOnly bool) *entry {
	var best *entry
	most := -1.0
	all := t.entries().all
	for i, e := range all {
		if e.channel != q.channel || e.family != q.family || successOnly && (e.refused || !answered(e.step)) {
			continue
		}
		score := diff.Similarity(e.args, q.args) + similarText(e.name, q.name)
		if score > most || score == most && best.refused && !e.refused {
			best, most = &all[i], score
		}
	}
	return best
}

func answered(s *trace.Step) bool {
	if s.RPC != nil {
		return s.RPC.Result != nil && !s.RPC.Interim()
	}
	return s.Call == nil || s.Call.Result != nil
}

func similarText(a, b string) float64 {
	if a == b {
		return 1
	}
	return diff.Similarity(trace.String(a), trace.String(b))
}

func describe(q query) string {
	const longest = 200
	if string(q.args) == "{}" {
		return q.name
	}
	if args := []rune(string(q.args[:min(len(q.args), 8*longest)])); len(args) > longest {
		// A note is redacted later, and half a secret would escape that.
		return q.name + " " + strings.TrimRightFunc(string(args[:longest]), func(r rune) bool { return r > ' ' && r <= '~' && r != ',' }) + "…"
	}
	return q.name + " " + string(q.args)
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}
