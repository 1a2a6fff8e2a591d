package term

import (
	"cmp"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/retake/retake/report"
	"github.com/retake/retake/runner/verdict"
)

// Progress counts the judged cases of a run, or other things.
type Progress struct {
	// noun is what is counted, if not cases.
	noun                              string
	mu                                sync.Mutex
	done, total, failed, inconclusive int
}

// Add notes that done of total cases are judged. c, the latest, may be nil.
func (p *Progress) Add(done, total int, c *verdict.Case) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done = done
	p.total = total
	switch {
	case c == nil:
	case c.Fails():
		p.failed++
	case c.Outcome == verdict.Inconclusive:
		p.inconclusive++
	}
}

func (p *Progress) line(elapsed time.Duration) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	line := fmt.Sprintf("%d of %s", p.done, report.Plural(p.total, cmp.Or(p.noun, "case")))
	if p.total == 0 { // it is not known yet
		line = "getting ready"
	}
	if p.failed > 0 {
		line += fmt.Sprintf(", %d failed", p.failed)
	}
	if p.inconclusive > 0 {
		line += fmt.Sprintf(", %d inconclusive", p.inconclusive)
	}
	return fmt.Sprintf("%s (%s)", line, elapsed.Round(time.Second))
}

// show writes the line at each tick until done is closed. With redraw it writes
// in place, and leaves nothing behind.
func (p *Progress) show(w io.Writer, redraw bool, start time.Time, ticks <-chan time.Time, done <-chan struct{}) {
	const erase = "\r\x1b[K"
	drawn := false
	for {
		select {
		case now := <-ticks:
			if redraw {
				fmt.Fprint(w, erase, p.line(now.Sub(start)))
				drawn = true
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

// ShowProgress reports on Stderr until stop is called. A run that ends before the first tick shows nothing.
func (c *Console) ShowProgress(total int) (p *Progress, stop func()) {
	return c.ShowProgressOf("case", total)
}

// ShowProgressOf counts other things than cases.
func (c *Console) ShowProgressOf(noun string, total int) (p *Progress, stop func()) {
	p = &Progress{noun: noun, total: total}
	redraw := c.takesEscapes(c.Stderr)
	interval := 15 * time.Second
	if redraw {
		interval = time.Second
	}
	ticker := time.NewTicker(interval)
	done := make(chan struct{})
	var shown sync.WaitGroup
	shown.Go(func() { p.show(c.Stderr, redraw, time.Now(), ticker.C, done) })
	return p, func() {
		ticker.Stop()
		close(done)
		shown.Wait()
	}
}
