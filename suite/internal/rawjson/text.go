package rawjson

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"
)

// View returns data as a string without copying it. The data must not change
// while the string, or any part of it, is in use.
func View(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// Bytes returns text as JSON without copying it. The result must not be changed.
func Bytes(text string) JSON { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// Unquote returns the text of a valid string, which may share its memory.
func Unquote(quoted JSON) string {
	if len(quoted) < 2 || bytes.IndexByte(quoted, '\\') >= 0 {
		return gjson.Parse(View(quoted)).Str
	}
	return View(quoted[1 : len(quoted)-1])
}

// String returns s as a JSON string, with only the escapes that JSON requires.
func String(s string) JSON {
	return AppendString(make([]byte, 0, len(s)+len(s)/8+2), s)
}

// AppendString appends s as String spells it.
func AppendString(out []byte, s string) []byte {
	out = append(out, '"')
	out = appendEscaped(out, validUTF8(s))
	return append(out, '"')
}

func validUTF8(s string) string {
	if utf8.ValidString(s) { // much faster than ToValidUTF8's own check
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

func appendEscaped(out []byte, s string) []byte {
	const hex = "0123456789abcdef"
	start := 0
	for i := range len(s) {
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
	return append(out, s[start:]...)
}

// AppendPlain appends a valid value without white space, and with its strings
// spelled as String does, so that equal values have equal bytes. Numbers and the
// order of keys stay as they are.
func AppendPlain(out []byte, valid JSON) []byte {
	for i := 0; i < len(valid); {
		c := valid[i]
		if c == '"' {
			end := afterString(valid, i+1)
			out = appendRespelled(out, View(valid[i:end]))
			i = end
			continue
		}
		if c > ' ' {
			out = append(out, c)
		}
		i++
	}
	return out
}

// appendRespelled appends a quoted string as String spells it. Half a surrogate
// pair stays an escape, since decoding would lose which half it was.
func appendRespelled(out []byte, quoted string) []byte {
	rest := validUTF8(quoted)
	for {
		i := strings.IndexByte(rest, '\\')
		if i < 0 || i+1 == len(rest) {
			return append(out, rest...)
		}
		out = append(out, rest[:i]...)
		rest = rest[i:]
		r, size := unescape(rest)
		switch {
		case size == 0:
			size = 2
			out = append(out, rest[:size]...)
		case utf16.IsSurrogate(r):
			out = append(out, strings.ToLower(rest[:size])...)
		default:
			out = appendEscaped(out, string(r))
		}
		rest = rest[size:]
	}
}

// unescape reads the escape that s starts with. The size is 0 for an escape that
// String writes the same way.
func unescape(s string) (r rune, size int) {
	if i := strings.IndexByte("/bf", s[1]); i >= 0 {
		return rune("/\b\f"[i]), 2
	}
	r = codeUnit(s)
	if r < 0 {
		return 0, 0
	}
	if pair := utf16.DecodeRune(r, codeUnit(s[6:])); pair != utf8.RuneError {
		return pair, 12
	}
	return r, 6
}

// codeUnit returns the value of the \uXXXX that s starts with, or -1.
func codeUnit(s string) rune {
	if len(s) < 6 || s[:2] != `\u` {
		return -1
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	if err != nil {
		return -1
	}
	return rune(n)
}
