package trace

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// String returns s as a JSON string, with only the escapes that JSON requires.
func String(s string) JSON {
	return appendString(make([]byte, 0, len(s)+len(s)/8+2), s)
}

func appendString(out []byte, s string) []byte {
	const hex = "0123456789abcdef"
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\uFFFD")
	}
	out = append(out, '"')
	start := 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		out = append(out, s[start:i]...)
		start = i + 1
		switch c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, '\\', 'n')
		case '\r':
			out = append(out, '\\', 'r')
		case '\t':
			out = append(out, '\\', 't')
		default:
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(out, s[start:]...), '"')
}

// appendText writes a parsed string in the form of String. Half a surrogate
// pair stays an escape, since decoding would lose which half it was.
func appendText(out []byte, v gjson.Result) []byte {
	raw := v.Raw
	if !utf8.ValidString(raw) {
		raw = strings.ToValidUTF8(raw, "\uFFFD")
	}
	for {
		i := strings.IndexByte(raw, '\\')
		if i < 0 || i+1 == len(raw) {
			return append(out, raw...)
		}
		out, raw = append(out, raw[:i]...), raw[i:]
		r, size := unescape(raw)
		switch {
		case size == 0:
			out, size = append(out, raw[:2]...), 2
		case utf16.IsSurrogate(r):
			out = append(out, strings.ToLower(raw[:size])...)
		default:
			quoted := appendString(make([]byte, 0, 8), string(r))
			out = append(out, quoted[1:len(quoted)-1]...)
		}
		raw = raw[size:]
	}
}

// unescape reads the escape that s starts with. Its size is 0 for one that
// String writes the same way.
func unescape(s string) (r rune, size int) {
	if i := strings.IndexByte("/bf", s[1]); i >= 0 {
		return rune("/\b\f"[i]), 2
	}
	unit := func(s string) rune {
		if len(s) >= 6 && s[:2] == `\u` {
			if n, err := strconv.ParseUint(s[2:6], 16, 16); err == nil {
				return rune(n)
			}
		}
		return -1
	}
	if r = unit(s); r < 0 {
		return 0, 0
	}
	if pair := utf16.DecodeRune(r, unit(s[6:])); pair != utf8.RuneError {
		return pair, 12
	}
	return r, 6
}

// Canonical returns the one spelling of raw's value: keys sorted, no white
// space, and numbers compared by their exact decimal value, so that 5 equals
// 5.0 and no digit of a long id is lost.
func Canonical(raw JSON) JSON {
	if len(raw) == 0 {
		return nil
	}
	return appendCanonical(make([]byte, 0, len(raw)), gjson.ParseBytes(raw), nil)
}

// appendCanonical leaves out the ignored paths. A path is keys joined by dots;
// "*" is any key, and a list passes the path on to each of its items.
func appendCanonical(out []byte, v gjson.Result, ignore []string) []byte {
	switch {
	case v.IsObject():
		var members [][2]gjson.Result
		for key, value := range v.ForEach {
			members = append(members, [2]gjson.Result{key, value})
		}
		slices.SortStableFunc(members, func(a, b [2]gjson.Result) int { return strings.Compare(a[0].Str, b[0].Str) })
		out = append(out, '{')
		for _, m := range members {
			below, skip := descend(ignore, m[0].Str)
			if skip {
				continue
			}
			out = append(appendText(comma(out), m[0]), ':')
			out = appendCanonical(out, m[1], below)
		}
		return append(out, '}')
	case v.IsArray():
		out = append(out, '[')
		for _, item := range v.ForEach {
			out = appendCanonical(comma(out), item, ignore)
		}
		return append(out, ']')
	case v.Type == gjson.String:
		return appendText(out, v)
	case v.Type == gjson.Number:
		return appendNumber(out, v.Raw)
	}
	return append(out, v.Raw...)
}

// comma separates the next member or item from the one before, if any.
func comma(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

func descend(paths []string, key string) (below []string, skip bool) {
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
	switch point := len(digits) + exponent; {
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

// MapStrings returns raw with each string value passed through f. Everything
// that f leaves alone keeps its bytes.
func MapStrings(raw JSON, f func(string) string) JSON {
	return rewrite(raw, func(_ *place, v gjson.Result) JSON {
		if v.Type == gjson.String {
			if s := f(v.Str); s != v.Str {
				return String(s)
			}
		}
		return nil
	}, nil)
}

// A place is where a value sits: under which key, inside which value. The
// items of a list share the place of the list.
type place struct {
	key    string
	object gjson.Result
	up     *place
}

// rewrite offers each scalar of raw to f, which returns its replacement or nil.
// Keys pass through rename, unless that is nil.
func rewrite(raw JSON, f func(at *place, v gjson.Result) JSON, rename func(string) string) JSON {
	var out []byte
	done := 0
	put := func(v gjson.Result, next JSON) {
		out = append(append(out, raw[done:v.Index]...), next...)
		done = v.Index + len(v.Raw)
	}
	var walk func(at *place, v gjson.Result)
	walk = func(at *place, v gjson.Result) {
		if v.Type != gjson.JSON {
			if next := f(at, v); next != nil {
				put(v, next)
			}
			return
		}
		object := v.IsObject()
		for key, value := range v.ForEach {
			if !object {
				walk(at, value)
				continue
			}
			if rename != nil {
				if name := rename(key.Str); name != key.Str {
					put(key, String(name))
				}
			}
			walk(&place{key.Str, v, at}, value)
		}
	}
	if len(raw) > 0 {
		walk(&place{}, gjson.ParseBytes(raw))
	}
	if out == nil {
		return raw
	}
	return append(out, raw[done:]...)
}
