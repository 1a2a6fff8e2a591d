package mutate

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// A ruleSpan is one rule within a text of instructions.
type ruleSpan struct {
	// text is the rule without its list marker. It keeps the line breaks of a wrapped rule.
	text string
	// start and end bound what goes when the rule is deleted: its marker too, and the space or line break after it.
	start, end int
}

// pattern compiles expr on first use, so that no command pays for it at start-up.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	listMarker = pattern(`^\s*(?:[-*+•]|\d{1,3}[.)])\s+`)
	// structure matches a line that only organises the others: a heading, a lone tag, or a short label.
	structure = pattern(`^\s*(?:#{1,6}\s.*|</?[\w-]+>|\**(?:\S+ ){0,2}\S+:\**)\s*$`)
	// sentenceEnd matches the end of one sentence and, in its group, the start of the next.
	sentenceEnd = pattern(`(?:[^\s.]{2}[.!?]["')]?\s+(\p{Lu})|[。！？]\s*(\S))`)
)

// splitRules finds the rules of a text. A list item or a fenced block is one rule, and so is each other sentence.
func splitRules(text string) []ruleSpan {
	var rules []ruleSpan
	for _, b := range blocks(text) {
		body := text[b.start:b.end]
		marker := listMarker().FindString(body)
		switch {
		case structure().MatchString(body), !strings.ContainsFunc(body, unicode.IsLetter):
		case marker != "" || isFence(body):
			rules = append(rules, ruleSpan{strings.TrimSpace(body[len(marker):]), b.start, b.end})
		default:
			rules = append(rules, sentences(text, b)...)
		}
	}
	return rules
}

// A block is a line of a text, with the lines that continue it.
type block struct{ start, end int }

func blocks(text string) []block {
	var list []block
	offset := 0
	inFence := false
	previous := ""
	for line := range strings.Lines(text) {
		end := offset + len(line)
		if inFence || continues(previous, line) {
			list[len(list)-1].end = end
		} else {
			list = append(list, block{offset, end})
		}
		if isFence(line) {
			inFence = !inFence
		}
		offset = end
		previous = line
	}
	return list
}

func isFence(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "```") }

// continues reports whether a line goes on with a sentence that was wrapped at the end of the previous one.
func continues(previous, line string) bool {
	previous = strings.TrimSpace(previous)
	if previous == "" || structure().MatchString(previous) || isFence(previous) || listMarker().MatchString(line) {
		return false
	}
	isUnfinished := !strings.ContainsAny(previous[len(previous)-1:], ".!?:")
	return isUnfinished && strings.IndexFunc(strings.TrimSpace(line), unicode.IsLower) == 0
}

// sentences splits a block. The last of several sentences leaves the block's line break in place.
func sentences(text string, b block) []ruleSpan {
	var spans []ruleSpan
	start := b.start
	for _, match := range sentenceEnd().FindAllStringSubmatchIndex(text[b.start:b.end], -1) {
		next := b.start + max(match[2], match[4])
		spans = append(spans, ruleSpan{strings.TrimSpace(text[start:next]), start, next})
		start = next
	}
	end := b.end
	if len(spans) > 0 {
		end = len(strings.TrimRight(text[:end], "\r\n"))
	}
	return append(spans, ruleSpan{strings.TrimSpace(text[start:end]), start, end})
}

// withoutRules returns the instructions less the rules for which gone is true.
func withoutRules(instructions string, gone func(rule string) bool) string {
	var kept strings.Builder
	done := 0
	for _, rule := range splitRules(instructions) {
		if gone(rule.text) {
			kept.WriteString(instructions[done:rule.start])
			done = rule.end
		}
	}
	return kept.String() + instructions[done:]
}
