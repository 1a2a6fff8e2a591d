package rawjson

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// AppendCanonical appends the one spelling of raw's value: keys sorted, no white
// space, and each number by its exact decimal value. The digests of saved answers
// rest on this spelling, so it must never change.
//
// The paths in ignore are left out. A path is keys joined by dots; "*" is any
// key, and a list passes the path on to each of its items.
func AppendCanonical(out []byte, raw JSON, ignore []string) []byte {
	return appendCanonical(out, gjson.Parse(View(raw)), ignore)
}

func appendCanonical(out []byte, v gjson.Result, ignore []string) []byte {
	switch {
	case v.IsObject():
		return appendSorted(out, v, ignore)
	case v.IsArray():
		out = append(out, '[')
		for _, item := range v.ForEach {
			out = appendCanonical(Comma(out), item, ignore)
		}
		return append(out, ']')
	case v.Type == gjson.String:
		return appendRespelled(out, v.Raw)
	case v.Type == gjson.Number:
		return appendNumber(out, v.Raw)
	}
	return append(out, v.Raw...)
}

func appendSorted(out []byte, object gjson.Result, ignore []string) []byte {
	type member struct{ key, value gjson.Result }
	var members []member
	for key, value := range object.ForEach {
		members = append(members, member{key, value})
	}
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.key.Str, b.key.Str) })
	out = append(out, '{')
	for _, m := range members {
		below, ignored := pathsBelow(ignore, m.key.Str)
		if ignored {
			continue
		}
		out = appendRespelled(Comma(out), m.key.Raw)
		out = append(out, ':')
		out = appendCanonical(out, m.value, below)
	}
	return append(out, '}')
}

// pathsBelow returns the rest of each path that goes on below key, or reports
// that a path ends at key.
func pathsBelow(paths []string, key string) (below []string, ends bool) {
	for _, path := range paths {
		if path == key || path == "*" {
			return nil, true
		}
		if rest, ok := strings.CutPrefix(path, key+"."); ok {
			below = append(below, rest)
		} else if rest, ok := strings.CutPrefix(path, "*."); ok {
			below = append(below, rest)
		}
	}
	return below, false
}

// appendNumber spells a number without an exponent, unless that would take more
// than longestPadding zeros.
func appendNumber(out []byte, number string) []byte {
	const longestPadding = 40
	mantissa, power, scientific := strings.Cut(strings.ToLower(number), "e")
	exponent := 0
	if scientific {
		n, err := strconv.ParseInt(power, 10, 24)
		if err != nil {
			return append(out, number...)
		}
		exponent = int(n)
	}
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(padded, "0")
	if digits == "" {
		return append(out, '0')
	}
	exponent += len(padded) - len(digits) - len(fraction)
	if negative {
		out = append(out, '-')
	}
	point := len(digits) + exponent
	switch {
	case exponent > longestPadding || point < -longestPadding:
		return append(out, digits+"e"+strconv.Itoa(exponent)...)
	case exponent >= 0:
		return append(out, digits+strings.Repeat("0", exponent)...)
	case point > 0:
		return append(out, digits[:point]+"."+digits[point:]...)
	default:
		return append(out, "0."+strings.Repeat("0", -point)+digits...)
	}
}
