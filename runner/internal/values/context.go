package values

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// nearby is how many bytes on either side of a value can say what it is.
const nearby = 48

// fillers are words that say nothing of what the number beside them is.
var fillers = sync.OnceValue(func() lexicon[bool] {
	l := lexicon[bool]{}
	l.define(`the and are was were has have had will would can for from with your you our their its this that
		been being now not but than then per about only just all any more also which there here into
		der die das den dem des und ist sind war hat haben wird wurde werden für von mit ihr ihre sie auf aus bei nur
		les des une est sont été pour avec votre vos vous sur dans par sera
		los las del una son fue para con por sus tiene está están que
		gli della sono per het een van voor met zijn uma são com`, true)
	return l
})

var versionWord = pattern(`^(?:version|versión|versione|versão|versie|верси[яию]|release)$`)

// place gives v its label, and the roles that only the words around it can tell.
func (v *Value) place(before, after string) {
	earlier := clauseWords(before[strings.LastIndexAny(before, "\n!?;。")+1:], ". ")
	if len(earlier) > 3 {
		earlier = earlier[len(earlier)-3:]
	}
	previous := ""
	for _, word := range earlier {
		previous = word
		if telling(word) {
			v.label = stem(word)
		}
	}
	if v.Kind == Number && strings.Contains(v.Text, ".") && versionWord().MatchString(previous) {
		v.asVersion()
	}
	switch {
	case v.Kind == Number:
		v.roles = append(v.roles, v.numberRoles(previous, following(after))...)
	case v.Kind == ID && v.weak:
		v.roles = []string{"code of " + strconv.Itoa(len(v.Text)) + " after " + previous}
	case v.Kind == ID && v.label != "":
		v.roles = append(v.roles, "id of "+v.label)
	}
}

// numberRoles tells plain numbers apart by what they count or name, so that
// "3 bags" can replace "Bags: 2", and "room 14" "room 12", but not each other.
func (v *Value) numberRoles(previous string, later []string) []string {
	var roles []string
	for _, word := range later {
		if !telling(word) {
			break
		}
		roles = append(roles, "number of "+stem(word))
	}
	if v.weak {
		return roles
	}
	counts := len(roles) > 0
	if !counts {
		roles = append(roles, "bare number of "+strconv.Itoa(len(v.Text)))
	}
	if v.label != "" && (!counts || telling(previous)) {
		roles = append(roles, "number of "+v.label)
	}
	return append(roles, "number between "+previous+" "+strings.Join(later[:min(1, len(later))], ""))
}

// clauseWords returns the words of text after its last stop, in lower case.
func clauseWords(text, stop string) []string {
	if i := strings.LastIndex(text, stop); i >= 0 && i+len(stop) < len(text) {
		text = text[i:]
	}
	return words(text)
}

// following returns up to two words that come straight after a number, or after the range that it begins.
func following(text string) []string {
	text = strings.TrimLeft(text, " -0123456789")
	end := strings.IndexFunc(text, func(r rune) bool { return r != ' ' && !unicode.In(r, unicode.L, unicode.M) })
	if end >= 0 {
		text = text[:end]
	}
	list := words(text)
	if len(list) > 0 && unspaced(firstRune(list[0])) {
		return list[:1]
	}
	return list[:min(2, len(list))]
}

func words(text string) []string {
	var list []string
	for text != "" {
		word := firstLetters(text)
		if unspaced(firstRune(text)) {
			word = text[:runeSize(text)]
		}
		text = text[max(len(word), runeSize(text)):]
		list = append(list, strings.ToLower(word))
	}
	return slices.DeleteFunc(list, func(word string) bool { return word == "" })
}

func telling(word string) bool {
	isParticle := unicode.Is(unicode.Hiragana, firstRune(word))
	return len(word) >= 3 && !isParticle && !fillers()[word]
}

// stem is a word without the ending that a plural or a case may give it.
func stem(word string) string {
	runes := []rune(strings.TrimSuffix(word, "s"))
	return string(runes[:min(4, len(runes))])
}
