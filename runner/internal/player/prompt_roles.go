package player

import (
	"cmp"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// alike is the similarity from which two system prompts are taken for one agent's.
const alike = 0.6

func similarity(a, b string) float64 { return diff.Similarity(trace.String(a), trace.String(b)) }

// roles says which of a recording's system prompts the prompt stands for,
// given how many requests each has. That is the one most like its own or, if
// none is, the busiest; and every other that is mostly the same text, as those
// of one agent are when they hold the time.
func (p *prompt) roles(texts []string, requests map[string]int) map[string]bool {
	if len(texts) == 1 {
		return map[string]bool{texts[0]: true}
	}
	main := p.mainRole(texts, requests)
	// An unedited prompt must not rewrite a similar agent's instructions.
	edited := p.instructions == nil || !sameText(*p.instructions, main)
	roles := map[string]bool{}
	for _, text := range texts {
		sameAgent := similarity(text, main) >= alike && (edited || digitsApart(text, main))
		roles[text] = text == main || sameAgent
	}
	return roles
}

func (p *prompt) mainRole(texts []string, requests map[string]int) string {
	busiest := slices.MaxFunc(texts, func(a, b string) int { return requests[a] - requests[b] })
	if p.instructions == nil {
		return busiest
	}
	score := map[string]float64{}
	for _, text := range texts {
		score[text] = similarity(text, *p.instructions)
	}
	best := slices.MaxFunc(texts, func(a, b string) int { return cmp.Compare(score[a], score[b]) })
	if score[best] < alike {
		return busiest
	}
	return best
}

// digitsApart reports whether two texts differ in digits alone.
func digitsApart(a, b string) bool {
	dropDigit := func(r rune) rune {
		if r >= '0' && r <= '9' {
			return -1
		}
		return r
	}
	return strings.Map(dropDigit, a) == strings.Map(dropDigit, b)
}
