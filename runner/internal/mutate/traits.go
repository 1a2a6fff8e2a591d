package mutate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/retake/retake/suite/trace"
)

// A trait is one thing that a take does. Takes are compared by their traits, so
// that what varies from take to take can be set aside.
type trait struct {
	kind traitKind
	tool string
	// detail is the arguments, a count, the later tool, or what is said.
	detail string
}

// The kinds of trait, the most telling first.
type traitKind int

const (
	callsTool traitKind = iota
	callsWith
	callsTimes
	callsBefore
	saysWord
	saysSentence
)

type traits map[trait]bool

// shortestWord keeps most filler words out of the traits.
const shortestWord = 5

func traitsOf(rules *trace.Rules, t *trace.Trace) traits {
	found := traits{}
	counts := map[string]int{}
	firstBatch := map[string]int{}
	for _, d := range rules.Decisions(t) {
		switch {
		case d.Kind == trace.KindReply && !d.Inside:
			found.addReply(d.Text)
		case d.Kind == trace.KindCall && d.Effect != trace.EffectNone:
			found[trait{callsTool, d.Tool, ""}] = true
			found[trait{callsWith, d.Tool, string(d.Args)}] = true
			counts[d.Tool]++
			firstBatch[d.Tool] = cmp.Or(firstBatch[d.Tool], d.Batch)
		}
	}
	for tool, n := range counts {
		found[trait{callsTimes, tool, strconv.Itoa(n)}] = true
		for later, batch := range firstBatch {
			if firstBatch[tool] < batch {
				found[trait{callsBefore, tool, later}] = true
			}
		}
	}
	return found
}

func (t traits) addReply(text string) {
	for _, b := range blocks(text) {
		for _, sentence := range sentences(text, b) {
			if sentence.text != "" {
				t[trait{saysSentence, "", sentence.text}] = true
			}
		}
	}
	for _, word := range wordsOf(text) {
		t[trait{saysWord, "", word}] = true
	}
}

func wordsOf(text string) []string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.DeleteFunc(words, func(word string) bool { return len(word) < shortestWord })
}

// A shift is a trait that every take with some rules has and no take without them, or the other way round.
type shift struct {
	trait
	lost bool
}

// shifts compares takes that have the rules with takes that lack them. Among many
// words some always shift by chance, so a word counts only if the rules use it too.
func shifts(with, without []traits, rules []string) []shift {
	ruleWords := wordsOf(strings.Join(rules, " "))
	var list []shift
	add := func(having, lacking []traits, lost bool) {
		for t := range having[0] {
			has := func(take traits) bool { return take[t] }
			lacks := func(take traits) bool { return !take[t] }
			isSteady := !slices.ContainsFunc(having, lacks) && !slices.ContainsFunc(lacking, has)
			if isSteady && (t.kind != saysWord || slices.Contains(ruleWords, t.detail)) {
				list = append(list, shift{t, lost})
			}
		}
	}
	add(with, without, true)
	add(without, with, false)
	if wordingVaries(with) { // a sentence that several takes share by chance would count as lost
		list = slices.DeleteFunc(list, func(s shift) bool { return s.kind == saysSentence })
	}
	slices.SortFunc(list, compareShifts)
	return list
}

// compareShifts puts the most telling first. Of one kind, what is lost makes the better expectation.
func compareShifts(a, b shift) int {
	switch {
	case a.kind != b.kind:
		return cmp.Compare(a.kind, b.kind)
	case a.lost != b.lost && a.lost:
		return -1
	case a.lost != b.lost:
		return 1
	}
	return cmp.Or(cmp.Compare(a.tool, b.tool), cmp.Compare(a.detail, b.detail))
}

// wordingVaries reports whether takes of one agent word their replies differently.
func wordingVaries(takes []traits) bool {
	sentencesOf := func(take traits) traits {
		said := maps.Clone(take)
		maps.DeleteFunc(said, func(t trait, _ bool) bool { return t.kind != saysSentence })
		return said
	}
	first := sentencesOf(takes[0])
	return slices.ContainsFunc(takes[1:], func(take traits) bool { return !maps.Equal(first, sentencesOf(take)) })
}

// String says what the agent does without the rule.
func (s shift) String() string {
	action := map[traitKind]string{
		callsTool:    "calls " + s.tool,
		callsWith:    fmt.Sprintf("calls %s with %s", s.tool, s.detail),
		callsTimes:   fmt.Sprintf("makes just %s calls of %s", s.detail, s.tool),
		callsBefore:  fmt.Sprintf("calls %s before %s", s.tool, s.detail),
		saysWord:     `says "` + s.detail + `"`,
		saysSentence: `says "` + s.detail + `"`,
	}[s.kind]
	if s.lost {
		return "it no longer " + action
	}
	return "it now " + action
}

// draft returns an expectation, in YAML, that only the takes with the rule meet, or "".
func (s shift) draft() string {
	call := "never: "
	says := "never_says: "
	if s.lost {
		call = "calls: "
		says = "says: "
	}
	call += scalar(s.tool)
	// In an expectation, a key that starts with $ is an operator.
	isLiteral := strings.HasPrefix(s.detail, `{"`) && !strings.Contains(s.detail, `"$`)
	switch {
	case s.kind == callsTool:
		return call
	case s.kind == callsWith && isLiteral:
		return fmt.Sprintf("{%s, with: %s}", call, s.detail)
	case s.kind == callsTimes && s.lost:
		return fmt.Sprintf("{%s, times: %s}", call, s.detail)
	case s.kind == callsBefore && s.lost:
		return fmt.Sprintf("{%s, before: %s}", call, scalar(s.detail))
	case s.kind == saysWord, s.kind == saysSentence:
		return says + scalar(s.detail)
	}
	return ""
}

var (
	plainScalar = pattern(`^[A-Za-z_][\w.-]*$`)
	yamlWords   = []string{"true", "false", "null"}
)

// scalar spells text so that YAML reads it as that string.
func scalar(text string) string {
	if plainScalar().MatchString(text) && !slices.Contains(yamlWords, strings.ToLower(text)) {
		return text
	}
	return string(trace.String(text))
}
