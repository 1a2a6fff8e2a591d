package scaffold

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Source is read by patterns, and is not parsed: a miss costs a lower confidence, and a parser for each language
// would cost every user a larger binary.

// compiled holds each pattern from its first use, so that other commands do not pay for them as they start.
var compiled sync.Map

// pattern compiles an expression, in which ^ and $ match at each line.
func pattern(expr string) *regexp.Regexp {
	re, known := compiled.Load(expr)
	if !known {
		re = regexp.MustCompile("(?m)" + expr)
		compiled.Store(expr, re)
	}
	return re.(*regexp.Regexp)
}

func matches(expr, text string) bool { return pattern(expr).MatchString(text) }

// capture returns the first group of the first match that is not empty, or "".
func capture(expr, text string) string {
	groups := pattern(expr).FindStringSubmatch(text)
	if groups == nil {
		return ""
	}
	return cmp.Or(groups[1:]...)
}

// A match is one place where a pattern matched.
type match struct {
	groups []string
	// rest is the text after the match, and section the part of it before the next match.
	rest, section string
	start         int
}

func findAll(expr, text string) []match {
	var found []match
	places := pattern(expr).FindAllStringSubmatchIndex(text, -1)
	for i, place := range places {
		m := match{start: place[0], rest: text[place[1]:], section: text[place[1]:]}
		if i+1 < len(places) {
			m.section = text[place[1]:places[i+1][0]]
		}
		for bounds := range slices.Chunk(place, 2) {
			m.groups = append(m.groups, text[max(bounds[0], 0):max(bounds[1], 0)])
		}
		found = append(found, m)
	}
	return found
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// items splits what follows an opening bracket at its own commas, up to the bracket that closes it.
func items(text string) []string {
	var found []string
	var depth, start int
	for i, r := range text {
		switch r {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
		if depth < 0 || (depth == 0 && r == ',') {
			found = append(found, strings.TrimSpace(text[start:i]))
			start = i + 1
		}
		if depth < 0 {
			break
		}
	}
	return slices.DeleteFunc(found, func(item string) bool { return item == "" })
}

// block returns the start of a text, up to the next line that is neither indented nor closes a bracket.
func block(text string) string {
	if end := pattern(`\n[^\s)\]}]`).FindStringIndex(text); end != nil {
		return text[:end[0]]
	}
	return text
}

func withoutLines(text string, isComment func(line string) bool) string {
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool {
		return isComment(strings.TrimSpace(line))
	})
	return strings.Join(lines, "\n")
}

// rank is higher the earlier a name stands in a list of preferences, and 0 if it is not there.
// Case, "_" and "-" do not count.
func rank(name string, preferred []string) int {
	plain := strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name))
	if i := slices.Index(preferred, plain); i >= 0 {
		return len(preferred) - i
	}
	return 0
}

// favourite returns the name with the highest rank, or "" if none has one.
func favourite(names, preferred []string) string {
	best := ""
	for _, name := range names {
		if rank(name, preferred) > rank(best, preferred) {
			best = name
		}
	}
	return best
}
