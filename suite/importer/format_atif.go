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

func isATIF(m members) bool {
	steps := m.get("steps")
	return steps.IsArray() && (strings.HasPrefix(m.text("schema_version"), "ATIF") || steps.Get("0.source").Exists())
}

func atifID(v gjson.Result) string { return first(v, "trajectory_id", "session_id").String() }

func readATIF(b *builder, rows []row) error {
	b.trace.Time = firstTime(rows, "steps.0.timestamp")
	agents, err := readTrajectory(b, rows[0].Result)
	if err != nil {
		return err
	}
	return b.converseAll(agents)
}

// A trajectory is one agent's steps.
type trajectory struct {
	*builder
	*dialogue
	// embedded holds the sub-agents' trajectories to which no step has referred yet.
	embedded []gjson.Result
	// beside holds the sub-agents that ran in none of the agent's calls.
	beside []*dialogue
}

// readTrajectory returns the agent's dialogue, and then those of the sub-agents that ran in none of its calls.
func readTrajectory(b *builder, v gjson.Result) ([]*dialogue, error) {
	t := &trajectory{builder: b, dialogue: newDialogue(), embedded: v.Get("subagent_trajectories").Array()}
	t.setup.model = v.Get("agent.model_name").Str
	t.setup.tools = toolDefinitions(v.Get("agent.tool_definitions").Array())
	for i, step := range v.Get("steps").Array() {
		t.place = fmt.Sprintf("ATIF step %d", cmp.Or(step.Get("step_id").Int(), int64(i+1)))
		if err := t.step(step); err != nil {
			return nil, fmt.Errorf("%s: %w", t.place, err)
		}
	}
	if next := v.Get("continued_trajectory_ref").Str; next != "" {
		b.lack(trace.LacksText, 0, fmt.Sprintf("the run goes on in %s; import that as well", next))
	}
	for _, unclaimed := range t.embedded {
		agents, err := readTrajectory(b, unclaimed)
		if err != nil {
			return nil, err
		}
		t.beside = append(t.beside, agents...)
	}
	return append([]*dialogue{t.dialogue}, t.beside...), nil
}

func (t *trajectory) step(v gjson.Result) error {
	role := roles[v.Get("source").Str]
	if role == "" {
		return fmt.Errorf("unknown source %q; use system, user or agent", v.Get("source").Str)
	}
	parts := withCalls(t.parts(v.Get("message")), v.Get("tool_calls").Array())
	t.latest = nil
	switch {
	case role != wire.RoleAssistant:
		t.say(role, parts)
	case v.Get("is_copied_context").Bool():
		t.insert(role, parts)
	default:
		t.answer(parts, replyFrom(cmp.Or(v.Get("model_name").Str, t.setup.model), v.Get("metrics")))
	}
	if v.Get("extra.context_management.boundary").Str == "replace" {
		t.lack(trace.LacksText, 0,
			t.place+" replaced the history with a summary, so the requests after it are not known exactly")
	}
	return t.observe(v.Get("observation.results").Array())
}

// observe gives the step's calls their results and their sub-agents.
func (t *trajectory) observe(results []gjson.Result) error {
	calls := t.latest
	var terminal []wire.Part
	for _, result := range results {
		id := result.Get("source_call_id")
		n := slices.IndexFunc(calls, func(c *call) bool { return c.ID == id.String() })
		if !present(id) && len(calls) == 1 && len(results) == 1 {
			n = 0
		}
		var caller *call
		if n >= 0 {
			caller = calls[n]
		}
		err := t.delegate(caller, result.Get("subagent_trajectory_ref").Array())
		if err != nil {
			return err
		}
		content := result.Get("content")
		if caller == nil {
			terminal = append(terminal, t.parts(content)...)
		} else if present(content) {
			caller.Result = toolResult(content)
		}
	}
	for _, c := range calls {
		c.missing = fmt.Sprintf("%s has no observation for the call %s", t.place, c.ID)
	}
	// An agent that calls no tools is shown its terminal as the user's next message.
	t.say(wire.RoleUser, terminal)
	return nil
}

// delegate reads the sub-agents to which a result refers. caller is the call that they ran in, or nil.
func (t *trajectory) delegate(caller *call, refs []gjson.Result) error {
	var elsewhere []string
	for _, ref := range refs {
		n := slices.IndexFunc(t.embedded, func(v gjson.Result) bool { return atifID(v) == atifID(ref) })
		if n < 0 {
			elsewhere = append(elsewhere, cmp.Or(ref.Get("trajectory_path").Str, atifID(ref)))
			continue
		}
		agents, err := readTrajectory(t.builder, t.embedded[n])
		if err != nil {
			return err
		}
		if caller != nil {
			caller.agents = append(caller.agents, agents...)
		} else {
			t.beside = append(t.beside, agents...)
		}
		t.embedded = slices.Delete(t.embedded, n, n+1)
	}
	gap := fmt.Sprintf("%s ran sub-agents whose steps are elsewhere: %s", t.place, strings.Join(elsewhere, ", "))
	if elsewhere != nil && caller != nil {
		caller.incomplete = gap
	} else if elsewhere != nil {
		t.lack(trace.LacksText, 0, gap)
	}
	return nil
}
