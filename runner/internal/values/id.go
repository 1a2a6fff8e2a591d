package values

import (
	"strconv"
	"strings"
	"unicode"
)

var (
	// account is an IBAN or a card's number, which people write in groups.
	account = pattern(`^(?:[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: \d{1,3}\b)?|\d{4}(?: \d{4}){3})`)
	token   = pattern(`^[A-Za-z\d]+(?:(?:[_-]+|[.:/])[A-Z\d][A-Za-z\d]*|[_-]+[a-z][A-Za-z\d]*)*`)
	// wordsAfterID is the plain language in "A100-related".
	wordsAfterID = pattern(`(?:-[a-z]{5,})+$`)
	digitRun     = pattern(`\d+`)
	hash         = pattern(`^[\da-f]{12,}$`)
	idGroup      = pattern(`^[A-Z\d][A-Z\d ]*$`)
)

func readAccount(text string) (Value, bool) {
	m := match(account(), text)
	if m == nil {
		return Value{}, false
	}
	return identifier(m[0]), true
}

// readID reads a word with a digit in it that is no other value: A100, INV-2031-04, card_7731, 10.0.0.1.
func readID(text string) (Value, bool) {
	found := token().FindString(text)
	if !strings.ContainsFunc(found, isDigit) {
		return Value{}, false
	}
	if found[0] < 'a' {
		found = wordsAfterID().ReplaceAllString(found, "")
	}
	return identifier(found), true
}

func identifier(text string) Value {
	// Dots tell 1.11.2 from 11.1.2. Other marks only make an id easier to read.
	core := strings.ToLower(strings.Map(func(r rune) rune {
		if inWord(r) || r == '.' {
			return r
		}
		return -1
	}, text))
	if len(core) > 1 && core[0] == 'v' && strings.Contains(core, ".") {
		core = core[1:]
	}
	v := Value{Kind: ID, Text: text, readings: []reading{{core: core}}}
	v.roles = []string{"id like " + digitRun().ReplaceAllString(core, "9")}
	if strings.ContainsFunc(strings.TrimLeftFunc(core, unicode.IsLetter), unicode.IsLetter) {
		// Letters and digits are mixed, as in a random id, of which only the length stays.
		v.roles = append(v.roles, "random id of "+strconv.Itoa(len(core)))
	} else {
		v.roles = append(v.roles, "id shaped "+strings.Map(shapeOf, core))
	}
	// People shorten an id to its number, or to its last four digits.
	for _, digits := range digitRun().FindAllString(text, 8) {
		if len(digits) >= 3 {
			v.implied = append(v.implied, reading{plainNumber(digits).core, "in an id"})
		}
	}
	// They shorten a commit's hash, or a UUID, to its start.
	if hash().MatchString(core) && strings.ContainsFunc(core, unicode.IsLetter) {
		for size := 7; size <= 12; size++ {
			v.implied = append(v.implied, reading{core: core[:size]})
		}
	}
	v.implied = distinct(v.implied)
	return v
}

// implyUngrouped lets an id that is written in groups, such as "SW1A 1AA", state the same id without its spaces.
func implyUngrouped(text string, spans []span) {
	for first := 0; first < len(spans); {
		last := first
		for last+1 < len(spans) && areGroups(text, spans[last], spans[last+1]) {
			last++
		}
		if last > first {
			whole := identifier(text[spans[first].start:spans[last].end])
			spans[first].implied = distinct(append(spans[first].implied, whole.readings...))
		}
		first = last + 1
	}
}

// areGroups reports whether two neighbours can be parts of one id.
func areGroups(text string, a, b span) bool {
	return text[a.end:b.start] == " " && idGroup().MatchString(a.Text) && idGroup().MatchString(b.Text)
}

// asVersion makes a number that follows the word "version" count by its spelling, since 2.10 is not 2.1 there.
func (v *Value) asVersion() {
	v.implied = append(v.implied, v.readings...)
	v.readings = identifier(v.Text).readings
}

func shapeOf(r rune) rune {
	if unicode.IsLetter(r) {
		return 'a'
	}
	if isDigit(r) {
		return '9'
	}
	return r
}

// readCode reads a word in capitals, which may be an airport or a voucher, or mere emphasis.
func readCode(text string) (Value, bool) {
	word := firstWord(text)
	if len(word) < 3 || len(word) > 12 || strings.ContainsFunc(word, func(r rune) bool { return r < 'A' || r > 'Z' }) {
		return Value{}, false
	}
	return Value{Kind: ID, Text: word, readings: []reading{{core: strings.ToLower(word)}}, weak: true}, true
}
