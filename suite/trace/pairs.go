package trace

import (
	"bytes"
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// pairs redacts the named values in text that is not JSON: a URL, a form, JSON
// that is cut or quoted in prose, a dump of headers or of an environment.
func (s scrubber) pairs(text string) string {
	var out strings.Builder
	done := 0
	for at := 0; ; {
		i := strings.IndexAny(text[at:], "=:")
		if i < 0 {
			break
		}
		from, to, with := s.pair(text, at+i)
		at = max(at+i+1, to)
		if with != "" {
			out.WriteString(text[done:from] + with)
			done = to
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// pair reads the pair around the separator at text[sep]. It returns where the
// value lies and what replaces it, if anything does.
func (s scrubber) pair(text string, sep int) (from, to int, with string) {
	start, name, quotedName := nameBefore(text[:sep])
	if name == "" {
		return 0, 0, ""
	}
	from = sep + 1
	startsField := start == 0 || strings.IndexByte("?&#", text[start-1]) >= 0
	if startsField && text[sep] == '=' && !quotedName && text[sep-1] != ' ' {
		to = valueEnd(text, from, "&#")
		if to > from {
			return from, to, s.formField(name, text[from:to])
		}
	}
	if secrecyOf(name) == ordinary && (len(s.fields) == 0 || !s.fields[fieldName(name)]) {
		return 0, 0, ""
	}
	from = len(text) - len(strings.TrimLeft(text[from:], " \t"))
	quote := openingQuote(text[from:])
	from += len(quote)
	if quote != "" {
		to = closingQuote(text, from, quote)
	} else {
		to = from + len(strings.TrimRight(text[from:valueEnd(text, from, "&,;")], ".)}"))
	}
	value := text[from:to]
	// Outside JSON a name is often followed by prose or by code.
	likeJSON := quotedName && quote != ""
	likeSecret := len(value) >= shortestWord && hasDigit(value) && !strings.ContainsAny(value, "([{ ")
	if !likeJSON && !likeSecret {
		return from, to, ""
	}
	s.toService = false
	return from, to, s.field(name, value)
}

// nameBefore returns the name that text ends in, and where it starts.
func nameBefore(text string) (start int, name string, quoted bool) {
	text = strings.TrimSuffix(text, " ")
	quoted = strings.HasSuffix(text, `"`) || strings.HasSuffix(text, "'")
	if quoted {
		text = strings.TrimRight(text[:len(text)-1], `\`)
	}
	inName := func(c byte) bool { return isAlnum(c) || strings.IndexByte("_.-[]%", c) >= 0 }
	start = len(text)
	for start > 0 && inName(text[start-1]) {
		start--
	}
	// In user[password] and user.password the last word is the name.
	name = strings.TrimRight(unescapeForm(text[start:]), "[]")
	return start, name[strings.LastIndexAny(name, "[.")+1:], quoted
}

func valueEnd(text string, from int, stops string) int {
	ends := func(c byte) bool {
		return c <= ' ' || strings.IndexByte(`"'<>\`, c) >= 0 || strings.IndexByte(stops, c) >= 0
	}
	for from < len(text) && !ends(text[from]) {
		from++
	}
	return from
}

// openingQuote returns the quote that text starts with, and its backslashes.
func openingQuote(text string) string {
	if rest := strings.TrimLeft(text, `\`); rest != "" && (rest[0] == '"' || rest[0] == '\'') {
		return text[:len(text)-len(rest)+1]
	}
	return ""
}

// closingQuote returns where a quoted value ends: at its quote, or with the line.
func closingQuote(text string, from int, quote string) int {
	for ; from < len(text) && text[from] != '\n' && !strings.HasPrefix(text[from:], quote); from++ {
		if text[from] == '\\' && from+1 < len(text) {
			from++
		}
	}
	return from
}

// formField returns what replaces the value of a field of a form or a query,
// or "". The value may be a URL or JSON with fields of its own.
func (s scrubber) formField(name, raw string) string {
	const deepest = 4
	value := unescapeForm(raw)
	// A plus is a space only to a client that escapes; in a key it is a plus.
	if !strings.Contains(raw, "%") && secrecyOf(name) != ordinary {
		value = raw
	}
	mayHoldFields := value != raw || strings.Contains(raw, "=")
	if with := s.field(name, value); with != "" || s.nesting == deepest || !mayHoldFields {
		return with
	}
	s.nesting++
	switch scrubbed := s.text(value); {
	case scrubbed == value:
		return ""
	case value == raw:
		return scrubbed
	default:
		return url.QueryEscape(scrubbed)
	}
}

var multipartField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`form-data; name="([^"\r\n]+)"\r\n(?:[^\r\n]+\r\n)*\r\n([^\r]+)\r\n--`)
})

// multipart redacts the fields of a multipart form.
func (s scrubber) multipart(text string) string {
	if !strings.Contains(text, "form-data") {
		return text
	}
	var out strings.Builder
	done := 0
	for _, m := range multipartField().FindAllStringSubmatchIndex(text, -1) {
		_, name, _ := nameBefore(text[m[2]:m[3]])
		value := text[m[4]:m[5]]
		out.WriteString(text[done:m[4]] + cmp.Or(s.field(name, value), value))
		done = m[5]
	}
	return out.String() + text[done:]
}

var xmlElement = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`<(?:\w+:)?([\w-]+)>([^<\s]+)</`)
})

// elements redacts the values in a response of XML by the names of their elements, as in AWS's temporary credentials.
func (s scrubber) elements(body Body) Body {
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) {
		return body
	}
	return xmlElement().ReplaceAllFunc(body, func(element []byte) []byte {
		m := xmlElement().FindSubmatchIndex(element)
		value := string(element[m[4]:m[5]])
		with := cmp.Or(s.field(string(element[m[2]:m[3]]), value), value)
		return slices.Concat(element[:m[4]], []byte(with), element[m[5]:])
	})
}
