package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Where the conventions keep a tool's call.
var (
	toolNameKeys   = []string{"gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name"}
	toolIDKeys     = []string{"gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id"}
	toolArgsKeys   = []string{"gen_ai.tool.call.arguments", "ai.toolCall.args", "ai.toolCall.input", "gcp.vertex.agent.tool_call_args", "tool_arguments", "input.value", "input", "langfuse.observation.input", "traceloop.entity.input"}
	toolResultKeys = []string{"gen_ai.tool.call.result", "ai.toolCall.result", "ai.toolCall.output", "gcp.vertex.agent.tool_response", "tool_response", "output.value", "output", "langfuse.observation.output", "traceloop.entity.output"}
)

// A spanRun builds a run from its spans. The model's spans tell the story; a
// tool's span adds only what they leave out, so that no call is counted twice.
type spanRun struct {
	*builder
	cutter  cutter
	history history
	// ran maps a call's step to its tool's span, and free lists the calls that have none yet.
	ran  map[int]*span
	free []*trace.Step
	// byID finds the latest call that a tool's span ran under an id.
	byID map[string]*trace.Step
	// carrier says which span and field first carried each call's result to the model.
	carrier map[int]string
	// alone holds the calls that no answer of a model shows, and threads their threads by parent.
	alone   []*span
	threads map[int]int
	// answers counts the model's steps; unread says why spans gave none, and failure why the last that failed did.
	answers int
	unread  []string
	failure string
}

func (b *builder) spans(spans []*span) error {
	spans = arrange(spans)
	r := &spanRun{builder: b, cutter: newCutter(spans), ran: map[int]*span{}, byID: map[string]*trace.Step{}, carrier: map[int]string{}, threads: map[int]int{}}
	for _, s := range innermost(spans) {
		var err error
		if s.kind == modelSpan {
			err = r.model(s)
		} else {
			r.tool(s)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
	}
	switch {
	case len(b.trace.Steps) > 0:
	case len(r.unread) > 0:
		return fmt.Errorf("there is nothing to replay: %s", r.unread[0])
	case r.failure != "":
		return fmt.Errorf("it holds only failed model requests, so there is nothing to replay; the last: %s", r.failure)
	default:
		return ErrNoAgent
	}
	r.results()
	r.account(spans)
	return nil
}

// ErrNoAgent says that a trace is of something else, such as a health check.
var ErrNoAgent = errors.New("none of its spans is a model request or a tool call")

// innermost returns the spans of models and tools, without those of a
// framework that only wraps a client's own span of the same request.
func innermost(spans []*span) []*span {
	wraps := map[*span]bool{}
	told := func(s *span) bool {
		input, _ := s.messages(inputKeys)
		return input.Exists()
	}
	for _, s := range spans {
		if s.kind != modelSpan {
			continue
		}
		for up := s.parent; up != nil && up.kind != toolSpan; up = up.parent {
			if up.kind == modelSpan && (told(s) || !told(up)) {
				wraps[up] = true
			} else if up.kind == modelSpan {
				wraps[s] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(spans), func(s *span) bool { return s.kind == otherSpan || wraps[s] })
}

func (r *spanRun) model(s *span) error {
	g := readGeneration(s, r.cutter)
	if g.unanswered != "" && s.failure != "" {
		r.failure = fmt.Sprintf("%s: %s", s, s.failure)
	} else if g.unanswered != "" {
		r.unread = append(r.unread, g.unanswered)
	}
	x, err := r.ask(g, &r.history)
	if err != nil {
		return err
	}
	for _, arrival := range x.Arrivals {
		r.carrier[arrival.Step.N] = fmt.Sprintf("%s, %s", s, g.inputField)
	}
	if g.unanswered != "" {
		return nil
	}
	r.within(x, r.parentOf(s, x.Parent))
	steps, err := r.answer(x, g, &r.history)
	if err != nil {
		return err
	}
	r.answers, r.failure = r.answers+1, ""
	steps[0].Millis = max(0, s.end.Sub(s.start).Milliseconds())
	// Pydantic AI says which tools only carry a structured answer.
	outputs := unquote(s.value("model_request_parameters")).Get("output_tools.#.name").Array()
	for _, call := range steps[1:] {
		if !call.Call.Provider {
			r.final[call.N] = slices.ContainsFunc(outputs, func(name gjson.Result) bool { return name.Str == call.Call.Tool })
			r.free = append(r.free, call)
			r.unanswered[call.N] = fmt.Sprintf("%s makes the call, and no tool's span or tool message holds its result", s)
		}
	}
	return nil
}

// parentOf returns the call inside which a span ran, or 0. Not every tracer
// nests a sub-agent below its tool, so the likely call counts while it was running.
func (r *spanRun) parentOf(s *span, likely int) int {
	if tool := s.above(isTool); tool != nil && tool.step != nil {
		return tool.step.N
	}
	if tool := r.ran[likely]; tool != nil && tool.end.After(tool.start) && !s.start.Before(tool.end) {
		return 0
	}
	return likely
}

func toolCall(s *span) trace.Call {
	output, _ := unwrap(unquote(s.value("output")))
	return trace.Call{
		ID:   cmp.Or(s.value(toolIDKeys...).String(), output.Get("tool_call_id").Str),
		Tool: cmp.Or(s.value(toolNameKeys...).Str, s.name, "unnamed"),
		Args: callArguments(s.value(toolArgsKeys...)),
	}
}

// tool finds the call that a tool's span ran.
func (r *spanRun) tool(s *span) {
	call, outer := toolCall(s), s.above(isTool)
	sameID := func(c *trace.Step) bool { return call.ID != "" && c.Call.ID == call.ID }
	sameTool := func(c *trace.Step) bool { return c.Call.Tool == call.Tool }
	awaited := func(c *trace.Step) bool { return sameTool(c) && c.Call.Result == nil }
	args := string(trace.Canonical(call.Args))
	sameCall := func(c *trace.Step) bool { return sameTool(c) && string(trace.Canonical(c.Call.Args)) == args }
	if outer != nil && outer.step != nil && (sameID(outer.step) || s.parent == outer && sameTool(outer.step)) {
		s.step = outer.step // two tracers saw one call
		return
	}
	for _, fits := range []func(*trace.Step) bool{
		func(c *trace.Step) bool { return sameID(c) && sameCall(c) }, sameID,
		func(c *trace.Step) bool { return awaited(c) && sameCall(c) }, sameCall, awaited,
	} {
		if n := slices.IndexFunc(r.free, fits); n >= 0 {
			s.step, r.ran[r.free[n].N], r.byID[call.ID] = r.free[n], s, r.free[n]
			r.free = slices.Delete(r.free, n, n+1)
			return
		}
	}
	if twin := r.byID[call.ID]; twin != nil && sameID(twin) && sameCall(twin) {
		s.step = twin // the same call, tried again or seen twice
		return
	}
	step := trace.Step{Turn: r.turn, Call: &call}
	switch {
	case call.Tool == "(merged tools)" || call.Tool == "(merged)":
		return // ADK's summary of parallel calls
	case outer != nil && outer.step != nil && r.answers > 0 && call.ID == "":
		s.step = outer.step // a helper that the tool's own code called
		return
	case outer != nil && outer.step != nil:
		step.Parent = outer.step.N
	}
	if r.threads[step.Parent] == 0 {
		r.threads[step.Parent] = r.log.NewThread()
	}
	step.Thread = r.threads[step.Parent]
	s.step = r.trace.Add(step)
	r.ran[s.step.N], r.byID[call.ID], r.alone = s, s.step, append(r.alone, s)
}

// results gives each call its whole result, or none. What the model was sent comes first.
func (r *spanRun) results() {
	for _, step := range r.trace.Steps {
		call, s := step.Call, r.ran[step.N]
		if call == nil || call.Provider {
			continue
		}
		if call.Result != nil && r.cutter.cut(call.Result.Text()) {
			call.Result, r.unanswered[step.N] = nil, r.carrier[step.N]+": the result is "+flaw(call.Result.Text())
			r.lack(trace.LacksText, step.N, r.unanswered[step.N])
		}
		if s == nil {
			continue
		}
		step.Millis = max(0, s.end.Sub(s.start).Milliseconds())
		v, field := s.get(toolResultKeys...)
		if field == "" {
			v, field = s.value("choice events").Get("0.content"), "choice events"
		}
		switch result := toolResult(v); {
		case call.Result != nil:
			// Only these protocols carry no mark of failure, which the request would then have shown.
			if parent := r.trace.Step(step.Parent); s.failure != "" && parent.Model.Protocol != anthropicShape.protocol().Name {
				call.Result = &trace.Result{Content: call.Result.Content, Error: true}
			}
		case present(v) && r.cutter.cut(result.Text()):
			r.unanswered[step.N] = fmt.Sprintf("%s, %s: the result is %s", s, field, flaw(result.Text()))
		case present(v):
			call.Result, result.Error = result, result.Error || s.failure != ""
		case s.failure != "":
			r.unanswered[step.N] = fmt.Sprintf("%s has no %s: %s", s, resultField(s), s.failure)
		case s.dropped > 0:
			r.unanswered[step.N] = fmt.Sprintf("%s has no %s: its exporter dropped %d attributes or events", s, resultField(s), s.dropped)
		case r.carrier[step.N] == "":
			r.unanswered[step.N] = fmt.Sprintf("%s has no %s, and no later request holds the result", s, resultField(s))
		}
	}
}

// resultField names the attribute in which a span's convention keeps a result.
func resultField(s *span) string {
	for _, pair := range [][2]string{{"gen_ai.tool.name", "gen_ai.tool.call.result"}, {"openinference.span.kind", "output.value"}, {"ai.toolCall.name", "ai.toolCall.result"}} {
		if s.value(pair[0]).Exists() {
			return pair[1]
		}
	}
	return "output"
}

// account says what is known of the run as a whole, and what is missing from it.
func (r *spanRun) account(spans []*span) {
	r.trace.Time = spans[0].start
	for _, why := range r.unread {
		r.lack(trace.LacksText, 0, why)
	}
	if r.failure != "" {
		r.lack(trace.LacksText, 0, "the last model request has no answer: "+r.failure)
	}
	for _, s := range r.alone {
		if _, field := s.get(toolArgsKeys...); field == "" {
			r.lack(trace.LacksText, s.step.N, fmt.Sprintf("%s does not hold the call's arguments", s))
		} else if r.cutter.cutAttribute(s, field) != "" {
			r.lack(trace.LacksText, s.step.N, fmt.Sprintf("%s, %s: the arguments are cut short", s, field))
		} else if r.answers > 0 {
			r.lack(trace.LacksText, s.step.N, fmt.Sprintf("%s runs a call that no answer of the model shows", s))
		}
	}
	if r.answers > 0 {
		return
	}
	r.lack(trace.LacksText, 0, "it holds tool calls but no model request with its messages, so it can be shown and compared, but not replayed")
	r.lack(trace.LacksInstructions, 0, "")
	if root := spans[0]; root.kind == otherSpan {
		var said transcript
		input := unquote(root.value("gen_ai.input.messages", "input.value", "input"))
		said.read(either(objectOnly(input).Get("messages"), input), wire.RoleUser)
		chat := chatShape.protocol()
		r.trace.Input = chat.Read(trace.Request{Messages: chat.Encode(said.messages...)}, nil).UserTurns()
		if output := root.value("output.value", "output"); output.Type == gjson.String {
			r.trace.End.Output = output.Str
		}
	}
}
