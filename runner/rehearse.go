package runner

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/noise"
	"github.com/retake/retake/runner/internal/outcome"
	"github.com/retake/retake/runner/internal/player"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A Rehearsal is what came of replaying a case straight after it was recorded.
type Rehearsal struct {
	// Skipped says why no replay was made, such as that it might have had side effects. It is empty if one was.
	Skipped string
	// Proposals are the rules for the ids and times that the agent makes anew on each run.
	Proposals []Proposal
	// Problem says why the case does not replay even with those rules. It is empty if it does.
	Problem string
}

// A Proposal is an item for a list in the manifest.
type Proposal struct {
	// Keys lead to the list from the top of the manifest.
	Keys      []string
	Item, Why string
}

// Rehearse replays a case that the suite's agent has just recorded, with no live model, until two takes in a row need
// no new rule. It adds the rules that it proposes to s, and does not edit the manifest.
func Rehearse(ctx context.Context, s *suite.Suite, c *suite.Case, o Options) (*Rehearsal, error) {
	o.Mode = "recorded"
	run, err := newSession(s, o)
	if err != nil {
		return nil, err
	}
	defer run.close()
	// Only the recording is asked of the take, so no expectation runs a command or asks a judge.
	plain := &suite.Case{Name: c.Name, Kind: suite.Baseline, Trace: c.Trace, Skip: c.Skip, Workspace: c.Workspace}
	opened, err := run.open(plain, nil)
	if err != nil {
		return nil, err
	}
	recording := opened.recording.Trace
	if why := reasonNotToReplay(s, c, recording); why != "" {
		return &Rehearsal{Skipped: why}, nil
	}
	built := s.Agent
	built.Build = nil // the recording has just done that
	agent, err := run.player.Prepare(ctx, s, built)
	if err != nil {
		return nil, err
	}
	if agent.Traffic != trace.TrafficSealed {
		return &Rehearsal{Skipped: unsealed}, nil
	}
	// Nothing says where such a tool wrote, so it gets a private view even if the case has none.
	if tool := localWriter(&s.Rules, recording); tool != "" {
		if !run.player.Covers(ctx, agent) {
			return &Rehearsal{Skipped: tool + " may write again, and this machine cannot make its files private"}, nil
		}
		plain.Workspace = cmp.Or(plain.Workspace, ".")
	}
	out, err := run.rehearse(ctx, agent, plain, laterSecond(recording))
	if err == nil && out.Problem == "" {
		out.Problem = reliesOnCache(recording)
	}
	return out, err
}

// rehearse makes takes until two in a row have held, or one has not and shows no rule to be missing.
// The last take starts no sooner than notBefore.
func (s *session) rehearse(
	ctx context.Context, agent *player.Agent, c *suite.Case, notBefore time.Time,
) (*Rehearsal, error) {
	// A take ends at the first model request that differs, so each may show only one more value.
	const cleanTakes, mostTakes = 2, 20
	out := &Rehearsal{}
	clean := 0
	for range mostTakes {
		if clean == cleanTakes-1 {
			time.Sleep(time.Until(notBefore))
		}
		rules, problem, err := s.rehearseOnce(ctx, agent, c)
		if err != nil {
			return nil, err
		}
		for _, rule := range rules {
			keys, item := rule.Keys()
			out.Proposals = append(out.Proposals, Proposal{keys, item, rule.Why})
		}
		out.Problem = problem
		clean++
		if rules != nil {
			clean = 0
		}
		if clean == cleanTakes || (rules == nil && problem != "") {
			break
		}
	}
	return out, ctx.Err()
}

// laterSecond returns when the clock will have left the recording's last second, if its agent sent any request. Before
// that, a deadline such as "now plus an hour" would come out the same in a replay.
func laterSecond(t *trace.Trace) time.Time {
	if !slices.ContainsFunc(t.Steps, func(s *trace.Step) bool { return s.HTTP != nil || s.RPC != nil }) {
		return time.Time{}
	}
	return time.Now().Truncate(time.Second).Add(time.Second)
}

// rehearseOnce makes a take under the suite's present rules, and adds those that the take shows to be missing.
func (s *session) rehearseOnce(
	ctx context.Context, agent *player.Agent, c *suite.Case,
) (added []noise.Rule, problem string, err error) {
	opened, err := s.open(c, agent) // its index follows the rules
	if err != nil {
		return nil, "", err
	}
	agent.Volatile.Masks = s.suite.Masks
	t, err := s.play(ctx, agent, opened, outcome.Options{})
	if err != nil {
		return nil, "", err
	}
	s.judge(opened, t)
	problem = s.redactor.Text(replayProblem(opened.recording.Trace, t))
	return noise.Learn(s.suite, opened.recording, t.Redactor.Trace(t.Trace), t.Context), problem, nil
}

const unsealed = "the network is not sealed"

// reasonNotToReplay says why a replay of a recording might act for real, or would only wait. It returns "" if neither.
func reasonNotToReplay(s *suite.Suite, c *suite.Case, t *trace.Trace) string {
	switch {
	case t.Traffic != trace.TrafficSealed:
		return unsealed
	case len(s.Allow) > 0:
		return `the services under "allow" would be reached for real`
	case c.Workspace == "" && s.NoWorkspace:
		return "it has no workspace, and Retake did not watch its files"
	case t.End.Fault == trace.TimedOut:
		return "it ran until its timeout"
	}
	return ""
}

// localWriter names a tool of the agent's that may have written, and by no request. It returns "" if there is none.
func localWriter(rules *trace.Rules, t *trace.Trace) string {
	for _, step := range t.Steps {
		if step.Call == nil || step.Call.Provider {
			continue
		}
		effect := rules.Effect(step.Call.Tool)
		caused := func(other *trace.Step) bool { return other.Parent == step.N }
		if effect != trace.EffectRead && effect != trace.EffectNone && !slices.ContainsFunc(t.Steps[step.N:], caused) {
			return step.Call.Tool
		}
	}
	return ""
}

// replayProblem says how a take of unchanged code fails to repeat its recording, or returns "".
func replayProblem(recording *trace.Trace, t *outcome.Take) string {
	outside := slices.IndexFunc(t.Case.Diff, func(l diff.Line) bool {
		return l.New != nil && l.New.Kind == trace.KindRequest && l.Op != diff.Same
	})
	failsAsRecorded := recording.End.Fault != "" && recording.End.Fault == t.Trace.End.Fault
	switch {
	case t.Touched && outside >= 0:
		request := t.Case.Diff[outside].New
		return fmt.Sprintf("a replay sent %s %s, which the recording lacks", request.Tool, excerpt(request.Args, 0))
	case t.Touched && t.Context != nil:
		return "a replay sent the model something else" + firstEdit(t.Context)
	case failsAsRecorded, t.Case.Outcome == verdict.Same, t.Case.Outcome == verdict.Changed:
		return ""
	}
	return "in a replay, " + t.Case.Reason
}

// firstEdit quotes where a model request first differs, after a colon, or returns "".
func firstEdit(sent *diff.Context) string {
	var old, new string
	if hunks := slices.Concat(sent.Instructions, sent.History); len(hunks) > 0 {
		for _, line := range slices.Backward(hunks[0].Lines) {
			switch line.Op {
			case diff.Removed:
				old = line.Text
			case diff.Added:
				new = line.Text
			}
		}
	}
	if old == new && len(sent.Params) > 0 {
		return ": its " + sent.Params[0].Path + " differs"
	}
	if old == new {
		return ""
	}
	shared := 0
	for shared < min(len(old), len(new)) && old[shared] == new[shared] {
		shared++
	}
	return fmt.Sprintf(": %q, where the recording has %q", excerpt(new, shared), excerpt(old, shared))
}

// excerpt returns the part of a text around a place.
func excerpt[T ~string | ~[]byte](text T, at int) string {
	const before, after = 30, 90
	return strings.ToValidUTF8(string(text[max(at-before, 0):min(at+after, len(text))]), "")
}

// reliesOnCache describes a request that replays only on a machine which has the agent's cache, or returns "".
func reliesOnCache(t *trace.Trace) string {
	fetched := map[string]bool{}
	for _, step := range t.Steps {
		h := step.HTTP
		switch {
		case h == nil || h.Method != http.MethodGet:
		case h.Status == http.StatusOK:
			fetched[h.URL] = true
		case h.Status == http.StatusNotModified && !fetched[h.URL]:
			return "on another machine, the agent will lack the copy of " + h.URL + " that it had in its cache"
		}
	}
	return ""
}
