package trace

import (
	"net/url"
	"strings"
)

// SecretVariable reports whether an environment variable's name says that it holds a secret.
func SecretVariable(name string) bool {
	return endsInAny(strings.ToUpper(name), secretVariableEndings)
}

var secretVariableEndings = []string{"_KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "_PAT"}

// LearnVariable learns the secret in an environment variable, if it holds one.
func (r *Redactor) LearnVariable(name, value string) {
	if strings.Contains(strings.ToUpper(name), "HOOK") {
		r.learnWebhook(value)
	}
	// A default such as "postgres" would be redacted from ordinary text.
	isDefault := plainWord(value) && value == strings.ToLower(value)
	if SecretVariable(name) && !isDefault && !isFilePath(value) {
		r.Learn(value)
	}
}

// isFilePath tells the place of a secret, such as /run/secrets/db_password, from
// a secret that starts with a slash: a path has a folder, and no long generated word.
func isFilePath(value string) bool {
	const longestOddWord = 8
	if !strings.HasPrefix(value, "/") || strings.Count(value, "/") < 2 {
		return false
	}
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune("/._- ", r) }) {
		if len(word) > longestOddWord && !plainWord(word) {
			return false
		}
	}
	return true
}

// learnWebhook learns the generated parts of a webhook's URL, which is all that it takes to post there.
func (r *Redactor) learnWebhook(address string) {
	const shortest = 20
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return
	}
	separator := func(c rune) bool { return strings.ContainsRune("/?&=@", c) }
	for part := range strings.FieldsFuncSeq(u.Path+"?"+u.RawQuery, separator) {
		generated := hasDigit(part) || part != strings.ToLower(part)
		if generated && len(part) >= shortest {
			r.Learn(part)
		}
	}
}
