package player

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/environ"
	"github.com/retake/retake/runner/internal/gateway"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/mcp"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

const (
	keptOutput = 64 << 10
	keptErrors = 4 << 10
	// Linux refuses a longer variable.
	longestVariable = 120 << 10
)

// A command is one run of an agent's program, in a replay or a recording.
type command struct {
	*Agent
	world interface {
		Connection(world.Connection)
		Finish(output string) *verdict.Take
	}
	journal *world.Journal
	gateway *gateway.Gateway
	// speaker is the user of a server.
	speaker speaker
	// modelVars names the variables in which the agent should have found the model's base URL.
	modelVars string
	// endOfInputNote explains the error with which a chat loop ends, to a user who has watched its output.
	endOfInputNote string
	clouds         []cloudUse
	// adjust and adjustEnv add what only a replay, or only a recording, needs.
	adjust    func(*sandbox.Spec)
	adjustEnv func(environ.Map)

	// turnsFile holds the user's turns as JSON.
	turnsFile string
	// port is where a server listens.
	port int
}

// runCommand starts the program behind its gateway, and returns once it and everything that it started have ended.
func (p *Player) runCommand(ctx context.Context, c *command) (*verdict.Take, error) {
	var err error
	c.turnsFile, err = writeTurns(p.isolation.scratch.Path, c.journal.Input)
	if err != nil {
		return nil, err
	}
	defer os.Remove(c.turnsFile)
	port, release, err := p.serverPort(c.Server)
	if err != nil {
		return nil, err
	}
	defer release()
	c.port = port

	stdout := sandbox.NewTail(keptOutput)
	stderr := sandbox.NewTail(keptErrors)
	spin := newSpinWatch()
	spec := p.spec(c, stdout, stderr)
	if c.Server == nil {
		spec.Stdout = watchedOutput{spec.Stdout, spin}
		spec.Stderr = watchedOutput{spec.Stderr, spin}
	}
	site, err := p.openSite(ctx, c.Agent, spec)
	defer site.close()
	if err != nil {
		return c.notStarted(ctx, site, err)
	}
	site.tell(c.world)
	process, err := site.start(ctx)
	if err != nil {
		return nil, c.errorf("the agent cannot be started: %w", err)
	}
	stopWatching := watch(c.journal, process, p.Timeout, spin.spinning)
	var output, fault string
	if c.Server != nil {
		output, fault = c.converse(ctx, process)
		process.Stop()
	} else {
		fault = exitFault(process)
		output = stdout.String()
		if c.journal.Reached() && (spin.spun() || askedForAnotherTurn(stderr.String())) {
			fault = ""
			c.journal.Note(c.endOfInputNote)
		}
	}
	stopWatching()

	reached := c.journal.Reached()
	c.end(ctx, fault, reached)
	take := c.world.Finish(output)
	c.speaker.mark(take.Trace)
	site.inspect(ctx, take, c.journal.Redactor)
	stoppedByRetake := take.Trace.End.Fault == trace.Stopped && reached
	if take.Trace.End.Fault != "" && !stoppedByRetake {
		printed := lastLines(stdout.String(), 10) + "\n" + stderr.String()
		take.Output = c.journal.Redactor.Text(strings.TrimSpace(printed))
	}
	return take, nil
}

// end tells the world how the program ended. fault is empty if it ended well.
func (c *command) end(ctx context.Context, fault string, reachedModel bool) {
	switch {
	case ctx.Err() != nil:
		c.journal.Stop(doubt.OfEnd(ctx))
		return
	case fault != "" && reachedModel:
		c.journal.End(trace.Crashed, fault)
	case fault != "":
		c.journal.End(trace.Crashed, fault+" before its first model request")
	}
	if !reachedModel {
		c.journal.NeverReached(world.Unanswerable(
			"no model request reached Retake",
			"check that the command runs the agent, and that its client takes the base URL from "+c.modelVars+"; "+
				cacheAdvice))
	}
}

const anyURLVariable = "OPENAI_BASE_URL, ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL"

// recordedURLVariable names the variable of the base URL that the recorded agent used.
func recordedURLVariable(r *tape.Recording) string {
	if len(r.Models) == 0 {
		return anyURLVariable
	}
	return live.ServerOf(r.Models[0].Model).URLVars[0]
}

func (p *Player) spec(c *command, stdout, stderr io.Writer) sandbox.Spec {
	// Outside a namespace any local process can reach the gateway, so its URLs hold a secret.
	prefix := ""
	if !p.isolation.sealed() {
		prefix = "/" + rand.Text()
	}
	spec := sandbox.Spec{
		Dir:     c.Home.Dir,
		Env:     func(base string) []string { return p.commandEnv(c, base+prefix).Pairs() },
		Stdin:   strings.NewReader(inputLines(c.journal.Input)),
		Stdout:  stdout,
		Stderr:  stderr,
		Seal:    p.isolation.sealed(),
		CA:      p.isolation.ca,
		Keepers: &p.isolation.keepers,
		Gateway: c.gateway.Base(prefix),
		Traffic: c.gateway.Services(),
		Allow:   c.journal.Allow,
		Event: func(e sandbox.Event) {
			if e.Why == sandbox.WhyUpgrade && wire.ProviderAt(e.Host) != nil {
				c.journal.Stop(gateway.WebSocketRefused(e.Host))
				return
			}
			c.world.Connection(world.Connection{Host: e.Host, Port: e.Port, Live: e.Live, What: e.Why})
		},
	}
	for _, arg := range c.Command {
		spec.Argv = append(spec.Argv, c.fill(arg))
	}
	if c.Stdin != nil && !*c.Stdin {
		spec.Stdin = nil
	}
	c.adjust(&spec)
	return spec
}

// input is all the user's turns as one text.
func (c *command) input() string { return strings.Join(c.journal.Input, "\n") }

// fill puts a server's port, or else the input, into an argument or a variable of the manifest's.
func (c *command) fill(text string) string {
	if c.Server != nil {
		return strings.ReplaceAll(text, "{port}", strconv.Itoa(c.port))
	}
	return strings.ReplaceAll(text, "{input}", c.input())
}

// commandEnv returns the program's environment, given its gateway's base URL.
func (p *Player) commandEnv(c *command, base string) environ.Map {
	env := p.Environment(c.Agent.Agent)
	for name, value := range c.Env {
		env[name] = c.fill(value)
	}
	env.Redirect(base)
	p.standInForClouds(c, env, base)
	env[mcp.GatewayVariable] = base
	mcp.OfferShim(env, p.isolation.shim, base)
	env["PWD"] = c.Home.Dir
	env["RETAKE_TURNS"] = c.turnsFile
	input := c.input()
	env["RETAKE_INPUT"] = input
	if len(input) > longestVariable || strings.Contains(input, "\x00") {
		delete(env, "RETAKE_INPUT")
	}
	if c.Server != nil {
		env["PORT"] = strconv.Itoa(c.port)
	}
	c.adjustEnv(env)
	return env
}

// watch kills the process once the world has ended the take, it is spinning, or its
// time is up. Waiting for a live model does not use up the agent's time. It returns what stops the watch.
func watch(journal *world.Journal, process *sandbox.Process, timeout time.Duration, spinning <-chan struct{}) func() {
	const shortestNap = 50 * time.Millisecond
	over := make(chan struct{})
	started := time.Now()
	go func() {
		timer := time.NewTimer(timeout)
		defer timer.Stop()
		for {
			select {
			case <-over:
				return
			case <-journal.Done():
				process.Stop()
				return
			case <-spinning:
				process.Stop()
				return
			case <-timer.C:
			}
			if left := timeout + journal.Waited() - time.Since(started); left > 0 {
				timer.Reset(max(left, shortestNap))
			} else {
				journal.End(trace.TimedOut, fmt.Sprintf("the agent did not finish within its timeout of %s", timeout))
			}
		}
	}()
	return func() { close(over) }
}

// exitFault waits for the process, and says how it failed, if it did.
func exitFault(process *sandbox.Process) string {
	code, _ := process.Wait() // its output goes to memory, which cannot fail
	switch {
	case code < 0:
		return "the agent was ended by a signal"
	case code > 0:
		return fmt.Sprintf("the agent exited with status %d", code)
	}
	return ""
}
