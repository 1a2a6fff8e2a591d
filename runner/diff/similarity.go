package diff

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// almost is the most that two unequal values score.
const almost = 0.99

// Similarity scores two values from 0 to 1, and 1 only if they are equal by
// value. Each member of an object weighs the same; strings score by the words
// that they share. It is symmetric.
func Similarity(a, b trace.JSON) float64 {
	if bytes.Equal(a, b) {
		return 1
	}
	return similarity(value(a), value(b))
}

func similarity(a, b gjson.Result) float64 {
	var score float64
	switch {
	case a.Raw == b.Raw:
		return 1
	case a.IsObject() && b.IsObject():
		score = objectSimilarity(a.Map(), b.Map())
	case a.IsArray() && b.IsArray():
		score = arraySimilarity(a.Array(), b.Array())
	case a.Type != gjson.JSON && b.Type != gjson.JSON:
		score = overlap(wordBag(a.String()), wordBag(b.String()))
	}
	return min(score, almost)
}

func objectSimilarity(a, b map[string]gjson.Result) float64 {
	const forTheKey = 0.1 // another value is nearer than none
	var sum float64
	keys := keysOfBoth(a, b)
	for _, key := range keys {
		if a[key].Exists() && b[key].Exists() {
			sum += forTheKey + (1-forTheKey)*similarity(a[key], b[key])
		}
	}
	return sum / float64(len(keys))
}

// arraySimilarity compares the items by place and as a set, and returns the better score.
func arraySimilarity(a, b []gjson.Result) float64 {
	var sum float64
	for i := range min(len(a), len(b)) {
		sum += similarity(a[i], b[i])
	}
	byPlace := sum / float64(max(len(a), len(b)))
	return max(byPlace, overlap(bag(raws(a)), bag(raws(b))))
}

// bag sorts items in place, for overlap.
func bag(items []string) []string {
	slices.Sort(items)
	return items
}

func wordBag(text string) []string {
	return bag(slices.DeleteFunc(tokens(strings.ToLower(text)), func(token string) bool {
		return len(token) == 1 && !wordRune(rune(token[0]))
	}))
}

// overlap is the share of two bags' items that both hold.
func overlap(a, b []string) float64 {
	shared := 0
	total := len(a) + len(b)
	for len(a) > 0 && len(b) > 0 {
		order := strings.Compare(a[0], b[0])
		if order == 0 {
			shared += 2
		}
		if order <= 0 {
			a = a[1:]
		}
		if order >= 0 {
			b = b[1:]
		}
	}
	return float64(shared) / float64(max(1, total))
}
