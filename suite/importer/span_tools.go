package importer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retake/retake/suite/trace"
)

// Where the conventions keep a tool's call.
var (
	toolNameKeys = []string{"gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"}
	toolIDKeys   = []string{"gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id"}
	toolArgsKeys = []string{
		"gen_ai.tool.call.arguments", "gen_ai.tool.args", "ai.toolCall.args", "ai.toolCall.input",
		"gcp.vertex.agent.tool_call_args", "tool_arguments", "input.value", "input", "langfuse.observation.input",
		"traceloop.entity.input",
	}
	toolResultKeys = []string{
		"gen_ai.tool.call.result", "gen_ai.output", "ai.toolCall.result", "ai.toolCall.output",
		"gcp.vertex.agent.tool_response", "tool_response", "output.value", "output", "langfuse.observation.output",
		"traceloop.entity.output",
	}
)

func toolCall(s *span) trace.Call {
	output, _ := unwrap(unquote(s.value("output")))
	return trace.Call{
		ID:   cmp.Or(s.value(toolIDKeys...).String(), output.text("tool_call_id")),
		Tool: cmp.Or(s.value(toolNameKeys...).Str, s.name, "unnamed"),
		Args: callArguments(s.value(toolArgsKeys...)),
	}
}

// A likeness compares the call that a tool's span ran with the calls that are steps.
type likeness struct {
	trace.Call
	canonicalArgs string
}

func (l likeness) sameID(s *trace.Step) bool   { return l.ID != "" && s.Call.ID == l.ID }
func (l likeness) sameTool(s *trace.Step) bool { return s.Call.Tool == l.Tool }
func (l likeness) awaited(s *trace.Step) bool  { return l.sameTool(s) && s.Call.Result == nil }
func (l likeness) sameCall(s *trace.Step) bool {
	return l.sameTool(s) && string(trace.Canonical(s.Call.Args)) == l.canonicalArgs
}

// best returns the index of the step that is most like the call, or -1.
func (l likeness) best(steps []*trace.Step) int {
	fromSurest := []func(*trace.Step) bool{
		func(s *trace.Step) bool { return l.sameID(s) && l.sameCall(s) },
		l.sameID,
		func(s *trace.Step) bool { return l.awaited(s) && l.sameCall(s) },
		l.sameCall,
		l.awaited,
	}
	for _, fits := range fromSurest {
		if n := slices.IndexFunc(steps, fits); n >= 0 {
			return n
		}
	}
	return -1
}

// tool finds the call that a tool's span ran.
func (r *spanRun) tool(s *span) {
	call := toolCall(s)
	like := likeness{call, string(trace.Canonical(call.Args))}
	var outerStep *trace.Step
	if outer := s.above(isTool); outer != nil && outer.step != nil {
		outerStep = outer.step
		if like.sameID(outerStep) || (s.parent == outer && like.sameTool(outerStep)) {
			s.step = outerStep // two tracers saw one call
			return
		}
	}
	if n := like.best(r.withoutSpan); n >= 0 {
		r.link(s, call.ID, r.withoutSpan[n])
		r.withoutSpan = slices.Delete(r.withoutSpan, n, n+1)
		return
	}
	switch earlier := r.byID[call.ID]; {
	case earlier != nil && like.sameID(earlier) && like.sameCall(earlier):
		s.step = earlier // the same call, tried again or seen twice
	case call.Tool == "(merged tools)" || call.Tool == "(merged)":
		// ADK's summary of parallel calls.
	case outerStep != nil && r.answers > 0 && call.ID == "":
		s.step = outerStep // a helper that the tool's own code called
	default:
		r.addUnasked(s, call, outerStep)
	}
}

func (r *spanRun) link(s *span, id string, step *trace.Step) {
	s.step = step
	r.toolSpans[step.N] = s
	r.byID[id] = step
}

// addUnasked adds a call that no answer of a model shows. parent is the call that it ran in, or nil.
func (r *spanRun) addUnasked(s *span, call trace.Call, parent *trace.Step) {
	step := trace.Step{Turn: r.turn, Call: &call}
	if parent != nil {
		step.Parent = parent.N
	}
	if r.unaskedThreads[step.Parent] == 0 {
		r.unaskedThreads[step.Parent] = r.log.NewThread()
	}
	step.Thread = r.unaskedThreads[step.Parent]
	r.link(s, call.ID, r.trace.Add(step))
	r.unasked = append(r.unasked, s)
}

// settleResults gives each call its whole result, or none. What the model was sent comes first.
func (r *spanRun) settleResults() {
	for _, step := range r.trace.Steps {
		call := step.Call
		if call == nil || call.Provider {
			continue
		}
		if call.Result != nil && r.limit.cut(call.Result.Text()) {
			r.unanswered[step.N] = r.carrier[step.N] + ": the result is " + flaw(call.Result.Text())
			r.lack(trace.LacksText, step.N, r.unanswered[step.N])
			call.Result = nil
		}
		s := r.toolSpans[step.N]
		if s == nil {
			continue
		}
		step.Millis = s.millis()
		if call.Result == nil {
			r.takeResult(step, s)
		} else if s.failure != "" && !r.marksFailures(step) {
			call.Result = &trace.Result{Content: call.Result.Content, Error: true}
		}
	}
}

// marksFailures reports whether the request that carried a call's result would have shown that it failed.
func (r *spanRun) marksFailures(call *trace.Step) bool {
	return r.trace.Step(call.Parent).Model.Protocol == anthropicShape.protocol().Name
}

// takeResult gives a call the result in its tool's span, or says why there is none.
func (r *spanRun) takeResult(step *trace.Step, s *span) {
	v, field := s.get(toolResultKeys...)
	if field == "" {
		field = choiceEvents
		v = s.value(choiceEvents).Get("0.content")
	}
	result := toolResult(v)
	noResult := fmt.Sprintf("%s has no %s", s, resultField(s))
	switch {
	case present(v) && r.limit.cut(result.Text()):
		r.unanswered[step.N] = fmt.Sprintf("%s, %s: the result is %s", s, field, flaw(result.Text()))
	case present(v):
		result.Error = result.Error || s.failure != ""
		step.Call.Result = result
	case s.failure != "":
		r.unanswered[step.N] = noResult + ": " + s.failure
	case s.dropped > 0:
		r.unanswered[step.N] = fmt.Sprintf("%s: its exporter dropped %d attributes or events", noResult, s.dropped)
	case r.carrier[step.N] == "":
		r.unanswered[step.N] = noResult + ", and no later request holds the result"
	}
}

// resultField names the attribute in which a span's convention keeps a result.
func resultField(s *span) string {
	switch {
	case s.has("gen_ai.tool.name"):
		return "gen_ai.tool.call.result"
	case s.has("openinference.span.kind"):
		return "output.value"
	case s.has("ai.toolCall.name"):
		return "ai.toolCall.result"
	}
	return "output"
}
