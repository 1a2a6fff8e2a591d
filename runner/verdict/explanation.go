package verdict

import "fmt"

// An Explanation says which part of a change moved a case's decision.
type Explanation struct {
	Version int `json:"version"`
	// Case is the take that was explained.
	Case Case `json:"case"`
	// Cause is the finding in a sentence, or why there is none.
	Cause string `json:"cause"`
	// Undecided says that the search could not be made or finished.
	Undecided bool `json:"undecided,omitempty"`
	// Parts is a smallest set of parts that moves the decision.
	Parts []Part `json:"parts"`
	Cost  Cost   `json:"cost"`
}

// A Part is one piece of a change. Old is empty for something added, and New for something removed.
type Part struct {
	// Kind is "instructions" (one line of them), "tool", "parameter" or "model".
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
	// File is a path from the manifest. For a removed line, Line is the one before it.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// String puts the part into words.
func (p Part) String() string {
	how := "edited"
	value := p.New
	switch {
	case p.Old == "":
		how = "added"
	case p.New == "":
		how = "removed"
		value = p.Old
	}
	var text string
	switch p.Kind {
	case "instructions":
		text = fmt.Sprintf(`the %s line "%s"`, how, clip(value, 200))
	case "model":
		text = "the change of model to " + p.New
	default:
		text = fmt.Sprintf("the %s %s %s", how, p.Kind, p.Name)
	}
	if p.File != "" {
		text += fmt.Sprintf(" (%s:%d)", p.File, p.Line)
	}
	return text
}
