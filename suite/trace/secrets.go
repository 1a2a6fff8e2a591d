package trace

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"sort"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Placeholder starts everything that stands in for a redacted value.
const Placeholder = "REDACTED"

// digest returns the end of a value's placeholder, so that it is the same on
// every machine and two different values stay different.
func digest(value string) string {
	sum := sha256.Sum256([]byte(value))
	return hex.EncodeToString(sum[:3])
}

func credentialPlaceholder(value string) string { return Placeholder + "-key-" + digest(value) }
func dataPlaceholder(value string) string       { return Placeholder + "-" + digest(value) }

// emailPlaceholder lets an address stay an address, for tools that check the form.
func emailPlaceholder(value string) string {
	return dataPlaceholder(strings.ToLower(value)) + "@example.com"
}

var (
	credentialPlaceholders = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(Placeholder + `-key-[0-9a-f]{6}`)
	})
	placeholders = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(Placeholder + `(?:(?:-key)?-[0-9a-f]{6}(?:@example\.com)?)?`)
	})
)

// spans are the places of a text's placeholders, in order.
type spans [][]int

func placeholdersIn(s string) spans {
	if !strings.Contains(s, Placeholder) {
		return nil
	}
	return placeholders().FindAllStringIndex(s, -1)
}

func (list spans) overlap(from, to int) bool {
	next := sort.Search(len(list), func(i int) bool { return list[i][1] > from })
	return next < len(list) && list[next][0] < to
}

func anyCredential(s string) string {
	if !strings.Contains(s, Placeholder) {
		return s
	}
	return credentialPlaceholders().ReplaceAllLiteralString(s, Placeholder)
}

// A pattern finds values to redact in free text: its first group, or else its
// whole match. It is tried only on text that holds one of its hints.
type pattern struct {
	hints []string
	re    *regexp.Regexp
	check func(string) bool
	// alone leaves a match that is part of a longer number or id.
	alone bool
	// inPlaceholders lets it match where a value has been redacted already.
	inPlaceholders bool
	with           func(string) string
}

func credential(expr string, hints ...string) pattern {
	return pattern{hints: hints, re: regexp.MustCompile(expr), with: credentialPlaceholder}
}

func credentialPatterns() []pattern {
	bearer := credential(`\b[Bb]earer ([A-Za-z0-9._~+/-]{11,}[A-Za-z0-9_~+/-]=*)`, "earer ")
	bearer.check = func(s string) bool {
		mixedCase := s != strings.ToLower(s) && s != strings.ToUpper(s)
		return hasDigit(s) || (mixedCase && len(s) >= 20)
	}
	basic := credential(`\bBasic ([A-Za-z0-9+/]{6,}={0,2})`, "Basic ")
	basic.check = func(s string) bool { _, _, ok := basicAuth(s); return ok }
	prefixed := credential(`\bsk-[A-Za-z0-9_-]{16,}`, "sk-")
	prefixed.check = func(s string) bool { return hasDigit(s) || s != strings.ToLower(s) }
	userinfo := credential(`://[^\s/:@"'?#]*:([^\s/"']+)@`, "://")
	userinfo.check = func(s string) bool { // neither a port before a query, nor a variable
		rest := strings.TrimLeft(s, "0123456789")
		return !template(s) && (rest == s || rest == "" || !strings.ContainsAny(rest[:1], "?#,"))
	}
	userinfo.with = func(string) string { return Placeholder }
	return []pattern{
		credential(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----`,
			"PRIVATE KEY"),
		credential(`-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s+[A-Za-z0-9+/=]{20,})+`, "PRIVATE KEY"), // cut short
		prefixed,
		credential(`\b[rs]k_(?:live|test)_[A-Za-z0-9]{16,}`, "k_live_", "k_test_"),
		credential(`\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{30,})`,
			"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
		credential(`\b(?:gsk_|hf_|glpat-|xox[abprs]-)[A-Za-z0-9-]{20,}`, "gsk_", "hf_", "glpat-", "xox"),
		credential(`(?:^|[^A-Za-z0-9+/_-])(A[KS]IA[A-Z0-9]{16}\b|AIza[A-Za-z0-9_-]{35})`, "AKIA", "ASIA", "AIza"),
		credential(jwtShape, "eyJ"),
		// Slack's and Discord's webhooks and Telegram's bots have their secret in the path.
		credential(`/services/T[A-Z0-9]{6,}/B[A-Z0-9]{6,}/([A-Za-z0-9]{20,})`, "/services/T"),
		credential(`/api/(?:v\d+/)?webhooks/\d{10,}/([A-Za-z0-9_-]{40,})`, "/webhooks/"),
		credential(`(?:\b|bot)\d{6,}(?::|%3A)(AA[A-Za-z0-9_-]{30,})`, ":AA", "%3AAA"),
		bearer,
		basic,
		userinfo,
	}
}

// basicAuth reads the credentials of HTTP's Basic scheme.
func basicAuth(encoded string) (user, password string, ok bool) {
	plain, err := base64.StdEncoding.DecodeString(encoded)
	isText := utf8.Valid(plain) && !bytes.ContainsFunc(plain, unicode.IsControl)
	if err != nil || !isText || !bytes.Contains(plain, []byte(":")) {
		return "", "", false
	}
	return strings.Cut(string(plain), ":")
}

// emailPattern leaves out the scripts that are written without spaces: an address
// would take the sentence around it along.
func emailPattern() pattern {
	const letters = `\p{Latin}\p{Cyrillic}\p{Greek}`
	image := func(s string) bool { return endsInAny(s, []string{".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp"}) }
	const (
		user  = `[` + letters + `\d._%+-]+`
		label = `[` + letters + `\d-]+`
	)
	return pattern{
		hints: []string{"@"},
		re:    regexp.MustCompile(user + `@` + label + `(?:\.` + label + `)*\.[` + letters + `]{2,}`),
		check: func(s string) bool { return !image(s) },
		with:  emailPlaceholder,
	}
}

// cardPattern finds a number, whole or in its printed groups, that has an issuer's
// prefix and length. The check digit alone would pass one id in ten.
func cardPattern() pattern {
	issued := regexp.MustCompile(`^(?:4\d{15}|(?:5[1-5]|2[3-7])\d{14}|22[2-9]\d{13}|` +
		`3[47]\d{13}|3[068]\d{12}|(?:35|6[0245])\d{14}|62\d{17})$`)
	return pattern{alone: true, with: digitsPlaceholder,
		check: func(s string) bool { return issued.MatchString(digits(s)) && luhn(s) },
		re:    regexp.MustCompile(`\b[2-6]\d{3}(?:\d{10,15}|(?:[ -]\d{4}){3}|[ -]\d{6}[ -]\d{4,5})\b`)}
}

// phonePattern finds a number with a country code, or with the separators of a
// North American one. A bare run of digits is more often an id.
func phonePattern() pattern {
	amount := regexp.MustCompile(`^\+\d+(?: \d{3})*\.\d+$`)
	const (
		international = `\B\+[1-9](?:[ .()-]{0,2}\d){7,14}\b`
		northAmerican = `(?:\([2-9]\d\d\) ?\d{3}[ .-]|\b(?:1-)?[2-9]\d\d-\d{3}-|\b[2-9]\d\d\.\d{3}\.)\d{4}\b`
	)
	return pattern{
		re:    regexp.MustCompile(international + "|" + northAmerican),
		check: func(s string) bool { return !amount.MatchString(s) },
		alone: true,
		with:  digitsPlaceholder,
	}
}

func digitsPlaceholder(s string) string { return dataPlaceholder(digits(s)) }

// joined reports whether s[from:to] goes on, past a dot or a hyphen, at either end.
func joined(s string, from, to int) bool {
	links := func(mark, beyond byte) bool {
		return (mark == '.' && isDigit(beyond)) || (mark == '-' && isAlnum(beyond))
	}
	before := from > 1 && links(s[from-1], s[from-2])
	after := to+1 < len(s) && links(s[to], s[to+1])
	return before || after
}

func hasDigit(s string) bool { return strings.ContainsAny(s, "0123456789") }

func digits(s string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, s)
}

func luhn(s string) bool {
	number := digits(s)
	sum := 0
	for i := range len(number) {
		d := int(number[len(number)-1-i] - '0')
		if i%2 == 1 {
			d = d*2%10 + d*2/10
		}
		sum += d
	}
	return sum%10 == 0
}

// apply replaces what p finds, and leaves placeholders as they are.
func (p pattern) apply(s string) string {
	if len(p.hints) > 0 && !containsAny(s, p.hints) {
		return s
	}
	matches := p.re.FindAllStringSubmatchIndex(s, -1)
	if matches == nil {
		return s
	}
	taken := placeholdersIn(s)
	var out strings.Builder
	done := 0
	for _, m := range matches {
		if len(m) > 2 && m[2] >= 0 {
			m = m[2:]
		}
		value := s[m[0]:m[1]]
		partOfMore := p.alone && joined(s, m[0], m[1])
		rejected := p.check != nil && !p.check(value)
		redacted := !p.inPlaceholders && taken.overlap(m[0], m[1])
		if value == "" || redacted || partOfMore || rejected {
			continue
		}
		out.WriteString(s[done:m[0]] + p.with(value))
		done = m[1]
	}
	return out.String() + s[done:]
}
