package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A spanRun builds a run from its spans. The model's spans give the steps; a
// tool's span adds only what they leave out, so that no call is counted twice.
type spanRun struct {
	*requestLog
	limit   lengthLimit
	history history
	// toolSpans maps a call's step to its tool's span, and withoutSpan lists the calls that have none yet.
	toolSpans   map[int]*span
	withoutSpan []*trace.Step
	// byID finds the latest call that a tool's span ran under an id.
	byID map[string]*trace.Step
	// carrier says which span and field first carried each call's result to the model.
	carrier map[int]string
	// unasked holds the tools' spans whose call no answer of a model shows, and unaskedThreads their threads by parent.
	unasked        []*span
	unaskedThreads map[int]int
	// answers counts the model's steps. unread says why other spans of the model gave none.
	answers int
	unread  []string
	// failure says why the latest request failed, if none has been answered since.
	failure string
}

// spans builds a run from its spans, which may be in any order.
func (b *builder) spans(spans []*span) error {
	spans = arrange(spans)
	b.auditAsTraced(spans)
	if slices.ContainsFunc(spans, isAnyAgentRequest) {
		return readAnyAgent(b, spans)
	}
	r := &spanRun{
		requestLog: newRequestLog(b), limit: suspectLimit(spans), toolSpans: map[int]*span{},
		byID: map[string]*trace.Step{}, carrier: map[int]string{}, unaskedThreads: map[int]int{},
	}
	for _, s := range innermost(spans) {
		if s.kind == toolSpan {
			r.tool(s)
		} else if err := r.model(s); err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
	}
	if len(b.trace.Steps) == 0 {
		return r.whyNoSteps()
	}
	r.settleResults()
	r.nameMissing(spans)
	r.finish()
	b.trace.Time = spans[0].start
	return nil
}

// auditAsTraced tells the audit which attributes hold no decision of this run's model.
func (b *builder) auditAsTraced(spans []*span) {
	b.audit.traced = true
	for _, s := range spans {
		// A tool's values are data, and a request's history may be from an earlier run.
		for name, v := range s.attributes {
			if s.kind == toolSpan || isInputAttribute(name) {
				b.setAside(v)
			}
		}
		if input, _ := s.nested("llm.input_messages", "gen_ai.prompt"); input.Exists() {
			b.setAside(input)
		}
		// These may stand in the source in a form that the audit cannot search.
		if output, field := s.messages(modelOutputKeys); s.kind == modelSpan && field != "" {
			b.audit.extra = append(b.audit.extra, row{output, fmt.Sprintf("%s, %s", s, field)})
		}
	}
}

func isInputAttribute(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "input") || slices.Contains(modelInputKeys, name) || name == "ai.prompt"
}

func (r *spanRun) whyNoSteps() error {
	switch {
	case len(r.unread) > 0:
		return fmt.Errorf("there is nothing to replay: %s", r.unread[0])
	case r.failure != "":
		return fmt.Errorf("%w; the last: %s", errOnlyFailures, r.failure)
	}
	return ErrNoAgent
}

// innermost returns the spans of models and tools. Where a framework's span
// wraps a client's span of the same request, it keeps the client's, unless only
// the framework's holds the messages.
func innermost(spans []*span) []*span {
	holdsMessages := func(s *span) bool {
		input, _ := s.messages(modelInputKeys)
		return input.Exists()
	}
	redundant := map[*span]bool{}
	for _, s := range spans {
		if s.kind != modelSpan {
			continue
		}
		for up := s.parent; up != nil && up.kind != toolSpan; up = up.parent {
			switch {
			case up.kind != modelSpan:
			case holdsMessages(s) || !holdsMessages(up):
				redundant[up] = true
			default:
				redundant[s] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(spans), func(s *span) bool { return s.kind == otherSpan || redundant[s] })
}

func (r *spanRun) model(s *span) error {
	g := readGeneration(s, r.limit)
	if g.unanswered != "" && s.failure != "" {
		r.failure = fmt.Sprintf("%s: %s", s, s.failure)
	} else if g.unanswered != "" {
		r.unread = append(r.unread, g.unanswered)
	}
	x, err := r.ask(g)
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
	steps, err := r.answer(x, g)
	if err != nil {
		return err
	}
	r.answers++
	r.failure = ""
	steps[0].Millis = s.millis()
	// Pydantic AI says which tools only carry a structured answer.
	outputs := unquote(s.value("model_request_parameters")).Get("output_tools.#.name").Array()
	for _, step := range steps[1:] {
		if step.Call.Provider {
			continue
		}
		namesTool := func(name gjson.Result) bool { return name.Str == step.Call.Tool }
		r.final[step.N] = slices.ContainsFunc(outputs, namesTool)
		r.withoutSpan = append(r.withoutSpan, step)
		r.unanswered[step.N] = fmt.Sprintf("%s makes the call, and no tool's span or tool message holds its result", s)
	}
	return nil
}

// ask opens the exchange of a generation.
func (r *spanRun) ask(g *generation) (*wire.Exchange, error) {
	model, gaps := r.requested(g.reply.model, g.reply.served)
	r.history.extend(g)
	r.history.mend(g.input.messages)
	request, transport, err := g.request(model)
	if err != nil {
		return nil, err
	}
	p := g.shape.protocol()
	if !g.whole {
		var lacks []trace.Gap
		request, lacks = r.complete(p, request)
		gaps = append(gaps, lacks...)
	}
	x, err := r.open(p, request, transport, g.where)
	r.pending = slices.Concat(r.pending, g.gaps, gaps)
	return x, err
}

// answer closes the exchange of a generation, and returns the model's step and then its calls.
func (r *spanRun) answer(x *wire.Exchange, g *generation) ([]*trace.Step, error) {
	r.history.add(g)
	response := g.response
	if response == nil {
		response = g.shape.envelope(g.shape.protocol().Encode(g.output.messages...), g.reply, len(r.trace.Steps)+1)
	}
	steps, err := r.close(x, trace.Model{Answer: response, Served: g.reply.served})
	if err != nil {
		return nil, fmt.Errorf("its answer cannot be read: %w", err)
	}
	model := steps[0]
	if model.Model.Usage == (trace.Usage{}) {
		model.Model.Usage = g.reply.usage
	}
	if g.response == nil && g.output.messages != nil {
		for _, c := range providerCalls(g.output.messages[0].Parts) {
			step := trace.Step{Turn: model.Turn, Thread: model.Thread, Parent: model.N, Call: &c}
			steps = append(steps, r.trace.Add(step))
		}
	}
	return steps, nil
}

// parentOf returns the call inside which a span ran, or 0. Not every tracer
// nests a sub-agent below its tool, so the likely call counts while it was running.
func (r *spanRun) parentOf(s *span, likely int) int {
	if tool := s.above(isTool); tool != nil && tool.step != nil {
		return tool.step.N
	}
	tool := r.toolSpans[likely]
	if hadEnded := tool != nil && tool.end.After(tool.start) && !s.start.Before(tool.end); hadEnded {
		return 0
	}
	return likely
}

// nameMissing says what is missing from the run as a whole.
func (r *spanRun) nameMissing(spans []*span) {
	for _, why := range r.unread {
		r.lack(trace.LacksText, 0, why)
	}
	if r.failure != "" {
		r.lack(trace.LacksText, 0, "the last model request has no answer: "+r.failure)
	}
	for _, s := range r.unasked {
		switch _, field := s.get(toolArgsKeys...); {
		case field == "":
			r.lack(trace.LacksText, s.step.N, fmt.Sprintf("%s does not hold the call's arguments", s))
		case r.limit.cutAttribute(s, field) != "":
			r.lack(trace.LacksText, s.step.N, fmt.Sprintf("%s, %s: the arguments are cut short", s, field))
		case r.answers > 0:
			r.lack(trace.LacksText, s.step.N, fmt.Sprintf("%s runs a call that no answer of the model shows", s))
		}
	}
	if r.answers > 0 {
		return
	}
	r.lack(trace.LacksText, 0, "it holds tool calls but no model request with its messages, "+
		"so it can be shown and compared, but not replayed")
	r.lack(trace.LacksInstructions, 0, "")
	if spans[0].kind == otherSpan {
		r.readEnds(spans[0])
	}
}

// readEnds takes the run's input and output from its outermost span.
func (r *spanRun) readEnds(root *span) {
	var asked transcript
	input := unquote(root.value("gen_ai.input.messages", "input.value", "input"))
	asked.read(either(objectOnly(input).Get("messages"), input), wire.RoleUser)
	chat := chatShape.protocol()
	r.trace.Input = chat.Read(trace.Request{Messages: chat.Encode(asked.messages...)}, nil).UserTurns()
	r.trace.End.Output = root.value("output.value", "output").Str
}
