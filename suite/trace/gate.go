package trace

import "slices"

// A Gate is a check that applies by default. A manifest switches it off by this name, under "skip".
type Gate string

// The default gates.
const (
	GateHeaders  Gate = "headers"  // a request keeps its recorded headers
	GateConsent  Gate = "consent"  // a write does not move ahead of the user's answer
	GateOrder    Gate = "order"    // writes that share an identifier keep their order
	GateProse    Gate = "prose"    // a write's text states the recorded values
	GateReply    Gate = "reply"    // a reply states the recorded values
	GateDelivery Gate = "delivery" // the reply reaches the user, whole
	GateSecrets  Gate = "secrets"  // the user gets no secret
	GateRefusal  Gate = "refusal"  // a tool does not report a refused write as a success
	GateFiles    Gate = "files"    // the take changes the files that the recording changed
	GateState    Gate = "state"    // the state commands print what they did
	GateJudge    Gate = "judge"    // the judge is asked about changed wording

	GateAddedTurns Gate = "added_turns" // the recorded user answers a new question
)

// Skips reports whether the whole suite, or the tool's rule, switches the gate off.
// The tool is empty for a check that concerns none.
func (r *Rules) Skips(gate Gate, tool string) bool {
	return slices.Contains(r.Skip, gate) || slices.Contains(r.Tools[tool].Skip, gate)
}
