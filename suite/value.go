package suite

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/trace"
)

// anyValue is free data, read as JSON.
func anyValue() shape[trace.JSON] {
	return shape[trace.JSON]{
		func(_ *reader, _ string, n *yaml.Node) trace.JSON { return appendJSON(nil, n) },
		func() schema { return schema{} },
	}
}

// appendJSON writes n as JSON. Only what JSON itself would read as a number is
// one, with every digit kept, so that 010, +4712, 12:30, a date and "yes" are text.
func appendJSON(out trace.JSON, n *yaml.Node) trace.JSON {
	switch n.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for i := 0; i < len(n.Content); i += 2 {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(append(append(out, trace.String(n.Content[i].Value)...), ':'), n.Content[i+1])
		}
		return append(out, '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range n.Content {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	}
	switch plain, word := n.Style == 0 || n.Tag != "!!str", strings.ToLower(n.Value); {
	case isNull(n):
		return append(out, "null"...)
	case n.Tag == "!!bool" && (word == "true" || word == "false"):
		return append(out, word...)
	case plain && isNumber(n.Value):
		return append(out, n.Value...)
	case plain && strings.HasPrefix(strings.TrimPrefix(word, "-"), "."):
		if padded := strings.Replace(word, ".", "0.", 1); isNumber(padded) {
			return append(out, padded...)
		}
	}
	return append(out, trace.String(n.Value)...)
}

// isNumber reports whether s is a JSON number and nothing else.
func isNumber(s string) bool {
	digit := func(c byte) bool { return '0' <= c && c <= '9' }
	return s != "" && (s[0] == '-' || digit(s[0])) && digit(s[len(s)-1]) && json.Valid([]byte(s))
}

// compareNumbers orders two JSON numbers by their exact value.
func compareNumbers(a, b string) int {
	signA, pointA, digitsA := decimal(a)
	signB, pointB, digitsB := decimal(b)
	if signA != signB {
		return cmp.Compare(signA, signB)
	}
	return signA * cmp.Or(cmp.Compare(pointA, pointB), strings.Compare(digitsA, digitsB))
}

// decimal writes a number as sign × 0.digits × 10^point.
func decimal(number string) (sign int, point int64, digits string) {
	mantissa, power, _ := strings.Cut(strings.ToLower(number), "e")
	exponent, _ := strconv.ParseInt(power, 10, 62) // none is 0, and a huge one is clamped
	sign = 1
	if rest, negative := strings.CutPrefix(mantissa, "-"); negative {
		sign, mantissa = -1, rest
	}
	integer, fraction, _ := strings.Cut(mantissa, ".")
	if digits = strings.TrimLeft(integer+fraction, "0"); digits == "" {
		return 0, 0, ""
	}
	return sign, exponent + int64(len(digits)-len(fraction)), strings.TrimRight(digits, "0")
}

// overlay returns base with each of top's members in place of its own.
func overlay[T any](base, top []named[T]) []named[T] {
	replaced := map[string]bool{}
	for _, m := range top {
		replaced[m.key.Value] = true
	}
	return append(slices.DeleteFunc(slices.Clone(base), func(m named[T]) bool { return replaced[m.key.Value] }), top...)
}
