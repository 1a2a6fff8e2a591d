package delivery

import (
	"slices"
	"strings"
)

// RunsTogether reports whether the output has lost the spaces between many of a reply's words, as it does if code
// trims each piece of a stream.
func (o *Output) RunsTogether(reply string) bool {
	const fewest, oneIn = 2, 5
	if o.contains(reply) {
		return false
	}
	words := strings.Fields(reply)
	joined := 0
	for i := 1; i < len(words); i++ {
		bothAreWords := HasWords(words[i-1]) && HasWords(words[i]) // a renderer may drop the space beside a sign
		apart := words[i-1] + " " + words[i]
		together := words[i-1] + words[i]
		if bothAreWords && o.contains(together) && !o.contains(apart) && !strings.Contains(reply, together) {
			joined++
		}
	}
	return joined >= fewest && joined*oneIn >= len(words)-1
}

func (o *Output) contains(part string) bool {
	return slices.ContainsFunc(o.Texts, func(text string) bool { return strings.Contains(text, part) })
}
