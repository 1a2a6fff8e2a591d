package wire

import (
	"net/http"
	"slices"
	"strings"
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
