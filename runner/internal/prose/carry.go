package prose

import (
	"bytes"
	"encoding/base64"
	"html"
	"io"
	"mime/quotedprintable"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/internal/values"
	"github.com/retake/retake/suite/trace"
)

// RestoreIn returns the arguments now of a request, with the recorded wording
// wherever they carry r.Now and the recorded request carries r.Recorded.
//
// Where both hold their text word for word, only that text is exchanged, so a
// change to the template around it still shows. That goes for an escaped text too,
// and for JSON inside a string. A tool may also render, shorten or encode the text.
// Such a field is exchanged whole, unless a value in the rest of it, such as the
// recipient of a MIME message, was replaced.
func (r Rewording) RestoreIn(recorded, now trace.JSON) trace.JSON {
	return trace.JSON(r.restoreIn(gjson.ParseBytes(recorded), gjson.ParseBytes(now)))
}

func (r Rewording) restoreIn(recorded, now gjson.Result) string {
	if sameShape(recorded, now) {
		return mapChildren(recorded, now, func(_ string, old, new gjson.Result) string { return r.restoreIn(old, new) })
	}
	if recorded.Raw == now.Raw || recorded.Type != now.Type || !isWords(now) {
		return now.Raw
	}
	oldText := strings.TrimSpace(r.Recorded)
	newText := strings.TrimSpace(r.Now)
	isVerbatim := strings.Contains(recorded.Str, oldText) && strings.Contains(now.Str, newText)
	recordedIf := func(same bool) string {
		if same {
			return recorded.Raw
		}
		return now.Raw
	}
	switch {
	case recorded.Str == r.Recorded && now.Str == r.Now:
		return recorded.Raw
	case oldText == "" || newText == "":
		return now.Raw
	case isVerbatim:
		return string(trace.Canonical(trace.String(strings.ReplaceAll(now.Str, newText, oldText))))
	case holdsJSON(recorded.Str) && holdsJSON(now.Str):
		inner := trace.Canonical(trace.JSON(recorded.Str))
		return recordedIf(bytes.Equal(inner, r.RestoreIn(inner, trace.Canonical(trace.JSON(now.Str)))))
	}
	oldPlain := unescape(recorded.Str)
	newPlain := unescape(now.Str)
	if strings.Contains(oldPlain, oldText) && strings.Contains(newPlain, newText) {
		return recordedIf(strings.ReplaceAll(newPlain, newText, oldText) == oldPlain)
	}
	oldField := decode(flatten(recorded))
	newField := decode(flatten(now))
	if !carriesAlike(overlap(oldField, oldText), overlap(newField, newText)) {
		return now.Raw
	}
	return recordedIf(values.Replaced(values.Read(oldField), values.Read(newField), values.Read(newText)) == nil)
}

func holdsJSON(text string) bool {
	return trace.Valid([]byte(text)) == nil && gjson.Parse(text).Type == gjson.JSON
}

// unescape undoes the escapes of XML, and those of a quoted string in JSON or GraphQL.
func unescape(field string) string {
	return html.UnescapeString(encodings().escape.ReplaceAllStringFunc(field, func(escaped string) string {
		return gjson.Parse(`"` + escaped + `"`).Str
	}))
}

// shares says how much of a text is in a field, and how much of the field is from the text.
type shares struct{ ofText, ofField float64 }

// carriesAlike reports whether both fields hold most of their text, or both are an excerpt of it.
func carriesAlike(old, new shares) bool {
	const most = 0.6
	if old.ofText >= most && new.ofText >= most {
		return true
	}
	wasWhole := old.ofText > 0.95
	return old.ofField >= most && new.ofField >= most && !wasWhole
}

func overlap(field, text string) shares {
	inField := shingles(field)
	inText := shingles(text)
	common := 0.0
	for s := range inText {
		if inField[s] {
			common++
		}
	}
	return shares{common / float64(max(1, len(inText))), common / float64(max(1, len(inField)))}
}

// shingles returns each run of six letters or digits in text, whatever stands between them.
func shingles(text string) map[string]bool {
	const length = 6
	var letters []rune
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			letters = append(letters, unicode.ToLower(r))
		}
	}
	set := map[string]bool{}
	for i := 0; i+length <= len(letters); i++ {
		set[string(letters[i:i+length])] = true
	}
	return set
}

var encodings = sync.OnceValue(func() (e struct{ base64, tag, escape *regexp.Regexp }) {
	e.base64 = regexp.MustCompile(`(?m)^(?:[\w+/-]{60,}\r?\n)*[\w+/-]+=*\r?$`)
	e.tag = regexp.MustCompile(`</?[a-zA-Z][a-zA-Z0-9]*/?>`)
	e.escape = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4})+|\\["\\/nrt]`)
	return e
})

// decode undoes what mail APIs do to a text: base64, twice for a MIME part in a
// raw message, quoted-printable and HTML.
func decode(field string) string {
	for range 2 {
		field = encodings().base64.ReplaceAllStringFunc(field, decodeBase64)
	}
	if strings.Contains(field, "quoted-printable") {
		if plain, err := io.ReadAll(quotedprintable.NewReader(strings.NewReader(field))); err == nil {
			field = string(plain)
		}
	}
	return html.UnescapeString(encodings().tag.ReplaceAllString(field, " "))
}

// decodeBase64 returns lines as they are unless they are a text in either alphabet of base64.
func decodeBase64(lines string) string {
	standard := strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(lines)
	plain, err := base64.RawStdEncoding.DecodeString(standard)
	if err != nil || len(plain) < 12 || !utf8.Valid(plain) {
		return lines
	}
	return string(plain)
}
