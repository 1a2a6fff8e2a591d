package world

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/retake/retake/runner/internal/noise/volatile"
	"github.com/retake/retake/suite/trace"
)

// The take's trace holds a response as it was recorded. The agent gets it as it would be today: with the ids that the
// agent has just sent, with tokens that it can decode, and with expiries that have not passed. The take's redactor
// learns the way back from each such value, so that none counts as a change where the agent passes it on.

// present returns the response in h as the agent gets it. sent is the request before redaction. cause may be nil.
func (r *Replay) present(h, sent *trace.HTTP, cause *trace.Step) *trace.HTTP {
	told := r.recordedText(cause)
	out := *h
	out.Header = map[string][]string{}
	for name, values := range h.Header {
		out.Header[name] = make([]string, len(values))
		for i, value := range values {
			// With its name, a header reads like any other named value.
			line := r.presentText(name+": "+value, told, h, sent)
			out.Header[name][i] = strings.TrimPrefix(line, name+": ")
		}
	}
	if h.Provider == "" && utf8.Valid(h.Response) {
		out.Response = trace.Body(r.presentText(string(h.Response), told, h, sent))
	}
	return &out
}

// presentText presents one part of the response in h. told is the recorded result of the call that asked for it.
func (r *Replay) presentText(text, told string, h, sent *trace.HTTP) string {
	age := volatile.Age{Then: r.tape.Trace.Time, Now: time.Now()}
	if strings.Contains(text, trace.Placeholder+"-key-") || strings.HasPrefix(text, "Set-Cookie: ") {
		text = r.renewed(age.RenewCredential(text))
	} else {
		text = r.renewed(age.RenewData(text, told))
	}
	for placeholder, token := range h.JWTs {
		if strings.Contains(text, placeholder) {
			token.Claims = trace.JSON(r.renewed(age.RenewCredential(string(token.Claims))))
			text = strings.ReplaceAll(text, placeholder, token.Unsigned(placeholder))
		}
	}
	for _, recorded := range slices.Sorted(maps.Keys(r.freshIDs)) {
		// A recorded answer of the model's gives the tool the recorded id, and the tool then expects that one back.
		if strings.Contains(text, recorded) && !mentions(sent, recorded) {
			text = strings.ReplaceAll(text, recorded, r.freshIDs[recorded])
		}
	}
	return text
}

// renewed returns a text whose times were moved, and teaches the redactor the way back.
func (r *Replay) renewed(text string, renewals []volatile.Renewal) string {
	for _, renewal := range renewals {
		// Seconds after the recording, a renewed time may be one that it holds in its own right.
		if !r.tape.Holds(renewal.Renewed) {
			r.Redactor.Restore(renewal.Renewed, renewal.Recorded)
		}
	}
	return text
}

// recordedText returns the text of the result that the recording has for a call of the take's, which may be nil.
func (r *Replay) recordedText(call *trace.Step) string {
	if call == nil || r.calls[call.N].result == nil {
		return ""
	}
	return r.calls[call.N].result.Text()
}

// mentions reports whether a request holds a value.
func mentions(h *trace.HTTP, value string) bool {
	holds := func(text string) bool { return strings.Contains(text, value) }
	return holds(h.URL) || bytes.Contains(h.Body, []byte(value)) ||
		slices.ContainsFunc(slices.Collect(maps.Values(h.RequestHeader)), holds)
}
