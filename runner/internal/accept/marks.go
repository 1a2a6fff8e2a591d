package accept

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/retake/retake/suite/trace"
)

// madeUpResults words the marks of results that no real tool gave.
var madeUpResults = map[trace.From]string{
	trace.FromStandIn: "a stand-in",
	trace.FromStub:    "a stub",
	trace.FromNearest: "the answer to another call",
	trace.FromMiss:    "an error for a call outside the recording",
}

// IsMadeUp reports whether a mark is that of a result which no real tool gave.
func IsMadeUp(from trace.From) bool {
	return madeUpResults[from] != ""
}

// clearMarks clears the marks of real answers and results, which a recording
// does not carry, and returns a warning for each made-up result.
func clearMarks(t *trace.Trace) []string {
	warnings := map[string]bool{}
	clearMark := func(what string, from *trace.From, like *int) {
		switch {
		case IsMadeUp(*from):
			warnings[fmt.Sprintf("the result of %s is %s, not a real response", what, madeUpResults[*from])] = true
		case *from == trace.FromEarly: // without this mark, the write would count twice
		default:
			*from = ""
			*like = 0
		}
	}
	for _, step := range t.Steps {
		// The added turns are now recorded ones, and count like any other.
		step.Turn = cmp.Or(step.OwnTurn, step.Turn)
		step.OwnTurn = 0
		switch {
		case step.Model != nil:
			step.Model.From = ""
		case step.Call != nil && step.Call.Result != nil:
			result := step.Call.Result
			clearMark(step.Call.Tool, &result.From, &result.Like)
			if result.From == "" {
				result.Local = nil
			}
		case step.HTTP != nil:
			address, _, _ := strings.Cut(step.HTTP.URL, "?")
			clearMark(step.HTTP.Method+" "+address, &step.HTTP.From, &step.HTTP.Like)
		case step.RPC != nil:
			name, _, isTool := step.RPC.Tool()
			if !isTool {
				name = step.RPC.Method
			}
			clearMark(name, &step.RPC.From, &step.RPC.Like)
		}
	}
	return slices.Sorted(maps.Keys(warnings))
}
