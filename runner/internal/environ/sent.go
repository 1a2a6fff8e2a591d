package environ

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/retake/retake/suite/trace"
)

// shortestSent is the length from which a value is not found in a request by chance.
const shortestSent = 8

// Sent names the variables whose values a run's tools sent as credentials. A value is a credential if its variable's
// name says so, or if redaction took it out of the request. redacted is the run as it is stored.
func Sent(pairs []string, run, redacted *trace.Trace) []string {
	var names []string
	for i, step := range run.Steps {
		sent := requestText(step)
		if sent == "" {
			continue
		}
		stored := requestText(redacted.Steps[i])
		for _, pair := range pairs {
			name, value, _ := strings.Cut(pair, "=")
			value = strings.TrimSpace(value)
			if len(value) < shortestSent || !holds(sent, value) {
				continue
			}
			if trace.SecretVariable(name) || !holds(stored, value) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// requestText returns all that a tool sent in a step, or "" if the step is no tool's request.
func requestText(step *trace.Step) string {
	if step.RPC != nil {
		return string(step.RPC.Params)
	}
	h := step.HTTP
	if h == nil || h.Provider != "" {
		return ""
	}
	parts := []string{h.URL, string(h.Body)}
	for _, value := range h.RequestHeader {
		parts = append(parts, value)
		if encoded, isBasic := strings.CutPrefix(value, "Basic "); isBasic {
			decoded, _ := base64.StdEncoding.DecodeString(encoded) // what is not base64 is searched as it stands
			parts = append(parts, string(decoded))
		}
	}
	return strings.Join(parts, "\n")
}

func holds(request, value string) bool {
	return strings.Contains(request, value) || strings.Contains(request, url.QueryEscape(value))
}
