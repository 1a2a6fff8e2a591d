package verdict

import (
	"slices"

	"github.com/retake/retake/suite/trace"
)

// An AddedTurn is an answer that Retake gave in the recorded user's place.
type AddedTurn struct {
	// Asked is the reply that it answers. If a server asked for a tool's approval instead, Tool is set.
	Asked string `json:"asked,omitempty"`
	Tool  string `json:"tool,omitempty"`
	Text  string `json:"text"`
	// Recorded is the turn of the recording whose words Text has, or 0 for a yes.
	Recorded int `json:"recorded,omitempty"`
}

func addedTurns(t *trace.Trace) []AddedTurn {
	var list []AddedTurn
	for _, added := range t.AddedTurns {
		if added.Turn < 1 || added.Turn > len(t.Input) {
			continue
		}
		asked := replyBefore(t, added.Step)
		list = append(list, AddedTurn{Asked: asked, Text: t.Input[added.Turn-1], Recorded: added.Recorded})
	}
	for _, approval := range t.Approvals {
		if approval.Added {
			list = append(list, AddedTurn{Tool: approval.Tool, Text: approval.Answer()})
		}
	}
	return list
}

func replyBefore(t *trace.Trace, n int) string {
	for _, step := range slices.Backward(t.Steps) {
		if step.N < n && step.Model != nil && step.Parent == 0 {
			return step.Model.Text
		}
	}
	return ""
}
