package gateway

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A call is what the session knows of one tool call of a replay.
type call struct {
	tape.Answer
	// handling is set once it is known how the call was dealt with.
	handling verdict.Handling
	// stopped says that a request inside it was stopped, since the recording
	// could not have held it. Its own result then means nothing.
	stopped bool
	// lent says that its wrapped function or MCP tool got the tape's result for the call.
	lent bool
}

// lookUp finds the tape's answer for each call of a model's answer; recorded is
// the step that gave that answer, or nil.
func (s *Session) lookUp(steps []*trace.Step, recorded *trace.Step) {
	var twins []*trace.Step
	if recorded != nil {
		twins = s.tape.Inside(recorded.N)
	}
	for i, step := range steps {
		tool := step.Call.Tool
		if step.Call.Provider {
			if recorded != nil {
				s.account(tool, verdict.Replayed)
				continue
			}
			s.account(tool, verdict.Live)
			s.note(tool + " was run by the provider, so it could not be replayed: its result is today's.")
			continue
		}
		c := &call{}
		if len(twins) == len(steps) && twins[i].Call.Tool == tool {
			c.Answer = s.tape.Twin(twins[i])
		} else {
			c.Answer = s.tape.Answer(&trace.Call{Tool: tool, Args: s.Redactor.JSON(step.Call.Args)})
		}
		s.calls[step.N] = c
		switch {
		case s.take.Prompt:
			s.note(c.Note)
		case s.rules.Tools[tool].Result == "computed":
			continue
		}
		if c.Result == nil && !s.tape.Final(c.Twin) && (s.take.Prompt || !s.tape.Dropped(c.Twin)) {
			s.stop(verdict.MissingResponse(c.Twin))
		}
	}
}

// guard stops an unsealed take before the agent learns of a call that could act for real.
func (s *Session) guard(steps []*trace.Step) {
	for _, step := range steps {
		tool := step.Call.Tool
		if s.Traffic != trace.TrafficProxy || step.Call.Provider || s.rules.Effect(tool) != trace.EffectWrite || s.rules.Tools[tool].Unsealed || s.contained(tool) {
			continue
		}
		step.Call.Result = s.calls[step.N].Result
		s.stop(verdict.Problem{
			Reason: fmt.Sprintf("the network is not sealed here, and %s writes but is neither wrapped nor known to use the proxy, so it could act for real", tool),
			Next:   fmt.Sprintf(`run it on Linux with namespaces, or wrap the tool, or give %s "unsealed: allow" or "effect: read" in the manifest`, tool),
		})
	}
}

// contained reports whether the recording shows that the tool's work passes
// through Retake even without a seal.
func (s *Session) contained(tool string) bool {
	t, seen := s.tape.Trace, false
	for _, step := range t.Steps {
		parent := t.Step(step.Parent)
		if parent == nil || parent.Call == nil || parent.Call.Tool != tool || step.HTTP == nil && step.RPC == nil || step.Wrapped {
			continue
		}
		// Under the seal, a request is seen whether or not its client follows proxy variables.
		if seen = true; (step.HTTP != nil || tape.OverHTTP(step.RPC)) && t.Traffic != trace.TrafficProxy {
			return false
		}
	}
	return seen
}

// substitute settles the results that x is the first to carry, and returns its
// conversation with every replaced result in place. The agent keeps sending its own.
func (s *Session) substitute(x *wire.Exchange) *wire.Conversation {
	fresh := map[*trace.Result]*trace.Result{}
	for _, arrival := range x.Arrivals {
		local := arrival.Pair.Call.Result
		result := s.settle(arrival.Step, *local)
		if arrival.Step.Call.Result = result; !bytes.Equal(result.Content, local.Content) || result.Error != local.Error {
			fresh[local] = result
		}
	}
	if len(fresh)+len(s.substitutes) == 0 {
		return x.Conversation
	}
	var changed []wire.Pair
	seen := map[string]int{}
	for _, pair := range x.Conversation.Pairs() {
		c := pair.Call
		key := strings.Join([]string{c.ID, c.Tool, string(c.Args), string(c.Result.Content)}, "\x00")
		seen[key]++
		if key = fmt.Sprint(seen[key], key); fresh[c.Result] != nil {
			s.substitutes[key] = fresh[c.Result]
		}
		if pair.Call.Result = s.substitutes[key]; pair.Call.Result != nil {
			changed = append(changed, pair)
		}
	}
	return x.Conversation.WithResults(changed)
}

// settle decides which result the model gets for a call that the agent's own tool answered.
func (s *Session) settle(step *trace.Step, local trace.Result) *trace.Result {
	c, rule := s.calls[step.N], s.rules.Tools[step.Call.Tool]
	traffic := s.log.Touched(step.N)
	own := func() *trace.Result {
		c.handling, local.From = s.ranAs(step.N), trace.FromTool
		return &local
	}
	replace := func(how verdict.Handling) *trace.Result {
		result := *c.Result
		if c.handling = how; !bytes.Equal(local.Content, result.Content) {
			result.Local = local.Content
		}
		s.note(c.Note)
		return &result
	}
	switch {
	case c.Result == nil || rule.Result == "computed" && !c.stopped:
		return own()
	case c.Twin == nil || c.Result.From == trace.FromStub:
		// Outside the recording. A tool's own refusal stands: that is its guard at work.
		refused := s.rules.Refused(&local) && s.rules.Effect(step.Call.Tool) == trace.EffectWrite
		if !c.stopped && c.Result.From != trace.FromStub && rule.Result == "" && (traffic || refused) {
			return own()
		}
		return replace(handlingOf(c.Result))
	case !c.stopped && s.sameResult(local, c.Result.Content, c.Result.Error):
		c.handling = s.ranAs(step.N)
		s.note(c.Note)
		return c.Result
	case c.stopped || rule.Result == "recorded":
		return replace(verdict.Replaced)
	case c.Twin.Call.Result.Local != nil && s.sameResult(local, c.Twin.Call.Result.Local, local.Error):
		return replace(verdict.Replaced) // it gave the same in the take that was accepted
	case traffic || len(s.tape.Inside(c.Twin.N)) > 0 || s.Computed[c.Twin.N]:
		return own()
	}
	s.take.Replaced = append(s.take.Replaced, c.Twin.N)
	s.note(fmt.Sprintf("%s gave %s, where the recording has %s. The model got the recorded result; \"result: recorded\" or \"result: computed\" on the tool settles which is right.",
		step.Call.Tool, s.quote(&local), s.quote(c.Result)))
	return replace(verdict.Replaced)
}

func (s *Session) quote(result *trace.Result) string {
	const longest = 300
	text := []rune(strings.Join(strings.Fields(s.Redactor.Text(result.Text())), " "))
	if len(text) > longest {
		return string(text[:longest]) + "…"
	}
	return cmp.Or(string(text), "nothing")
}

// sameResult compares by value, after masks and redaction.
func (s *Session) sameResult(local trace.Result, recorded trace.JSON, isError bool) bool {
	if bytes.Equal(local.Content, recorded) {
		return local.Error == isError
	}
	local.Content = s.Redactor.JSON(s.Volatile.Result(local.Content, recorded))
	a, b := []byte(local.Text()), []byte((&trace.Result{Content: recorded}).Text())
	return local.Error == isError && (bytes.Equal(a, b) ||
		trace.Valid(a) == nil && trace.Valid(b) == nil && bytes.Equal(trace.Canonical(a), trace.Canonical(b)))
}

// ranAs says how the agent's own tool came by its result.
func (s *Session) ranAs(n int) verdict.Handling {
	how := verdict.Local
	if !s.log.Touched(n) {
		return how
	}
	call := s.log.Trace.Step(n).Call
	for _, step := range s.log.Trace.Steps[n:] {
		switch {
		case step.Parent != n:
		case step.RPC != nil && call.Names(toolOf(step.RPC)):
			return handlingOf(&trace.Result{From: step.RPC.From})
		default:
			how = verdict.OnTraffic
		}
	}
	return how
}

// finishCalls accounts for every call, and passes on to the take what its recording lacked.
func (s *Session) finishCalls() {
	s.finishRPCs()
	for n, c := range s.calls {
		if c.lent {
			c.handling = handlingOf(c.Result)
		}
		s.account(s.log.Trace.Step(n).Call.Tool, cmp.Or(c.handling, s.ranAs(n)))
	}
	if !s.take.Prompt {
		return
	}
	t := s.log.Trace
	for _, gap := range s.tape.Trace.Lacks {
		supplied := func(step *trace.Step) bool {
			m := step.Model
			return m != nil && (gap.What == trace.LacksModel && m.Request.Model != "" ||
				gap.What == trace.LacksRevision && m.Served != "" || gap.What == trace.LacksTools && m.Request.Tools != nil)
		}
		if gap.Step == 0 && !slices.ContainsFunc(t.Steps, supplied) {
			t.Lacks = append(t.Lacks, gap)
		}
	}
}
