package verdict

import (
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func TestWhichResultsReadAsErrors(t *testing.T) {
	for _, c := range []struct {
		why, content string
		want         bool
	}{
		{"LangChain's wording", `"Error: no such order"`, true},
		{"a log level", `"ERROR no such order"`, true},
		{"the word in any case", `"ERRor: no such order"`, true},
		{"a key after long data", `{"log":"` + strings.Repeat("ok ", 500) + `","error":"closed"}`, true},
		{"a Python exception", `"ValueError('no such order')"`, true},
		{"a Java exception", `"java.io.IOException: closed"`, true},
		{"a traceback", `"Traceback (most recent call last):"`, true},
		{"the Agents SDK's wording", `"An error occurred while running the tool."`, true},
		{"an object with a cause", `{"error":"no such order"}`, true},
		{"such an object as text", `"{\"error\": {\"code\": 402}}"`, true},
		{"text in a protocol's wrapper", `[{"type":"text","text":"error: no such order"}]`, true},
		{"after the wrapper's long notes", `[{"_meta":"` + strings.Repeat("ok ", 500) + `","text":"Error: closed"}]`, true},
		{"an object with no cause", `{"error":null,"id":7}`, false},
		{"the word later in a text", `"Filed a ticket about the error."`, false},
		{"a plain result", `"refunded"`, false},
	} {
		if got := readsAsError(&trace.Result{Content: trace.JSON(c.content)}); got != c.want {
			t.Errorf("%s: %s reads as an error: %t, want %t", c.why, c.content, got, c.want)
		}
	}
}
