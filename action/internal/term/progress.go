package term

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/retake/retake/report"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/verdict"
)

// The time between two lines of progress.
const (
	redrawInterval   = time.Second
	terminalInterval = 5 * time.Second
	logInterval      = 15 * time.Second
)

// Progress counts the judged cases of a run, or other things, and names what the run is waiting for.
type Progress struct {
	// noun is what is counted. If it is empty, only the waits are shown.
	noun     string
	activity func() runner.Activity

	mu                                sync.Mutex
	done, total, failed, inconclusive int
}

// ShowProgress reports on Stderr, until stop is called, on the run that is given the returned context.
// noun is what the run counts. A run that ends before the first tick shows nothing.
func (c *Console) ShowProgress(ctx context.Context, noun string, total int) (context.Context, *Progress, func()) {
	ctx, activity := runner.Watch(ctx)
	p := &Progress{noun: noun, activity: activity, total: total}
	if c.takesEscapes(c.Stderr) {
		return ctx, p, p.start(&redrawn{terminal: c.Stderr}, redrawInterval)
	}
	return ctx, p, p.start(appended{c.Stderr}, logInterval)
}

// ShowWaits is ShowProgress for a run that has nothing to count. It never
// writes in place, since an agent's own output may share the terminal.
func (c *Console) ShowWaits(ctx context.Context) (watched context.Context, stop func()) {
	ctx, activity := runner.Watch(ctx)
	p := &Progress{activity: activity}
	if isTerminal(c.Stderr) {
		return ctx, p.start(appended{c.Stderr}, terminalInterval)
	}
	return ctx, p.start(appended{c.Stderr}, logInterval)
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

func (p *Progress) start(d display, interval time.Duration) (stop func()) {
	ticker := time.NewTicker(interval)
	done := make(chan struct{})
	var shown sync.WaitGroup
	shown.Go(func() { p.show(d, time.Now(), ticker.C, done) })
	return func() {
		ticker.Stop()
		close(done)
		shown.Wait()
	}
}

// show writes the line at each tick until done is closed.
func (p *Progress) show(d display, start time.Time, ticks <-chan time.Time, done <-chan struct{}) {
	defer d.end()
	for {
		select {
		case now := <-ticks:
			if state := p.state(); state != "" {
				d.write(fmt.Sprintf("%s (%s)", report.Plain(state), now.Sub(start).Round(time.Second)))
			}
		case <-done:
			return
		}
	}
}

// state is like "3 of 9 cases, 1 failed, waiting for a live model". It is empty if there is nothing to say.
func (p *Progress) state() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var parts []string
	switch {
	case p.noun == "":
	case p.total == 0: // it is not known yet
		parts = append(parts, "getting ready")
	default:
		parts = append(parts, fmt.Sprintf("%d of %s", p.done, report.Plural(p.total, p.noun)))
	}
	if p.failed > 0 {
		parts = append(parts, fmt.Sprintf("%d failed", p.failed))
	}
	if p.inconclusive > 0 {
		parts = append(parts, fmt.Sprintf("%d inconclusive", p.inconclusive))
	}
	now := p.activity()
	if p.noun != "" && now.Takes > p.done {
		parts = append(parts, report.Plural(now.Takes, "take")+" so far")
	}
	if len(now.Waits) > 0 {
		parts = append(parts, "waiting for "+strings.Join(now.Waits, " and "))
	}
	return strings.Join(parts, ", ")
}

// A display is where the lines of progress go.
type display interface {
	write(line string)
	end()
}

// appended puts each line below the last.
type appended struct{ log io.Writer }

func (a appended) write(line string) { fmt.Fprintln(a.log, line) }
func (appended) end()                {}

// redrawn puts each line in the place of the last, and leaves nothing behind.
type redrawn struct {
	terminal io.Writer
	drawn    bool
}

const (
	erase = "\r\x1b[K"
	// A line that wrapped could not be erased whole, so wrapping is off while one is written.
	wrapOff = "\x1b[?7l"
	wrapOn  = "\x1b[?7h"
)

func (r *redrawn) write(line string) {
	fmt.Fprint(r.terminal, erase+wrapOff+line+wrapOn)
	r.drawn = true
}

func (r *redrawn) end() {
	if r.drawn {
		fmt.Fprint(r.terminal, erase)
	}
}
