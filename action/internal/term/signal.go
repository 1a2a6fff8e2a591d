package term

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/retake/retake/action/internal/status"
)

const (
	// A terminal and a wrapper such as npm or timeout each pass the same signal
	// on, so one that follows within this time is not a second request.
	signalEcho = time.Second
	// signalGrace is how long a cancelled command has to write what it has.
	signalGrace = 15 * time.Second
)

// WatchSignals returns a context that SIGINT, SIGTERM or SIGHUP cancels. A
// second signal, or a command that does not wind up, ends the process as undecided.
func (c *Console) WatchSignals() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	done := make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		select {
		case <-signals:
			cancel()
		case <-done:
			return
		}
		if !windsUp(signals, done) {
			c.Notef("interrupted")
			os.Exit(status.Undecided)
		}
	}()
	return ctx, func() {
		close(done)
		cancel()
	}
}

// windsUp reports whether done is closed before a second signal, and within the grace period.
func windsUp(signals <-chan os.Signal, done <-chan struct{}) bool {
	cancelled := time.Now()
	grace := time.After(signalGrace)
	for {
		select {
		case <-done:
			return true
		case <-grace:
			return false
		case <-signals:
			if time.Since(cancelled) >= signalEcho {
				return false
			}
		}
	}
}
