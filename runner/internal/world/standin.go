package world

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// plainSuccess stands in for a write of which no success was recorded.
const plainSuccess = `{"status":"ok"}`

// A swap is an argument whose value differs between two calls.
type swap struct {
	key      string
	old, new gjson.Result
}

// adapt returns a recorded response as it would read for other arguments:
// where it repeats an old argument, it gets the new one. A model that books
// UA212 must not be told that DL88 is confirmed.
func adapt(response, oldArgs, newArgs trace.JSON) trace.JSON {
	swaps := collect(nil, "", gjson.ParseBytes(oldArgs), gjson.ParseBytes(newArgs))
	if swaps == nil {
		return response
	}
	return appendAdapted(nil, "", gjson.ParseBytes(response), swaps)
}

func collect(swaps []swap, key string, old, new gjson.Result) []swap {
	switch {
	case old.IsObject() && new.IsObject():
		now := new.Map()
		for name, value := range old.ForEach {
			swaps = collect(swaps, name.Str, value, now[name.Str])
		}
	case old.IsArray() && new.IsArray():
		was := old.Array()
		now := new.Array()
		for i := range min(len(was), len(now)) {
			swaps = collect(swaps, key, was[i], now[i])
		}
	case old.Type != gjson.JSON && new.Type != gjson.JSON && new.Exists() && old.String() != new.String():
		swaps = append(swaps, swap{key, old, new})
	}
	return swaps
}

func appendAdapted(out []byte, key string, v gjson.Result, swaps []swap) []byte {
	if v.Type == gjson.JSON {
		raw := strings.TrimSpace(v.Raw)
		done := 0
		for name, value := range v.ForEach {
			if v.IsObject() {
				key = name.Str
			}
			start := value.Index - v.Index
			out = appendAdapted(append(out, raw[done:start]...), key, value, swaps)
			done = start + len(value.Raw)
		}
		return append(out, raw[done:]...)
	}
	for _, s := range swaps {
		if s.key == key && s.old.Raw == v.Raw {
			return append(out, s.new.Raw...)
		}
	}
	if v.Type != gjson.String {
		return append(out, v.Raw...)
	}
	if inner := gjson.Parse(v.Str); inner.Type == gjson.JSON && trace.Valid([]byte(v.Str)) == nil {
		return append(out, trace.String(string(appendAdapted(nil, key, inner, swaps)))...)
	}
	return append(out, trace.String(swapWords(v.Str, swaps))...)
}

// swapWords replaces old values where they stand as whole words. A short value
// such as 1 is too likely to mean something else.
func swapWords(text string, swaps []swap) string {
	var out strings.Builder
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
scan:
	for i := 0; i < len(text); {
		for _, s := range swaps {
			old := s.old.String()
			if len(old) > 1 && strings.HasPrefix(text[i:], old) &&
				!inWord(utf8.DecodeLastRuneInString(text[:i])) && !inWord(utf8.DecodeRuneInString(text[i+len(old):])) {
				out.WriteString(s.new.String())
				i += len(old)
				continue scan
			}
		}
		out.WriteByte(text[i])
		i++
	}
	return out.String()
}
