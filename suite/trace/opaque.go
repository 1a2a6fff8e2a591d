package trace

import "strings"

// Opaque reports whether text is a file in base64, bare or as a data URL, such as
// a screenshot. Searching it for dates or credentials is slow, and finds only chance matches.
func Opaque(text string) bool {
	const shortest, longestHeader = 4 << 10, 128
	if len(text) < shortest {
		return false
	}
	if header, _, ok := strings.Cut(text[:longestHeader], ";base64,"); ok && strings.HasPrefix(header, "data:") {
		text = text[len(header)+len(";base64,"):]
	}
	text = strings.TrimRight(text, "=")
	for i := range len(text) {
		if !base64Alphabet[text[i]] {
			return false
		}
	}
	return true
}

var base64Alphabet = func() (member [256]bool) {
	for c := range member {
		member[c] = isAlnum(byte(c)) || c == '+' || c == '/'
	}
	return member
}()
