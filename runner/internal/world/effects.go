package world

import "github.com/retake/retake/suite/trace"

// effects says what a request does, as the verdict will: by what the recording and the take so far show of its tool.
type effects struct {
	// rules are nil if the take has shown something new since they were learned.
	rules *trace.Rules
	// sent holds each tool and method that the take has logged together.
	sent map[[2]string]bool
}

// requestEffect returns the effect of a redacted request. cause may be nil.
func (r *Replay) requestEffect(h *trace.HTTP, cause *trace.Call) trace.Effect {
	return r.learnedRules().RequestEffect(h, cause)
}

func (r *Replay) learnedRules() *trace.Rules {
	if r.effects.rules == nil {
		r.effects.rules = r.rules.For(r.tape.Trace, r.log.Trace)
	}
	return r.effects.rules
}

// logged notes that the take has logged an event with this method inside a call, which may be nil.
func (e *effects) logged(cause *trace.Call, method string) {
	if cause == nil || e.sent[[2]string{cause.Tool, method}] {
		return
	}
	if e.sent == nil {
		e.sent = map[[2]string]bool{}
	}
	e.sent[[2]string{cause.Tool, method}] = true
	e.rules = nil
}
