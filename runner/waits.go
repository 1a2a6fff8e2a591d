package runner

import (
	"context"

	"github.com/retake/retake/runner/internal/waiting"
)

// WatchWaits returns a context to run in, and a function that names the slow things which
// that run is waiting for at the moment, such as "the agent's build" or "a live model".
func WatchWaits(ctx context.Context) (watched context.Context, waits func() []string) {
	watched, list := waiting.Watch(ctx)
	return watched, list.Names
}
