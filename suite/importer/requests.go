package importer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A requestLog makes the steps of a source that holds each request whole, as
// spans and cassettes do. It finds the conversations among them as a recording does.
type requestLog struct {
	*builder
	log wire.Log
	// pending holds the gaps of the open exchange, until it has a step.
	pending []trace.Gap
	// roots are the conversations that are no sub-agent's, and turn is the latest one's turn.
	roots []*root
	turn  int
	// stepIDs holds the ids of the calls that are steps.
	stepIDs map[string]bool
}

type root struct {
	thread, answers int
	last            *wire.Conversation
}

func newRequestLog(b *builder) *requestLog {
	return &requestLog{builder: b, log: wire.Log{Trace: b.trace}, turn: 1, stepIDs: map[string]bool{}}
}

// open starts an exchange; where names it in the source.
func (l *requestLog) open(p *wire.Protocol, r trace.Request, t wire.Transport, where string) (*wire.Exchange, error) {
	if len(r.Messages) > maxMessages {
		return nil, errTooLong
	}
	l.pending = nil
	x, err := l.log.Open(p, r, t)
	if errors.Is(err, wire.ErrUnknownHistory) {
		l.pending = []trace.Gap{{What: trace.LacksText, Detail: fmt.Sprintf("%s: %v", where, err)}}
		x, err = l.log.Open(p, r, wire.Transport{})
	}
	if err == nil && len(l.roots) > 0 && len(x.Arrivals) == 0 {
		l.noteUnseenCalls(x.Conversation, where)
	}
	return x, err
}

// noteUnseenCalls names the calls whose results a request brings although no
// answer made them: the agent's code did, or the source lacks that answer.
func (l *requestLog) noteUnseenCalls(c *wire.Conversation, where string) {
	for _, pair := range c.Pairs() {
		if pair.Fresh && pair.Call.ID != "" && !l.stepIDs[pair.Call.ID] {
			l.note("%s has the result of a call of %.64s that no answer in the source makes", where, pair.Call.Tool)
		}
	}
}

// within makes an exchange part of the call at step parent, or of none.
func (l *requestLog) within(x *wire.Exchange, parent int) {
	x.Parent = parent
	if parent != 0 {
		x.Turn = l.trace.Step(parent).Turn
	} else {
		x.Turn = max(1, len(x.Conversation.UserTurns()))
	}
}

// close ends an exchange, and returns the model's step and then its calls.
func (l *requestLog) close(x *wire.Exchange, m trace.Model) ([]*trace.Step, error) {
	steps, _, err := l.log.Close(x, m)
	if err != nil {
		return nil, err
	}
	model := steps[0]
	l.lackAt(model.N, l.pending)
	l.pending = nil
	for _, step := range steps[1:] {
		l.stepIDs[step.Call.ID] = true
	}
	if model.Parent == 0 {
		r := l.rootOf(model.Thread)
		r.answers++
		r.last = x.Conversation
		l.turn = model.Turn
	}
	return steps, nil
}

func (l *requestLog) rootOf(thread int) *root {
	for _, r := range slices.Backward(l.roots) {
		if r.thread == thread {
			return r
		}
	}
	r := &root{thread: thread}
	l.roots = append(l.roots, r)
	return r
}

// finish takes the user's turns from the longest conversation. The others are side calls, such as for a title.
func (l *requestLog) finish() {
	l.log.Finish()
	if l.trace.Input == nil && len(l.roots) > 0 {
		longest := slices.MaxFunc(l.roots, func(a, b *root) int { return a.answers - b.answers })
		l.trace.Input = longest.last.UserTurns()
	}
}
