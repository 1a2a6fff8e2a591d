package series

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/sample"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A Plan says how to make the takes of one case.
type Plan struct {
	Case      *suite.Case
	Recording *trace.Trace
	// Cases is the size of the whole suite, which shares the risk of a false red.
	Cases int
	// MaxTakes bounds the candidate's takes. Zero is the default.
	MaxTakes int
	// Candidate and Base each make one take. Base is nil where there is none. Its error is an Unfit if the base is no
	// control. Any other error ends the series.
	Candidate, Base func(Options) (*Take, error)
	// Borrowed reports whether the base's model saw text of the change's.
	Borrowed func(*diff.Context) bool
}

// Unfit says why the base is no control.
type Unfit string

func (u Unfit) Error() string { return string(u) }

// Gather takes a case as often as its evidence needs.
func Gather(plan Plan) (*Evidence, error) {
	open := plan.Case.Open()
	g := &gatherer{Plan: plan, Evidence: Evidence{Open: open, HasBase: plan.Base != nil}}
	g.takeCandidate()
	if g.err == nil && g.Takes[0].Replaced != nil && g.HasBase {
		g.settleResults()
	}
	if g.err != nil {
		return nil, g.err
	}
	first := g.Takes[0]
	g.Sampled = first.Noisy()
	g.Tally = sample.Tally(first.Case.Takes)
	g.Finding = findingOf(first)
	switch {
	case open:
		g.gatherFailure()
	case g.Sampled:
		sampler := g.sampler()
		g.Finding = sampler.Baseline(first.trial())
		g.keepTallies(sampler)
	case g.Finding == sample.Falls && g.HasBase:
		g.checkSteadyMiss()
	}
	return &g.Evidence, g.err
}

type gatherer struct {
	Plan
	Evidence
	computed map[int]bool
	err      error
}

// findingOf is what one take shows if chance had no part in it.
func findingOf(t *Take) sample.Finding {
	switch t.state() {
	case sample.Held:
		return sample.Holds
	case sample.Missed:
		return sample.Falls
	}
	return sample.Unknown
}

func (g *gatherer) sampler() *sample.Sampler {
	sampler := &sample.Sampler{
		Cases:     g.Cases,
		Least:     g.Case.Takes,
		Most:      g.MaxTakes,
		PassRate:  g.Case.PassRate,
		Candidate: g.takeCandidate,
	}
	if g.HasBase {
		sampler.Base = g.takePairedBase
	}
	return sampler
}

func (g *gatherer) keepTallies(sampler *sample.Sampler) {
	g.Tally = sampler.Takes
	g.Paired = sampler.Paired
	g.BaseTally = cmp.Or(sampler.BaseTakes, g.BaseTally)
}

// takeCandidate makes the candidate's next take.
func (g *gatherer) takeCandidate() sample.Trial {
	options := Options{Number: len(g.Takes) + 1, Computed: g.computed}
	if len(g.Takes) > 0 && g.Takes[0].Restarted {
		options.LiveFrom = 1
	}
	t, err := g.Candidate(options)
	if err != nil {
		g.err = err
		return sample.Trial{State: sample.Halted}
	}
	g.Takes = append(g.Takes, t)
	g.Cost.Add(t.Cost)
	return t.trial()
}

// takeRecordedBase makes a take of the base that gets the recorded answers for as long as they fit.
func (g *gatherer) takeRecordedBase() sample.Trial {
	return g.takeBase(Options{Number: len(g.BaseTakes) + 1})
}

// takePairedBase makes a take of the base that is live from the same step as the candidate's first. It has the number
// of the candidate's next take, so that a request which both sides send alike is paid for once.
func (g *gatherer) takePairedBase() sample.Trial {
	options := Options{Number: len(g.Takes) + 1, LiveFrom: g.Takes[0].LiveFrom}
	if g.Takes[0].Restarted {
		options.LiveFrom = 1
	}
	if before := last(g.BaseTakes); before != nil {
		options.Number = max(options.Number, before.Number+1)
	}
	return g.takeBase(options)
}

func (g *gatherer) takeBase(options Options) sample.Trial {
	options.Computed = g.computed
	t, err := g.Base(options)
	if unfit, ok := errors.AsType[Unfit](err); ok {
		return g.rejectBase(string(unfit))
	}
	if err != nil {
		g.err = err
		return sample.Trial{State: sample.Halted}
	}
	g.BaseTakes = append(g.BaseTakes, t)
	g.Cost.Add(t.Cost)
	fault := t.Trace.End.Fault
	alwaysBreaks := fault != "" && fault != trace.Stopped && !t.Noisy()
	switch {
	case t.outage():
		return sample.Trial{State: sample.Halted}
	case t.state() == sample.Halted || alwaysBreaks:
		return g.rejectBase("in its take " + t.Case.Reason + lastWords(t.Output))
	case g.Borrowed(t.Context):
		return g.rejectBase("its model was given text that only this change has, " +
			"or lacked text that only this change drops, so it runs this change's files")
	}
	return t.trial()
}

func (g *gatherer) rejectBase(why string) sample.Trial {
	g.Unfit = why
	return sample.Trial{State: sample.Unfit}
}

// lastWords returns the last line of an agent's output in brackets, or "".
func lastWords(output string) string {
	if output == "" {
		return ""
	}
	return " (" + output[strings.LastIndexByte(output, '\n')+1:] + ")"
}

// checkSteadyMiss is for a miss in which chance had no part. One take of the base tells whether the change is to blame.
func (g *gatherer) checkSteadyMiss() {
	base := g.takeRecordedBase()
	missedAtItsEnd := base.State == sample.Missed && !base.Fault
	if base.State != sample.Held && !missedAtItsEnd {
		return
	}
	g.BaseTally = new(sample.Tally(last(g.BaseTakes).Case.Takes))
	if base.Like(g.Takes[0].trial()) {
		g.Finding = sample.Stale
	}
}

// settleResults finds out whose doing it is that a local tool gave another
// result. Where the base still gives the recorded one it is the change's, and
// the case is taken again with that result going to the model.
func (g *gatherer) settleResults() {
	g.takeRecordedBase()
	if len(g.BaseTakes) == 0 || g.Unfit != "" {
		return
	}
	g.computed = reproducedResults(g.BaseTakes[0].Trace)
	g.BaseTakes = nil
	var notes []string
	for _, n := range g.Takes[0].Replaced {
		if g.computed[n] {
			notes = append(notes, "The base's "+g.Recording.Step(n).Call.Tool+" still gives the recorded result, "+
				"so the new one is this change's, and went to the model as it is.")
		}
	}
	if notes != nil {
		g.Notes = append(g.Notes, slices.Compact(notes)...)
		g.Takes = nil
		g.takeCandidate()
	}
}

// reproducedResults marks the recorded calls for which a take's own tools gave the recorded result.
func reproducedResults(take *trace.Trace) map[int]bool {
	reproduced := map[int]bool{}
	for _, step := range take.Steps {
		if step.Call == nil || step.Call.Result == nil {
			continue
		}
		if result := step.Call.Result; result.Like > 0 && result.Local == nil {
			reproduced[result.Like] = result.From != trace.FromStandIn && result.From != trace.FromMiss
		}
	}
	return reproduced
}
