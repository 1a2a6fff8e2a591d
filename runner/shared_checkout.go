package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/retake/retake/runner/internal/outcome"
	"github.com/retake/retake/runner/internal/player"
	"github.com/retake/retake/runner/internal/workspace"
	"github.com/retake/retake/suite"
)

// Without a workspace, the takes of a command share the user's checkout. This file limits the harm that they can do
// each other, and tells the user of it.

func sharesCheckout(c *suite.Case) bool { return c.Workspace == "" }

// A turnstile lets takes run side by side, and now and then one alone.
type turnstile struct {
	alone            sync.RWMutex
	started, running atomic.Int64
}

// together runs a take beside the others, and reports whether any ran at the same time.
func (t *turnstile) together(take func()) (overlapped bool) {
	t.alone.RLock()
	defer t.alone.RUnlock()
	number := t.started.Add(1)
	overlapped = t.running.Add(1) > 1
	defer t.running.Add(-1)
	take()
	return overlapped || t.started.Load() != number
}

// takeInTurn is take, but repeats alone a miss that another take in the same checkout may have caused, as by holding
// a file's lock. A miss after a live answer needs no such care: it is sampled again anyway.
func (s *session) takeInTurn(
	ctx context.Context, agent *player.Agent, c *openCase, o outcome.Options,
) (t *outcome.Take, err error) {
	if agent.IsPrompt() || !sharesCheckout(c.Case) {
		return s.take(ctx, agent, c, o)
	}
	overlapped := s.turnstile.together(func() { t, err = s.take(ctx, agent, c, o) })
	if err != nil || !overlapped || t.Misses == nil || t.Noisy() || ctx.Err() != nil {
		return t, err
	}
	s.turnstile.alone.Lock()
	defer s.turnstile.alone.Unlock()
	again, err := s.take(ctx, agent, c, o)
	if err == nil && again.Misses == nil {
		again.Warnings = append(again.Warnings, "A take failed beside others and passed alone, so the takes get in "+
			`each other's way. Add "workspace: ." to the manifest, which gives each its own files.`)
	}
	return again, err
}

// watchCheckout notes the checkout's files, if takes of the agent will run there. The function that it returns
// lists those that have changed since.
func (s *session) watchCheckout(ctx context.Context, agent suite.Agent, cases []*suite.Case) func() []string {
	if len(agent.Command) == 0 || s.suite.NoWorkspace || !slices.ContainsFunc(cases, sharesCheckout) {
		return func() []string { return nil }
	}
	watch := &workspace.Watch{Dir: s.suite.Dir, Skip: s.suite.OwnFiles()}
	watch.Start(ctx)
	return func() []string { return watch.Changed(ctx) }
}

// changedFilesWarning returns the warning of a run whose takes changed these files, or nothing.
func (s *session) changedFilesWarning(paths []string) []string {
	if len(paths) == 0 {
		return nil
	}
	const format = "The takes changed files in the checkout (%s), and no file was judged. " +
		`Add "workspace: ." to the manifest, which gives each take a private copy.`
	return []string{s.redactor.Text(fmt.Sprintf(format, someOf(paths)))}
}

// someOf is like "a, b, c and 12 more".
func someOf(paths []string) string {
	const most = 3
	if len(paths) <= most {
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
}

// A baseWatch finds out whether the base's takes change the files from which its other takes start.
type baseWatch struct {
	once  sync.Once
	watch workspace.Watch
	takes atomic.Int64
}

// guard makes a take of the base. Its error is Unfit if another take may have spoilt the files for this one.
func (w *baseWatch) guard(
	ctx context.Context, agent *player.Agent, c *openCase, take func() (*outcome.Take, error),
) (*outcome.Take, error) {
	if agent.IsPrompt() || !sharesCheckout(c.Case) {
		return take()
	}
	w.once.Do(func() {
		w.watch = workspace.Watch{Dir: agent.Home.Dir, WithIgnored: true}
		w.watch.Start(ctx)
	})
	w.takes.Add(1)
	t, err := take()
	if err != nil || w.takes.Load() == 1 {
		return t, err
	}
	if changed := w.watch.Changed(ctx); changed != nil {
		return nil, outcome.Unfit(fmt.Sprintf(`its own takes change its files (%s), so each finds other ones; `+
			`add "workspace: ." to the manifest`, someOf(changed)))
	}
	return t, nil
}

// checkApart refuses a base that would run with the change in it.
func (s *session) checkApart(ctx context.Context, base *player.Agent) error {
	env := s.player.Environment(base.Agent)
	hasWorkspace := func(c *suite.Case) bool { return !sharesCheckout(c) }
	if !slices.ContainsFunc(s.suite.Cases, hasWorkspace) {
		return s.base.CheckApart(ctx, base.Home, env)
	}
	covered := !base.IsPrompt() && !slices.ContainsFunc(s.suite.Cases, sharesCheckout) && s.player.Covers(ctx, base)
	return s.base.CheckApartInWorkspace(ctx, base.Home, env, covered)
}
