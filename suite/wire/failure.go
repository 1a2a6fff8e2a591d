package wire

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// A Failure is what a provider's error means.
type Failure struct {
	// Message is the provider's own, on one line.
	Message string
	// Retry says that the same request may succeed later; After is the wait that the provider named, or 0.
	Retry bool
	After time.Duration
	// Retired says that there is no such model, State that recorded signed blocks
	// or ids were refused, and Denied that the key, the credit or the quota is at fault.
	Retired, State, Denied bool
	// Recoverable says that the error is one that agents handle: the model made a
	// malformed call, or the conversation has outgrown its context.
	Recoverable bool
}

// ReadFailure reads an error. It takes a success status too, for a body that Assemble refused.
func ReadFailure(status int, h http.Header, body []byte) Failure {
	detail := errorDetail(body)
	statusLine := strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status)))
	f := Failure{Message: cmp.Or(messageOf(detail), statusLine), After: wait(h, detail)}
	if status < http.StatusMultipleChoices {
		if !detail.IsObject() && !errors.As(streamError(body), new(*sentError)) {
			f.Message = "the answer is cut or cannot be read"
			f.Retry = true
			return f
		}
		status = cmp.Or(statusIn(detail), status)
	}
	e := providerError{status: status, text: strings.ToLower(detail.Raw)}
	switch {
	case e.denied():
		f.Denied = true
	case e.refusesState():
		f.State = true
	case e.lacksModel():
		f.Retired = true
	case e.recoverable():
		f.Recoverable = true
	default:
		f.Retry = e.transient()
		if told, err := strconv.ParseBool(h.Get("X-Should-Retry")); err == nil {
			f.Retry = told
		}
	}
	return f
}

// ErrorStatus returns the HTTP status that an error under a success status stands
// for, in a plain body or in a stream. It is 0 if the error does not tell.
func ErrorStatus(body []byte) int { return statusIn(errorDetail(body)) }

func statusIn(detail gjson.Result) int {
	for _, field := range []string{"code", "status_code"} {
		if code := int(detail.Get(field).Int()); code >= 400 && code < 600 {
			return code
		}
	}
	return cmp.Or(statusByName[detail.Get("code").Str], statusByName[detail.Get("type").Str])
}

// statusByName has the codes and the types of the errors that come inside streams.
var statusByName = map[string]int{
	"rate_limit_exceeded":     http.StatusTooManyRequests,
	"rate_limit_error":        http.StatusTooManyRequests,
	"too_many_requests":       http.StatusTooManyRequests,
	"throttlingException":     http.StatusTooManyRequests,
	"invalid_request_error":   http.StatusBadRequest,
	"invalid_prompt":          http.StatusBadRequest,
	"context_length_exceeded": http.StatusBadRequest,
	"validationException":     http.StatusBadRequest,
	"authentication_error":    http.StatusUnauthorized,
	"permission_error":        http.StatusForbidden,
}

// A providerError is a status, and the error's JSON in lower case. Providers
// share no codes, and some give none, so their words have to be read.
type providerError struct {
	status int
	text   string
}

func (e providerError) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(e.text, phrase) })
}

// refused reports whether the provider objects to the request, and not to its timing.
func (e providerError) refused() bool {
	return e.status/100 == 4 && e.status != http.StatusTooManyRequests
}

func (e providerError) recoverable() bool {
	badOutput := e.says("tool_use_failed", "output_parse_failed", "json_validate_failed", "produced invalid sequence")
	tooLong := e.says("context_length_exceeded", "prompt is too long", "input is too long",
		"maximum context length", "exceeds the maximum number of tokens")
	return e.refused() && (badOutput || tooLong)
}

func (e providerError) denied() bool {
	if e.lacksModel() { // a project may use some models and not others
		return false
	}
	switch e.status {
	case http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden:
		return true
	}
	spentForToday := e.status == http.StatusTooManyRequests && e.says("perday", "per day", "per-day")
	unpaid := e.says("insufficient_quota", "credit balance", "billing_hard_limit", "billing_error")
	return spentForToday || unpaid || e.says("api_key_invalid")
}

func (e providerError) refusesState() bool {
	lostHistory := e.says("previous_response_not_found", "previous response with id", "different conversation",
		"without its required", "item with id", "conversation with id", "container is expired", "thread_not_found")
	badSignature := e.says("invalid_encrypted_content", "thought signature", "thought_signature")
	alteredThinking := e.says("thinking") && e.says("signature", "cannot be modified")
	return e.refused() && (lostHistory || badSignature || alteredThinking)
}

func (e providerError) lacksModel() bool {
	switch {
	case e.status == http.StatusGone:
		return true
	case e.status == http.StatusNotFound && e.says("model", "no endpoints found"):
		return true
	}
	return e.refused() && e.says("model_not_found", "model_decommissioned", "deploymentnotfound", "not a valid model",
		"invalid model", "invalid_model", "model not exist", "model identifier is invalid")
}

func (e providerError) transient() bool {
	switch e.status {
	case http.StatusRequestTimeout, http.StatusConflict:
		return true
	case http.StatusNotImplemented:
		return false
	}
	redirected := e.status/100 == 3
	return !e.refused() && !redirected
}

// errorDetail returns the error inside a body: an object, or else text.
func errorDetail(body []byte) gjson.Result {
	var sent *sentError
	if trace.Valid(body) == nil {
		v := gjson.ParseBytes(body)
		if v.IsArray() {
			v = v.Get("@reverse.0")
		}
		if errors.As(errorIn(v), &sent) && sent.detail.IsObject() {
			return sent.detail
		}
		return v
	}
	if errors.As(streamError(body), &sent) {
		return sent.detail
	}
	return gjson.ParseBytes(trace.String(string(body[:min(len(body), 4096)])))
}

// streamError finds an error event, which looks alike in every protocol.
func streamError(body []byte) error {
	w := chat.Watch()
	w.take(body)
	return w.err
}

func messageOf(detail gjson.Result) string {
	const longest = 500
	text := cmp.Or(detail.Get("message").String(), detail.Get("Message").Str, detail.Get("error").Str,
		detail.Get("detail").String(), detail.String())
	if cause := detail.Get("metadata.raw").Str; cause != "" { // OpenRouter's own message says little
		text += ": " + cause
	}
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > longest {
		text = startOf(text, longest) + "…"
	}
	return text
}

// startOf returns at most n bytes of text, and no part of a word: half a secret would escape redaction.
func startOf(text string, n int) string {
	if len(text) <= n {
		return text
	}
	inWord := func(r rune) bool { return r > ' ' && r <= '~' && r != '>' && r != ',' }
	return strings.TrimRightFunc(strings.ToValidUTF8(text[:n], ""), inWord)
}

func wait(h http.Header, detail gjson.Result) time.Duration {
	googles := detail.Get("details.#.retryDelay|0").Str
	for _, text := range []string{h.Get("Retry-After-Ms") + "ms", h.Get("Retry-After") + "s", googles} {
		if d, err := time.ParseDuration(text); err == nil {
			return max(0, d)
		}
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(0, time.Until(at))
	}
	// An error inside a stream has no headers, and OpenAI names the wait in its message.
	if _, after, ok := strings.Cut(detail.Get("message").Str, "try again in "); ok {
		amount, _, _ := strings.Cut(after, " ")
		d, _ := time.ParseDuration(strings.TrimSuffix(amount, "."))
		return max(0, d)
	}
	return 0
}
