package doubt

import (
	"context"
	"fmt"
	"slices"
	"testing"
)

func TestAFloodOfDoubtsStillCoversItsFirstStep(t *testing.T) {
	var list List
	for step := 100; step > 0; step-- {
		list.Add(Doubt{Kind: Unanswerable, From: step, Reason: fmt.Sprint("blocked ", step)})
	}
	list.Add(Doubt{Kind: GaveUp})
	earliest := slices.MinFunc(list.Halting(), func(a, b Doubt) int { return a.From - b.From })
	if len(list) != mostOfAKind+1 || earliest.From != 1 || !list.Has(GaveUp) {
		t.Errorf("got %d doubts, the earliest from step %d: %v", len(list), earliest.From, list)
	}
}

func TestAnEndedContextGivesItsCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(&Doubt{Kind: Outage, Reason: "the budget is spent"})
	if got := OfEnd(ctx); got.Reason != "the budget is spent" {
		t.Errorf("got %+v", got)
	}
}
