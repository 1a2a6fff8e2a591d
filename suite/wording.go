package suite

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agext/levenshtein"
)

// quote shows the user's text in an error.
func quote(text string) string { return strconv.Quote(shorten(text, 120)) }

func shorten(text string, limit int) string {
	count := 0
	for i := range text {
		if count++; count > limit {
			return text[:i] + "..."
		}
	}
	return text
}

// oneOf writes "a, b or c".
func oneOf(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

// didYouMean returns " (did you mean X?)" for the valid word nearest to a slip, or nothing.
func didYouMean(word string, valid []string) string {
	if len(word) > 200 {
		return ""
	}
	best, least := "", min(4, max(2, len(word)/3)+1)
	for _, candidate := range valid {
		if d := levenshtein.Distance(strings.ToLower(word), strings.ToLower(candidate), nil); d < least {
			best, least = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return " (did you mean " + quote(best) + "?)"
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
