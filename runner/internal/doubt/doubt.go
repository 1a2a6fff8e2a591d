// Package doubt names the reasons why a take may prove nothing. Whoever sees such a reason adds it to the take's one
// List. Package verdict then decides which of the take's misses still count against the agent.
package doubt

import (
	"context"
	"errors"
	"slices"
)

// Kind says what sort of thing went wrong. Code branches on the Kind, never on a Doubt's words.
type Kind int

// The kinds that halt a take: it can still miss by what the agent had already done, but it can no longer hold.
const (
	// Unanswerable is something that Retake could neither replay nor let through, such as a blocked connection.
	Unanswerable Kind = iota + 1
	// NoModel is a request for a live model, for whose provider there is no key and no base URL.
	NoModel
	// Offline is a request for a live model, in a run that makes none.
	Offline
	// Outage is a provider's failure, a spent budget or the end of the run. Nothing is wrong with the request.
	Outage
	// Refused is a request that the provider does not accept.
	Refused
	// Retired is a request for a model that the provider no longer offers.
	Retired
	// StaleState is a request whose signed blocks or ids, which came from the recording, the provider refuses.
	StaleState
	// Drift is an answer from another revision of the model than the one that was pinned.
	Drift
	// BadAnswer is a model's answer that cannot be used, such as a judge's that holds no finding.
	BadAnswer

	halting
)

// The kinds that only excuse some misses. A take that has no miss holds in spite of them.
const (
	// Interfered is something that Retake did to the agent, after which a crash proves nothing.
	Interfered Kind = halting + 1 + iota
	// GaveUp is a live answer that the agent stopped waiting for. What it then left undone proves nothing.
	GaveUp
	// LeftRecording is a call that got an answer which the recorded world never gave.
	LeftRecording
	// OpenQuestion is a question of the agent's that the recorded user cannot answer.
	OpenQuestion
)

// Halts reports whether a take with a doubt of this kind can no longer hold.
func (k Kind) Halts() bool { return k < halting }

// A Doubt is one reason why a take may prove nothing. It is never the agent's fault.
type Doubt struct {
	Kind Kind
	// From is the first step of the take that the doubt covers. If it is 0, the doubt covers only what the take left
	// undone.
	From int
	// Reason says what happened, and Next what to do about it.
	Reason, Next string
}

// Error lets a Doubt be the cause with which a context ends.
func (d *Doubt) Error() string { return d.Reason + "; " + d.Next }

// OfEnd returns the doubt of a take that ctx has ended.
func OfEnd(ctx context.Context) Doubt {
	if cause, ok := errors.AsType[*Doubt](context.Cause(ctx)); ok {
		return *cause
	}
	return Doubt{Kind: Outage, Reason: "the run was interrupted", Next: "run it again"}
}

// A List holds a take's doubts, in the order in which they arose.
type List []Doubt

// mostOfAKind keeps an agent that floods Retake from flooding the report.
const mostOfAKind = 20

// Add adds a doubt. One that repeats another, or is one too many of its kind, only widens the steps that are covered.
func (l *List) Add(d Doubt) {
	alike := 0
	for i := range *l {
		had := &(*l)[i]
		if had.Kind != d.Kind {
			continue
		}
		alike++
		if had.Reason == d.Reason || alike == mostOfAKind {
			had.widen(d.From)
			return
		}
	}
	*l = append(*l, d)
}

func (d *Doubt) widen(from int) {
	if from != 0 && (d.From == 0 || from < d.From) {
		d.From = from
	}
}

// First returns the first doubt of one of these kinds, or nil.
func (l List) First(kinds ...Kind) *Doubt {
	for i := range l {
		if slices.Contains(kinds, l[i].Kind) {
			return &l[i]
		}
	}
	return nil
}

// Has reports whether there is a doubt of one of these kinds.
func (l List) Has(kinds ...Kind) bool { return l.First(kinds...) != nil }

// Halting returns the doubts that keep the take from holding, or nil.
func (l List) Halting() List {
	var list List
	for _, d := range l {
		if d.Kind.Halts() {
			list = append(list, d)
		}
	}
	return list
}
