// Package player runs an agent in a take's world: a command, a server, or a prompt, for which Retake itself plays
// the tool loop. It gives the agent the user's turns, and collects what the user gets back.
package player

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/environ"
	"github.com/retake/retake/runner/internal/gateway"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/mcp"
	"github.com/retake/retake/runner/internal/noise/volatile"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/waiting"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// DefaultTimeout bounds a take's own time where nothing else does.
const DefaultTimeout = 2 * time.Minute

// SlowFactor is how many times a take's timeout a build, a set-up and one live answer may each take.
const SlowFactor = 15

// A Player runs the agents of one run on this machine. It is safe for concurrent use.
type Player struct {
	// Suite is the one under test. Its masks apply to the base's agent too.
	Suite    *suite.Suite
	Redactor *trace.Redactor
	Live     *live.Client
	// Environ is Retake's own environment.
	Environ []string
	// Timeout bounds a take's own time.
	Timeout time.Duration
	// Isolation is "auto", "required" or "off".
	Isolation string

	isolation isolation
	checkouts checkouts
	// fixedPort is held by a server whose port no namespace keeps apart from other takes'.
	fixedPort sync.Mutex
}

// An Agent is ready for takes.
type Agent struct {
	suite.Agent
	// Home is the manifest that describes it. Its paths start at Home.Dir.
	Home *suite.Suite
	// Volatile says which values of its requests are no change.
	Volatile volatile.Rules
	// Traffic is how completely its connections are seen. It is empty for a prompt.
	Traffic trace.Traffic

	// prompt is nil for a command.
	prompt *prompt
	// identity is shared by the copies that For makes, which set kase and recording.
	identity  *suite.Agent
	kase      *suite.Case
	recording *trace.Trace
}

// IsPrompt reports whether the agent runs no code of its own.
func (a *Agent) IsPrompt() bool { return a.prompt != nil }

// errorf returns an error that names the agent's place in its manifest.
func (a *Agent) errorf(format string, args ...any) error {
	if a.Line == 0 {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s:%d: %w", a.Home.Path, a.Line, fmt.Errorf(format, args...))
}

// Prepare reads a prompt's files, or builds a command.
func (p *Player) Prepare(ctx context.Context, home *suite.Suite, described suite.Agent) (*Agent, error) {
	a := &Agent{Agent: described, Home: home, Volatile: volatile.Rules{Masks: p.Suite.Masks, Now: time.Now()}}
	a.identity = &a.Agent
	if len(a.Command) == 0 {
		var err error
		a.prompt, err = readPrompt(a)
		return a, err
	}
	answers := ""
	if home.Answers != "" {
		answers = home.Abs(home.Answers)
	}
	a.Volatile.Tracked = volatile.Tracked(home.Dir, answers)
	if err := p.isolation.setUp(p.Isolation); err != nil {
		return nil, err
	}
	a.Traffic = p.isolation.traffic()
	if err := p.Build(ctx, "the agent's build", home.Dir, described, a.Build); err != nil {
		return nil, a.errorf("the agent's build command failed: %w", err)
	}
	return a, nil
}

// Build runs a command that prepares an agent, with the network open. argv may be empty.
// Progress calls the command by name.
func (p *Player) Build(ctx context.Context, name, dir string, agent suite.Agent, argv []string) error {
	if len(argv) == 0 {
		return nil
	}
	defer waiting.For(ctx, fmt.Sprintf("%s %.60q", name, p.Redactor.Text(strings.Join(argv, " "))))()
	// A short timeout says that the agent is quick, and nothing about its build.
	limit := SlowFactor * max(p.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not end within %s; raise timeout", limit))
	defer cancel()
	output := sandbox.NewTail(keptErrors)
	err := sandbox.Run(ctx, argv, dir, p.Environment(agent).Pairs(), output)
	if text := output.String(); err != nil && text != "" {
		return fmt.Errorf("%w\n%s", err, p.Redactor.Text(text))
	}
	return err
}

// Environment returns the variables of an agent's programs, before any take adds its own.
func (p *Player) Environment(agent suite.Agent) environ.Map {
	env := environ.ForAgent(p.Environ, p.Live.Upstreams)
	own := environ.Of(p.Environ)
	for _, name := range agent.PassEnv {
		if value, ok := own[name]; ok {
			env[name] = value
		}
	}
	maps.Copy(env, agent.Env)
	return env
}

// Replay plays one take of a case, and returns it once the agent and everything that it started have ended.
func (p *Player) Replay(ctx context.Context, a *Agent, c *suite.Case, w *world.Replay) (*verdict.Take, error) {
	a = a.For(c, w.Recording().Trace)
	if a.IsPrompt() {
		take := playPrompt(ctx, a, c, w)
		return take, p.inspectPrompt(ctx, a, take, w.Redactor)
	}
	play := func(w *world.Replay) (*verdict.Take, error) { return p.replayCommand(ctx, a, c, w) }
	take, err := replayAnswering(ctx, c, w, play)
	if err == nil {
		noteCache(take, w.Recording().Trace)
	}
	return take, err
}

// replayCommand plays a command once, with the world's input.
func (p *Player) replayCommand(ctx context.Context, a *Agent, c *suite.Case, w *world.Replay) (*verdict.Take, error) {
	return p.runCommand(ctx, p.replayOf(a, c, w))
}

func (p *Player) replayOf(a *Agent, c *suite.Case, w *world.Replay) *command {
	return &command{
		Agent:     a,
		world:     w,
		journal:   w.Journal,
		gateway:   gateway.Replay(w, p.Live.Upstreams),
		speaker:   newRecordedSpeaker(c, w),
		modelVars: recordedURLVariable(w.Recording()),
		clouds:    recordedClouds(w.Recording().Models),
		adjust: func(spec *sandbox.Spec) {
			spec.Local = w.Serves
		},
		adjustEnv: func(env environ.Map) {
			if env["GITHUB_TOKEN"] != "" && !slices.Contains(a.PassEnv, "GITHUB_TOKEN") {
				env["GITHUB_TOKEN"] = wire.DummyKey // a replay has no use for the job's
			}
		},
	}
}

// Record runs a command for real. Its output is shown, redacted, on stdout and stderr if both are set.
func (p *Player) Record(
	ctx context.Context, a *Agent, w *world.Recording, stdout, stderr io.Writer,
) (*verdict.Take, error) {
	forwarder := &gateway.Forwarder{Live: p.Live, Journal: w.Journal}
	startServer := func(ctx context.Context, server mcp.Server) (*sandbox.Process, error) {
		return p.startMCPServer(ctx, a, forwarder, server)
	}
	shownOut := &echo{to: stdout, redactor: w.Redactor}
	shownErr := &echo{to: stderr, redactor: w.Redactor}
	defer shownOut.flush()
	defer shownErr.flush()
	return p.runCommand(ctx, &command{
		Agent:     a,
		world:     w,
		journal:   w.Journal,
		gateway:   gateway.Record(w, forwarder, startServer),
		speaker:   &liveSpeaker{said{rest: w.Input}},
		modelVars: anyURLVariable,
		endOfInputNote: "The agent failed as it asked for more input after the last turn. " +
			"That is a normal end for a chat loop.",
		clouds: p.configuredClouds(a),
		adjust: func(spec *sandbox.Spec) {
			spec.Open = true
			if stdout != nil && stderr != nil {
				spec.Stdout = io.MultiWriter(spec.Stdout, shownOut)
				spec.Stderr = io.MultiWriter(spec.Stderr, shownErr)
			}
		},
		adjustEnv: func(environ.Map) {},
	})
}

// Close releases what the takes shared.
func (p *Player) Close() {
	p.checkouts.close()
	p.isolation.close()
}
