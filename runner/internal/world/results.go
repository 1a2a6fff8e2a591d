package world

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A command runs its own tools, and puts their results into its next model request. This file decides, for each such
// result, whether the model gets it or the one that the sources have.

// substitute decides on the results that x is the first to carry, and returns its
// conversation with every replaced result in place. The agent keeps sending its own.
func (r *Replay) substitute(x *wire.Exchange) *wire.Conversation {
	replaced := map[*trace.Result]*trace.Result{}
	for _, arrival := range x.Arrivals {
		own := arrival.Pair.Call.Result
		result := r.chooseResult(arrival.Step, *own)
		arrival.Step.Call.Result = result
		if !bytes.Equal(result.Content, own.Content) || result.Error != own.Error {
			replaced[own] = result
		}
	}
	if len(replaced)+len(r.substitutes) == 0 {
		return x.Conversation
	}
	var changed []wire.Pair
	seen := map[string]int{}
	for _, pair := range x.Conversation.Pairs() {
		c := pair.Call
		text := strings.Join([]string{c.ID, c.Tool, string(c.Args), string(c.Result.Content)}, "\x00")
		seen[text]++
		key := fmt.Sprint(seen[text], text)
		if result := replaced[c.Result]; result != nil {
			r.substitutes[key] = result
		}
		if result := r.substitutes[key]; result != nil {
			pair.Call.Result = result
			changed = append(changed, pair)
		}
	}
	return x.Conversation.WithResults(changed)
}

// A choice says which result of a call the model gets.
type choice int

const (
	// ownResult is what the agent's tool gave.
	ownResult choice = iota
	// equalResult is the recorded result, which the tool gave too.
	equalResult
	// sourceResult is a stub, a stand-in or an error, for a call outside the recording.
	sourceResult
	// recordedResult is the recorded result, where the tool's own is known to mean nothing.
	recordedResult
	// disputedResult is the recorded result, where nothing says whether the world or the tool's code has changed.
	disputedResult
)

// chooseResult returns the result that the model gets for a call to which the agent's tool gave own.
func (r *Replay) chooseResult(step *trace.Step, own trace.Result) *trace.Result {
	c := r.calls[step.N]
	switch r.choose(step, own) {
	case ownResult:
		c.handling = r.ranAs(step.N)
		own.From = trace.FromTool
		return &own
	case equalResult:
		c.handling = r.ranAs(step.N)
		r.note(c.note)
		return c.result
	case sourceResult:
		c.handling = c.sourceHandling()
		if r.ranUnchecked(step) {
			c.handling = verdict.Replaced
		}
	case recordedResult:
		c.handling = verdict.Replaced
	case disputedResult:
		c.handling = verdict.Replaced
		r.take.Replaced = append(r.take.Replaced, c.recorded.N)
		r.note(fmt.Sprintf(`%s gave %s, where the recording has %s. The model got the recorded result; `+
			`"result: recorded" or "result: computed" on the tool settles which is right.`,
			step.Call.Tool, r.quote(&own), r.quote(c.result)))
	}
	r.note(c.note)
	result := *c.result
	if !sameValue(own.Content, result.Content) {
		result.Local = own.Content
	}
	return &result
}

func (r *Replay) choose(step *trace.Step, own trace.Result) choice {
	if choice, decided := r.chooseInWorkspace(step, own); decided {
		return choice
	}
	c := r.calls[step.N]
	declared := r.rules.Tool(step.Call.Tool).Result
	hadTraffic := r.log.Touched(step.N)
	switch {
	case c.result == nil, declared == "computed" && !c.stopped:
		return ownResult
	case c.stubbed():
		return sourceResult
	case c.recorded == nil && (c.stopped || declared == "recorded"):
		return sourceResult
	case c.recorded == nil:
		return ownResult
	case c.stopped:
		return recordedResult
	case own.Error == c.result.Error && r.sameContent(own, c.result.Content):
		return equalResult
	case declared == "recorded", r.gaveWhenAccepted(c, own):
		return recordedResult
	case hadTraffic, len(r.tape.Inside(c.recorded.N)) > 0, r.config.Computed[c.recorded.N]:
		return ownResult
	}
	return disputedResult
}

// ranUnchecked reports whether a write's code ran with nothing for Retake to intercept. Whatever result the model
// then gets, the write has happened.
func (r *Replay) ranUnchecked(step *trace.Step) bool {
	intercepted := r.calls[step.N].stopped || r.log.Touched(step.N)
	return !intercepted && r.rules.Effect(step.Call.Tool) == trace.EffectWrite
}

// gaveWhenAccepted reports whether the recording is an accepted take, in which the tool gave the same as now.
func (r *Replay) gaveWhenAccepted(c *call, own trace.Result) bool {
	then := c.recorded.Call.Result.Local
	return then != nil && r.sameContent(own, then)
}

// sameContent compares by value, after masks and redaction.
func (r *Replay) sameContent(own trace.Result, recorded trace.JSON) bool {
	if bytes.Equal(own.Content, recorded) {
		return true
	}
	return sameValue(r.Redactor.JSON(r.config.Volatile.Result(own.Content, recorded)), recorded)
}

// sameValue reports whether two results' contents have the same text, or are the same JSON in two spellings.
func sameValue(own, recorded trace.JSON) bool {
	now := []byte((&trace.Result{Content: own}).Text())
	then := []byte((&trace.Result{Content: recorded}).Text())
	if bytes.Equal(now, then) {
		return true
	}
	bothJSON := trace.Valid(now) == nil && trace.Valid(then) == nil
	return bothJSON && bytes.Equal(trace.Canonical(now), trace.Canonical(then))
}

func (r *Replay) quote(result *trace.Result) string {
	const longest = 300
	text := []rune(strings.Join(strings.Fields(r.Redactor.Text(result.Text())), " "))
	if len(text) > longest {
		return string(text[:longest]) + "…"
	}
	return cmp.Or(string(text), "nothing")
}
