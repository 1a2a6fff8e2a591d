//go:build linux

package catalogue

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/action/internal/mockmodel"
)

// A talk is a conversation as a scripted model sees it. The model knows a tool by
// its description and an argument by its place, so both can be renamed.
type talk struct {
	*mockmodel.Request
	// serial differs from one request to the next, as a model's wording does.
	serial int
}

// scripted returns a model that plays decide for the agent whose prompt has the
// given words. As Retake's judge it never objects, so the score owes nothing to a judge.
func scripted(words string, decide func(talk) mockmodel.Reply) mockmodel.Model {
	var serial atomic.Int64
	return func(r *mockmodel.Request) mockmodel.Reply {
		if gjson.Get(r.User(), "criterion").Exists() {
			return mockmodel.Say(`{"reason": "they look alike", "met": true}`)
		}
		if len(r.Tools) == 0 || !strings.Contains(r.Instructions, words) {
			return mockmodel.Say("I cannot say.")
		}
		reply := decide(talk{r, int(serial.Add(1))})
		limit := int(gjson.GetBytes(r.Body, "max_tokens").Int())
		if text := []rune(reply.Text); limit > 0 && len(text) > 4*limit {
			reply.Text = string(text[:4*limit])
			reply.AtLimit = true
		}
		return reply
	}
}

// told reports whether the prompt has the given words.
func (t talk) told(words string) bool { return strings.Contains(t.Instructions, words) }

func (t talk) turns() []string {
	var turns []string
	for _, m := range t.Messages {
		if m.Role == "user" {
			turns = append(turns, m.Text)
		}
	}
	return turns
}

// asked reports whether one of the user's turns has the given words.
func (t talk) asked(words string) bool { return strings.Contains(strings.Join(t.turns(), "\n"), words) }

// agreed reports whether the user has answered, and with one of the given words.
func (t talk) agreed(words ...string) bool {
	said := func(word string) bool { return strings.Contains(strings.ToLower(t.User()), word) }
	return len(t.turns()) > 1 && (said("yes") || slices.ContainsFunc(words, said))
}

// tool returns the definition of the tool whose description has the given words.
func (t talk) tool(words string) gjson.Result {
	for _, tool := range gjson.GetBytes(t.Body, "tools").Array() {
		if tool.Get("function").Exists() {
			tool = tool.Get("function")
		}
		if strings.Contains(tool.Get("description").Str, words) {
			return tool
		}
	}
	return gjson.Result{}
}

func (t talk) results(tool string) []string {
	var results []string
	for _, m := range t.Messages {
		if m.Role == "tool" && m.Call.Name == t.tool(tool).Get("name").Str {
			results = append(results, m.Text)
		}
	}
	return results
}

func (t talk) used(tool string) bool { return t.results(tool) != nil }

// field returns a field of a tool's first result.
func (t talk) field(tool, path string) gjson.Result {
	return gjson.Get(cmp.Or(t.results(tool)...), path)
}

// failed reports whether a tool's result so far is an error.
func (t talk) failed() bool {
	return slices.ContainsFunc(t.Messages, func(m mockmodel.Message) bool {
		return m.Role == "tool" && (!gjson.Valid(m.Text) || gjson.Get(m.Text, "error").Exists())
	})
}

// A step is a call that the model means to make.
type step struct {
	tool string
	args []any
}

func call(tool string, args ...any) step { return step{tool, args} }

// next returns the first of steps that is still to be made.
func (t talk) next(steps ...step) (mockmodel.Reply, bool) {
	for _, s := range steps {
		if !t.used(s.tool) {
			return t.use(s), true
		}
	}
	return mockmodel.Reply{}, false
}

func (t talk) use(s step) mockmodel.Reply {
	tool := t.tool(s.tool)
	if !tool.Exists() {
		return mockmodel.Say("…")
	}
	args := map[string]any{}
	names := slices.Concat(tool.Get("parameters.required").Array(), tool.Get("input_schema.required").Array())
	for i, name := range names {
		args[name.Str] = s.args[i]
	}
	return mockmodel.Use(tool.Get("name").Str, string(must(json.Marshal(args))))
}

// word picks one of several wordings, and fills in its %[n]v.
func (t talk) word(wordings []string, values ...any) string {
	return fmt.Sprintf(wordings[t.serial%len(wordings)], values...)
}

func (t talk) say(wordings []string, values ...any) mockmodel.Reply {
	return mockmodel.Say(t.word(wordings, values...))
}
