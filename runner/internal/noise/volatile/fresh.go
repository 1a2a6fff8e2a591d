package volatile

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
)

// This file finds the ids and the times in which two runs' texts differ.

// A Fresh is an id or a time that a program makes anew on each run.
type Fresh struct {
	Old, New string
	// Start is where New stands in the new text.
	Start int
	// Shape is a regular expression for such values.
	Shape  string
	IsTime bool
}

const uuidShape = `[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`

// randomShape is a number with more decimals than an amount has, as Math.random gives.
const randomShape = `\d+\.\d{9,}`

// timeShapes are tried in this order. Each is short enough to be read in a manifest.
var timeShapes = []struct{ find, shape string }{
	{isoMoment, `\d{4}-\d\d-\d\d[T ][\d:.%A+Z-]*[\dZ]`},
	{compactMoment, compactMoment},
	{httpMoment, `\w{3}, [\w -]+ [\d:]{8} GMT`},
	{`\d{4}-\d\d-\d\d\b`, `\d{4}-\d\d-\d\d`},
	{`\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?\b`, `\d\d?:[\d:.]*\d`},
	{`(?:` + unixMoment + `)\b`, `\d{10,}(?:\.\d+)?`},
	{`\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds)\b`, `[\d.]+ ?(?:ms|seconds|secs?|s)`},
}

// tokens finds UUIDs, times, random numbers and words. Each but a word has a group, the times in the order of
// timeShapes.
var tokens = sync.OnceValue(func() *regexp.Regexp {
	expr := `(` + uuidShape + `)`
	for _, t := range timeShapes {
		expr += `|(` + t.find + `)`
	}
	return regexp.MustCompile(expr + `|(` + randomShape + `)|[A-Za-z0-9]+`)
})

// A token is a UUID, a time, a random number or a word.
type token struct {
	text string
	// gap is the text between the token before and this one.
	gap   string
	start int
	// shape is empty for a word.
	shape string
}

func (t token) isTime() bool { return t.shape != "" && t.shape != uuidShape && t.shape != randomShape }

// tokenize cuts a text into its tokens. The last is empty, and holds the end of the text as its gap.
func tokenize(text string) []token {
	var list []token
	done := 0
	for _, m := range tokens().FindAllStringSubmatchIndex(text, -1) {
		t := token{text: text[m[0]:m[1]], gap: text[done:m[0]], start: m[0]}
		if m[2] >= 0 {
			t.shape = uuidShape
		}
		for i, kind := range timeShapes {
			if m[4+2*i] >= 0 {
				t.shape = kind.shape
			}
		}
		if m[len(m)-1] >= 0 {
			t.shape = randomShape
		}
		list = append(list, t)
		done = m[1]
	}
	return append(list, token{gap: text[done:], start: len(text)})
}

// FreshIn returns the ids and times in which two texts differ, in order. It reports false if they differ in more.
func FreshIn(old, new string) (found []Fresh, ok bool) {
	if old == new {
		return nil, true
	}
	if found, ok := pairTokens(tokenize(old), tokenize(new)); ok {
		return found, true
	}
	return freshKey(old, new)
}

func pairTokens(old, new []token) (found []Fresh, ok bool) {
	if len(old) != len(new) {
		return nil, false
	}
	for i, is := range new {
		was := old[i]
		if was.gap != is.gap {
			return nil, false
		}
		if was.text == is.text {
			continue
		}
		f := Fresh{Old: was.text, New: is.text, Start: is.start, Shape: is.shape, IsTime: is.isTime()}
		if was.shape != is.shape || is.shape == "" {
			f.Shape = idShape(was.text, is.text)
			f.IsTime = false
		}
		if f.Shape == "" {
			return nil, false
		}
		found = append(found, f)
	}
	return found, true
}

// idShape returns the shape of two words that both look generated, or "".
func idShape(old, new string) string {
	const shortestHex, shortest, shortestNumber, long = 6, 8, 9, 16
	both := old + new
	isNumber := strings.Trim(both, "0123456789") == ""
	isHex := strings.Trim(both, "0123456789abcdef") == ""
	hasDigit := strings.ContainsAny(both, "0123456789")
	switch {
	case isNumber && min(len(old), len(new)) >= shortestNumber:
		return `\d+`
	case isNumber, len(old) != len(new):
		return ""
	case isHex && hasDigit && len(new) >= shortestHex:
		return fmt.Sprintf(`[0-9a-f]{%d}`, len(new))
	case len(new) >= long, len(new) >= shortest && (hasDigit || mixesCase(new)):
		return fmt.Sprintf(`[\w-]{%d}`, len(new))
	}
	return ""
}

func mixesCase(word string) bool {
	return strings.ContainsFunc(word[1:], unicode.IsUpper) && strings.ContainsFunc(word, unicode.IsLower)
}

// freshKey finds one id that has punctuation in it, as base64 and the names of temporary files have.
func freshKey(old, new string) (found []Fresh, ok bool) {
	const shortest, longest = 8, 128
	inKey := func(c byte) bool {
		return c < unicode.MaxASCII && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)))
	}
	if len(old) != len(new) {
		return nil, false
	}
	start := 0
	for old[start] == new[start] {
		start++
	}
	end := len(new)
	for old[end-1] == new[end-1] {
		end--
	}
	for start > 0 && inKey(new[start-1]) {
		start--
	}
	for end < len(new) && inKey(new[end]) {
		end++
	}
	f := Fresh{Old: old[start:end], New: new[start:end], Start: start, Shape: fmt.Sprintf(`[\w+/-]{%d}`, end-start)}
	foreign := func(r rune) bool {
		return r > unicode.MaxASCII || (!inKey(byte(r)) && !strings.ContainsRune("_+/-", r))
	}
	if len(f.New) < shortest || len(f.New) > longest || strings.ContainsFunc(f.Old+f.New, foreign) {
		return nil, false
	}
	// Two random keys have next to nothing in common, and two edited names much.
	alike := 0
	for i := range len(f.New) {
		if f.Old[i] == f.New[i] {
			alike++
		}
	}
	looksGenerated := strings.ContainsAny(f.Old+f.New, "0123456789") || mixesCase(f.New)
	if !looksGenerated || 2*alike > len(f.New) {
		return nil, false
	}
	return []Fresh{f}, true
}

// ClockIn returns the times in a text that are those of a run from start to end. A replay in the same second, minute
// or day gives them again, and so does not show that they are fresh.
func ClockIn(text string, start, end time.Time) []Fresh {
	var found []Fresh
	for _, t := range tokenize(text) {
		if t.isTime() && showsClock(t.text, start, end) {
			found = append(found, Fresh{Old: t.text, New: t.text, Start: t.start, Shape: t.shape, IsTime: true})
		}
	}
	return found
}

func showsClock(text string, start, end time.Time) bool {
	m, isMoment := readMoment(text)
	for _, zone := range []*time.Location{time.UTC, time.Local} {
		_, offset := start.In(zone).Zone()
		at := m.Add(-time.Duration(offset) * time.Second) // for a local time that does not name its zone
		if isMoment && !at.Before(start.Truncate(time.Minute)) && !at.After(end) {
			return true
		}
		for _, layout := range []string{time.DateOnly, time.TimeOnly, "15:04"} {
			if text == start.In(zone).Format(layout) || text == end.In(zone).Format(layout) {
				return true
			}
		}
	}
	return false
}
