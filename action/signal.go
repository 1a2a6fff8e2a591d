package action

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	// A terminal and a wrapper such as npm or timeout each pass the same signal
	// on, so one that follows within this time is not a second request.
	signalEcho = time.Second
	// signalGrace is how long a cancelled command has to write what it has.
	signalGrace = 15 * time.Second
)

// watchSignals returns a context that SIGINT or SIGTERM cancels. A second
// signal, or a command that does not wind up, ends the process as undecided.
func (a *app) watchSignals() (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	signals, done := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		select {
		case <-signals:
			cancel()
		case <-done:
			return
		}
		first, grace := time.Now(), time.After(signalGrace)
		for {
			select {
			case <-done:
				return
			case <-signals:
				if time.Since(first) < signalEcho {
					continue
				}
			case <-grace:
			}
			a.notef("interrupted")
			os.Exit(exitUndecided)
		}
	}()
	return ctx, func() {
		close(done)
		cancel()
	}
}
