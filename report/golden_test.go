package report

import (
	"bytes"
	"testing"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

func terminal(r *verdict.Result, o TerminalOptions) string {
	var out bytes.Buffer
	must(0, Terminal(&out, r, o))
	return out.String()
}

func difference(c verdict.Case) string {
	var out bytes.Buffer
	must(0, Difference(&out, &c, TerminalOptions{}))
	return out.String()
}

func TestGolden(t *testing.T) {
	for name, r := range map[string]*verdict.Result{"regression": regression(), "no-model": noModel(), "doubtful": doubtful()} {
		golden(t, name+".txt", []byte(terminal(r, TerminalOptions{Width: 100})))
		golden(t, name+".md", Markdown(r, MarkdownOptions{}))
	}
	r := regression()
	golden(t, "regression.verbose.txt", []byte(terminal(r, TerminalOptions{Verbose: true})))
	golden(t, "regression.xml", must(JUnit(r)))
	golden(t, "crowd.md", Markdown(crowd(1000), MarkdownOptions{Limit: 5000, MoreURL: "https://ci.test/runs/7"}))
	r = decided(r.Cases[1])
	golden(t, "one.json", must(JSON(r)))
	golden(t, "one.colour.txt", []byte(terminal(r, TerminalOptions{Color: true})))
	_, body, _ := bytes.Cut(must(HTML(r)), []byte("<body>\n"))
	body, _, _ = bytes.Cut(body, []byte("<script>"))
	golden(t, "one.html", body)
}

func recording() *trace.Trace {
	t := &trace.Trace{
		Source: "openai", Origin: "run-7", Input: []string{"Refund order 7300000000000000001", "Thanks"},
		Lacks: []trace.Gap{{What: trace.LacksTools}, {What: trace.LacksResult, Step: 5, Detail: "the export cut it"}},
		End:   trace.End{Fault: trace.Crashed, Detail: "exit status 1", Output: "Traceback\nKeyError: 'id'\n"},
	}
	model := func(text string) {
		t.Add(trace.Step{Turn: 1, Thread: 1, Model: &trace.Model{
			Protocol: "openai-chat", Request: trace.Request{Model: "gpt-4o"}, Served: "gpt-4o-2024-08-06", Text: text, Usage: trace.Usage{Input: 900, Output: 40},
		}})
	}
	tool := func(name, args string, result *trace.Result) {
		t.Add(trace.Step{Turn: 1, Thread: 1, Parent: 1, Call: &trace.Call{Tool: name, Args: trace.JSON(args), Result: result}})
	}
	model("")
	tool("refund", `{"order":7300000000000000001,"all":true}`, &trace.Result{Content: trace.String(`{"ok": true}`)})
	t.Add(trace.Step{Turn: 1, Thread: 1, Parent: 2, HTTP: &trace.HTTP{Method: "POST", URL: "https://pay.test/refunds", Status: 200, Response: trace.Body("done")}})
	tool("think", `{}`, &trace.Result{Content: trace.String("")})
	tool("notify", `"{\"to\":"`, nil)
	model("It is refunded.")
	return t
}

func TestShow(t *testing.T) {
	var out bytes.Buffer
	must(0, Show(&out, recording(), &trace.Rules{Tools: map[string]trace.ToolRule{"think": {Effect: trace.EffectNone}}}, TerminalOptions{}))
	golden(t, "show.txt", out.Bytes())
	golden(t, "show.json", must(ShowJSON(recording())))
}
