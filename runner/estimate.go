package runner

import (
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// estimate returns what a dry run's take left to ask: the recorded requests from
// the one at which it went live, less those that saved answers served.
func estimate(c *openCase, t *verdict.Take) verdict.Size {
	if !t.Doubts.Has(doubt.Offline) {
		return verdict.Size{}
	}
	if t.LiveFrom == 0 { // only the judge is left to ask, about the replies
		const instructions = 100
		return verdict.Size{Requests: 1, Tokens: instructions + len(t.Trace.End.Output)/4}
	}
	var left verdict.Size
	served := t.Cost.Saved
	for i, step := range c.recording.Models {
		isLast := i == len(c.recording.Models)-1
		switch {
		case step.N < t.LiveFrom:
		case served > 0 && !isLast:
			served--
		default:
			left.Requests++
			left.Tokens += tokensOf(step.Model)
		}
	}
	// A case that holds is taken once, unless the manifest asks for more.
	takes := max(1, c.Takes)
	return verdict.Size{Requests: takes * left.Requests, Tokens: takes * left.Tokens}
}

// tokensOf returns the recorded tokens of an exchange or, for an import that lacks them, a quarter of its bytes.
func tokensOf(m *trace.Model) int {
	if tokens := m.Usage.Input + m.Usage.Output; tokens > 0 {
		return tokens
	}
	size := len(m.Request.Instructions) + len(m.Request.Tools) + len(m.Answer)
	for _, message := range m.Request.Messages {
		size += len(message)
	}
	return size / 4
}
