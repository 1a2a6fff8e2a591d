package wire

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// Pin returns the id to ask for: served where that is a revision of requested,
// and else requested, since a file name or a router's choice is no model id.
func Pin(requested, served string) string {
	served = strings.TrimPrefix(served, "models/")
	stem := strings.TrimSuffix(requested, "-latest")
	if strings.HasPrefix(stem, "claude-") {
		stem = strings.TrimSuffix(stem, "-0") // claude-sonnet-4-0 is claude-sonnet-4-20250514
	}
	if strings.HasPrefix(stem, "gemini-") && stem != requested {
		stem = "gemini" // gemini-flash-latest is gemini-2.5-flash
	}
	isRevision := strings.HasPrefix(served, stem+"-") && !strings.HasSuffix(served, ".gguf")
	if requested == "" || isRevision {
		return served
	}
	return requested
}

// ServedBy returns the served model where a header names it, as Azure's does.
func ServedBy(h http.Header) string { return strings.TrimSpace(h.Get("X-Ms-Served-Model")) }

// ProtocolFor returns the protocol of a model's maker, or nil for an unknown family.
func ProtocolFor(model string) *Protocol {
	for _, p := range protocols() {
		inFamily := func(family string) bool { return strings.HasPrefix(model+"-", family+"-") }
		if slices.ContainsFunc(p.families, inFamily) {
			return p
		}
	}
	return nil
}

// For returns the protocol in which to send r, which is written in p. That is p,
// unless r offers tools to a model that takes them only in the Responses API.
func (p *Protocol) For(r trace.Request) *Protocol {
	if p != &chat || r.Tools == nil {
		return p
	}
	var major, minor int
	_, _ = fmt.Sscanf(r.Model, "gpt-%d.%d", &major, &minor) // what a name lacks stays 0
	version := []int{major, minor}
	// Since GPT-5.4, Chat Completions refuses tools beside reasoning, and since 5.5 the models reason by default.
	effort := gjson.GetBytes(r.Params, "reasoning_effort").Str
	since := []int{5, 4}
	if effort == "" {
		since = []int{5, 5}
	}
	const azureGPT35 = 35
	if effort == "none" || major == azureGPT35 || slices.Compare(version, since) < 0 {
		return p
	}
	return &responses
}

// SameRevision reports whether two served ids may name one revision: they are
// equal, or one is an alias and the other that alias with a date.
func SameRevision(a, b string) bool {
	dated := func(alias, id string) bool {
		date, ok := strings.CutPrefix(id, strings.TrimSuffix(alias, "-latest"))
		return ok && !Dated(alias) && datePattern().FindString(date) == date && date != ""
	}
	return a == b || dated(a, b) || dated(b, a)
}

// Dated reports whether a model's id names one revision, by a date or a serial number.
func Dated(model string) bool { return datePattern().MatchString(model) }

var datePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[-@](?:\d{4}-\d\d-\d\d|\d{8}|\d\d-\d\d(?:\d\d)?|\d{4}|0\d\d)(?:-v\d+(?::\d+)?)?\b`)
})
