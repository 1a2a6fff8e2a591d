// Package tape indexes a recording, and keeps one take's place in it. It says what the recording holds; what a call
// outside the recording gets is for package world to decide.
package tape

import (
	"net/url"
	"slices"
	"sync"

	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A Recording is a trace, indexed. All takes of a case share one.
type Recording struct {
	Trace *trace.Trace
	// Models are its model steps, in order.
	Models []*trace.Step

	rules         *trace.Rules
	stubs         []suite.Stub
	conversations map[int]*wire.Conversation
	children      map[int][]*trace.Step
	// index is built when a take first looks up something other than a model's answer.
	index func() *index
	// layouts holds the recorded requests' documents; see findLayouts.
	layouts func() map[string][]document
	// Headers says which of a request's headers count.
	Headers func() *trace.RecordedHeaders
}

// Open indexes a trace. It fails on a protocol that Retake does not know.
func Open(t *trace.Trace, rules *trace.Rules, stubs []suite.Stub) (*Recording, error) {
	r := &Recording{
		Trace:         t,
		rules:         rules,
		stubs:         stubs,
		conversations: map[int]*wire.Conversation{},
		children:      map[int][]*trace.Step{},
	}
	latest := map[int]*wire.Conversation{} // by thread
	for _, s := range t.Steps {
		r.children[s.Parent] = append(r.children[s.Parent], s)
		if s.Model == nil {
			continue
		}
		p, err := wire.Lookup(s.Model.Protocol)
		if err != nil {
			return nil, err
		}
		latest[s.Thread] = p.Read(s.Model.Request, latest[s.Thread])
		r.conversations[s.N] = latest[s.Thread]
		r.Models = append(r.Models, s)
	}
	r.index = sync.OnceValue(r.buildIndex)
	r.layouts = sync.OnceValue(r.findLayouts)
	r.Headers = sync.OnceValue(func() *trace.RecordedHeaders { return rules.RecordedHeaders(t) })
	return r, nil
}

// Conversation returns the request of a model step.
func (r *Recording) Conversation(s *trace.Step) *wire.Conversation { return r.conversations[s.N] }

// Name returns the name that a tool has now.
func (r *Recording) Name(tool string) string { return r.rules.Name(tool) }

// Inside returns the steps whose parent is step n: a model's calls, or what a call caused.
func (r *Recording) Inside(n int) []*trace.Step { return r.children[n] }

// CauseOf returns the call inside which a step happened, or nil.
func (r *Recording) CauseOf(s *trace.Step) *trace.Call {
	if parent := r.Trace.Step(s.Parent); parent != nil {
		return parent.Call
	}
	return nil
}

// Revision returns the model that served requests for this id, or "".
func (r *Recording) Revision(model string) string {
	for _, s := range r.Models {
		if s.Model.Request.Model == model && s.Model.Served != "" {
			return s.Model.Served
		}
	}
	return ""
}

// Final reports whether a recorded call without a result simply ended its
// conversation, as a structured answer does. Otherwise its response is missing.
func (r *Recording) Final(call *trace.Step) bool {
	if r.Trace.Gap(trace.LacksResult, call.N) != nil {
		return false
	}
	return !slices.ContainsFunc(r.Models, func(s *trace.Step) bool {
		return s.N > call.N && s.Thread == call.Thread && s.Turn == call.Turn
	})
}

// Dropped reports whether a recorded call has no result because the agent left
// the call out of its next request. An agent that does so again needs none.
func (r *Recording) Dropped(call *trace.Step) bool {
	next := slices.IndexFunc(r.Models, func(s *trace.Step) bool { return s.N > call.N && s.Thread == call.Thread })
	if next < 0 || r.Trace.Gap(trace.LacksResult, call.N) != nil {
		return false
	}
	isTheCall := func(p wire.Part) bool {
		return p.Kind == wire.PartCall && p.Call.Tool == call.Call.Tool && p.Call.ID == call.Call.ID
	}
	return !slices.ContainsFunc(r.Conversation(r.Models[next]).Messages(), func(m wire.Message) bool {
		return slices.ContainsFunc(m.Parts, isTheCall)
	})
}

// Reached reports whether the recording holds a request to an address that matches.
func (r *Recording) Reached(matches func(*url.URL) bool) bool {
	parsed := func(address string) bool {
		u, err := url.Parse(address)
		return err == nil && matches(u)
	}
	return slices.ContainsFunc(r.Trace.Steps, func(s *trace.Step) bool {
		switch {
		case s.HTTP != nil:
			return parsed(s.HTTP.URL)
		case s.RPC != nil && OverHTTP(s.RPC.Server):
			return parsed(s.RPC.Server)
		case s.Model != nil && s.Model.Host != "":
			return matches(&url.URL{Host: s.Model.Host})
		}
		return false
	})
}

// A Tape is one take's way through a Recording. It is not safe for concurrent use.
type Tape struct {
	*Recording
	// Noise names the values in which a query may differ from a recorded one, and still get its answer.
	Noise vary.Noise

	used []bool // by step
	// next is the index in Models of the first step that may be unused.
	next int
	// from and to bound the steps of the turn that a prompt is replaying.
	from, to int
	// asked counts the queries, by key.
	asked map[string]int
	// early holds the writes of a later turn that the present turn has been given.
	early map[int]bool
}

// Play starts a take.
func (r *Recording) Play() *Tape {
	end := len(r.Trace.Steps) + 1
	return &Tape{Recording: r, used: make([]bool, end), to: end, asked: map[string]int{}}
}

// Seek says that the take now stands for the steps from..to-1, as a prompt does
// at each turn. Equal calls are then answered as of that point in the run.
func (t *Tape) Seek(from, to int) {
	t.from = from
	t.to = to
	t.early = map[int]bool{}
	t.next = 0
	for t.next < len(t.Models) && t.Models[t.next].N < from {
		t.next++
	}
}
