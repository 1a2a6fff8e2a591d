package trace

import (
	"cmp"
	"maps"
	"mime"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/retake/retake/suite/internal/rawjson"
)

// This file says which of a request's headers a trace keeps, and which of those are part of its key.

// incidentalHeaders say how a request travels, and not what it asks for. A "*" at either end is any text.
// docs/tools.md lists them.
var incidentalHeaders = []string{
	// Transport.
	"accept-charset", "accept-encoding", "cache-control", "connection", "content-encoding", "content-length", "dnt",
	"expect", "forwarded", "host", "http2-settings", "keep-alive", "origin", "pragma", "priority", "proxy-*",
	"referer", "sec-*", "te", "trailer", "transfer-encoding", "upgrade*", "via", "x-forwarded-*", "*-timeout",
	// Checksums and signatures, which follow from the rest.
	"content-md5", "digest", "*-digest", "*-sha256", "*checksum*", "*signature*", "*hmac*", "dpop", "x-goog-hash",
	"x-amz-decoded-content-length", "x-amz-trailer",
	// Tracing.
	"b3", "baggage", "newrelic", "sentry-trace", "*traceparent", "tracestate", "x-b3-*", "x-cloud-trace-context",
	"x-datadog-*", "langsmith-trace", "*trace-id", "*traceid", "*span-id", "*request-id", "*requestid",
	"*correlation-id", "*correlationid", "*invocation-id", "request-context",
	// The time, and values that are new for each request.
	"date", "x-date", "x-amz-date", "x-goog-date", "x-ms-date", "*timestamp", "*nonce", "*idempotency*",
	"repeatability-*",
	// What an SDK says about itself.
	"*user-agent", "*useragent", "x-stainless-*", "x-fern-*", "amz-sdk-*", "x-goog-api-client", "x-client-info",
	"*-client-meta", "*-client-version", "*-sdk-name", "*-sdk-version", "x-client-sku", "x-client-ver", "x-client-os",
	"x-client-cpu", "*telemetry", "*-retry-count", "x-requested-with",
}

func incidental(name string) bool {
	return slices.ContainsFunc(incidentalHeaders, func(pattern string) bool {
		text, anyStart := strings.CutPrefix(pattern, "*")
		text, anyEnd := strings.CutSuffix(text, "*")
		switch {
		case anyStart && anyEnd:
			return strings.Contains(name, text)
		case anyStart:
			return strings.HasSuffix(name, text)
		case anyEnd:
			return strings.HasPrefix(name, text)
		}
		return name == text
	})
}

// changesMeaning reports whether a request is another one with this header than without it.
func changesMeaning(name string) bool {
	return name == "range" || name == "content-type" || strings.HasPrefix(name, "if-") ||
		strings.HasPrefix(name, "x-http-method") || name == "x-method-override"
}

// SetRequestHeader keeps the headers that say what the request asks for, or who asks, and those that a response may
// repeat. Set Body first.
func (h *HTTP) SetRequestHeader(header map[string][]string) {
	h.RequestHeader = map[string]string{}
	h.Echoed = map[string]string{}
	for name, values := range header {
		name = strings.ToLower(name)
		value := strings.ToValidUTF8(strings.Join(values, ", "), "\uFFFD")
		switch {
		case incidental(name) && namesRequest(name):
			h.Echoed[name] = value
		case name != "content-type" && !incidental(name) && !clientDefault(name, value):
			h.RequestHeader[name] = value
		}
	}
	if kind := mediaType(h.Type); !impliedType(kind, h.Body) {
		h.RequestHeader["content-type"] = cmp.Or(kind, "none")
	}
}

// clientDefault reports whether a header is one that HTTP libraries add by themselves, each in its own way.
func clientDefault(name, value string) bool {
	switch name {
	case "accept":
		return strings.Contains(value, "*/*") || value == "application/json"
	case "accept-language":
		return value == "*"
	}
	return false
}

func mediaType(contentType string) string {
	kind, _, _ := mime.ParseMediaType(contentType)
	return kind
}

// impliedType reports whether a request's key shows its content type already, by the way in which it holds the body.
func impliedType(kind string, body Body) bool {
	switch {
	case len(body) == 0:
		return true
	case Valid(body) == nil:
		return kind == "application/json"
	}
	return kind == "application/x-www-form-urlencoded" || kind == "multipart/form-data"
}

// headersValue returns the headers that are part of a request's key as an object, or nil if there are none.
func headersValue(h *HTTP, ignore []string) JSON {
	var o rawjson.Object
	for _, name := range slices.Sorted(maps.Keys(h.RequestHeader)) {
		if !ignoresHeader(ignore, name) {
			o = o.Set(name, String(h.RequestHeader[name]))
		}
	}
	return o.OrNil()
}

func ignoresHeader(ignore []string, name string) bool {
	return slices.ContainsFunc(ignore, func(path string) bool { return path == "*" || strings.EqualFold(path, name) })
}

// requestHeader redacts a request's headers. Of a credential only the header's name is kept, under Credentials.
func (s scrubber) requestHeader(h *HTTP) (header map[string]string, credentials []string) {
	if h.RequestHeader == nil {
		return nil, h.Credentials
	}
	s.learning = false // LearnHeader does that, and knows which part of a header is the secret
	header = map[string]string{}
	credentials = slices.Clone(h.Credentials)
	for name, value := range h.RequestHeader {
		redacted := cmp.Or(s.field(name, value), s.text(value))
		isCredential := namesCredential(name, value) || holdsCredential(redacted)
		switch {
		case s.keep[fieldName(name)]:
			header[name] = s.byShape(value)
		case isCredential && !changesMeaning(name):
			if !blankCredential(value) {
				credentials = append(credentials, name)
			}
		case mayBeSecret(redacted) && !changesMeaning(name):
			header[name] = dataPlaceholder(redacted)
		default:
			header[name] = redacted
		}
	}
	slices.Sort(credentials)
	return header, slices.Compact(credentials)
}

var (
	credentialWords = []string{"token", "secret", "password", "jwt", "csrf", "xsrf", "credential", "credentials"}
	// vagueWords name a credential in X-Auth-Key, and data in X-Partition-Key.
	vagueWords = []string{"key", "auth", "authentication", "session", "sessionid", "sid", "sig", "sign", "ticket"}
)

// namesCredential reports whether a request's header says who asks.
func namesCredential(name, value string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '_' })
	hasOneOf := func(list []string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(list, word) })
	}
	switch {
	case secrecyOf(name) >= perhaps:
		return true
	case containsAny(name, cursorWords):
		return false
	case hasOneOf(credentialWords), strings.HasSuffix(name, "token"):
		return true
	}
	looksGenerated := len(value) >= 16 || (len(value) >= shortestSecret && hasDigit(value))
	return hasOneOf(vagueWords) && looksGenerated
}

func holdsCredential(redacted string) bool {
	marks := placeholders().FindAllString(redacted, -1)
	return slices.ContainsFunc(marks, func(mark string) bool { return anyCredential(mark) == Placeholder })
}

// blankCredential reports whether a header has only what a program writes for a variable that is not set.
func blankCredential(value string) bool {
	words := strings.Fields(strings.ToLower(value))
	blanks := []string{"bearer", "basic", "token", "none", "null", "nil", "undefined"}
	return len(words) == 0 || slices.Contains(blanks, words[len(words)-1])
}

var uuidShape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)
})

// mayBeSecret reports whether a value under a name that says nothing is long and generated. Such a value is compared
// by its digest, since it may be a key as well as an id.
func mayBeSecret(value string) bool {
	const shortest = 20
	digitCount := len(digits(value))
	generated := len(value) >= shortest && digitCount >= 3 && tokenLike(value) && !strings.Contains(value, ".")
	return generated && !strings.Contains(value, Placeholder) && !uuidShape().MatchString(value)
}
