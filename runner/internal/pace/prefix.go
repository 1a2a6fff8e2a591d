package pace

import (
	"context"
	"crypto/sha256"
	"strings"
	"sync"
	"time"
)

// Prefixes lets the first request that starts with a long text go ahead of the
// others that do. A provider caches a prefix only once it has read it, so
// requests that arrive together would each pay for it. The zero value is ready.
type Prefixes struct {
	// read maps a prefix's digest to a channel that is closed once a provider has read it.
	read sync.Map
}

// shortestCached is the size in bytes of about 1,024 tokens, below which providers cache nothing.
const shortestCached = 4 << 10

// Await returns when a request that starts with those parts may go. Call read as
// soon as its answer begins or it fails; further calls do nothing.
func (p *Prefixes) Await(ctx context.Context, parts ...string) (read func()) {
	prefix := strings.Join(parts, "\x00")
	if len(prefix) < shortestCached {
		return func() {}
	}
	mine := make(chan struct{})
	leader, follows := p.read.LoadOrStore(sha256.Sum256([]byte(prefix)), mine)
	if !follows {
		return sync.OnceFunc(func() { close(mine) })
	}
	const patience = 20 * time.Second
	select {
	case <-leader.(chan struct{}):
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return func() {}
}
