package accept

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

// A sampleRun calls one tool and replies.
type sampleRun struct {
	prompt, id, signature, args, sent string
	tokens                            int
}

func (r sampleRun) trace() *trace.Trace {
	t := &trace.Trace{Source: "take", End: trace.End{Millis: int64(r.tokens)}}
	messages := []trace.JSON{trace.String(r.prompt)}
	model := func(answer, text string) {
		t.Add(trace.Step{Thread: 1, Millis: int64(r.tokens), Model: &trace.Model{
			Protocol: "openai-chat", Request: trace.Request{Messages: messages}, Text: text, Usage: trace.Usage{Input: r.tokens},
			Answer: fmt.Appendf(nil, `{"id":"answer-%d-%s","usage":{"input":%d},%s}`, len(t.Steps), r.id, r.tokens, answer),
		}})
	}
	call := fmt.Sprintf(`{"id":%q,"signature":%q,"input":%s}`, r.id, r.signature, r.args)
	model(`"content":[`+call+`]`, "")
	t.Add(trace.Step{Thread: 1, Parent: 1, Millis: int64(r.tokens), Call: &trace.Call{ID: r.id, Tool: "book", Args: trace.JSON(r.args)}})
	t.Add(trace.Step{Thread: 1, Parent: 2, HTTP: &trace.HTTP{Method: "POST", URL: "https://shop.test/", Body: trace.Body(r.sent)}})
	messages = append(messages, trace.JSON(call))
	model(`"content":"Done."`, "Done.")
	return t
}

func TestAnAcceptedTakeRewritesOnlyTheLinesThatChanged(t *testing.T) {
	recorded := sampleRun{prompt: "Book.", id: "call_old", args: `{"seat":1}`, tokens: 100}
	for _, row := range []struct {
		why     string
		edit    func(*sampleRun)
		lines   int
		keepsID bool
	}{
		{"only the prompt is new", func(*sampleRun) {}, 1, false},
		{"another argument", func(r *sampleRun) { r.args = `{"seat":2}` }, 4, true},
		{"a signature, which the next request repeats", func(r *sampleRun) { r.signature = "new" }, 4, true},
		{"the tool sent the id on", func(r *sampleRun) { r.sent = "key=" + r.id }, 5, true},
		{"the cost has grown", func(r *sampleRun) { r.tokens = 150 }, 5, true},
	} {
		run := sampleRun{prompt: "Book politely.", id: "call_new", args: recorded.args, tokens: 104}
		row.edit(&run)
		take := run.trace()
		keepUnchanged(take, recorded.trace())
		before, _ := trace.Encode(recorded.trace(), nil)
		after, err := trace.Encode(take, nil)
		if err != nil {
			t.Fatal(err)
		}
		rewritten := 0
		for line := range strings.Lines(string(after)) {
			if !strings.Contains(string(before), line) {
				rewritten++
			}
		}
		if rewritten != row.lines || strings.Contains(string(after), `"call_old"`) == row.keepsID {
			t.Errorf("%s: %d lines are new, want %d:\n%s", row.why, rewritten, row.lines, after)
		}
	}
}
