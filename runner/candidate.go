package runner

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/volatile"
	"github.com/retake/retake/suite"
)

// A candidate is an agent that is ready for takes.
type candidate struct {
	suite.Agent
	// home is the manifest that describes it. Its paths start at home.Dir.
	home *suite.Suite
	// prompt is nil for a command.
	prompt   *prompt
	volatile volatile.Rules
}

func (c *candidate) errorf(format string, args ...any) error {
	if c.Line == 0 {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s:%d: %w", c.home.Path, c.Line, fmt.Errorf(format, args...))
}

// prepare reads a prompt's files, or builds a command.
func (st *studio) prepare(ctx context.Context, home *suite.Suite, agent suite.Agent) (*candidate, error) {
	c := &candidate{Agent: agent, home: home, volatile: volatile.Rules{Masks: st.suite.Masks, Now: time.Now()}}
	if len(agent.Command) == 0 {
		if agent.Prompt+agent.Tools+agent.Model == "" && agent.Params == nil {
			return nil, fmt.Errorf(`%s: there is no agent to test; add "agent: {command: [...]}" or "agent: {prompt: FILE}"`, home.Path)
		}
		var err error
		c.prompt, err = readPrompt(c)
		return c, err
	}
	answers := ""
	if home.Answers != "" {
		answers = home.Abs(home.Answers)
	}
	c.volatile.Tracked = volatile.Tracked(home.Dir, answers)
	if _, err := st.stage(); err != nil {
		return nil, err
	}
	if err := st.build(ctx, home.Dir, agent, agent.Build); err != nil {
		return nil, c.errorf("the agent's build command failed: %w", err)
	}
	return c, nil
}

// A build, a set-up and one live answer may each take this many times a take's timeout.
const slowFactor = 15

// build runs a command that prepares an agent, with the network open.
func (st *studio) build(ctx context.Context, dir string, agent suite.Agent, argv []string) error {
	if len(argv) == 0 {
		return nil
	}
	// A short timeout says that the agent is quick, and nothing about its build.
	limit := slowFactor * max(st.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not end within %s; raise timeout", limit))
	defer cancel()
	output := &tail{limit: keptErrors}
	err := sandbox.Run(ctx, argv, dir, pairs(st.environment(agent)), output)
	if text := output.String(); err != nil && text != "" {
		return fmt.Errorf("%w\n%s", err, st.redactor.Text(text))
	}
	return err
}

func savedAnswers(s *suite.Suite, scratch string) *live.Saved {
	dirs := []string{filepath.Join(scratch, "answers")}
	if s.Answers != "" {
		dirs = append([]string{s.Abs(s.Answers)}, dirs...)
	}
	return &live.Saved{Dirs: dirs}
}
