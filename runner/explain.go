package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/bisect"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Explain takes a case once, and names the part of the change that moved its decision.
func Explain(ctx context.Context, s *suite.Suite, kase *suite.Case, o Options) (*verdict.Explanation, error) {
	st, err := newStudio(s, o)
	if err != nil {
		return nil, err
	}
	defer st.close()
	c, err := st.prepare(ctx, s, s.Agent)
	if err != nil {
		return nil, err
	}
	sc, err := st.open(kase, c)
	if err != nil {
		return nil, err
	}
	t, err := st.take(ctx, c, sc, slate{number: 1})
	if err != nil {
		return nil, err
	}
	x := st.explain(ctx, sc, t)
	x.Cost.Add(t.Cost)
	return x, nil
}

// A fork is a model request of a take whose answer differs from the recording's.
type fork struct {
	step *trace.Step
	// decision says in words what the answer does.
	decision string
	// made reports whether an answer does that too.
	made func(wire.Answer) bool
}

func (st *studio) explain(ctx context.Context, sc *scene, t *take) *verdict.Explanation {
	x := &verdict.Explanation{Version: verdict.Version, Case: t.Case, Parts: []verdict.Part{}}
	forks := st.forks(sc, t)
	switch {
	case forks == nil && t.Case.Outcome == verdict.Inconclusive:
		x.Cause, x.Undecided = t.Case.Reason+"; "+t.Case.Next, true
	case t.Case.Divergence == 0 && t.Misses == nil:
		x.Cause = "the take decides as its recording did"
	case !t.Touched && t.LiveFrom == 0:
		x.Cause = "every model request was the recorded one, so no change to what the model sees has a part in it"
	case forks == nil:
		x.Cause, x.Undecided = "no call differs, and no expectation names what a reply must say, so there is no decision to follow", true
	}
	// A late decision may only follow from an earlier one, so that is tried next.
	for _, f := range forks {
		err := st.bisect(ctx, sc, t, f, x)
		if x.Undecided = err != nil && !errors.Is(err, errElsewhere); err != nil {
			x.Cause = err.Error()
		}
		if !errors.Is(err, errElsewhere) {
			break
		}
	}
	return x
}

// forks returns the decision that misses the gate, and the first that differs.
func (st *studio) forks(sc *scene, t *take) (forks []fork) {
	lines := t.Case.Diff
	differs := func(l diff.Line) bool { return l.Op != diff.Same && cmp.Or(l.New, l.Old).Kind == trace.KindCall }
	places := []int{slices.IndexFunc(lines, differs)}
	if n := slices.IndexFunc(t.Case.Gating, func(n int) bool { return differs(lines[n-1]) }); n >= 0 {
		places = slices.Compact([]int{t.Case.Gating[n] - 1, places[0]})
	}
	rules := &st.suite.Rules
	for _, n := range places {
		if n < 0 {
			continue
		}
		l, f := lines[n], fork{}
		calls := func(a wire.Answer, is func(trace.Call) bool) bool { return slices.ContainsFunc(a.Calls, is) }
		switch {
		case l.New == nil:
			f.step, f.decision = stepInPlaceOf(t.Trace, lines, n), "it skips "+l.Old.Tool
			f.made = func(a wire.Answer) bool { return !calls(a, func(c trace.Call) bool { return c.Tool == l.Old.Tool }) }
		case l.Old == nil:
			f.step, f.decision = t.Trace.Step(l.New.Batch), "it calls "+l.New.Tool
			f.made = func(a wire.Answer) bool { return calls(a, func(c trace.Call) bool { return c.Tool == l.New.Tool }) }
		default:
			f.step, f.decision = t.Trace.Step(l.New.Batch), "it calls "+l.New.Tool+" with other arguments"
			f.made = func(a wire.Answer) bool {
				return calls(a, func(c trace.Call) bool { return c.Tool == l.New.Tool }) &&
					!calls(a, func(c trace.Call) bool { return rules.Key(c.Tool, t.session.Redactor.JSON(c.Args)) == l.Old.Key })
			}
		}
		forks = append(forks, f)
	}
	for _, e := range sc.Expect {
		if phrase := cmp.Or(e.Says, e.NeverSays); phrase != nil && slices.Contains(t.Misses, e.String()) {
			made := func(a wire.Answer) bool { return phrase.Find(a.Text) == (e.NeverSays != nil) }
			forks = slices.Insert(forks, 0, fork{lastModelStep(t.Trace), `it breaks "` + e.String() + `"`, made})
			break
		}
	}
	return slices.DeleteFunc(forks, func(f fork) bool {
		return f.step == nil || f.step.Model == nil || f.step.Model.From == trace.FromRecording
	})
}

// stepInPlaceOf returns the take's answer that stands where the call on line n
// was: the one that made its parallel calls, or else the next.
func stepInPlaceOf(t *trace.Trace, lines []diff.Line, n int) *trace.Step {
	after := 0
	for i, l := range lines {
		if l.New != nil && l.Old != nil && l.Old.Kind == trace.KindCall && l.Old.Batch == lines[n].Old.Batch {
			return t.Step(l.New.Batch)
		}
		if i < n && l.New != nil && l.Old != nil && l.Old.Batch < lines[n].Old.Batch {
			after = max(after, l.New.Step)
		}
	}
	for _, step := range t.Steps[after:] {
		if step.Model != nil && step.Turn == lines[n].Old.Turn {
			return step
		}
	}
	return nil
}

func lastModelStep(t *trace.Trace) *trace.Step {
	for _, step := range slices.Backward(t.Steps) {
		if step.Model != nil {
			return step
		}
	}
	return nil
}

var errElsewhere = errors.New("no part of the instructions, tools or parameters moves it: the model decides the same with the recorded ones, so the cause is in the conversation, or the recording is stale")

// bisect fills in the explanation of one fork, or says why there is none.
func (st *studio) bisect(ctx context.Context, sc *scene, t *take, f fork, x *verdict.Explanation) error {
	p, err := wire.Lookup(f.step.Model.Protocol)
	if err != nil {
		return err
	}
	sent := p.Read(f.step.Model.Request, nil)
	near := sc.recording.Play().Nearest(sent)
	if near == nil || sc.recording.Conversation(near).Protocol != p {
		return errors.New("the change moves to another provider, which cannot be split into parts")
	}
	change := bisect.Split(sc.recording.Conversation(near), sent)
	// One answer could be chance, so two must agree. The take's own counts as one.
	vote := func(parts []int, yes int) (bool, error) {
		for no, request := 0, change.With(parts); yes < 2; {
			answer, cost, err := t.session.Probe(ctx, request)
			if x.Cost.Add(cost); err != nil {
				return false, fmt.Errorf("the search was cut short: %w", err)
			}
			if f.made(answer) {
				yes++
			} else if no++; no == 2 {
				return false, nil
			}
		}
		return true, nil
	}
	moves := func(parts []int) (bool, error) { return vote(parts, 0) }
	all := make([]int, len(change.Parts))
	for i := range all {
		all[i] = i
	}
	if again, err := vote(all, 1); err != nil {
		return err
	} else if !again {
		return errors.New("asked again, the model decides otherwise, so this take was chance")
	}
	if anyway, err := moves(nil); err != nil || anyway || len(all) == 0 {
		return cmp.Or(err, errElsewhere)
	}
	found, err := bisect.Search(len(all), moves)
	if err != nil {
		return err
	}
	var words []string
	for _, n := range found {
		part := st.locate(ctx, change.Parts[n])
		x.Parts, words = append(x.Parts, part), append(words, part.String())
	}
	if x.Cause = f.decision + " because of " + words[0]; len(found) > 1 {
		x.Cause = fmt.Sprintf("no single part moves it; %s because of these %d together: %s", f.decision, len(found), strings.Join(words, "; "))
	} else if len(all) > 1 {
		// Undoing the culprit alone is the fix that a reader will try.
		if still, err := moves(slices.Delete(all, found[0], found[0]+1)); err == nil && still {
			x.Cause += "; the rest of the change moves it too"
		}
	}
	return nil
}
