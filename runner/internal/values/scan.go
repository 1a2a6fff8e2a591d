package values

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A reader returns the value with which text begins. Its Text is a prefix of text.
type reader func(text string) (Value, bool)

// readers are tried in this order at the start of each word, the most telling shapes first.
var readers = []reader{
	readEmail, readLink, readDate, readTime, readAccount, readPhone, readStreet, readFrequency, readMeasure,
	readID, readCode,
}

// reach is how far a reader sees, which keeps the whole scan linear.
const reach = 512

// A span is a value and its place in the text.
type span struct {
	Value
	start, end int
}

func scan(text string) []Value {
	var spans []span
	for at := 0; at < len(text); {
		v, ok := readAt(text, at)
		if !ok {
			at += max(len(firstWord(text[at:])), runeSize(text[at:]))
			continue
		}
		spans = append(spans, span{v, at, at + len(v.Text)})
		at += len(v.Text)
	}
	spans = withoutListMarkers(text, withoutHomonyms(text, spans))
	implyUngrouped(text, spans)
	var found []Value
	for _, s := range spans {
		s.place(text[max(0, s.start-nearby):s.start], text[s.end:min(len(text), s.end+nearby)])
		found = append(found, s.Value)
	}
	return found
}

func readAt(text string, at int) (Value, bool) {
	rest := text[at:min(len(text), at+reach)]
	first := firstRune(rest)
	isSign := first == '-' && strings.ContainsRune(" \n(:", lastRune("\n"+text[max(0, at-1):at]))
	isPoint := first == '.' && (at == 0 || text[at-1] == ' ')
	mayStart := unicode.In(first, unicode.L, unicode.Nd, unicode.Sc) || strings.ContainsRune("+(@%", first)
	if !mayStart && !isSign && !isPoint {
		return Value{}, false
	}
	for _, read := range readers {
		v, ok := read(rest)
		after := rest[len(v.Text):]
		// Only a timestamp has two values in one word.
		isTimestamp := v.Kind == Date && strings.HasPrefix(after, "T")
		if ok && (isTimestamp || !splitsWord(v.Text, after)) {
			return v, true
		}
	}
	return Value{}, false
}

// withoutHomonyms drops the words that are a number only in another language than the text's.
func withoutHomonyms(text string, spans []span) []span {
	for homonym, marks := range languageMarks {
		isHomonym := func(s span) bool { return s.Text == homonym }
		isMark := func(word string) bool { return slices.Contains(marks, word) }
		if slices.ContainsFunc(spans, isHomonym) && !slices.ContainsFunc(words(text), isMark) {
			spans = slices.DeleteFunc(spans, isHomonym)
		}
	}
	return spans
}

// withoutListMarkers drops the numbers that only count off items: "3." at the
// start of a line, and a run such as "(1) … (2)" or "Step 1: … Step 2:".
func withoutListMarkers(text string, spans []span) []span {
	marker := map[int]bool{}
	previous := 0 // the index of the last number of a run
	next := 0     // the number that would continue it
	for i, s := range spans {
		n, err := strconv.Atoi(strings.TrimRight(s.Text, "stndrh"))
		after := text[s.end:min(len(text), s.end+4)]
		if err != nil || n > 99 || !markerEnd().MatchString(after) {
			continue
		}
		before := strings.TrimRight(text[max(0, s.start-nearby):s.start], " #>-(")
		startsLine := before == "" || strings.HasSuffix(before, "\n")
		marker[i] = startsLine && after[0] != ':'
		switch {
		case n == 1:
			previous = i
			next = 2
		case n == next && !strings.HasSuffix(before, ":"):
			marker[previous] = true
			marker[i] = true
			previous = i
			next++
		}
	}
	var kept []span
	for i, s := range spans {
		if !marker[i] {
			kept = append(kept, s)
		}
	}
	return kept
}

var markerEnd = pattern(`^(?:[.)] \S|:\s|、)`)

// match returns the groups of re at the start of text, or nil if it has none or
// the match ends inside a word.
func match(re *regexp.Regexp, text string) []string {
	m := re.FindStringSubmatch(text)
	if m == nil || splitsWord(m[0], text[len(m[0]):]) {
		return nil
	}
	return m
}

func splitsWord(before, after string) bool {
	return inWord(lastRune(before)) && inWord(firstRune(after))
}

// inWord reports whether r joins its neighbours in a word. In a script that puts
// no space before a number or a particle, each character stands alone.
func inWord(r rune) bool {
	if r <= unicode.MaxASCII {
		return unicode.IsLetter(r) || isDigit(r)
	}
	return unicode.In(r, unicode.L, unicode.M, unicode.Nd) && !unspaced(r)
}

func unspaced(r rune) bool {
	return r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai)
}

// firstWord returns the letters and digits with which text begins.
func firstWord(text string) string {
	return text[:len(text)-len(strings.TrimLeftFunc(text, inWord))]
}

// firstLetters returns the letters with which text begins.
func firstLetters(text string) string {
	isLetter := func(r rune) bool { return inWord(r) && !isDigit(r) }
	return text[:len(text)-len(strings.TrimLeftFunc(text, isLetter))]
}

func firstRune(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func lastRune(text string) rune {
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}

func runeSize(text string) int {
	_, size := utf8.DecodeRuneInString(text)
	return size
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// atoi reads digits that a pattern has matched. An empty group is 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// A lexicon gives the meaning of words and phrases.
type lexicon[T any] map[string]T

// define adds spellings, which are separated by spaces. An underscore is a space within one.
func (l lexicon[T]) define(spellings string, meaning T) {
	for _, s := range strings.Fields(spellings) {
		l[strings.ReplaceAll(s, "_", " ")] = meaning
	}
}

// longestPhrase is how many bytes into a lexicon's entry its last word can start.
const longestPhrase = 18

// prefix returns the longest entry with which text begins, and its length in text, or 0.
// An entry of one letter or with a capital must be spelt exactly.
func (l lexicon[T]) prefix(text string) (meaning T, size int) {
	for end := 0; end < min(len(text), longestPhrase); {
		end += max(len(firstLetters(text[end:])), runeSize(text[end:]))
		found, ok := l[text[:end]]
		if !ok && end > 1 {
			found, ok = l[strings.ToLower(text[:end])]
		}
		if ok {
			meaning = found
			size = end
		}
	}
	return meaning, size
}

// after is prefix for an entry that follows the first n bytes of text, with or
// without a space. It returns where the entry ends, or n if there is none.
func (l lexicon[T]) after(text string, n int) (meaning T, end int) {
	rest := strings.TrimPrefix(text[n:], " ")
	found, size := l.prefix(rest)
	if size == 0 || splitsWord(rest[:size], rest[size:]) {
		return meaning, n
	}
	return found, len(text) - len(rest) + size
}

// distinct returns readings without repeats, and with those of one core side by side.
func distinct(readings []reading) []reading {
	slices.SortFunc(readings, func(a, b reading) int {
		return strings.Compare(a.core+"\x00"+a.detail, b.core+"\x00"+b.detail)
	})
	return slices.Compact(readings)
}
