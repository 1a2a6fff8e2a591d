package runner

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retake/retake/runner/internal/gateway"
	"github.com/retake/retake/runner/internal/sandbox"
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

// runCommand starts the candidate behind the session's gateway, and returns
// once it and everything that it started have ended.
func (st *studio) runCommand(ctx context.Context, c *candidate, config gateway.Config) (*gateway.Session, *verdict.Take, error) {
	stage, err := st.stage()
	if err != nil {
		return nil, nil, err
	}
	config.Traffic, config.StartServer = stage.traffic, st.startServer
	session := gateway.New(config)
	turns, err := writeTurns(config.Input)
	if err != nil {
		return nil, nil, err
	}
	defer os.Remove(turns)
	port, release, err := st.serverPort(c.Server, stage)
	if err != nil {
		return nil, nil, err
	}
	defer release()

	stdout, stderr := &tail{limit: keptOutput}, &tail{limit: keptErrors}
	spec := st.spec(c, session, stage, turns, port)
	spec.Stdout, spec.Stderr = stdout, stderr
	if config.Recording == nil && st.Stdout != nil && st.Stderr != nil {
		out, errs := &echo{to: st.Stdout, redactor: session.Redactor}, &echo{to: st.Stderr, redactor: session.Redactor}
		defer out.flush()
		defer errs.flush()
		spec.Stdout, spec.Stderr = io.MultiWriter(stdout, out), io.MultiWriter(stderr, errs)
	}
	process, err := sandbox.Start(ctx, spec)
	if err != nil {
		return nil, nil, c.errorf("the agent cannot be started: %w", err)
	}
	stopWatching := st.watch(session, process)
	var output, fault string
	if c.Server != nil {
		output, fault = converse(ctx, process, c.Server, port, config.Input)
		process.Stop()
	} else {
		fault = exitFault(process)
		output = stdout.String()
	}
	stopWatching()

	reached := session.Reached()
	switch {
	case ctx.Err() != nil:
		session.Stop(st.cutShort(ctx))
	case fault != "" && !reached:
		session.End(trace.Crashed, fault+" before its first model request")
	case fault != "":
		session.End(trace.Crashed, fault)
	}
	take := session.Finish(output)
	if !reached && ctx.Err() == nil && (take.Trace.End.Fault == "" || take.Problems != nil && take.Trace.End.Fault == trace.Crashed) {
		// Whatever else was blocked may well have been the model, so this comes first.
		take.Problems = slices.Insert(take.Problems, 0, neverReached(config))
		take.Trace.End.Fault, take.Trace.End.Detail = trace.Stopped, take.Problems[0].Reason
	}
	if take.Trace.End.Fault != "" && (take.Trace.End.Fault != trace.Stopped || !reached) {
		take.Output = session.Redactor.Text(strings.TrimSpace(lastLines(stdout.String(), 10) + "\n" + stderr.String()))
	}
	return session, take, nil
}

func (st *studio) spec(c *candidate, session *gateway.Session, stage *stage, turns string, port int) sandbox.Spec {
	input := strings.Join(session.Input, "\n")
	fill := strings.NewReplacer("{input}", input)
	if c.Server != nil {
		fill = strings.NewReplacer("{port}", strconv.Itoa(port))
	}
	// Outside a namespace any local process can reach the gateway, so its URLs hold a secret.
	prefix := ""
	if stage.traffic != trace.TrafficSealed {
		prefix = "/" + rand.Text()
	}
	spec := sandbox.Spec{
		Dir: c.home.Dir, Stdin: strings.NewReader(inputLines(session.Input)),
		Seal: stage.traffic == trace.TrafficSealed, CA: stage.ca, Keepers: &stage.keepers,
		Gateway: session.Gateway(prefix), Traffic: session.Services(), Allow: session.Allow, Open: session.Recording == nil, Local: session.Local,
		Event: func(e sandbox.Event) { session.Connection(e.Host, e.Port, e.Live, e.Why) },
	}
	for _, arg := range c.Command {
		spec.Argv = append(spec.Argv, fill.Replace(arg))
	}
	spec.Env = func(base string) []string {
		env := st.environment(c.Agent)
		for name := range maps.Keys(c.Env) {
			env[name] = fill.Replace(env[name])
		}
		redirect(env, base+prefix)
		offerShim(env, stage.shim)
		if env["RETAKE_TURNS"], env["RETAKE_INPUT"] = turns, input; len(input) > longestVariable || strings.Contains(input, "\x00") {
			delete(env, "RETAKE_INPUT")
		}
		if env["PWD"] = c.home.Dir; c.Server != nil {
			env["PORT"] = strconv.Itoa(port)
		}
		if session.Recording != nil && env["GITHUB_TOKEN"] != "" {
			env["GITHUB_TOKEN"] = wire.DummyKey // a replay has no use for the job's
		}
		return pairs(env)
	}
	return spec
}

// inputLines gives several turns a line each. A single turn keeps its own lines.
func inputLines(turns []string) string {
	var text strings.Builder
	for _, turn := range turns {
		if len(turns) > 1 {
			turn = strings.NewReplacer("\r\n", " ", "\n", " ").Replace(turn)
		}
		text.WriteString(turn + "\n")
	}
	return text.String()
}

func writeTurns(turns []string) (path string, err error) {
	f, err := os.CreateTemp("", "retake-turns-*.json")
	if err != nil {
		return "", err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(append([]string{}, turns...)), f.Close()); err != nil {
		_ = os.Remove(f.Name())
		return "", err
	}
	return f.Name(), nil
}

// watch kills the process once the session has ended the take, or its time is
// up. Waiting for a live model does not use up the agent's time.
func (st *studio) watch(session *gateway.Session, process *sandbox.Process) (stop func()) {
	over, started := make(chan struct{}), time.Now()
	go func() {
		timer := time.NewTimer(st.Timeout)
		defer timer.Stop()
		for {
			select {
			case <-over:
				return
			case <-session.Done():
				process.Stop()
				return
			case <-timer.C:
				if left := st.Timeout + session.Waited() - time.Since(started); left > 0 {
					timer.Reset(max(left, 50*time.Millisecond))
				} else {
					session.End(trace.TimedOut, fmt.Sprintf("the agent did not finish within its timeout of %s", st.Timeout))
				}
			}
		}
	}()
	return func() { close(over) }
}

// exitFault waits for the process, and says how it failed, if it did.
func exitFault(process *sandbox.Process) string {
	switch code, _ := process.Wait(); { // its output goes to memory, which cannot fail
	case code < 0:
		return "the agent was ended by a signal"
	case code > 0:
		return fmt.Sprintf("the agent exited with status %d", code)
	}
	return ""
}

func neverReached(config gateway.Config) verdict.Problem {
	variables := "OPENAI_BASE_URL, ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL"
	if r := config.Recording; r != nil && len(r.Models) > 0 {
		variables = wire.ProviderNamed(r.Conversation(r.Models[0]).Protocol.Provider).URLVars[0]
	}
	return verdict.Problem{
		Reason: "no model request reached the gateway; the agent must use the base URL in " + variables,
		Next:   "check that the command runs the agent, and that nothing overrides " + variables,
	}
}

func lastLines(text string, n int) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
