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
}

// ReadFailure reads an error. It takes a success status too, for a body that Assemble refused.
func ReadFailure(status int, h http.Header, body []byte) Failure {
	detail := errorDetail(body)
	f := Failure{Message: cmp.Or(messageOf(detail), strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status)))), After: wait(h, detail)}
	if status < 300 {
		if code := int(detail.Get("code").Int()); code >= 400 && code < 600 {
			status = code
		} else if detail.Get("type").Str == "invalid_request_error" {
			status = http.StatusBadRequest
		}
		if !detail.IsObject() && !errors.As(streamError(body), new(*sentError)) {
			f.Message, f.Retry = "the answer is cut or cannot be read", true
			return f
		}
	}
	text := strings.ToLower(detail.Raw)
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(text, w) })
	}
	refused := status >= 400 && status < 500 && status != http.StatusTooManyRequests
	switch {
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, status == http.StatusForbidden,
		says("insufficient_quota", "credit balance", "api_key_invalid", "billing_hard_limit", "billing_error"):
		f.Denied = true
	case refused && (says("previous_response_not_found", "previous response with id", "invalid_encrypted_content", "thought signature", "thought_signature",
		"different conversation", "without its required", "item with id", "conversation with id", "container is expired", "thread_not_found") ||
		says("thinking") && says("signature", "cannot be modified")):
		f.State = true
	case status == http.StatusGone, refused && says("model_not_found", "model_decommissioned", "deploymentnotfound", "not a valid model", "invalid model", "invalid_model", "model not exist", "model identifier is invalid"),
		status == http.StatusNotFound && says("model", "no endpoints found"):
		f.Retired = true
	default:
		f.Retry = !refused && status/100 != 3 && status != http.StatusNotImplemented || status == http.StatusRequestTimeout || status == http.StatusConflict
		if told, err := strconv.ParseBool(h.Get("X-Should-Retry")); err == nil {
			f.Retry = told
		}
	}
	return f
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
	text := cmp.Or(detail.Get("message").String(), detail.Get("Message").Str, detail.Get("error").Str, detail.Get("detail").String(), detail.String())
	if cause := detail.Get("metadata.raw").Str; cause != "" { // OpenRouter's own message says little
		text += ": " + cause
	}
	if text = strings.Join(strings.Fields(text), " "); len(text) > longest {
		text = startOf(text, longest) + "…"
	}
	return text
}

// startOf returns at most n bytes of text, and no part of a word: half a secret would escape redaction.
func startOf(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return strings.TrimRightFunc(strings.ToValidUTF8(text[:n], ""), func(r rune) bool { return r > ' ' && r <= '~' && r != '>' && r != ',' })
}

func wait(h http.Header, detail gjson.Result) time.Duration {
	for _, text := range []string{h.Get("Retry-After-Ms") + "ms", h.Get("Retry-After") + "s", detail.Get("details.#.retryDelay|0").Str} {
		if d, err := time.ParseDuration(text); err == nil {
			return max(0, d)
		}
	}
	if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}
