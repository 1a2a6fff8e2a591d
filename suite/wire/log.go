package wire

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/retake/retake/suite/trace"
)

// A Log builds a trace from model exchanges, as they happen or as an export
// lists them. It tells conversations apart, gives each call its result, and
// finds the call inside which something happened. It is not safe for concurrent use.
type Log struct {
	Trace *trace.Trace

	threads []*thread
	open    []*trace.Step     // calls that await a result
	busy    map[int]int       // how much has happened inside each call
	held    map[string]*entry // exchanges by the id under which the provider holds them
}

type thread struct {
	number, parent int
	last           *entry
}

type entry struct {
	conversation *Conversation
	answer       Answer
}

// An Exchange is a request that awaits its answer.
type Exchange struct {
	// Conversation is the request with its whole history. Replace it to log
	// what the model was really given.
	Conversation *Conversation
	// Arrivals are the results that this request is the first to carry.
	Arrivals []Arrival
	// Turn is the user turn. Parent is the call that the request runs inside, or 0.
	Turn, Parent int

	asked  *Conversation // as the agent sent it
	thread *thread
	link   string
}

// An Arrival is the result of the call at Step. Open has stored it there.
type Arrival struct {
	Pair Pair
	Step *trace.Step
}

// ErrUnknownHistory says that a request continues history which the provider
// holds and which this run never saw.
var ErrUnknownHistory = errors.New(
	"it continues a response or a conversation from outside this run, whose history only the provider has")

// Open starts an exchange. The log keeps the parts of r, which must not change afterwards.
func (l *Log) Open(p *Protocol, r trace.Request, t Transport) (*Exchange, error) {
	x := &Exchange{link: t.conversation}
	r.Messages = l.resolve(p, r.Messages)
	if before := l.held[cmp.Or(t.previous, t.conversation)]; before != nil {
		r.Messages = slices.Concat(before.conversation.Request.Messages, before.answer.Echo, r.Messages)
		if held := before.conversation.Request; t.inherits && r.Instructions == nil && r.Tools == nil {
			r.Instructions = held.Instructions
			r.Tools = held.Tools
		}
	} else if t.previous != "" || t.conversation != "" {
		return nil, ErrUnknownHistory
	}
	x.asked = l.read(p, r)
	x.Conversation = x.asked
	for _, pair := range x.Conversation.Pairs() {
		if step := l.deliver(x.asked, pair); step != nil {
			x.Arrivals = append(x.Arrivals, Arrival{pair, step})
			x.thread = l.thread(step.Thread)
		}
	}
	if x.thread == nil {
		x.thread = l.continued(x.Conversation)
	}
	turns := x.Conversation.UserTurns()
	if x.thread != nil {
		x.Parent = x.thread.parent
	} else if cause := l.Cause(strings.Join(turns, "\n"), nil, nil); cause != nil {
		x.Parent = cause.N
	}
	x.Turn = max(1, len(turns))
	if x.Parent != 0 {
		x.Turn = l.Trace.Step(x.Parent).Turn
	}
	return x, nil
}

// read shares what r repeats with the thread that has most of it, so that a
// run's memory is linear in its length.
func (l *Log) read(p *Protocol, r trace.Request) *Conversation {
	before := &Conversation{}
	most := -1
	for _, t := range l.recent() {
		if n := trace.CommonPrefix(t.last.conversation.Request.Messages, r.Messages); n > most {
			before = t.last.conversation
			most = n
		}
	}
	own := func(raw, old trace.JSON) trace.JSON {
		if string(raw) == string(old) {
			return old
		}
		return raw
	}
	old := before.Request
	shared := max(most, 0)
	r.Tools = own(r.Tools, old.Tools)
	r.Instructions = own(r.Instructions, old.Instructions)
	messages := append(make([]trace.JSON, 0, len(r.Messages)), old.Messages[:shared]...)
	r.Messages = append(messages, r.Messages[shared:]...)
	return p.Read(r, before)
}

// recent bounds the work per request in a run of very many conversations.
func (l *Log) recent() []*thread { return l.threads[max(0, len(l.threads)-64):] }

// deliver gives a result to the open call that it answers, and returns that call.
func (l *Log) deliver(c *Conversation, pair Pair) *trace.Step {
	if len(l.open) == 0 {
		return nil
	}
	sameID := func(s *trace.Step) bool { return s.Call.ID == pair.Call.ID }
	sameTool := func(s *trace.Step) bool { return s.Call.Tool == pair.Call.Tool }
	sameCall := func(s *trace.Step) bool { return sameTool(s) && sameJSON(s.Call.Args, pair.Call.Args) }
	fits := []func(*trace.Step) bool{func(s *trace.Step) bool { return sameID(s) && sameCall(s) }}
	if pair.Fresh {
		// Clients make up ids, and mend arguments, when they send a call back.
		fits = append(fits, sameCall, func(s *trace.Step) bool {
			return sameID(s) && s.Call.ID != "" && (sameTool(s) || pair.Call.Tool == "")
		})
	}
	for _, fit := range fits {
		best := -1
		for n, step := range l.open {
			if !fit(step) || (!pair.Fresh && l.carried(step, pair)) {
				continue
			}
			if best < 0 || l.closer(c, step, l.open[best]) {
				best = n
			}
		}
		if best >= 0 {
			step := l.open[best]
			step.Call.Result = pair.Call.Result
			l.open = slices.Delete(l.open, best, best+1)
			return step
		}
	}
	return nil
}

// carried reports whether the call's thread has already sent this pair: it then
// belongs to another call that looks the same.
func (l *Log) carried(call *trace.Step, pair Pair) bool {
	return pair.message < len(l.thread(call.Thread).last.conversation.Request.Messages)
}

// closer reports whether c more likely answers call a than b, which looks the
// same: it goes on from a's conversation, or a is from a later answer.
func (l *Log) closer(c *Conversation, a, b *trace.Step) bool {
	score := func(call *trace.Step) []int {
		last := l.thread(call.Thread).last.conversation
		shared, _, _ := last.Shared(c)
		if last.Instructions() == c.Instructions() {
			return []int{shared, 1, call.Parent}
		}
		return []int{shared, 0, call.Parent}
	}
	return a.Parent != b.Parent && slices.Compare(score(a), score(b)) > 0
}

func (l *Log) thread(number int) *thread {
	return l.threads[slices.IndexFunc(l.threads, func(t *thread) bool { return t.number == number })]
}

// continued returns the thread whose history c goes on from, if any.
func (l *Log) continued(c *Conversation) *thread {
	var best *thread
	most := 0
	for _, t := range l.recent() {
		shared, before, now := t.last.conversation.Shared(c)
		refused := t.last.answer.Echo == nil
		startsOver := now == before && !refused
		if shared < before || startsOver {
			continue
		}
		score := 2*shared + 1
		if t.last.conversation.Instructions() == c.Instructions() {
			score++
		}
		if score >= most {
			best = t
			most = score
		}
	}
	return best
}

// Close ends an exchange with the model's answer m, whose Answer, Status and
// From the caller sets, and Served where a header names it. It returns the
// model's step and then a step for each call.
func (l *Log) Close(x *Exchange, m trace.Model) ([]*trace.Step, Answer, error) {
	var answer Answer
	if m.Status == 0 {
		var err error
		answer, err = x.Conversation.Protocol.Answer(m.Answer)
		if err != nil {
			return nil, answer, err
		}
	}
	m.Protocol = x.Conversation.Protocol.Name
	m.Request = x.Conversation.Request
	m.Served = cmp.Or(m.Served, answer.Served)
	m.Text = answer.Text
	m.Usage = answer.Usage
	if x.thread == nil {
		x.thread = &thread{number: l.NewThread(), parent: x.Parent}
		l.threads = append(l.threads, x.thread)
		l.Touch(x.Parent)
	}
	x.thread.last = &entry{x.asked, answer}
	if l.held == nil {
		l.held = map[string]*entry{}
	}
	for _, id := range []string{answer.ID, x.link} {
		if id != "" && m.Status == 0 {
			l.held[id] = x.thread.last
		}
	}
	steps := []*trace.Step{l.Trace.Add(trace.Step{Turn: x.Turn, Thread: x.thread.number, Parent: x.Parent, Model: &m})}
	for _, call := range answer.Calls {
		step := l.Trace.Add(trace.Step{Turn: x.Turn, Thread: x.thread.number, Parent: steps[0].N, Call: &call})
		steps = append(steps, step)
		if !call.Provider {
			l.open = append(l.open, step)
		}
	}
	return steps, answer, nil
}

// NewThread returns a thread number that the trace does not use yet.
func (l *Log) NewThread() int {
	last := 0
	for _, s := range l.Trace.Steps {
		last = max(last, s.Thread)
	}
	return last + 1
}

// Finish returns the trace. A conversation that began while a call was open
// was no sub-agent of that call if the call never returned.
func (l *Log) Finish() *trace.Trace {
	for _, s := range l.Trace.Steps {
		if s.Model != nil && s.Parent != 0 && l.Trace.Step(s.Parent).Call.Result == nil {
			s.Parent = 0
		}
	}
	return l.Trace
}
