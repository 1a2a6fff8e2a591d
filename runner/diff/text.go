package diff

import (
	"strings"
	"unicode"
)

const contextLines = 2

// Text compares two texts line by line. It returns nil only if they are equal.
// A final line feed counts as an empty last line.
func Text(old, new string) []Hunk {
	if old == new {
		return nil
	}
	var all []TextLine
	edit(lines(old), lines(new), func(op Op, text string) { all = append(all, TextLine{op, text}) })
	shown := make([]bool, len(all))
	for i, line := range all {
		if line.Op == Same {
			continue
		}
		for j := max(0, i-contextLines); j <= min(len(all)-1, i+contextLines); j++ {
			shown[j] = true
		}
	}
	var hunks []Hunk
	oldLine := 1
	newLine := 1
	for i, line := range all {
		if shown[i] {
			if i == 0 || !shown[i-1] {
				hunks = append(hunks, Hunk{OldLine: oldLine, NewLine: newLine})
			}
			hunk := &hunks[len(hunks)-1]
			hunk.Lines = append(hunk.Lines, line)
		}
		if line.Op != Added {
			oldLine++
		}
		if line.Op != Removed {
			newLine++
		}
	}
	return hunks
}

func lines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// A Span is a piece of text that is Same, Added or Removed.
type Span struct {
	Op   Op
	Text string
}

// Words compares two texts word by word. The spans that are not Added spell
// old, and those that are not Removed spell new.
func Words(old, new string) []Span {
	var spans []Span
	var text strings.Builder
	last := Same
	flush := func() {
		if text.Len() > 0 {
			spans = append(spans, Span{last, text.String()})
			text.Reset()
		}
	}
	edit(tokens(old), tokens(new), func(op Op, token string) {
		if op != last {
			flush()
			last = op
		}
		text.WriteString(token)
	})
	flush()
	return spans
}

// tokens splits text into words and single other characters.
func tokens(text string) []string {
	var list []string
	start := 0
	inWord := false
	for i, r := range text {
		word := wordRune(r)
		if i > 0 && (!word || !inWord) {
			list = append(list, text[start:i])
			start = i
		}
		inWord = word
	}
	if text != "" {
		list = append(list, text[start:])
	}
	return list
}

// wordRune reports whether r joins its neighbours in a word. In scripts that are
// written without spaces, each character stands alone.
func wordRune(r rune) bool {
	const firstThai = 0x0e00 // the lowest of those scripts
	if r >= firstThai && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
		return false
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}
