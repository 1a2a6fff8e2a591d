package values

import (
	"strconv"
	"strings"
)

// onceInAPeriod tells "once a day" from the "once" of "once it is paid", and "einmal täglich" from "noch einmal".
var onceInAPeriod = pattern(`(?i)^(?:once (?:(?:a|per|every) (?:day|week|month|year)|daily|weekly|monthly)|` +
	`einmal (?:pro|am Tag|täglich|wöchentlich|monatlich))`)

// readFrequency reads how often something happens, if that is one word: "twice", "dreimal". "3 times" is a measure.
func readFrequency(text string) (Value, bool) {
	word := firstLetters(text)
	lower := strings.ToLower(word)
	var times int64
	count, isGerman := strings.CutSuffix(lower, "mal")
	switch {
	case lower == "once", lower == "einmal":
		if onceInAPeriod().MatchString(text) {
			times = 1
		}
	case lower == "twice":
		times = 2
	case isGerman:
		times = numberWords()[count]
	}
	if times == 0 {
		return Value{}, false
	}
	readings := []reading{{strconv.FormatInt(times, 10), "times"}}
	return Value{Kind: Quantity, Text: word, readings: readings, roles: []string{frequency}, weak: true}, true
}
