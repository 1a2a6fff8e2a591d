package trace

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// fieldName folds the spellings of a name: apiKey, api_key and X-Api-Key.
func fieldName(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(key), "_", ""), "-", "")
}

// secrecy is what a field's name says about its value.
type secrecy int

const (
	ordinary secrecy = iota
	// vague names label data too, except in a request to a service.
	vague
	// perhaps is for names that are also everyday words.
	perhaps
	certain
	password
)

var (
	passwordEndings   = []string{"password", "passwd", "passphrase"}
	credentialEndings = []string{
		"apikey", "apitoken", "accesstoken", "refreshtoken", "authtoken", "sessiontoken", "bearertoken",
		"securitytoken", "clientsecret", "apisecret", "secretkey", "secretaccesskey", "privatekey", "privatetoken",
		"clientassertion", "subscriptionkey", "xamzsignature", "xamzcredential", "xgoogsignature",
	}
	everydayEndings = []string{"secret", "authorization", "cookie"}
	vagueNames      = []string{"key", "token", "sig", "auth", "appid", "jwt"}
	// Providers sign these fields and refuse them once altered.
	signedFields = []string{"signature", "thoughtsignature", "encryptedcontent", "redactedcontent"}
	// A header's token with one of these in its name says where to go on, not who asks.
	cursorWords  = []string{"page", "next", "continuation", "cursor", "sync", "idempotency"}
	sessionWords = []string{"sess", "sid", "token", "auth", "jwt", "csrf", "xsrf", "key", "secret", "login"}
	// These answer a question about a secret, as in "has_password": "yes".
	statusWords = []string{
		"yes", "no", "true", "false", "none", "null", "undefined", "n/a", "required", "optional", "missing",
		"invalid", "incorrect", "expired", "changed", "set", "unset", "string", "str",
	}
)

func secrecyOf(key string) secrecy {
	// Most names end otherwise, and this is asked of every one.
	if len(key) < 3 || !strings.ContainsRune("deghlnty", rune(key[len(key)-1]|0x20)) {
		return ordinary
	}
	switch name := fieldName(key); {
	case endsInAny(name, passwordEndings):
		return password
	case endsInAny(name, credentialEndings), name == "idtoken":
		return certain
	case endsInAny(name, everydayEndings):
		return perhaps
	case slices.Contains(vagueNames, name):
		return vague
	}
	return ordinary
}

// field returns what stands for the value of the named field, or "".
func (s scrubber) field(key, value string) string {
	level := secrecyOf(key)
	noRuleApplies := level == ordinary && len(s.fields) == 0
	if noRuleApplies || value == "" || strings.Contains(value, Placeholder) {
		return ""
	}
	name := fieldName(key)
	if s.fields[name] {
		with := dataPlaceholder(value)
		if s.learning && !plainWord(value) {
			s.learn(value, with)
		}
		return with
	}
	if s.keep[name] || !s.secret(level, name, value) {
		return ""
	}
	with := credentialPlaceholder(value)
	if level == password {
		with = Placeholder // a digest would let a weak password be guessed
	}
	// A password such as "sunshine" is not sought elsewhere: it would be found in prose.
	if s.learning && !plainWords(value) {
		s.learn(value, with)
		if strings.HasSuffix(name, "authorization") {
			s.learnAuthorization(value)
		}
	}
	return with
}

func (s scrubber) secret(level secrecy, name, value string) bool {
	switch {
	case level == ordinary, template(value), slices.Contains(statusWords, strings.ToLower(value)):
		return false
	case level == perhaps:
		return !plainWords(value)
	case level == vague:
		namedToken := (name == "token" || name == "jwt") && hasDigit(value)
		addedByCode := s.toService && !strings.Contains(s.modelArgs, value)
		return tokenLike(value) && (namedToken || addedByCode)
	}
	return true
}

// template reports whether a value only stands for a secret: ${KEY}, <key>, ****.
func template(value string) bool {
	for _, ends := range [][2]string{{"${", "}"}, {"{{", "}}"}, {"<", ">"}} {
		if strings.HasPrefix(value, ends[0]) && strings.HasSuffix(value, ends[1]) {
			return true
		}
	}
	return strings.Trim(value, "*") == ""
}

// tokenLike tells a generated credential from a word, a number, a date, a file's
// path or an address on a blockchain.
func tokenLike(value string) bool {
	isNumberOrDate := strings.Trim(value, "0123456789-:.TZ+") == ""
	isChainAddress := len(value) == 42 && strings.HasPrefix(value, "0x")
	isPath := strings.Contains(value, "/") && strings.Contains(value, ".")
	if len(value) < shortestSecret || plainWord(value) || isNumberOrDate || isChainAddress || isPath {
		return false
	}
	return !strings.ContainsFunc(value, func(r rune) bool {
		alphanumeric := r < utf8.RuneSelf && isAlnum(byte(r))
		return !alphanumeric && !strings.ContainsRune("._~+/=|-", r)
	})
}

// plainWords reports whether text is nothing but words and short numbers.
func plainWords(text string) bool {
	for word := range strings.FieldsSeq(text) {
		if !plainWord(strings.Trim(word, `.,;:?()"'`)) {
			return false
		}
	}
	return true
}

// plainWord tells what ordinary text may hold, such as "sunshine", "Sunshine",
// "SUNSHINE" and "2027", from what looks like a secret.
func plainWord(word string) bool {
	if strings.Trim(word, "0123456789") == "" {
		return len(word) < shortestSecret
	}
	foreign := func(r rune) bool { return !unicode.IsLetter(r) && r != '\'' }
	if utf8.RuneCountInString(word) >= 16 || strings.ContainsFunc(word, foreign) {
		return false
	}
	_, first := utf8.DecodeRuneInString(word)
	return word[first:] == strings.ToLower(word[first:]) || word == strings.ToUpper(word)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isAlnum(c byte) bool { return isDigit(c) || ('a' <= c|0x20 && c|0x20 <= 'z') }

func endsInAny(s string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(s, ending) })
}

func containsAny(s string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
