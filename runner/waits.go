package runner

import (
	"context"

	"github.com/retake/retake/runner/internal/waiting"
)

// Activity is what a run is doing at one moment.
type Activity struct {
	// Takes counts the takes that it has made so far, the base's too.
	Takes int
	// Waits name the slow things that it is waiting for, such as "a live model".
	Waits []string
}

// Watch returns a context to run in, and a function that gives that run's activity.
func Watch(ctx context.Context) (watched context.Context, now func() Activity) {
	watched, list := waiting.Watch(ctx)
	return watched, func() Activity { return Activity{Takes: list.Takes(), Waits: list.Names()} }
}
