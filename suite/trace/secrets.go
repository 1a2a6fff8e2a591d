package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// Placeholder starts everything that stands in for a redacted value.
const Placeholder = "REDACTED"

// A placeholder ends in a short digest of its value, so that it is the same on
// every machine and two different values stay different.
func digest(value string) string {
	sum := sha256.Sum256([]byte(value))
	return hex.EncodeToString(sum[:3])
}

func credentialPlaceholder(value string) string { return Placeholder + "-key-" + digest(value) }
func dataPlaceholder(value string) string       { return Placeholder + "-" + digest(value) }

// An address stays an address, for tools that check the form.
func emailPlaceholder(value string) string {
	return dataPlaceholder(strings.ToLower(value)) + "@example.com"
}

var (
	credentialPlaceholders = regexp.MustCompile(Placeholder + `-key-[0-9a-f]{6}`)
	placeholders           = regexp.MustCompile(Placeholder + `(?:(?:-key)?-[0-9a-f]{6}(?:@example\.com)?)?`)
)

func anyCredential(s string) string {
	if !strings.Contains(s, Placeholder) {
		return s
	}
	return credentialPlaceholders.ReplaceAllLiteralString(s, Placeholder)
}

// fieldName folds the spellings of a name: apiKey, api_key and X-Api-Key.
func fieldName(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(key), "_", ""), "-", "")
}

var (
	passwordEndings   = []string{"password", "passwd", "passphrase"}
	credentialEndings = []string{
		"apikey", "apitoken", "accesstoken", "refreshtoken", "idtoken", "authtoken", "sessiontoken", "bearertoken",
		"securitytoken", "secret", "secretkey", "secretaccesskey", "privatekey", "authorization", "cookie",
		"clientassertion", "subscriptionkey", "xamzsignature", "xamzcredential", "xgoogsignature",
	}
	// These names also label ordinary data, such as a key in a store.
	vagueNames = map[string]bool{"key": true, "token": true, "sig": true, "auth": true, "appid": true, "jwt": true}
	// Providers sign these fields and refuse them once altered.
	signedFields = map[string]bool{"signature": true, "thoughtsignature": true, "encryptedcontent": true, "redactedcontent": true}
)

func endsInAny(name string, endings []string) bool {
	for _, ending := range endings {
		if strings.HasSuffix(name, ending) {
			return true
		}
	}
	return false
}

// A pattern finds values to redact in free text: its first group, or else its
// whole match. It is tried only on text that holds one of its hints.
type pattern struct {
	hints []string
	re    *regexp.Regexp
	check func(string) bool
	with  func(string) string
}

func credential(expr string, hints ...string) pattern {
	return pattern{hints: hints, re: regexp.MustCompile(expr), with: credentialPlaceholder}
}

func credentialPatterns() []pattern {
	bearer := credential(`\b(?:Bearer|Basic) ([A-Za-z0-9._~+/-]{12,}=*)`, "Bearer ", "Basic ")
	bearer.check = hasDigit
	prefixed := credential(`\bsk-[A-Za-z0-9_-]{16,}`, "sk-")
	prefixed.check = func(s string) bool { return hasDigit(s) || s != strings.ToLower(s) }
	userinfo := credential(`://[^\s/:@"']*:([^\s/@"']+)@`, "://")
	userinfo.with = func(string) string { return Placeholder }
	return []pattern{
		credential(`-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?-----END [A-Z ]*PRIVATE KEY-----`, "PRIVATE KEY"),
		prefixed,
		credential(`\b[rs]k_(?:live|test)_[A-Za-z0-9]{16,}`, "k_live_", "k_test_"),
		credential(`\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{30,})`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
		credential(`\b(?:gsk_|hf_|glpat-|xox[abprs]-)[A-Za-z0-9-]{20,}`, "gsk_", "hf_", "glpat-", "xox"),
		credential(`(?:^|[^A-Za-z0-9+/_-])(A[KS]IA[A-Z0-9]{16}\b|AIza[A-Za-z0-9_-]{35})`, "AKIA", "ASIA", "AIza"),
		credential(`\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*`, "eyJ"),
		bearer,
		userinfo,
	}
}

func emailPattern() pattern {
	return pattern{hints: []string{"@"}, with: emailPlaceholder,
		re: regexp.MustCompile(`[\pL\pN._%+-]+@[\pL\pN-]+(?:\.[\pL\pN-]+)*\.\pL{2,}`)}
}

func cardPattern() pattern {
	return pattern{check: luhn, with: func(s string) string { return dataPlaceholder(digits(s)) },
		re: regexp.MustCompile(`\b[2-6]\d{3}(?:[ -]?\d){9,15}\b`)}
}

// A phone number has a country code, or the separators of a North American one.
// A bare run of digits is more often an id.
func phonePattern() pattern {
	return pattern{with: func(s string) string { return dataPlaceholder(digits(s)) },
		re: regexp.MustCompile(`\B\+\d(?:[ .()-]{0,2}\d){7,14}\b|(?:\(\d{3}\) ?|\b\d{3}[ .-])\d{3}[ .-]\d{4}\b`)}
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
	number, sum := digits(s), 0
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
	hinted := len(p.hints) == 0
	for _, hint := range p.hints {
		hinted = hinted || strings.Contains(s, hint)
	}
	if !hinted {
		return s
	}
	matches := p.re.FindAllStringSubmatchIndex(s, -1)
	if matches == nil {
		return s
	}
	taken := placeholders.FindAllStringIndex(s, -1)
	var out strings.Builder
	done := 0
	for _, m := range matches {
		if len(m) > 2 && m[2] >= 0 {
			m = m[2:]
		}
		for len(taken) > 0 && taken[0][1] <= m[0] {
			taken = taken[1:]
		}
		value := s[m[0]:m[1]]
		if value == "" || len(taken) > 0 && taken[0][0] < m[1] || p.check != nil && !p.check(value) {
			continue
		}
		out.WriteString(s[done:m[0]] + p.with(value))
		done = m[1]
	}
	return out.String() + s[done:]
}
