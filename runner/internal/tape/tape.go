// Package tape answers a take from a recording. It never falls through to
// anything real: what the recording lacks gets a stub, a stand-in or an error.
package tape

import (
	"slices"
	"sync"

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
	entries       func() *index
}

// Open indexes a trace. It fails on a protocol that Retake does not know.
func Open(t *trace.Trace, rules *trace.Rules, stubs []suite.Stub) (*Recording, error) {
	r := &Recording{Trace: t, rules: rules, stubs: stubs, conversations: map[int]*wire.Conversation{}, children: map[int][]*trace.Step{}}
	latest := map[int]*wire.Conversation{}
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
		r.Models, r.conversations[s.N] = append(r.Models, s), latest[s.Thread]
	}
	r.entries = sync.OnceValue(r.index)
	return r, nil
}

// Conversation returns the request of a model step.
func (r *Recording) Conversation(s *trace.Step) *wire.Conversation { return r.conversations[s.N] }

// Inside returns the steps whose parent is step n: a model's calls, or what a call caused.
func (r *Recording) Inside(n int) []*trace.Step { return r.children[n] }

// Revision returns the model that served requests for this id, or "".
func (r *Recording) Revision(model string) string {
	for _, s := range r.Models {
		if s.Model.Request.Model == model && s.Model.Served != "" {
			return s.Model.Served
		}
	}
	return ""
}

// A Tape is one take's way through a Recording. It is not safe for concurrent use.
type Tape struct {
	*Recording
	used []bool // by step
	// next is the first model step that may be unused.
	next int
	// from and to bound the steps of the turn that a prompt is replaying.
	from, to int
	asked    map[string]int
}

// Play starts a take.
func (r *Recording) Play() *Tape {
	return &Tape{Recording: r, used: make([]bool, len(r.Trace.Steps)+1), to: len(r.Trace.Steps) + 1, asked: map[string]int{}}
}

// Seek says that the take now stands for the steps from..to-1, as a prompt does
// at each turn. Equal calls are then answered as of that point in the run.
func (t *Tape) Seek(from, to int) {
	t.from, t.to = from, to
	for t.next = 0; t.next < len(t.Models) && t.Models[t.next].N < from; {
		t.next++
	}
}

// Model returns the step whose request equals c, or nil. Equal requests are
// answered in recorded order, and one that is asked again gets the last answer.
func (t *Tape) Model(c *wire.Conversation) *trace.Step {
	for t.next < len(t.Models) && t.used[t.Models[t.next].N] {
		t.next++
	}
	for _, s := range t.Models[t.next:] {
		if !t.used[s.N] && t.conversations[s.N].Equal(c) {
			t.used[s.N] = true
			return s
		}
	}
	for _, s := range slices.Backward(t.Models) {
		if t.conversations[s.N].Equal(c) {
			return s
		}
	}
	return nil
}

// Nearest returns the model step that c, which equals none, most likely stands
// for, or nil if the recording has none.
func (t *Tape) Nearest(c *wire.Conversation) *trace.Step {
	var best *trace.Step
	var bestScore []int
	instructions := c.Instructions()
	likeness := map[string]int{}
	for _, s := range t.Models {
		recorded := t.conversations[s.N]
		shared, had, has := recorded.Shared(c)
		text := recorded.Instructions()
		if _, ok := likeness[text]; !ok {
			likeness[text] = int(100 * similarText(text, instructions))
		}
		sameHistory := shared == had && shared == has
		score := []int{rank(sameHistory), rank(likeness[text] >= 50), shared, -max(had-has, has-had), likeness[text], rank(!t.used[s.N])}
		if best == nil || slices.Compare(score, bestScore) > 0 {
			best, bestScore = s, score
		}
	}
	return best
}

func rank(b bool) int {
	if b {
		return 1
	}
	return 0
}
