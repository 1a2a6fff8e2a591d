package verdict

import (
	"fmt"
	"strings"
	"unicode"
)

// ShellWord quotes text as one word of a command that a report suggests. The
// word holds only printable characters, and nothing that the Actions log obeys.
func ShellWord(text string) string {
	switch {
	case text != "" && !strings.ContainsFunc(text, needsQuotes):
		return text
	case !strings.ContainsFunc(text, unprintable):
		return "'" + strings.NewReplacer("'", `'\''`, "##[", "##''[").Replace(text) + "'"
	}
	// A quote is spelled as a byte too, so that a shell without $'...' still sees one word.
	var out strings.Builder
	for _, b := range []byte(text) {
		if b > unicode.MaxASCII || needsQuotes(rune(b)) {
			fmt.Fprintf(&out, `\x%02x`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return "$'" + out.String() + "'"
}

func unprintable(r rune) bool {
	invisible := unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	return invisible || !unicode.IsPrint(r) || r == unicode.ReplacementChar
}

func needsQuotes(r rune) bool {
	plain := unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-./+", r)
	return !plain || unprintable(r)
}
