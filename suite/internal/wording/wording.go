// Package wording puts the user's text, lists and counts into error messages.
package wording

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agext/levenshtein"
)

// Quote shows the user's text in an error.
func Quote(text string) string { return strconv.Quote(Shorten(text, 120)) }

// Shorten cuts text after limit characters, and marks the cut with "...".
func Shorten(text string, limit int) string {
	count := 0
	for i := range text {
		if count == limit {
			return text[:i] + "..."
		}
		count++
	}
	return text
}

// OneOf writes "a, b or c".
func OneOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// DidYouMean returns " (did you mean X?)" for the valid word nearest to a mistyped one, or "" if none is near.
func DidYouMean(word string, valid []string) string {
	const longestWord = 200
	if len(word) > longestWord {
		return ""
	}
	best := ""
	bestDistance := min(4, max(2, len(word)/3)+1) // too far to suggest
	for _, candidate := range valid {
		distance := levenshtein.Distance(strings.ToLower(word), strings.ToLower(candidate), nil)
		if distance < bestDistance {
			best = candidate
			bestDistance = distance
		}
	}
	if best == "" {
		return ""
	}
	return " (did you mean " + Quote(best) + "?)"
}

// Plural writes "1 step" or "2 steps".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
