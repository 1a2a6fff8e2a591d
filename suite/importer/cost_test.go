package importer

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

// A longRun is a source whose step, with # for its number, can be repeated.
type longRun struct{ head, step, tail string }

func (l longRun) text(steps int) string {
	var text strings.Builder
	text.WriteString(l.head)
	for n := range steps {
		text.WriteString(strings.ReplaceAll(l.step, "#", fmt.Sprint(n)))
	}
	return text.String() + l.tail
}

// allocated counts the bytes that importing and encoding a source allocates.
func allocated(t *testing.T, text string, steps int) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run := all(text, Options{})[0]
	if run.Err != nil || len(run.Trace.Steps) < 2*steps {
		t.Fatal(tally([]Run{run}))
	}
	if _, err := trace.Encode(run.Trace, nil); err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestCostGrowsInProportionToARunsLength(t *testing.T) {
	const item = `{"type":"response_item","payload":`
	for name, run := range map[string]longRun{
		"messages": {"[" + user, `,{"role":"assistant","tool_calls":[{"id":"#","function":{"name":"f","arguments":"{}"}}]},{"role":"tool","tool_call_id":"#","content":"#"}`, "]"},
		"atif": {`{"steps":[{"source":"user","message":"Go."}`,
			`,{"source":"agent","model_name":"gemini-2","tool_calls":[{"tool_call_id":"#","function_name":"f"}],"observation":{"results":[{"content":"#"}]}}`, "]}"},
		"claude-code": {claudeLine("u", "", "user", `"Go."`) + "\n", linesOf(
			`{"type":"assistant","uuid":"a#","message":{"id":"#","model":"claude-4","content":`+using("#", "f", "{}")+`}}`,
			claudeLine("r#", "a#", "user", gave("#", "#"))), ""},
		"codex": {item + user + "}\n", linesOf(item+`{"type":"function_call","call_id":"#","name":"f","arguments":"{}"}}`,
			item+`{"type":"function_call_output","call_id":"#","output":"#"}}`), ""},
	} {
		t.Run(name, func(t *testing.T) {
			short := allocated(t, run.text(100), 100)
			if long := allocated(t, run.text(800), 800); long > 10*short {
				t.Errorf("8 times the length takes %d times the memory", long/short)
			}
		})
	}
}
