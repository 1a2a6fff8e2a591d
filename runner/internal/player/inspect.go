package player

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/workspace"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// inspect looks at what an ended take left: its files, then its state, then the case's "run" expectations.
func (s *site) inspect(ctx context.Context, take *verdict.Take, redactor *trace.Redactor) {
	if s.warning != "" {
		take.Warnings = append(take.Warnings, s.warning)
	}
	if s.take != nil && !s.IsPrompt() {
		if err := s.collect(ctx, take); err != nil {
			addFailure(ctx, take, redactor, err)
		}
	}
	if s.kase == nil || s.recording == nil {
		return
	}
	for i, e := range s.kase.Expect {
		if e.Run == nil {
			continue
		}
		if take.Ran == nil {
			take.Ran = map[int]verdict.Check{}
		}
		take.Ran[i] = s.check(ctx, take, redactor, e)
	}
}

// addFailure adds the doubt of a take whose workspace could not be inspected.
func addFailure(ctx context.Context, take *verdict.Take, redactor *trace.Redactor, err error) {
	if ctx.Err() != nil {
		take.Doubts.Add(doubt.OfEnd(ctx))
		return
	}
	failure, ok := errors.AsType[*workspace.Failure](err)
	if !ok {
		failure = &workspace.Failure{Reason: err.Error(), Next: "run it again"}
	}
	d := doubtOf(failure)
	d.Reason = redactor.Text(d.Reason)
	take.Doubts.Add(d)
	if failure.Log != "" {
		take.Log = redactor.Text(failure.Log)
	}
}

// collect puts the take's files and state into its trace.
func (s *site) collect(ctx context.Context, take *verdict.Take) error {
	left := &trace.Workspace{Instructions: map[string]string{}}
	take.Trace.Workspace = left
	for _, step := range take.Trace.Steps {
		if step.Call == nil {
			continue
		}
		for path, digest := range s.take.Instructions(step.Call) {
			if digest != "" {
				left.Instructions[path] = digest
			}
		}
	}
	var errFiles, errState error
	left.Files, errFiles = s.take.Changes(ctx, s.pathsThatCount())
	if err := s.take.SidecarFailure(); err != nil {
		return err
	}
	if take.Doubts.Halting() == nil {
		left.State, errState = s.take.State(ctx, s.player.Suite.State)
	}
	if s.recording != nil && s.recording.Workspace != nil {
		s.removeNoise(left)
	}
	if errFiles != nil {
		return errFiles
	}
	return errState
}

// pathsThatCount lists the files that are compared even if git ignores them: those that the recording changed, and
// those that "never_changes" names outright.
func (s *site) pathsThatCount() (paths []string) {
	if s.recording != nil && s.recording.Workspace != nil {
		for _, file := range s.recording.Workspace.Files {
			paths = append(paths, file.Path)
		}
	}
	for _, e := range s.kase.Expect {
		if e.NeverChanges != nil {
			paths = append(paths, e.NeverChanges.Globs...)
		}
	}
	return paths
}

// removeNoise puts the recorded ids and times in place of the take's own, in names, patches and state.
func (s *site) removeNoise(left *trace.Workspace) {
	recorded := s.recording.Workspace
	rules := s.Volatile
	rules.Then = s.recording.Time
	restore := func(text, old string) string {
		return rules.Left(text, old, func(value string) bool { return mentions(s.recording, value) })
	}
	unpaired := map[string]*trace.FileChange{}
	for i := range left.Files {
		unpaired[left.Files[i].Path] = &left.Files[i]
	}
	var lacking []trace.FileChange
	for _, old := range recorded.Files {
		if file := unpaired[old.Path]; file != nil {
			file.Patch = restore(file.Patch, old.Patch)
			delete(unpaired, old.Path)
		} else if old.Op == trace.FileAdded {
			lacking = append(lacking, old)
		}
	}
	const mostRenamed = 50 // each is tried against every new file
	for _, old := range lacking[:min(len(lacking), mostRenamed)] {
		for i := range left.Files {
			file := &left.Files[i]
			if unpaired[file.Path] != nil && restore(file.Path, old.Path) == old.Path {
				delete(unpaired, file.Path)
				file.Path = old.Path
				file.Patch = restore(file.Patch, old.Patch)
				break
			}
		}
	}
	slices.SortFunc(left.Files, func(a, b trace.FileChange) int { return strings.Compare(a.Path, b.Path) })
	for i, state := range left.State {
		for _, old := range recorded.State {
			if old.Name == state.Name {
				left.State[i].Output = restore(state.Output, old.Output)
			}
		}
	}
}

// check runs one "run" expectation.
func (s *site) check(
	ctx context.Context, take *verdict.Take, redactor *trace.Redactor, e suite.Expectation,
) verdict.Check {
	check := verdict.Check{Text: e.String(), Line: e.Line, Detail: "it was not run"}
	if take.Doubts.Halting() != nil {
		return check
	}
	shown, _ := json.Marshal(verdict.Show(redactor.Trace(take.Trace))) // a trace holds only valid JSON
	code, output, err := s.run(ctx, e.Run.Command, append(shown, '\n'))
	if err != nil {
		addFailure(ctx, take, redactor, &workspace.Failure{
			Reason: fmt.Sprintf("the check %s gave no answer: %v", e.Run, err),
			Next:   `correct its "run" line, or raise timeout`,
			Log:    output,
		})
		return check
	}
	check.Met = code == 0
	switch {
	case check.Met:
		check.Detail = ""
		return check
	case code < 0:
		check.Detail = "it was ended by a signal"
	default:
		check.Detail = fmt.Sprintf("it exited with status %d", code)
	}
	check.Output = redactor.Text(output)
	return check
}

// run runs a command after the agent, with no network.
func (s *site) run(ctx context.Context, argv []string, stdin []byte) (code int, output string, err error) {
	if s.take != nil {
		return s.take.Run(ctx, argv, stdin)
	}
	p := s.player
	if err := p.isolation.setUp(p.Isolation); err != nil {
		return 0, "", err
	}
	config := workspace.Config{
		Dir: p.Suite.Dir, Env: p.checkEnv(s.Agent), Timeout: p.Timeout,
		Sealed: p.isolation.sealed(), CA: p.isolation.ca, Keepers: &p.isolation.keepers,
	}
	if s.Home.Dir != p.Suite.Dir {
		config.BaseDir = s.Home.Dir
	}
	return workspace.RunInCheckout(ctx, config, argv, stdin)
}

// checkEnv is the environment of the programs that run beside and after an agent.
func (p *Player) checkEnv(a *Agent) []string {
	env := p.Environment(a.Agent)
	delete(env, "GITHUB_TOKEN") // they run a pull request's code, and have no use for the job's
	return env.Pairs()
}

// inspectPrompt runs the "run" expectations of a prompt's take, for which no program has run so far.
func (p *Player) inspectPrompt(ctx context.Context, a *Agent, take *verdict.Take, redactor *trace.Redactor) error {
	hasCheck := func(e suite.Expectation) bool { return e.Run != nil }
	if a.kase == nil || !slices.ContainsFunc(a.kase.Expect, hasCheck) {
		return nil
	}
	var spec sandbox.Spec
	if a.folder() != "" {
		checkout, err := p.checkout(ctx, a)
		if err != nil {
			return err
		}
		spec = checkout.OfflineSpec()
	}
	s, err := p.openSite(ctx, a, spec)
	defer s.close()
	if err != nil {
		return err
	}
	if s.take != nil {
		s.take.Disconnect()
	}
	s.inspect(ctx, take, redactor)
	return nil
}

func lastLines(text string, n int) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
