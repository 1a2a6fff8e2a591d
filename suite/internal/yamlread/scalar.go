package yamlread

import (
	"errors"
	"maps"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
)

// Scalar reads one value from its text as written, whatever type YAML would
// give it. want says, for an error, what parse accepts.
func Scalar[T any](want string, schema Schema, parse func(text string) (T, bool)) Shape[T] {
	return Shape[T]{
		Read: func(r *Reader, key string, n *yaml.Node) (zero T) {
			if n.Kind == yaml.ScalarNode && !IsNull(n) {
				if value, ok := parse(n.Value); ok {
					return value
				}
			}
			r.Errorf(n, "%s must be %s, not %s", key, want, Describe(n))
			return zero
		},
		Schema: func() Schema { return maps.Clone(schema) }, // a field adds its description
	}
}

// TextSchema describes a value that is read as text, though an editor may take it for a number or a boolean.
func TextSchema() Schema { return Schema{"type": []string{"string", "number", "boolean"}} }

// Text is not blank.
func Text() Shape[string] {
	return Scalar("text", TextSchema(), func(s string) (string, bool) { return s, strings.TrimSpace(s) != "" })
}

// AnyText may be empty, and "null" is that word.
func AnyText() Shape[string] {
	return Shape[string]{
		Read: func(r *Reader, key string, n *yaml.Node) string {
			if n.Kind != yaml.ScalarNode {
				r.Errorf(n, `%s must be text, not %s; put quotes around it`, key, Describe(n))
			}
			return n.Value
		},
		Schema: func() Schema { return Schema{"type": []string{"string", "number", "boolean", "null"}} },
	}
}

// Choice is one of the valid words.
func Choice[T ~string](valid ...T) Shape[T] {
	return Shape[T]{
		Read: func(r *Reader, key string, n *yaml.Node) T {
			if n.Kind == yaml.ScalarNode && slices.Contains(valid, T(n.Value)) {
				return T(n.Value)
			}
			var words []string
			for _, word := range valid {
				words = append(words, string(word))
			}
			if n.Kind == yaml.ScalarNode && !IsNull(n) {
				r.Errorf(n, "unknown %s %s; use %s", key, wording.Quote(n.Value), wording.OneOf(words))
			} else {
				r.Errorf(n, "%s must be %s, not %s", key, wording.OneOf(words), Describe(n))
			}
			return ""
		},
		Schema: func() Schema { return Schema{"enum": valid} },
	}
}

// Toggle is a choice between two words.
func Toggle(on, off string) Shape[bool] {
	return Convert(Choice(on, off), func(word string) bool { return word == on })
}

// Bool also takes yes, no, on and off.
func Bool() Shape[bool] {
	return Scalar("true or false", Schema{"type": "boolean"}, func(s string) (value, ok bool) {
		switch strings.ToLower(s) {
		case "true", "yes", "on":
			return true, true
		case "false", "no", "off":
			return false, true
		}
		return false, false
	})
}

// Int is a whole number within bounds.
func Int(least, most int) Shape[int] {
	want := "a whole number from " + strconv.Itoa(least)
	if most < math.MaxInt32 {
		want += " to " + strconv.Itoa(most)
	}
	schema := Schema{"type": "integer", "minimum": least, "maximum": most}
	return Scalar(want, schema, func(s string) (int, bool) {
		n, err := strconv.Atoi(strings.ReplaceAll(s, "_", ""))
		return n, err == nil && least <= n && n <= most
	})
}

// Count is a whole number with only a lower bound.
func Count(least int) Shape[int] { return Int(least, math.MaxInt32) }

// Float is a finite number that valid accepts. bounds says the same in JSON Schema, and want in words.
func Float(want string, bounds Schema, valid func(float64) bool) Shape[float64] {
	schema := Schema{"type": "number"}
	maps.Copy(schema, bounds)
	return Scalar(want, schema, func(s string) (float64, bool) {
		f, err := strconv.ParseFloat(s, 64)
		return f, err == nil && !math.IsInf(f, 0) && valid(f)
	})
}

// Number is a JSON number as text, with every digit kept.
func Number() Shape[string] { return Scalar("a number", Schema{"type": "number"}, parseNumber) }

// Duration has Go's units from ms up, and days and weeks. A number without a unit is refused.
func Duration() Shape[time.Duration] {
	schema := Schema{"type": "string", "pattern": `^([0-9.]+ ?(ms|s|m|h|d|w) ?)+$`}
	return Scalar("a duration with a unit, such as 30s, 5m, 12h, 90d or 2w", schema, parseDuration)
}

func parseDuration(s string) (time.Duration, bool) {
	const day = 24 * time.Hour
	const century = 36525 * day
	units := map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day,
	}
	total := 0.0
	s = strings.ReplaceAll(s, " ", "")
	for s != "" {
		afterNumber := strings.TrimLeft(s, "0123456789.")
		afterUnit := strings.TrimLeftFunc(afterNumber, unicode.IsLetter)
		n, err := strconv.ParseFloat(strings.TrimSuffix(s, afterNumber), 64)
		unit := units[strings.TrimSuffix(afterNumber, afterUnit)]
		if err != nil || unit == 0 {
			return 0, false
		}
		total += n * float64(unit)
		s = afterUnit
	}
	return time.Duration(total), total >= 1 && total <= float64(century)
}

// Regexp is a regular expression, compiled.
func Regexp() Shape[*regexp.Regexp] {
	return Then(Text(), func(r *Reader, n *yaml.Node, source string) *regexp.Regexp {
		if re := r.regexps[source]; re != nil {
			return re
		}
		re, err := regexp.Compile(source)
		if bad, ok := errors.AsType[*syntax.Error](err); ok {
			r.Errorf(n, "%s is not a regular expression: %s in %s; "+
				"the syntax is RE2, without look-around or back-references",
				wording.Quote(source), bad.Code, wording.Quote(bad.Expr))
		}
		if r.regexps == nil {
			r.regexps = map[string]*regexp.Regexp{}
		}
		r.regexps[source] = re
		return re
	})
}
