package trace

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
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

const (
	// A shorter value would be found inside ordinary words and numbers.
	shortestSecret = 8
	// From this length a value is replaced where it stands as a whole word.
	shortestWord = 6
)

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
func (r *Redactor) Learn(secret string) {
	secret = strings.TrimSpace(secret)
	if len(secret) >= shortestSecret {
		r.learn(secret, credentialPlaceholder(secret))
	}
}

// Restore makes r replace a value that stands in for a recorded one, such as a renewed expiry, with the recorded value.
func (r *Redactor) Restore(value, recorded string) {
	if len(value) < shortestWord {
		return
	}
	r.know(value, recorded)
	r.know(url.QueryEscape(value), url.QueryEscape(recorded))
	r.know(unescapeForm(value), unescapeForm(recorded))
}

// LearnFrom learns the secrets that stand in text where redacted, which is
// otherwise the same text, has placeholders. A recording can have learned a
// secret from a field that a later run does not reach before it needs to.
func (r *Redactor) LearnFrom(redacted, text string) {
	marks := placeholders().FindAllString(redacted, -1)
	if marks == nil {
		return
	}
	pieces := placeholders().Split(redacted, -1)
	anchored := strings.TrimSpace(strings.Join(pieces, "")) != ""
	expr := "^" + regexp.QuoteMeta(pieces[0])
	for i, mark := range marks {
		if anyCredential(mark) == Placeholder {
			expr += `(\S+)` + regexp.QuoteMeta(pieces[i+1])
		} else {
			expr += `(.+?)` + regexp.QuoteMeta(pieces[i+1])
		}
	}
	re, err := regexp.Compile(expr + "$")
	if err != nil {
		return
	}
	for i, value := range re.FindStringSubmatch(text) {
		if i == 0 {
			continue
		}
		// Data must be the recorded value. A credential may be another, but a
		// word in its place is an edit, as is any line where it stood alone.
		switch mark := marks[i-1]; {
		case strings.HasSuffix(mark, digest(value)),
			anchored && mark == Placeholder && !plainWords(value),
			anchored && credentialPlaceholders().MatchString(mark) && len(value) >= shortestSecret:
			r.learn(value, mark)
		}
	}
}

func (r *Redactor) learn(value, with string) {
	if len(value) < shortestWord || strings.Contains(value, Placeholder) {
		return
	}
	quoted := string(String(value))
	quoted = quoted[1 : len(quoted)-1]
	for _, spelling := range []string{value, url.QueryEscape(value), url.PathEscape(value), quoted} {
		r.know(spelling, with)
	}
}

// know adds one spelling of a value, unless r has it.
func (r *Redactor) know(spelling, with string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	at, found := slices.BinarySearchFunc(r.known, spelling, func(k knownSecret, s string) int {
		return cmp.Or(len(s)-len(k.value), strings.Compare(k.value, s))
	})
	if !found { // clones and readers hold the old list
		r.known = slices.Concat(r.known[:at], []knownSecret{{spelling, with}}, r.known[at:])
	}
}

// LearnHeader learns the credentials and cookies in a request's or a response's header.
func (r *Redactor) LearnHeader(header map[string][]string) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			field := fieldName(name)
			namesToken := strings.HasSuffix(field, "token") && !containsAny(field, cursorWords)
			namesSecret := r.fields[field] || secrecyOf(name) >= perhaps || namesToken
			switch {
			case r.keep[field]:
			case field == "setcookie":
				if cookie := sessionCookie(value); !plainWords(cookie) {
					r.learn(cookie, credentialPlaceholder(cookie))
				}
			case strings.HasSuffix(field, "cookie"):
				r.learnCookies(value)
			case strings.HasSuffix(field, "authorization"):
				r.learnAuthorization(value)
			case !namesSecret, plainWords(value):
			case r.fields[field]:
				r.learn(value, dataPlaceholder(value))
			default:
				r.Learn(value)
			}
		}
	}
}

// learnCookies learns only the cookies that look like credentials. Others hold
// dates, languages and ids that a run shows elsewhere.
func (r *Redactor) learnCookies(header string) {
	for pair := range strings.SplitSeq(header, ";") {
		name, value, _ := strings.Cut(pair, "=")
		value = strings.Trim(value, ` "`)
		namesSession := containsAny(fieldName(name), sessionWords) && !plainWords(value)
		looksGenerated := len(value) >= 16 && hasDigit(value) && tokenLike(value)
		if namesSession || looksGenerated {
			r.Learn(value)
		}
	}
}

// sessionCookie returns the value in a Set-Cookie header if it may be a credential, and else "". A client may copy
// any cookie into a request, so one that is redacted must be redacted everywhere, and a plain one nowhere.
func sessionCookie(header string) string {
	pair, _, _ := strings.Cut(header, ";")
	name, value, _ := strings.Cut(pair, "=")
	value = strings.Trim(value, ` "`)
	mixesCase := value != strings.ToLower(value) && value != strings.ToUpper(value)
	isDate := strings.Trim(value, "0123456789-:.TZ+") == "" && strings.Contains(value, "-")
	looksGenerated := (len(value) >= 16 && !isDate) || (len(value) >= shortestSecret && mixesCase && hasDigit(value))
	isSession := containsAny(fieldName(name), sessionWords) || looksGenerated
	if !isSession || strings.Contains(value, Placeholder) {
		return ""
	}
	return value
}

func (r *Redactor) learnAuthorization(header string) {
	credential := header[strings.LastIndex(header, " ")+1:]
	user, password, basic := basicAuth(credential)
	if basic || !plainWords(credential) {
		r.Learn(credential)
	}
	switch {
	case password == "" && !plainWords(user): // the user is the key
		r.Learn(user)
	case !plainWords(password):
		r.learn(password, Placeholder)
	}
}

// Text redacts free text, and any JSON, URL or form in it.
func (r *Redactor) Text(s string) string { return scrubber{Redactor: cmp.Or(r, builtIn())}.text(s) }

// JSON redacts a value. What holds no secret keeps its bytes.
func (r *Redactor) JSON(raw JSON) JSON { return scrubber{Redactor: cmp.Or(r, builtIn())}.json(raw) }
