package trace

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Redaction is what a suite adds to the built-in rules for credentials.
type Redaction struct {
	// Patterns are replaced in all text: the first group, else the whole match.
	Patterns []*regexp.Regexp
	// Fields name JSON fields and form fields whose values are replaced.
	Fields []string
	// Keep names fields that the built-in rules must leave alone.
	Keep               []string
	Email, Phone, Card bool
}

// A Redactor replaces secrets with placeholders. Redacting twice changes
// nothing more. It is safe for concurrent use, and a nil Redactor applies the
// built-in rules.
type Redactor struct {
	patterns     []pattern
	fields, keep map[string]bool

	mu    sync.RWMutex
	known []knownSecret // longest first
}

type knownSecret struct{ value, with string }

// A shorter value would be found in ordinary words.
const shortestSecret = 8

var builtIn = sync.OnceValue(func() *Redactor { return &Redactor{patterns: credentialPatterns()} })

// NewRedactor returns a Redactor for the rules, which also knows the secrets by value.
func NewRedactor(rules Redaction, secrets ...string) *Redactor {
	r := &Redactor{patterns: slices.Clone(builtIn().patterns), fields: map[string]bool{}, keep: map[string]bool{}}
	for _, re := range rules.Patterns {
		r.patterns = append(r.patterns, pattern{re: re, with: dataPlaceholder})
	}
	if rules.Email {
		r.patterns = append(r.patterns, emailPattern())
	}
	if rules.Card {
		r.patterns = append(r.patterns, cardPattern())
	}
	if rules.Phone {
		r.patterns = append(r.patterns, phonePattern())
	}
	for _, name := range rules.Fields {
		r.fields[fieldName(name)] = true
	}
	for _, name := range rules.Keep {
		r.keep[fieldName(name)] = true
	}
	for _, secret := range secrets {
		r.Learn(secret)
	}
	return r
}

// Clone returns a Redactor that learns without teaching r.
func (r *Redactor) Clone() *Redactor {
	r = cmp.Or(r, builtIn())
	r.mu.RLock()
	defer r.mu.RUnlock()
	return &Redactor{patterns: r.patterns, fields: r.fields, keep: r.keep, known: r.known}
}

// Learn makes r replace a credential wherever it stands.
func (r *Redactor) Learn(secret string) { r.learn(secret, credentialPlaceholder(secret)) }

// LearnFrom learns the secrets that stand in text where redacted, which is
// otherwise the same text, has placeholders. A recording can have learned a
// secret from a field that a later run does not reach before it needs to.
func (r *Redactor) LearnFrom(redacted, text string) {
	marks := placeholders.FindAllString(redacted, -1)
	if marks == nil {
		return
	}
	pieces := placeholders.Split(redacted, -1)
	for i, piece := range pieces {
		pieces[i] = regexp.QuoteMeta(piece)
	}
	if re, err := regexp.Compile("^" + strings.Join(pieces, `(\S+)`) + "$"); err == nil {
		for i, value := range re.FindStringSubmatch(text) {
			if i > 0 && (marks[i-1] == Placeholder || strings.HasSuffix(marks[i-1], digest(value)) || credentialPlaceholders.MatchString(marks[i-1])) {
				r.learn(value, marks[i-1])
			}
		}
	}
}

func (r *Redactor) learn(value, with string) {
	if len(value) < shortestSecret || strings.Contains(value, Placeholder) || strings.Contains(Placeholder+"-key-", value) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(r.known, func(k knownSecret) bool { return k.value == value }) {
		return
	}
	known := append(slices.Clone(r.known), knownSecret{value, with})
	if escaped := url.QueryEscape(value); escaped != value {
		known = append(known, knownSecret{escaped, with})
	}
	slices.SortStableFunc(known, func(a, b knownSecret) int { return len(b.value) - len(a.value) })
	r.known = known
}

// LearnHeader learns the credentials and cookies in a request's or a response's header.
func (r *Redactor) LearnHeader(header map[string][]string) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			switch field := fieldName(name); {
			case r.keep[field]:
			case strings.HasSuffix(field, "cookie"):
				for _, cookie := range cookieValues(field, value) {
					if hasDigit(cookie) { // "language=english" is no secret
						r.Learn(cookie)
					}
				}
			case strings.HasSuffix(field, "authorization"):
				r.Learn(value[strings.LastIndex(value, " ")+1:])
			case endsInAny(field, credentialEndings) || strings.HasSuffix(field, "token") || r.fields[field]:
				r.Learn(value)
			}
		}
	}
}

func cookieValues(field, header string) []string {
	var values []string
	for pair := range strings.SplitSeq(header, ";") {
		if _, value, _ := strings.Cut(pair, "="); value != "" {
			values = append(values, strings.TrimSpace(value))
		}
		if field == "setcookie" {
			break // the rest are attributes
		}
	}
	return values
}

// Text redacts free text, and any JSON, URL or form in it.
func (r *Redactor) Text(s string) string { return scrubber{Redactor: cmp.Or(r, builtIn())}.text(s) }

// JSON redacts a value. What holds no secret keeps its bytes.
func (r *Redactor) JSON(raw JSON) JSON { return scrubber{Redactor: cmp.Or(r, builtIn())}.json(raw) }

// A scrubber is one pass of a Redactor.
type scrubber struct {
	*Redactor
	// learning makes it remember the values that it finds in fields.
	learning bool
	// sent says that the text is a request to a service, where the vague names
	// are credentials too, unless the model chose the value: it is in chosen.
	sent   bool
	chosen string
}

// field returns what stands for the value of the named field, or "".
func (s scrubber) field(key, value string) string {
	if key == "" || value == "" || strings.Contains(value, Placeholder) {
		return ""
	}
	var with string
	switch name := fieldName(key); {
	case s.fields[name]:
		with = dataPlaceholder(value)
	case s.keep[name]:
		return ""
	case endsInAny(name, passwordEndings):
		with = Placeholder // a digest would let a weak password be guessed
	case endsInAny(name, credentialEndings),
		s.sent && vagueNames[name] && !strings.Contains(s.chosen, value),
		(name == "token" || name == "jwt") && len(value) >= shortestSecret && hasDigit(value):
		with = credentialPlaceholder(value)
	default:
		return ""
	}
	if s.learning {
		s.learn(value, with)
	}
	return with
}

func (s scrubber) json(raw JSON) JSON {
	return rewrite(raw, func(at *place, v gjson.Result) JSON {
		if v.Type != gjson.String && (v.Type != gjson.Number || len(s.fields) == 0) {
			return nil
		}
		value := v.Str
		if v.Type == gjson.Number {
			value = v.Raw
		}
		if with := s.byPlace(at, v, value); with != "" {
			return String(with)
		}
		if v.Type == gjson.Number {
			return nil
		}
		scrub := s.text
		if signed(at, value) {
			scrub = s.byValue
		}
		if text := scrub(value); text != value {
			return String(text)
		}
		return nil
	})
}

// byPlace redacts a scalar for the field that it is in. A suite's own fields
// cover everything below them, except where a schema only describes the field.
func (s scrubber) byPlace(at *place, v gjson.Result, value string) string {
	// In a model's log probabilities, and as the name of a map's entry, these words mean no credential.
	plain := at.key == "key" || at.key == "token" && at.object.Get("logprob").Exists()
	if s.fields[fieldName(at.key)] || v.Type == gjson.String && !plain {
		if with := s.field(at.key, value); with != "" {
			return with
		}
	}
	for up := at.up; up != nil && len(s.fields) > 0; up = up.up {
		if s.fields[fieldName(up.key)] && !describes(up) {
			return s.field(up.key, value)
		}
	}
	return ""
}

func describes(at *place) bool {
	schema := child(at.object, at.key)
	return at.up != nil && at.up.key == "properties" &&
		(schema.Get("type").Exists() || schema.Get("anyOf").Exists() || schema.Get("$ref").Exists())
}

func signed(at *place, value string) bool {
	if len(value) < 40 || strings.ContainsAny(value, " \n") {
		return false
	}
	return signedFields[fieldName(at.key)] || at.key == "data" && strings.Contains(at.object.Get("type").Str, "redacted")
}

func (s scrubber) byValue(text string) string {
	s.mu.RLock()
	known := s.known
	s.mu.RUnlock()
	for _, k := range known {
		text = strings.ReplaceAll(text, k.value, k.with)
	}
	return text
}

// fieldsInText finds name=value in URLs and forms, quoted pairs in JSON-like
// text, and the fields of a multipart form.
var fieldsInText = sync.OnceValue(func() [3]*regexp.Regexp {
	return [3]*regexp.Regexp{
		regexp.MustCompile(`(?:^|[?&#])([\w.-]+)=([^&\s"'<>#]+)`),
		regexp.MustCompile(`["']([\w.-]+)["']\s*:\s*["']((?:[^"'\\\n]|\\.)+)["']`),
		regexp.MustCompile(`form-data; name="([\w.-]+)"\r\n(?:[^\r\n]+\r\n)*\r\n([^\r]+)\r\n--`),
	}
})

func (s scrubber) text(text string) string {
	if start := strings.TrimLeft(text, " \t\r\n"); len(start) > 1 && (start[0] == '{' || start[0] == '[') && Valid([]byte(text)) == nil {
		return s.byValue(string(s.json(JSON(text))))
	}
	for i, hint := range [...]string{"=", ":", "form-data"} {
		if strings.Contains(text, hint) && (i != 1 || strings.Contains(text, `":`) || strings.Contains(text, `':`)) {
			text = s.pairs(text, fieldsInText()[i], i == 0)
		}
	}
	text = s.byValue(text)
	for _, p := range s.patterns {
		text = p.apply(text)
	}
	return text
}

func (s scrubber) pairs(text string, re *regexp.Regexp, escaped bool) string {
	var out strings.Builder
	done := 0
	for _, m := range re.FindAllStringSubmatchIndex(text, -1) {
		name, value := text[m[2]:m[3]], text[m[4]:m[5]]
		if plain, err := url.QueryUnescape(value); escaped && err == nil {
			value = plain
		}
		with := s.field(name, value)
		if with == "" && escaped && value != text[m[4]:m[5]] {
			if scrubbed := s.text(value); scrubbed != value {
				with = url.QueryEscape(scrubbed)
			}
		}
		if with != "" {
			out.WriteString(text[done:m[4]] + with)
			done = m[5]
		}
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}
