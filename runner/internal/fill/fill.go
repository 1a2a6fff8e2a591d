// Package fill says which of a take's steps "retake fill" may perform for real. The world that performs them and the
// report that advises the command both ask here, so that the advice works.
package fill

import (
	"slices"

	"github.com/retake/retake/suite/trace"
)

// An Objection is why a step may not be performed.
type Objection int

// The objections, from none to the firmest.
const (
	None Objection = iota
	// Login is a request for a token, which is performed only if the user says so.
	Login
	// Unnamed is a request that counts as a read, but is no GET or HEAD of a read tool and is named by no rule.
	Unnamed
	// AfterWrite is a read that follows a write. The real service has not had that write, so its answer would not fit.
	AfterWrite
	// Unreachable is a step that has no service behind it which Retake could ask, such as a prompt's call.
	Unreachable
	// NoRead is not known to be a read.
	NoRead
)

// Object says whether a step may be performed. The step is one of the take's, or the next that it will log. A call
// stands for the RPC that carried it.
func Object(rules *trace.Rules, take *trace.Trace, step *trace.Step) Objection {
	objection := Unreachable
	switch cause := causeOf(take, step); {
	case step.HTTP != nil:
		objection = objectToRequest(rules, step.HTTP, cause)
	case step.RPC != nil:
		objection = objectToRPC(rules, step.RPC, cause)
	default:
		carries := func(s *trace.Step) bool { return s.Parent == step.N && s.RPC != nil }
		if i := slices.IndexFunc(take.Steps, carries); i >= 0 {
			return Object(rules, take, take.Steps[i])
		}
	}
	if objection < AfterWrite && followsWrite(rules, take, step) {
		return AfterWrite
	}
	return objection
}

func objectToRequest(rules *trace.Rules, h *trace.HTTP, cause *trace.Call) Objection {
	inReadTool := cause != nil && rules.Effect(cause.Tool) == trace.EffectRead
	switch {
	case rules.RequestEffect(h, cause) != trace.EffectRead, h.Mutates():
		return NoRead
	case h.Provider != "":
		return Unreachable
	case h.Grant() != "":
		return Login
	case h.Safe() && inReadTool, rules.Service(h).Effect == trace.EffectRead:
		return None
	}
	return Unnamed
}

// objectToRPC lets an MCP tool through by its own rule alone, and not by that of a tool which calls it.
func objectToRPC(rules *trace.Rules, c *trace.RPC, cause *trace.Call) Objection {
	tool, _, isCall := c.Tool()
	switch {
	case c.Via != trace.ViaMCP:
		return Unreachable // Retake cannot see what a wrapped function does
	case isCall && rules.Effect(rules.RPCName(tool, cause)) != trace.EffectRead:
		return NoRead
	}
	return None
}

func causeOf(take *trace.Trace, step *trace.Step) *trace.Call {
	if parent := take.Step(step.Parent); parent != nil {
		return parent.Call
	}
	return nil
}

// followsWrite reports whether a write took effect before the step. The calls of the answer that led to the step may
// not have run yet, so of those only what they have sent counts.
func followsWrite(rules *trace.Rules, take *trace.Trace, step *trace.Step) bool {
	underWay := map[int]bool{} // the calls and answers that the step is inside
	for at := take.Step(step.Parent); at != nil; at = take.Step(at.Parent) {
		underWay[at.N] = true
	}
	return slices.ContainsFunc(take.Steps[:step.N-1], func(s *trace.Step) bool {
		switch {
		case s.Wrapped, rules.RefusedStep(s):
			return false
		case s.HTTP != nil:
			return rules.RequestEffect(s.HTTP, causeOf(take, s)) == trace.EffectWrite
		case s.RPC != nil:
			tool, _, isCall := s.RPC.Tool()
			return isCall && rules.RPCEffect(tool, causeOf(take, s)) == trace.EffectWrite
		case s.Call != nil:
			return !underWay[s.Parent] && !s.Call.Provider && rules.Effect(s.Call.Tool) == trace.EffectWrite
		}
		return false
	})
}

// Lacked reports whether a decision is a read that got no real answer: an error of Retake's, or a made-up success.
func Lacked(d *trace.Decision) bool {
	if d.Result == nil {
		return false
	}
	return d.Result.From == trace.FromMiss || (d.Result.From == trace.FromStandIn && d.Effect == trace.EffectRead)
}
