package user

import (
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"
)

//go:embed phrases.yaml
var phrasesFile []byte

// A language holds the phrases by which a reply is read. phrases.yaml says what each list is for.
type language struct {
	confirm, request, offer, open, or, closing, purpose, agree, decline, filler phrases
}

// languages returns English, and then the others by name.
var languages = sync.OnceValue(func() []*language {
	var file map[string]map[string]string
	if err := yaml.Unmarshal(phrasesFile, &file); err != nil {
		panic(err) // the file is part of the program
	}
	list := []*language{newLanguage(file["English"])}
	delete(file, "English")
	for _, name := range slices.Sorted(maps.Keys(file)) {
		list = append(list, newLanguage(file[name]))
	}
	return list
})

func newLanguage(lists map[string]string) *language {
	list := func(name string) phrases { return newPhrases(strings.Split(lists[name], "|")) }
	return &language{
		confirm: list("confirm"),
		request: list("request"),
		offer:   list("offer"),
		open:    list("open"),
		or:      list("or"),
		closing: list("closing"),
		purpose: list("purpose"),
		agree:   list("agree"),
		decline: list("decline"),
		filler:  newPhrases(strings.Fields(lists["filler"])),
	}
}

// languageOf returns the language with most phrases in a text. A tie goes to English.
func languageOf(text words) *language {
	best := languages()[0]
	most := 0
	for _, l := range languages() {
		hits := 0
		for _, list := range []phrases{l.filler, l.confirm, l.request, l.offer, l.open, l.closing} {
			hits += len(text) - len(list.remove(text))
		}
		if hits > most {
			best = l
			most = hits
		}
	}
	return best
}

// words are the words of a text, in lower case. In a script that joins its
// words or their endings with no space, each character is a word.
type words []string

func wordsOf(text string) words {
	var spaced strings.Builder
	for _, r := range norm.NFKC.String(text) {
		switch {
		case standsAlone(r):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark):
			spaced.WriteRune(unicode.ToLower(r))
		default:
			spaced.WriteByte(' ')
		}
	}
	return strings.Fields(spaced.String())
}

func standsAlone(r rune) bool {
	return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

// wordsOfName splits the name of a tool or an argument, as in send_email or sendEmail.
func wordsOfName(name string) words {
	var spaced strings.Builder
	afterLower := false
	for _, r := range name {
		if afterLower && unicode.IsUpper(r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		afterLower = unicode.IsLower(r)
	}
	return wordsOf(spaced.String())
}

// has reports whether a word is among w, in any inflection.
func (w words) has(word string) bool {
	return slices.ContainsFunc(w, func(other string) bool { return sameStem(word, other) })
}

// shareIn returns the share of w that other has too, or 0 if w is empty.
func (w words) shareIn(other words) float64 {
	shared := 0
	for _, word := range w {
		if other.has(word) {
			shared++
		}
	}
	return float64(shared) / float64(max(len(w), 1))
}

// without returns the words of w that other lacks.
func (w words) without(other words) words {
	return slices.DeleteFunc(slices.Clone(w), other.has)
}

// sameStem reports whether two words differ only in their endings, as "cancel" and "cancellation" do.
func sameStem(a, b string) bool {
	const shortestStem, longestEnding = 4, 2
	if a == b || a+"s" == b || a == b+"s" {
		return true
	}
	x := []rune(a)
	y := []rune(b)
	shorter := min(len(x), len(y))
	common := 0
	for common < shorter && x[common] == y[common] && unicode.IsLetter(x[common]) {
		common++
	}
	return common >= max(shortestStem, shorter-longestEnding)
}

// phrases are filed under their first words, the longest first.
type phrases map[string][]words

func newPhrases(texts []string) phrases {
	p := phrases{}
	for _, text := range texts {
		if phrase := wordsOf(text); len(phrase) > 0 {
			p[phrase[0]] = append(p[phrase[0]], phrase)
		}
	}
	for _, list := range p {
		slices.SortStableFunc(list, func(a, b words) int { return len(b) - len(a) })
	}
	return p
}

// lengthAtStart returns the length of the phrase with which text starts, or 0.
func (p phrases) lengthAtStart(text words) int {
	if len(text) == 0 {
		return 0
	}
	for _, phrase := range p[text[0]] {
		if len(phrase) <= len(text) && slices.Equal(phrase, text[:len(phrase)]) {
			return len(phrase)
		}
	}
	return 0
}

// index returns where the first of the phrases starts in text, or len(text) if none does.
func (p phrases) index(text words) int {
	for i := range text {
		if p.lengthAtStart(text[i:]) > 0 {
			return i
		}
	}
	return len(text)
}

func (p phrases) in(text words) bool { return p.index(text) < len(text) }

// remove returns text without the phrases.
func (p phrases) remove(text words) words {
	var rest words
	for len(text) > 0 {
		n := p.lengthAtStart(text)
		if n == 0 {
			rest = append(rest, text[0])
		}
		text = text[max(n, 1):]
	}
	return rest
}
