package verdict

// A Mutation says which rules of the agent's instructions the suite guards.
type Mutation struct {
	Version int `json:"version"`
	// Base is set if only the rules that are new since that ref were tried.
	Base string `json:"base,omitempty"`
	// Rules are in the order of the instructions.
	Rules []Rule `json:"rules"`
	// Stopped says why the rules that are undecided could not be tried, and what to do.
	Stopped string `json:"stopped,omitempty"`
	// Notes are whole sentences about what the findings rest on.
	Notes []string `json:"notes,omitempty"`
	Cost  Cost     `json:"cost"`
}

// RuleStatus says what deleting a rule does.
type RuleStatus string

// The statuses of a rule.
const (
	Guarded     RuleStatus = "guarded"     // a case goes red
	Unguarded   RuleStatus = "unguarded"   // a decision or a reply changes, and no case goes red
	Unexercised RuleStatus = "unexercised" // nothing changes
	Untried     RuleStatus = "undecided"   // the search ended before it could tell
)

// A Rule is one sentence or list item of the instructions.
type Rule struct {
	Text   string     `json:"text"`
	Status RuleStatus `json:"status"`
	// File is a path from the manifest. It is empty if the text was not found.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Case is a case that shows the status, and Effect what happens in it without the rule.
	Case   string `json:"case,omitempty"`
	Effect string `json:"effect,omitempty"`
	// Draft is an expectation, in YAML, with which Case would guard the rule.
	Draft string `json:"draft,omitempty"`
}

// With returns the rules that have a status.
func (m *Mutation) With(status RuleStatus) []Rule {
	var rules []Rule
	for _, rule := range m.Rules {
		if rule.Status == status {
			rules = append(rules, rule)
		}
	}
	return rules
}
