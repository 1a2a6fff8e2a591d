package intake

import (
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func TestPickDecision(t *testing.T) {
	decisions := []trace.Decision{
		{Step: 1, Kind: trace.KindReply},
		{Step: 2, Kind: trace.KindCall, Tool: "search", Key: "search BOS"},
		{Step: 4, Kind: trace.KindCall, Tool: "search", Key: "search DEN"},
		{Step: 6, Kind: trace.KindCall, Tool: "book", Key: "book DL88"},
		{Step: 8, Kind: trace.KindCall, Tool: "book", Key: "book DL88"},
		{Step: 9, Kind: trace.KindReply},
	}
	for choice, step := range map[string]int{"4": 4, "1": 1, "book": 8, "reply": 9} {
		if d, err := pickDecision(decisions, choice); err != nil || d.Step != step {
			t.Errorf("%q: got %+v, %v; want step %d", choice, d, err, step)
		}
	}
	for choice, want := range map[string]string{"search": "steps 2 and 4", "3": "none of the run's decisions", "Book": "none of"} {
		if _, err := pickDecision(decisions, choice); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got error %v, want one with %q", choice, err, want)
		}
	}
}
