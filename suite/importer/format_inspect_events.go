package importer

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// An inspectEvent is a request to a model or a tool's run.
type inspectEvent struct {
	members
	// id is its own, and parent that of the tool's run inside which it happened.
	id, parent string
}

// solverEvents returns the model's and the tools' events in order, without those of the scorers.
func solverEvents(all gjson.Result) []inspectEvent {
	w := eventWalk{scoring: map[string]bool{}, toolAbove: map[string]string{}}
	w.walk(all, "")
	return w.events
}

// An eventWalk follows how events nest: in spans, or in older logs between steps and below a tool's event.
type eventWalk struct {
	events []inspectEvent
	// scoring holds the spans that are a scorer's, and inScorerStep says the same of the open step.
	scoring      map[string]bool
	inScorerStep bool
	// toolAbove finds the nearest tool's span around a span, or that span itself.
	toolAbove map[string]string
	// openTools holds the tools' spans that await their event.
	openTools []inspectEvent
}

func (w *eventWalk) walk(events gjson.Result, parent string) {
	for _, v := range listOnly(events).ForEach {
		m := membersOf(v)
		kind := m.text("event")
		isScorer := m.text("type") == "scorer" || m.text("type") == "scorers" || m.text("name") == "scorers"
		e := inspectEvent{m, fmt.Sprint(len(w.events) + 1), cmp.Or(w.toolAbove[m.text("span_id")], parent)}
		switch {
		case kind == "span_begin":
			w.beginSpan(m, isScorer)
		case kind == "step" && isScorer:
			w.inScorerStep = m.text("action") == "begin"
		case w.inScorerStep || w.scoring[m.text("span_id")]:
		case kind == "tool":
			if len(w.openTools) > 0 {
				e.id = w.openTools[0].id
				e.parent = cmp.Or(w.openTools[0].parent, parent)
				w.openTools = w.openTools[1:]
			}
			w.events = append(w.events, e)
			inside := e.id
			if m.has("agent") { // after a handoff the same conversation goes on, in no call
				inside = e.parent
				w.toolAbove[e.id] = inside
			}
			w.walk(m.get("events"), inside)
		case kind == "model":
			w.events = append(w.events, e)
		default:
			w.walk(m.get("events"), parent)
		}
	}
}

func (w *eventWalk) beginSpan(m members, isScorer bool) {
	id := m.text("id")
	outer := m.text("parent_id")
	w.scoring[id] = isScorer || w.scoring[outer]
	w.toolAbove[id] = w.toolAbove[outer]
	if m.text("type") == "tool" && !w.scoring[id] {
		w.openTools = append(w.openTools, inspectEvent{id: id, parent: w.toolAbove[outer]})
		w.toolAbove[id] = id
	}
}

// readEvents reads a sample with several conversations, such as those of sub-agents, as a tracer's spans.
func (s *inspectSample) readEvents() error {
	var spans []*span
	size := 0
	for _, e := range s.events {
		next := newSpan(e.id, e.parent, e.text("model", "function"))
		next.start = parseTime(e.get("timestamp"))
		next.end = parseTime(e.get("completed"))
		next.failure = first(e.get("error"), "message", "@this").Str
		if e.text("event") == "tool" {
			next.kind = toolSpan
			next.set("tool.id", e.get("id"))
			next.set("input", s.resolved(e.get("arguments")))
			next.set("output", s.resolved(e.get("result")))
		} else {
			s.fillModelSpan(next, e.members)
		}
		size += len(next.value(modelInputKeys...).Raw)
		if size > maxRecord {
			return errTooLong
		}
		spans = append(spans, next)
	}
	s.setAside(s.sample.Get("input"))                                // the data set's examples
	s.setAsideText(s.sample.Get("messages"), s.sample.Get("output")) // the solver's code may have written some
	return s.spans(spans)
}

func (s *inspectSample) fillModelSpan(next *span, event members) {
	var input []trace.JSON
	for _, message := range event.get("input").Array() {
		input = append(input, rawjson.Of(message))
	}
	for _, ref := range event.get("input_refs").Array() {
		end := min(max(0, int(ref.Get("1").Int())), len(s.pool))
		for _, message := range s.pool[min(max(0, int(ref.Get("0").Int())), end):end] {
			input = append(input, rawjson.Of(message))
		}
	}
	output := event.get("output")
	next.kind = modelSpan
	next.set("gen_ai.input.messages", s.resolved(gjson.ParseBytes(rawjson.List(input...))))
	next.set("gen_ai.output.messages", s.resolved(output.Get("choices.0.message")))
	next.set("gen_ai.request.model", gjson.ParseBytes(rawjson.String(withoutProvider(event.text("model")))))
	next.set("gen_ai.response.model", output.Get("model"))
	next.set("usage", output.Get("usage"))
	next.set("tools", s.resolved(event.get("tools")))
	next.set("parameters", event.get("config"))
}
