package action

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/retake/retake/runner/verdict"
)

// progress counts the judged cases of a run.
type progress struct {
	mu                            sync.Mutex
	done, total, failed, unjudged int
}

func (p *progress) add(done, total int, c *verdict.Case) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done, p.total = done, total
	switch {
	case c == nil:
	case c.Fails():
		p.failed++
	case c.Outcome == verdict.Inconclusive:
		p.unjudged++
	}
}

func (p *progress) line(elapsed time.Duration) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := fmt.Sprintf("%d of %s", p.done, plural(p.total, "case"))
	if p.failed > 0 {
		line += fmt.Sprintf(", %d failed", p.failed)
	}
	if p.unjudged > 0 {
		line += fmt.Sprintf(", %d inconclusive", p.unjudged)
	}
	return fmt.Sprintf("%s (%s)", line, elapsed.Round(time.Second))
}

// show writes the line at each tick until done is closed: in place where it can
// redraw, and then it leaves nothing behind.
func (p *progress) show(w io.Writer, redraw bool, start time.Time, ticks <-chan time.Time, done <-chan struct{}) {
	const erase = "\r\x1b[K"
	for drawn := false; ; drawn = redraw {
		select {
		case now := <-ticks:
			if redraw {
				fmt.Fprint(w, erase, p.line(now.Sub(start)))
			} else {
				fmt.Fprintln(w, p.line(now.Sub(start)))
			}
		case <-done:
			if drawn {
				fmt.Fprint(w, erase)
			}
			return
		}
	}
}

// showProgress reports on stderr until stop. A run that ends before the first tick shows nothing.
func (a *app) showProgress(total int) (p *progress, stop func()) {
	p = &progress{total: total}
	redraw, every := a.redraws(a.stderr), 15*time.Second
	if redraw {
		every = time.Second
	}
	ticker, done := time.NewTicker(every), make(chan struct{})
	var shown sync.WaitGroup
	shown.Go(func() { p.show(a.stderr, redraw, time.Now(), ticker.C, done) })
	return p, func() {
		ticker.Stop()
		close(done)
		shown.Wait()
	}
}
