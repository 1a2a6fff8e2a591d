package trace

import (
	"encoding/base64"
	"maps"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Clients decode the JWT that a service gives them, to learn when it expires or whose it is. So a trace keeps what
// the token says beside its placeholder, and a replay makes a token of that, whose signature is the placeholder.

// A JWT is a token without its signature.
type JWT struct {
	Header JSON `json:"header"`
	Claims JSON `json:"claims"`
}

const jwtShape = `\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*`

// signaturePadding brings a placeholder to a length that strict decoders of base64 accept.
const signaturePadding = "A"

var (
	jwts         = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(jwtShape) })
	unsignedJWTs = sync.OnceValue(func() *regexp.Regexp {
		const signature = `(` + Placeholder + `-key-[0-9a-f]{6})` + signaturePadding
		return regexp.MustCompile(`eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]+\.` + signature)
	})
)

// Unsigned returns the token that a replay serves for a placeholder. Redaction turns it into that placeholder again.
func (t JWT) Unsigned(placeholder string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode(t.Header) + "." + encode(t.Claims) + "." + placeholder + signaturePadding
}

func withoutUnsignedJWTs(text string) string {
	if !strings.Contains(text, "."+Placeholder) {
		return text
	}
	return unsignedJWTs().ReplaceAllString(text, "$1")
}

// responseJWTs returns the redacted content of the tokens in a response, by their placeholders.
func (s scrubber) responseJWTs(h *HTTP) map[string]JWT {
	found := maps.Clone(h.JWTs)
	search := func(text string) {
		if !strings.Contains(text, "eyJ") {
			return
		}
		for _, token := range jwts().FindAllString(text, -1) {
			content, ok := decodeJWT(token)
			if !ok {
				continue
			}
			if found == nil {
				found = map[string]JWT{}
			}
			found[credentialPlaceholder(token)] = content
		}
	}
	search(string(h.Response))
	for _, values := range h.Header {
		search(strings.Join(values, " "))
	}
	for placeholder, content := range found {
		found[placeholder] = JWT{s.json(content.Header), s.json(content.Claims)}
	}
	return found
}

func decodeJWT(token string) (content JWT, ok bool) {
	object := func(encoded string) JSON {
		data, err := base64.RawURLEncoding.DecodeString(encoded)
		if err != nil || Valid(data) != nil || !gjson.ParseBytes(data).IsObject() {
			return nil
		}
		return Canonical(data)
	}
	parts := strings.Split(token, ".")
	content = JWT{object(parts[0]), object(parts[1])}
	return content, content.Header != nil && content.Claims != nil
}
