package importer

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// A lengthLimit is the length to which a tracer seems to have cut a run's attributes, or 0.
type lengthLimit int

// suspectLimit suspects a limit where the longest attribute has exactly a length that people configure.
func suspectLimit(spans []*span) lengthLimit {
	longest := 0
	for _, s := range spans {
		for _, v := range s.attributes {
			if len(v.Str) > longest {
				longest = max(longest, utf8.RuneCountInString(v.Str))
			}
		}
	}
	powerOfTwo := longest&(longest-1) == 0
	if longest >= 256 && (powerOfTwo || longest%1000 == 0 || longest == 4095) {
		return lengthLimit(longest)
	}
	return 0
}

var cutMark = sync.OnceValue(func() *regexp.Regexp {
	const bracketed = `[\[<(][^\[\]<>()\n]{0,40}truncated[^\[\]<>()\n]{0,60}[\]>)]`
	return regexp.MustCompile(`(?i)(` + bracketed + `|(\.\.\.|…) ?truncated)[.…\s]*$`)
})

// hiddenMark is what OpenInference puts in place of content that it is told to hide.
const hiddenMark = "__REDACTED__"

// flaw says what is wrong with a text that is cut.
func flaw(text string) string {
	if text == hiddenMark {
		return "hidden by the tracer"
	}
	return "cut short"
}

// cut reports whether a tracer has cut a text short, or hidden it.
func (limit lengthLimit) cut(text string) bool {
	if text == hiddenMark || cutMark().MatchString(text[max(0, len(text)-120):]) {
		return true
	}
	if start := strings.TrimLeft(text, " \n"); len(start) > 1 && (start[0] == '{' || start[0] == '[') {
		if isJSON(start) {
			return false
		}
		var value json.RawMessage
		err := json.NewDecoder(strings.NewReader(strings.TrimRight(start, ".…"))).Decode(&value)
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return true
		}
	}
	return limit > 0 && len(text) >= int(limit) && utf8.RuneCountInString(text) == int(limit)
}

// cutAttribute returns the name of an attribute of s, at or below prefix, that is cut short, if any.
func (limit lengthLimit) cutAttribute(s *span, prefix string) string {
	var names []string
	for name, v := range s.attributes {
		if (name == prefix || strings.HasPrefix(name, prefix+".")) && limit.cut(v.Str) {
			names = append(names, name)
		}
	}
	if names == nil {
		return ""
	}
	return slices.Min(names)
}
