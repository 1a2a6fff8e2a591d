package world

import (
	"math"
	"slices"
	"time"

	"github.com/retake/retake/suite/trace"
)

// A wrappedRun is one real call of a wrapped function.
type wrappedRun struct {
	step    *trace.Step
	started time.Time
	// last is the last step that began before the function returned, or stillRunning.
	last int
}

const stillRunning = math.MaxInt

// insideWrapped reports whether a wrapped function is at work.
func (r *Recording) insideWrapped() bool {
	return slices.ContainsFunc(r.wrapped, func(run *wrappedRun) bool { return run.last == stillRunning })
}

// OpenWrapped logs the call of a wrapped function, and returns its number, from 1. It returns 0 if the take has ended.
func (r *Recording) OpenWrapped(c *trace.RPC) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	step := r.openRPC(c)
	if step == nil {
		return 0
	}
	r.wrapped = append(r.wrapped, &wrappedRun{step: step, started: time.Now(), last: stillRunning})
	return len(r.wrapped)
}

// CloseWrapped logs that call number n has returned a result of the given size, and returns its RPC for the caller
// to fill in. It returns nil if no such call is running.
func (r *Recording) CloseWrapped(n, size int) *trace.RPC {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n < 1 || n > len(r.wrapped) || r.wrapped[n-1].last != stillRunning {
		return nil
	}
	run := r.wrapped[n-1]
	run.last = len(r.log.Trace.Steps)
	run.step.Millis = time.Since(run.started).Milliseconds()
	r.weigh(size)
	return run.step.RPC
}

// markWrapped marks the steps that wrapped functions made, and a replay will
// not. Only their time tells them from those of a tool that ran alongside, so
// they stay in the trace: a replay that does send one still gets its answer.
func (r *Recording) markWrapped() {
	if len(r.wrapped) == 0 {
		return
	}
	t := r.log.Trace
	during := r.runsByStep()
	// A conversation is the function's own only if it began and ended within it.
	outlives := map[int]bool{} // by thread
	for _, step := range t.Steps {
		run := during[step.N]
		outside := run == nil || (step.Parent == 0 && run.step.Parent != 0)
		if step.Model != nil && outside {
			outlives[step.Thread] = true
		}
	}
	for _, step := range t.Steps {
		run := during[step.N]
		call := callOf(t.Step(step.Parent))
		switch {
		case run == nil:
		case step.Model != nil, step.Call != nil:
			step.Wrapped = !outlives[step.Thread]
		case step.HTTP != nil, call != nil && t.Step(step.Parent).Wrapped:
			step.Wrapped = true
		case step.RPC.Via == trace.ViaMCP: // a wrapper does not report the wrapped calls that it makes
			step.Wrapped = call == nil || step.Parent == run.step.Parent || !r.rules.Carries(call, step.RPC)
		}
	}
}

// runsByStep returns, for each step, the wrapped call during which it began, or nil. Of several it takes the one
// that returned last.
func (r *Recording) runsByStep() []*wrappedRun {
	during := make([]*wrappedRun, len(r.log.Trace.Steps)+1)
	for _, run := range r.wrapped {
		if run.last == stillRunning {
			continue // a function that never returned did not make the rest of the run
		}
		for n := run.step.N + 1; n <= run.last; n++ {
			if during[n] == nil || during[n].last < run.last {
				during[n] = run
			}
		}
	}
	return during
}
