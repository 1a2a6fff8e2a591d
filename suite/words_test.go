package suite

import (
	"slices"
	"strings"
	"testing"
)

// A line that is accepted gives the same words once each is quoted.
func FuzzSplitWords(f *testing.F) {
	f.Add(`python3 "my agent.py" --say 'a "b"' C:\tools\x a\ b`)
	f.Add(`a | b "" $HOME`)
	f.Fuzz(func(t *testing.T, line string) {
		words, err := SplitWords(line)
		if err != nil {
			return
		}
		var quoted []string
		for _, word := range words {
			quoted = append(quoted, "'"+strings.ReplaceAll(word, "'", `'"'"'`)+"'")
		}
		if again, err := SplitWords(strings.Join(quoted, " ")); err != nil || !slices.Equal(again, words) {
			t.Errorf("%q gives %q, and %q gives %q, %v", line, words, quoted, again, err)
		}
	})
}
