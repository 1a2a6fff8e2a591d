// Package recording runs the agent for real, and keeps each run as a case of the suite.
package recording

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/action/internal/intake"
	"github.com/retake/retake/action/internal/manifest"
	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/action/internal/settings"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A Request says what to record.
type Request struct {
	Console *term.Console
	// Manifest is the manifest's path, or where to create one.
	Manifest string
	// Input holds the user's turns. If it is empty, a case that exists gets its old ones.
	Input []string
	// Command, if set, stands in for the manifest's agent.
	Command  []string
	Listing  intake.Listing
	Settings settings.Given
}

// A recording is one case that is about to be recorded.
type recording struct {
	Request
	suite *suite.Suite
	name  string
	// existing is the case of that name, or nil.
	existing *suite.Case
	// file is the trace's path.
	file    string
	agent   suite.Agent
	options runner.Options
	// changedFiles lists what the run changed in the checkout, for want of a workspace.
	changedFiles []string
	// reachedUnrecorded says that the run reached a service which a replay will block, such as a database.
	reachedUnrecorded bool
	// oldWrites names what the old trace wrote with. It is set only for one of several cases.
	oldWrites []string
}

// One records the case of that name, which may be new.
func (req Request) One(ctx context.Context, name string) error {
	if err := req.Listing.Check(); err != nil {
		return err
	}
	s, err := intake.LoadOrEmpty(req.Manifest)
	if err != nil {
		return err
	}
	r := &recording{Request: req, suite: s, name: name}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	if len(req.Input) == 0 {
		for _, turn := range r.Input {
			r.Console.Notef("Input, as before: %s", intake.Excerpt(turn))
		}
	}
	return r.run(ctx)
}

// prepare finds every reason to refuse while that is still free: a real run costs money, and has side effects.
func (r *recording) prepare(ctx context.Context) error {
	if err := r.findPlace(); err != nil {
		return err
	}
	if r.existing != nil {
		if err := suiterun.Fetch(ctx, r.Console, r.suite, []*suite.Case{r.existing}); err != nil {
			r.Console.Warnf("%v", err)
		}
		if err := r.keepKind(); err != nil {
			return err
		}
	}
	if err := r.findInput(); err != nil {
		return err
	}
	var err error
	r.agent, err = r.chooseAgent()
	if err != nil {
		return err
	}
	takesInput := strings.Contains(strings.Join(r.agent.Command, " "), "{input}")
	if takesInput && len(r.Input) == 0 && !paths.Exists(r.file) {
		return fmt.Errorf("the agent's command takes {input}, and none was given; run %q",
			r.again("--input", "What a user would say"))
	}
	r.options, err = settings.Options(r.Console, r.Settings, r.suite)
	if err != nil {
		return err
	}
	return paths.CheckWritable(r.file)
}

// again returns the command that records this case with more arguments.
func (r *recording) again(args ...string) string {
	return manifest.NextCommand(r.suite.Path, "record", append([]string{r.name}, args...)...)
}

// findPlace sets the trace's file, and the case that already has that name or that file.
func (r *recording) findPlace() error {
	if c := manifest.CaseNamed(r.suite, r.name); c != nil {
		r.existing = c
		r.file = paths.Relative(r.suite.Abs(c.Trace))
		return nil
	}
	if !validCaseName(r.name) {
		return fmt.Errorf(
			"%q cannot name a case; use letters, digits, dashes and the like, as in refund-41 or eu/refund", r.name)
	}
	stored := "traces/" + r.name + ".jsonl"
	r.file = paths.Relative(r.suite.Abs(stored))
	for _, c := range r.suite.Cases {
		if c.Fixed == stored {
			return fmt.Errorf("%s is the accepted fix of case %q; choose another name", stored, c.Name)
		}
		if c.Trace == stored {
			r.existing = c
			r.name = c.Name
			break
		}
	}
	return nil
}

// validCaseName accepts what is a file name everywhere, is no glob, and stays below traces/.
func validCaseName(name string) bool {
	isForbidden := func(r rune) bool { return r < ' ' || strings.ContainsRune(`\:*?"<>|[]{}`, r) }
	staysBelow := filepath.IsLocal(name) && path.Clean(name) == name
	isHidden := strings.HasPrefix(path.Base(name), ".")
	return staysBelow && !isHidden && !strings.HasSuffix(name, ".jsonl") && !strings.ContainsFunc(name, isForbidden)
}

// keepKind refuses to replace a baseline with a failure, or a captured failure with a healthy run.
func (r *recording) keepKind() error {
	c := r.existing
	switch {
	case c.Kind == suite.Baseline && r.Listing.Failure:
		return fmt.Errorf("case %q is a baseline, which a failure must not replace; choose another name", c.Name)
	case c.Kind == suite.Failure && !r.Listing.Failure && paths.Exists(r.file):
		return fmt.Errorf("case %q is a captured failure; add --failure to replace it, or choose another name", c.Name)
	}
	r.Listing.Failure = c.Kind == suite.Failure
	return nil
}

// findInput takes the old trace's input if none was given. It refuses to replace a file that is no trace.
func (r *recording) findInput() error {
	if !paths.Exists(r.file) {
		return nil
	}
	old, err := trace.Read(r.file)
	switch {
	case errors.Is(err, trace.ErrNotTrace):
		return fmt.Errorf("%w\nOnly a trace is replaced: move %s away, or choose another name", err, r.file)
	case len(r.Input) > 0:
		return nil
	case err != nil:
		return fmt.Errorf("%w\nits input cannot be used again; give --input", err)
	}
	if isRedacted(old.Input) {
		return fmt.Errorf("the input of %s is redacted, so it cannot be used for a real run; give --input", r.file)
	}
	r.Input = old.InputWithApprovals()
	return nil
}

func isRedacted(input []string) bool {
	return slices.ContainsFunc(input, func(turn string) bool { return strings.Contains(turn, trace.Placeholder) })
}

func (r *recording) chooseAgent() (suite.Agent, error) {
	agent := r.suite.Agent
	if len(r.Command) == 0 {
		example := r.again("--", "python3", "agent.py")
		switch {
		case len(agent.Command) > 0:
			return agent, nil
		case manifest.HasAgent(r.suite):
			return agent, fmt.Errorf(
				"%s: a prompt runs no tools, so it cannot be recorded; add the real agent, as in %q",
				r.suite.Path, example)
		}
		return agent, fmt.Errorf("there is no agent to record; add its command, as in %q", example)
	}
	if dir := paths.Relative(r.suite.Dir); dir != "." {
		r.Console.Notef("The command runs in the manifest's folder, %s.", dir)
	}
	if len(agent.Command) == 0 {
		return suite.Agent{Command: r.Command, Env: agent.Env}, nil
	}
	if !slices.Equal(agent.Command, r.Command) {
		r.Console.Warnf("the command is not the agent of %s, which is what replays this case", r.suite.Path)
	}
	agent.Command = r.Command
	return agent, nil
}
