package diff

import (
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"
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
		for j := max(0, i-contextLines); line.Op != Same && j <= min(len(all)-1, i+contextLines); j++ {
			shown[j] = true
		}
	}
	var hunks []Hunk
	oldLine, newLine := 1, 1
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
	start, inWord := 0, false
	for i, r := range text {
		word := wordRune(r)
		if i > 0 && (!word || !inWord) {
			list, start = append(list, text[start:i]), i
		}
		inWord = word
	}
	if text != "" {
		list = append(list, text[start:])
	}
	return list
}

// In scripts that are written without spaces each character stands alone.
func wordRune(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)) &&
		(r < 0x0e00 || !unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai))
}

// edit visits every item of both lists once, in order, removals before additions.
func edit(a, b []string, visit func(Op, string)) {
	i, j := 0, 0
	for _, m := range append(common(a, b), pair{len(a), len(b)}) {
		for ; i < m.old; i++ {
			visit(Removed, a[i])
		}
		for ; j < m.new; j++ {
			visit(Added, b[j])
		}
		if i < len(a) {
			visit(Same, a[i])
			i, j = i+1, j+1
		}
	}
}

// A pair holds an index into each side.
type pair struct{ old, new int }

// common returns a long common subsequence, rising on both sides.
// Of repeated items it keeps the first.
func common(a, b []string) []pair {
	var pairs []pair
	n := 0
	for ; n < min(len(a), len(b)) && a[n] == b[n]; n++ {
		pairs = append(pairs, pair{n, n})
	}
	// The library stops searching after 100 edits. Leaving out the items that
	// only one side has, and searching again in what it gave up on, keeps a
	// large edit readable.
	a2, aAt := alsoIn(a[n:], b[n:], n)
	b2, bAt := alsoIn(b[n:], a[n:], n)
	if len(a2) == 0 {
		return pairs
	}
	i, j := 0, 0
	for _, d := range append(lcs.DiffLines(a2, b2), lcs.Diff{Start: len(a2), End: len(a2), ReplStart: len(b2), ReplEnd: len(b2)}) {
		for ; i < d.Start; i, j = i+1, j+1 {
			pairs = append(pairs, pair{aAt[i], bAt[j]})
		}
		const longestRetry = 20_000 // each retry reads its part again
		if size := d.End - d.Start + d.ReplEnd - d.ReplStart; size < len(a2)+len(b2) && size <= longestRetry {
			for _, m := range common(a2[d.Start:d.End], b2[d.ReplStart:d.ReplEnd]) {
				pairs = append(pairs, pair{aAt[d.Start+m.old], bAt[d.ReplStart+m.new]})
			}
		}
		i, j = d.End, d.ReplEnd
	}
	return pairs
}

// alsoIn returns the items of a that b holds too, and their places in a plus offset.
func alsoIn(a, b []string, offset int) (items []string, at []int) {
	held := map[string]bool{}
	for _, item := range b {
		held[item] = true
	}
	for i, item := range a {
		if held[item] {
			items, at = append(items, item), append(at, offset+i)
		}
	}
	return items, at
}
