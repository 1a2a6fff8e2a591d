package world

import (
	"fmt"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A query is a tool call, a request or an RPC of the agent's, with what the manifest says about it.
type query struct {
	tape.Query
	effect trace.Effect
	// nearestWillDo says that a read outside the recording may get the answer of a recorded one that it rewords.
	nearestWillDo bool
	// rewordedCall is the recorded call that the call which sent this query rewords, or nil.
	rewordedCall *trace.Step
	// grant is the type of a request for an OAuth token, and else empty.
	grant string
}

// An answer is what a source has for a query. Each kind of query gives it its own shape.
type answer struct {
	from trace.From
	// step is the recorded step that holds the answer. For a stand-in it only gives the shape, and may be nil.
	step *trace.Step
	stub *suite.Stub
	// near is the nearest recorded query, where the recording lacks this one and no stub answers it. It may be nil.
	near *tape.Entry
	// note tells a reviewer what happened, where that was not a plain replay.
	note string
}

// like returns the number of the recorded step that supplied the answer or is most like its query, or 0.
func (a answer) like() int {
	switch {
	case a.near != nil:
		return a.near.Step.N
	case a.step != nil:
		return a.step.N
	}
	return 0
}

// A source answers a query, or reports that it cannot.
type source func(*tape.Tape, query) (answer, bool)

// sources are asked in this order, for every kind of query. What none of them answers gets an error.
var sources = []source{fromRecording, fromRecordingButForNoise, fromStub, fromLogin, fromNearestRead, fromStandIn}

// ask returns the answer of the first source that has one.
func ask(t *tape.Tape, q query) answer {
	for _, source := range sources {
		if a, ok := source(t, q); ok {
			return a
		}
	}
	return outside(t, q, answer{from: trace.FromMiss}, "got an error")
}

func fromRecording(t *tape.Tape, q query) (answer, bool) {
	step, from := t.Next(q.Query, q.effect)
	if step == nil {
		return answer{}, false
	}
	a := answer{from: from, step: step}
	if from == trace.FromRepeat && t.Asked(q.Query) > len(t.Equal(q.Query)) {
		a.note = howOften(t, q) + ": it got its last answer again."
	}
	return a, true
}

func fromStub(t *tape.Tape, q query) (answer, bool) {
	stub := t.Stub(q.Query)
	return answer{from: trace.FromStub, stub: stub}, stub != nil
}

// fromLogin gives the recorded token to a client that refreshes it, as a client does once time has passed.
func fromLogin(t *tape.Tape, q query) (answer, bool) {
	if q.grant != "refresh_token" {
		return answer{}, false
	}
	login := t.NearestSuccess(q.Query)
	if login == nil || login.Step.HTTP.Grant() == "" {
		return answer{}, false
	}
	return answer{from: trace.FromRepeat, step: login.Step}, true
}

func fromNearestRead(t *tape.Tape, q query) (answer, bool) {
	if q.effect != trace.EffectRead || !q.nearestWillDo {
		return answer{}, false
	}
	var near *tape.Entry
	if q.rewordedCall != nil {
		// What a tool makes of a query, such as a vector or a signature, cannot be read for its values.
		near = t.NearestInside(q.rewordedCall, q.Query)
	}
	if near == nil {
		near = t.Reworded(q.Query)
	}
	if near == nil {
		return answer{}, false
	}
	a := answer{from: trace.FromNearest, step: near.Step, near: near}
	return outside(t, q, a, "got the nearest recorded answer"), true
}

// fromStandIn makes up a success for a write, in the shape of the nearest recorded one.
func fromStandIn(t *tape.Tape, q query) (answer, bool) {
	if q.effect == trace.EffectRead {
		return answer{}, false
	}
	a := answer{from: trace.FromStandIn}
	if shape := t.NearestSuccess(q.Query); shape != nil {
		a.step = shape.Step
	}
	return outside(t, q, a, "got a stand-in success"), true
}

// outside completes the answer to a query that the recording lacks. what says what the query got.
func outside(t *tape.Tape, q query, a answer, what string) answer {
	if a.near == nil {
		a.near = t.NearestEntry(q.Query)
	}
	switch {
	case q.effect == trace.EffectNone:
	case len(t.Equal(q.Query)) > 0:
		a.note = fmt.Sprintf("%s, and %s.", howOften(t, q), what)
	case a.near != nil:
		a.note = fmt.Sprintf("%s is not in the recording, and %s. The nearest is %s.", q, what, a.near)
	default:
		a.note = fmt.Sprintf("%s is not in the recording, and %s.", q, what)
	}
	return a
}

func howOften(t *tape.Tape, q query) string {
	return fmt.Sprintf("%s was recorded %s, asked %s", q, times(len(t.Equal(q.Query))), times(t.Asked(q.Query)))
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}

// handlingOf says how a call was handled whose answer came from a source.
func handlingOf(from trace.From) verdict.Handling {
	switch from {
	case trace.FromRecording, trace.FromRepeat, trace.FromNearest, trace.FromEarly, trace.FromSaved:
		return verdict.Replayed
	case trace.FromStub:
		return verdict.Stubbed
	case trace.FromStandIn:
		return verdict.StoodIn
	case trace.FromLive, trace.FromFill:
		return verdict.Live
	}
	return verdict.Missed
}
