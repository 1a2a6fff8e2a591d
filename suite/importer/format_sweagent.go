package importer

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/wire"
)

// A SWE-agent trajectory has the model's messages under "history", and tells
// the same as steps under "trajectory". A retrying agent's has such a pair for each attempt.

var sweCopies = []string{"trajectory", "replay_config", "info"}

func isSWEAgent(m members) bool {
	message := either(m.get("history"), m.get("attempts").Get("0.history")).Get("0")
	marked := first(message, "agent", "message_type").Exists() || m.get("trajectory").Get("0.action").Exists()
	return message.Get("role").Exists() && marked
}

func sweAttempts(v gjson.Result) []unreadRun {
	var runs []unreadRun
	for _, attempt := range either(listOnly(v.Get("attempts")), v).Array() {
		runs = append(runs, unreadRun{instanceID(v), []row{{Result: attempt}}})
	}
	return runs
}

func readSWEAgent(b *builder, rows []row) error {
	d := newDialogue()
	model := unquote(rows[0].Get("replay_config")).Get("agent.model")
	d.setup.model = model.Get("name").Str
	d.setup.params = parametersIn(model)
	actions := map[string]bool{}
	for _, r := range itemRows(rows[0].Get("history"), "message") {
		d.place = r.place
		m := membersOf(r.Result)
		role := roles[m.text("role")]
		if role == wire.RoleTool || role == "" {
			d.read(r.Result, wire.RoleUser)
			continue
		}
		parts := withCalls(d.parts(m.get("content")), callsBeside(m))
		switch {
		case m.get("is_demo").Bool():
			d.insert(role, parts)
		case role != wire.RoleAssistant:
			d.say(role, parts)
		default:
			actions[strings.TrimSpace(m.text("action"))] = true
			if e := d.answer(parts, reply{}); len(e.calls) == 0 && m.text("action") != "" {
				b.note("the model wrote its commands in replies, and not as calls, so none gates as a write")
			}
		}
	}
	if err := checkSWESteps(b, rows[0].Get("trajectory"), actions); err != nil {
		return err
	}
	return b.converse(d, nil)
}

// checkSWESteps fails if a step took an action that the history lacks. actions holds those that the history names.
func checkSWESteps(b *builder, steps gjson.Result, actions map[string]bool) error {
	if len(actions) == 1 && actions[""] {
		return nil // this history names none
	}
	for _, step := range itemRows(steps, "step") {
		action := strings.TrimSpace(step.Get("action").Str)
		switch {
		case action == "" || actions[action]:
		case strings.HasPrefix(action, "exit_"): // SWE-agent itself ends a run that is over its budget
		case step.Get("observation").Str == "":
			b.note("%s of its trajectory was rejected, and is not in its history", step.place)
		default:
			return fmt.Errorf("%s of its trajectory is not in its history, so a decision would be lost", step.place)
		}
	}
	return nil
}
