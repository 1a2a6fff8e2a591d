package trace

// An AddedTurn is a turn of the user's that Retake chose, in answer to a question that the recording did not have.
type AddedTurn struct {
	// Turn is its place in Input, from 1.
	Turn int `json:"turn"`
	// Step is the first step after it.
	Step int `json:"step"`
	// Recorded is the turn of the recording whose words it has, or 0 for a yes.
	Recorded int `json:"recorded,omitempty"`
}

// An Approval is the user's answer to a server that asked before it ran a tool.
type Approval struct {
	// Turn is the user's turn, from 1, in which the server asked.
	Turn     int    `json:"turn"`
	Tool     string `json:"tool"`
	Approved bool   `json:"approved"`
	// Added says that the recording held no answer, so Retake chose one.
	Added bool `json:"added,omitempty"`
}

// Answer returns "yes" or "no".
func (a Approval) Answer() string {
	if a.Approved {
		return "yes"
	}
	return "no"
}

// InputWithApprovals returns the input that records the run again: each turn, and then the approvals given in it.
func (t *Trace) InputWithApprovals() []string {
	var input []string
	for i, turn := range t.Input {
		input = append(input, turn)
		for _, approval := range t.Approvals {
			if approval.Turn == i+1 {
				input = append(input, approval.Answer())
			}
		}
	}
	return input
}
