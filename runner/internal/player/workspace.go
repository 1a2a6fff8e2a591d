package player

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/workspace"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// For returns the agent as it runs in one case: in that case's workspace, and followed by its checks.
// recording is nil while the case is being recorded.
func (a *Agent) For(c *suite.Case, recording *trace.Trace) *Agent {
	inCase := *a
	inCase.kase = c
	inCase.recording = recording
	return &inCase
}

// folder is the manifest's value of "workspace" for the agent's case, or "".
func (a *Agent) folder() string {
	if a.kase == nil {
		return ""
	}
	return a.kase.Workspace
}

// checkouts holds each agent's files, prepared when its first take in a workspace needs them.
type checkouts struct {
	mu       sync.Mutex
	prepared map[*suite.Agent]func() (*workspace.Checkout, error)
	open     []*workspace.Checkout
}

func (cs *checkouts) close() {
	for _, checkout := range cs.open {
		checkout.Close()
	}
}

func (p *Player) checkout(ctx context.Context, a *Agent) (*workspace.Checkout, error) {
	cs := &p.checkouts
	cs.mu.Lock()
	if cs.prepared == nil {
		cs.prepared = map[*suite.Agent]func() (*workspace.Checkout, error){}
	}
	if cs.prepared[a.identity] == nil {
		cs.prepared[a.identity] = sync.OnceValues(func() (*workspace.Checkout, error) {
			return p.prepareCheckout(ctx, a)
		})
	}
	prepared := cs.prepared[a.identity]
	cs.mu.Unlock()
	return prepared()
}

func (p *Player) prepareCheckout(ctx context.Context, a *Agent) (*workspace.Checkout, error) {
	if err := p.isolation.setUp(p.Isolation); err != nil {
		return nil, err
	}
	config := workspace.Config{
		Dir:        p.Suite.Dir,
		SuiteFiles: hiddenFiles(p.Suite, a),
		Sidecars:   p.Suite.Sidecars,
		Env:        p.checkEnv(a),
		Timeout:    p.Timeout,
		Sealed:     p.isolation.sealed(),
		CA:         p.isolation.ca,
		Keepers:    &p.isolation.keepers,
	}
	if a.Home.Dir != p.Suite.Dir {
		config.BaseDir = a.Home.Dir
	}
	if len(a.Home.Sidecars) > 0 {
		config.Sidecars = a.Home.Sidecars
	}
	if a.IsPrompt() {
		config.Sidecars = nil // it runs no tool that could use one
	}
	checkout, err := workspace.Prepare(ctx, config)
	if err != nil {
		return nil, err
	}
	p.checkouts.mu.Lock()
	defer p.checkouts.mu.Unlock()
	p.checkouts.open = append(p.checkouts.open, checkout)
	return checkout, nil
}

// hiddenFiles lists the suite's own files, but for a folder from which the agent's program runs.
func hiddenFiles(s *suite.Suite, a *Agent) []string {
	// The folder for a suite's first trace exists while that is being recorded, and is still empty.
	files := append(s.OwnFiles(), "traces/.new")
	return slices.DeleteFunc(files, func(path string) bool {
		runsFromIt := func(word string) bool { return strings.Contains(filepath.ToSlash(word), path+"/") }
		return slices.ContainsFunc(a.Command, runsFromIt)
	})
}

// Covers reports whether the agent's takes get a view in which its own files lie at the checkout's path too.
func (p *Player) Covers(ctx context.Context, a *Agent) bool {
	checkout, err := p.checkout(ctx, a)
	return err == nil && checkout.HasView()
}

// A site is where one take's programs run: in the checkout, or in a workspace.
type site struct {
	*Agent
	player *Player
	// spec describes the agent's process and network.
	spec sandbox.Spec
	// take is nil without a workspace.
	take *workspace.Take
	// warning says what is amiss with all workspaces of the run, or is empty.
	warning string
}

// openSite makes the take's workspace, if it has one, and starts its sidecars. The site must be closed, even
// after an error.
func (p *Player) openSite(ctx context.Context, a *Agent, spec sandbox.Spec) (*site, error) {
	s := &site{Agent: a, player: p, spec: spec}
	if a.folder() == "" {
		return s, nil
	}
	checkout, err := p.checkout(ctx, a)
	if err != nil {
		return s, err
	}
	if checkout.NoView != nil {
		s.warning = fmt.Sprintf("Each take got a copy of its workspace, and no private HOME or /tmp, "+
			"since this machine cannot make a view of it (%v).", checkout.NoView)
	}
	s.take, err = checkout.Open(ctx, spec, a.place(checkout))
	if err != nil {
		return s, err
	}
	return s, s.take.StartSidecars(ctx)
}

// place keeps the checkout's own path, and HOME's, for a recording that names them: it was made without a view.
func (a *Agent) place(checkout *workspace.Checkout) workspace.Place {
	place := workspace.Place{Folder: a.folder()}
	if r := a.recording; r != nil {
		place.OwnPath = mentions(r, checkout.Root()) && !mentions(r, workspace.Path)
		place.OwnHome = mentions(r, checkout.Home()) && !mentions(r, workspace.HomePath)
	}
	return place
}

// mentions reports whether a run's model or services were told the text, or told it themselves.
func mentions(t *trace.Trace, text string) bool {
	holds := func(value trace.JSON) bool { return bytes.Contains(value, []byte(text)) }
	latest := map[int]*trace.Model{} // a thread's last request holds its history
	for _, step := range t.Steps {
		switch {
		case step.Model != nil:
			latest[step.Thread] = step.Model
			if holds(step.Model.Answer) {
				return true
			}
		case step.HTTP != nil && (holds(trace.JSON(step.HTTP.Body)) || holds(trace.JSON(step.HTTP.Response))):
			return true
		case step.RPC != nil && (holds(step.RPC.Params) || holds(step.RPC.Result)):
			return true
		}
	}
	for _, m := range latest {
		if holds(m.Request.Instructions) || holds(m.Request.Tools) || slices.ContainsFunc(m.Request.Messages, holds) {
			return true
		}
	}
	return false
}

// start starts the agent.
func (s *site) start(ctx context.Context) (*sandbox.Process, error) {
	if s.take == nil {
		return sandbox.Start(ctx, s.spec)
	}
	program := s.spec.Program()
	// Only the manifest's own words can name a file. The user's input must stay as it is.
	program.Argv = slices.Clone(program.Argv)
	for i, word := range s.take.AgentCommand(s.Command) {
		if word != s.Command[i] {
			program.Argv[i] = word
		}
	}
	return s.take.StartAgent(ctx, program)
}

func (s *site) close() {
	if s.take != nil {
		s.take.Close()
	}
}

// startBeside starts a program that the agent asked for, whose paths are those that the agent sees.
func (p *Player) startBeside(ctx context.Context, a *Agent, spec sandbox.Spec) (*sandbox.Process, error) {
	if a.folder() == "" {
		return sandbox.Start(ctx, spec)
	}
	checkout, err := p.checkout(ctx, a)
	if err != nil {
		return nil, err
	}
	return checkout.StartApart(ctx, spec, a.place(checkout))
}

// notStarted ends a take whose workspace could not be made. Only a sidecar's failure is the take's alone.
func (c *command) notStarted(ctx context.Context, s *site, err error) (*verdict.Take, error) {
	failure, ok := errors.AsType[*workspace.Failure](err)
	switch {
	case ctx.Err() != nil:
		c.journal.Stop(doubt.OfEnd(ctx))
	case ok:
		c.journal.Stop(doubtOf(failure))
	default:
		return nil, err
	}
	if s.take != nil {
		s.take.Disconnect()
	}
	take := c.world.Finish("")
	if ok {
		take.Log = c.journal.Redactor.Text(failure.Log)
	}
	return take, nil
}

func doubtOf(failure *workspace.Failure) doubt.Doubt {
	return doubt.Doubt{Kind: doubt.Unanswerable, Reason: failure.Reason, Next: failure.Next}
}

// tell lets the world of a replay know of the workspace.
func (s *site) tell(w any) {
	if replay, ok := w.(*world.Replay); ok && s.take != nil {
		replay.InWorkspace(s.changedInstructions())
	}
}

// changedInstructions returns the recorded calls that name a skill or an AGENTS.md which has since been edited.
func (s *site) changedInstructions() map[int]bool {
	calls := map[int]bool{}
	if s.recording == nil || s.recording.Workspace == nil {
		return calls
	}
	recorded := s.recording.Workspace.Instructions
	for _, step := range s.recording.Steps {
		if step.Call == nil {
			continue
		}
		for path, digest := range s.take.Instructions(step.Call) {
			if digest != recorded[path] {
				calls[step.N] = true
			}
		}
	}
	return calls
}
