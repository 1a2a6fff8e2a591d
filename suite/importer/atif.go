package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// ATIF is Harbor's Agent Trajectory Interchange Format: a run's steps, each said once.

func isATIF(v gjson.Result) bool {
	return v.IsObject() && v.Get("steps").IsArray() && (strings.HasPrefix(v.Get("schema_version").Str, "ATIF") || v.Get("steps.0.source").Exists())
}

func atifID(v gjson.Result) string { return first(v, "trajectory_id", "session_id").String() }

func readATIF(b *builder, rows []gjson.Result) error {
	b.trace.Time = parseTime(rows[0].Get("steps.0.timestamp"))
	return b.trajectory(rows[0], 0)
}

// A trajectory is one agent's conversation, inside the call at step parent or in none.
type trajectory struct {
	*builder
	parent   int
	model    string
	tools    trace.JSON
	said     transcript
	embedded []gjson.Result
}

func (b *builder) trajectory(v gjson.Result, parent int) error {
	steps := v.Get("steps").Array()
	if len(steps) > maxMessages/2 {
		return errTooLong
	}
	t := &trajectory{builder: b, parent: parent, model: v.Get("agent.model_name").Str,
		tools: toolDefinitions(v.Get("agent.tool_definitions").Array()), embedded: v.Get("subagent_trajectories").Array()}
	for i, step := range steps {
		where := fmt.Sprintf("ATIF step %d", cmp.Or(step.Get("step_id").Int(), int64(i+1)))
		if err := t.step(step, where); err != nil {
			return fmt.Errorf("%s: %w", where, err)
		}
	}
	if parent == 0 {
		chat := chatShape.protocol()
		b.trace.Input = chat.Read(trace.Request{Messages: chat.Encode(t.said.messages...)}, nil).UserTurns()
	}
	if next := v.Get("continued_trajectory_ref").Str; next != "" {
		b.lack(trace.LacksText, 0, fmt.Sprintf("the run goes on in %s; import that as well", next))
	}
	for _, unclaimed := range t.embedded {
		if err := b.trajectory(unclaimed, parent); err != nil {
			return err
		}
	}
	return nil
}

func (t *trajectory) step(v gjson.Result, where string) error {
	role := roles[v.Get("source").Str]
	if role == "" {
		return fmt.Errorf("unknown source %q; use system, user or agent", v.Get("source").Str)
	}
	t.said.lost = nil
	message := wire.Message{Role: role, Parts: t.said.parts(v.Get("message"))}
	var ids []string
	for _, call := range v.Get("tool_calls").Array() {
		part := callPart(call)
		message.Parts, ids = append(message.Parts, part), append(ids, part.Call.ID)
	}
	var calls []*trace.Step
	if role == wire.RoleAssistant && !v.Get("is_copied_context").Bool() {
		var err error
		if calls, err = t.generate(v, message, where); err != nil {
			return err
		}
	}
	if message.Parts != nil {
		t.said.messages = append(t.said.messages, message)
	}
	if v.Get("extra.context_management.boundary").Str == "replace" {
		t.lack(trace.LacksText, 0, where+" replaced the history with a summary, so the requests after it are not known exactly")
	}
	results := v.Get("observation.results").Array()
	var loose []wire.Part
	for _, result := range results {
		id := result.Get("source_call_id")
		n := slices.Index(ids, id.String())
		if !present(id) && len(ids) == 1 && len(results) == 1 {
			n = 0
		}
		var call *trace.Step
		if n >= 0 && n < len(calls) {
			call = calls[n]
		}
		if content := result.Get("content"); n < 0 {
			loose = append(loose, t.said.parts(content)...)
		} else if present(content) {
			part := wire.Part{Kind: wire.PartResult, Call: trace.Call{ID: ids[n], Result: toolResult(content)}}
			if t.said.add(wire.RoleTool, []wire.Part{part}); call != nil {
				call.Call.Result = part.Call.Result
			}
		}
		if err := t.delegate(result.Get("subagent_trajectory_ref").Array(), call, where); err != nil {
			return err
		}
	}
	// An agent that calls no tools is shown its terminal as the user's next message.
	if t.said.add(wire.RoleUser, loose); t.said.lost != nil {
		t.lack(trace.LacksText, 0, fmt.Sprintf("%s refers to content that it does not hold: %s", where, strings.Join(t.said.lost, ", ")))
	}
	return nil
}

// generate logs an agent's step as a model's answer, and returns its calls.
func (t *trajectory) generate(v gjson.Result, message wire.Message, where string) ([]*trace.Step, error) {
	g := &generation{where: where, model: cmp.Or(v.Get("model_name").Str, t.model), tools: t.tools,
		input: transcript{messages: t.said.messages}, output: transcript{messages: []wire.Message{message}}}
	g.reply.usage = trace.Usage{Input: int(v.Get("metrics.prompt_tokens").Int()), Output: int(v.Get("metrics.completion_tokens").Int())}
	if dated().MatchString(g.model) {
		g.reply.served = g.model
	}
	x, err := t.ask(g, &history{})
	if err != nil {
		return nil, err
	}
	t.within(x, t.parent)
	steps, err := t.answer(x, g, &history{})
	if err != nil {
		return nil, err
	}
	for _, call := range steps[1:] {
		t.unanswered[call.N] = fmt.Sprintf("%s has no observation for the call %s", where, call.Call.ID)
	}
	return steps[1:], nil
}

// delegate logs the sub-agents that ran inside a call, which may be nil.
func (t *trajectory) delegate(refs []gjson.Result, call *trace.Step, where string) error {
	parent := t.parent
	if call != nil {
		parent = call.N
	}
	var elsewhere []string
	for _, ref := range refs {
		n := slices.IndexFunc(t.embedded, func(v gjson.Result) bool { return atifID(v) == atifID(ref) })
		if n < 0 {
			elsewhere = append(elsewhere, cmp.Or(ref.Get("trajectory_path").Str, atifID(ref)))
			continue
		}
		sub := t.embedded[n]
		t.embedded = slices.Delete(t.embedded, n, n+1)
		if err := t.trajectory(sub, parent); err != nil {
			return err
		}
	}
	if elsewhere != nil {
		t.lack(trace.LacksText, parent, fmt.Sprintf("%s ran sub-agents whose steps are elsewhere: %s", where, strings.Join(elsewhere, ", ")))
	}
	return nil
}
