// Package waiting keeps the list of the slow things that a run is waiting for, so that its progress can name them.
// The list travels in the context. Without one, nothing is kept.
package waiting

import (
	"context"
	"slices"
	"sync"
)

type listKey struct{}

// A List holds the waits that are under way, and counts the takes that are over. It is safe for concurrent use.
type List struct {
	mu sync.Mutex
	// waits has an entry for each wait, the oldest first.
	waits []string
	takes int
}

// Watch returns a context whose waits are kept in the list.
func Watch(ctx context.Context) (context.Context, *List) {
	list := &List{}
	return context.WithValue(ctx, listKey{}, list), list
}

// For notes a wait until done is called. what follows "waiting for", as "the agent's build" does.
func For(ctx context.Context, what string) (done func()) {
	list, watched := ctx.Value(listKey{}).(*List)
	if !watched {
		return func() {}
	}
	list.mu.Lock()
	defer list.mu.Unlock()
	list.waits = append(list.waits, what)
	return func() {
		list.mu.Lock()
		defer list.mu.Unlock()
		i := slices.Index(list.waits, what)
		list.waits = slices.Delete(list.waits, i, i+1)
	}
}

// NoteTake counts a take that is over. While one case is sampled, that count is the only sign of progress.
func NoteTake(ctx context.Context) {
	list, watched := ctx.Value(listKey{}).(*List)
	if !watched {
		return
	}
	list.mu.Lock()
	defer list.mu.Unlock()
	list.takes++
}

// Takes returns how many takes are over.
func (l *List) Takes() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.takes
}

// Names returns what is being waited for: each thing once, and sorted, so that a line of progress stands still.
func (l *List) Names() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(l.waits)))
}
