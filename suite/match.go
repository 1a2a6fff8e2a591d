package suite

import "regexp"

// A Pattern selects calls by tool and arguments.
type Pattern struct {
	// Tool is a tool's name, or a request's method and URL.
	Tool string
}

// A Phrase is sought in text.
type Phrase struct {
	re *regexp.Regexp
}
