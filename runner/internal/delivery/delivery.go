// Package delivery reads what an agent's user really got: what a command printed, or a server answered. A reply may
// stand there plain, rendered, escaped, or cut into the events of a stream.
package delivery

import (
	"html"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// An Output is what the user got.
type Output struct {
	// Texts are its readings: the whole, and for each field of its JSON values the text that they add up to.
	Texts []string
	// letters holds the letters and digits of each reading.
	letters []string
}

var terminalCode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`) })

// Read reads an agent's output.
func Read(printed string) *Output {
	printed = terminalCode().ReplaceAllString(printed, "")
	o := &Output{Texts: append([]string{html.UnescapeString(unescape(printed))}, fieldTexts(printed)...)}
	for _, text := range o.Texts {
		o.letters = append(o.letters, letters(text))
	}
	return o
}

var escape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4})+|\\[nrt]`)
})

// unescape undoes the escapes that JSON and the printed values of most languages have in common.
func unescape(text string) string {
	return escape().ReplaceAllStringFunc(text, func(escaped string) string {
		return gjson.Parse(`"` + escaped + `"`).Str
	})
}

var lineLabel = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w{1,8}: ?`) })

// fieldTexts joins, field by field, the strings on lines such as `data: {"delta":"Hel"}`, `0:"lo"` and `data: there`.
func fieldTexts(printed string) []string {
	fields := map[string]*strings.Builder{}
	var collect func(field string, value gjson.Result)
	add := func(field, text string) {
		if fields[field] == nil {
			fields[field] = &strings.Builder{}
		}
		fields[field].WriteString(text)
	}
	collect = func(field string, value gjson.Result) {
		if value.Type != gjson.JSON {
			add(field, value.Str)
			return
		}
		for key, item := range value.ForEach {
			collect(field+"."+key.Str, item)
		}
	}
	for line := range strings.Lines(printed) {
		label := lineLabel().FindString(line)
		rest := strings.TrimRight(line[len(label):], "\r\n")
		switch {
		case trace.Valid([]byte(rest)) == nil && strings.ContainsAny(rest, `"`):
			collect(label, gjson.Parse(rest))
		case label != "":
			add(label, rest)
		}
	}
	var texts []string
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		texts = append(texts, fields[field].String())
	}
	return texts
}

// letters drops all that rendering changes: markup, punctuation, white space and case.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// HasWords reports whether a reply has anything that an output can be searched for.
func HasWords(reply string) bool { return letters(reply) != "" }

// Holds reports whether the output holds all of a reply, or nearly.
func (o *Output) Holds(reply string) bool { return o.share(reply) >= 0.9 }

// Lacks reports whether the output lacks much of a reply. Between Holds and Lacks there is room for a link that is
// rewritten, or a currency that is spelled out.
func (o *Output) Lacks(reply string) bool { return o.share(reply) < 0.7 }

// Around returns the reading that holds one of the replies, and a fingerprint of what the agent's own code put around
// them there. Words with a digit are no part of that, since times and ids differ in every run. Both are empty if no
// reading holds a reply.
func (o *Output) Around(replies []string) (reading, frame string) {
	best := -1
	for i, text := range o.letters {
		holdsOne := slices.ContainsFunc(replies, func(reply string) bool {
			return HasWords(reply) && strings.Contains(text, letters(reply))
		})
		if holdsOne && (best < 0 || len(text) < len(o.letters[best])) {
			best = i
		}
	}
	if best < 0 {
		return "", ""
	}
	frame = withoutNumbers(o.Texts[best])
	for _, reply := range replies {
		frame = strings.Replace(frame, withoutNumbers(reply), "", 1)
	}
	return o.Texts[best], frame
}

var numberWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w-]*\d[\w-]*`) })

func withoutNumbers(text string) string { return letters(numberWord().ReplaceAllString(text, "")) }

// share returns how many of a reply's pieces the best reading holds. A reply without letters has none to lose.
func (o *Output) share(reply string) float64 {
	const pieceLength = 5
	pieces := slices.Collect(slices.Chunk([]rune(letters(reply)), pieceLength))
	if len(pieces) == 0 {
		return 1
	}
	most := 0
	for _, text := range o.letters {
		found := 0
		for _, piece := range pieces {
			if strings.Contains(text, string(piece)) {
				found++
			}
		}
		most = max(most, found)
	}
	return float64(most) / float64(len(pieces))
}
