package outcome

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/runner/internal/outcome/sample"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A Plan says how to make the takes of one case.
type Plan struct {
	Case      *suite.Case
	Recording *trace.Trace
	// Cases is the size of the whole suite, which shares the risk of a false red.
	Cases int
	// Member pools the case's evidence with that of others. It may be nil.
	Member *sample.Member
	// MaxTakes bounds the candidate's takes. Zero is the default.
	MaxTakes int
	// Candidate and Base each make one take. Base is nil where there is none. Its error is an Unfit if the base is no
	// control. Any other error ends the sampling.
	Candidate, Base func(Options) (*Take, error)
	// Borrowed reports whether the base's model saw text of the change's.
	Borrowed func(*diff.Context) bool
	// Rejudge returns a copy of a take, judged with more noise.
	Rejudge func(*Take, vary.Noise) *Take
	// MayMatchBase says that, for want of a model, the case may pass by doing just what the base does.
	MayMatchBase bool
	// MaxGrowth is the manifest's max_growth, or 0.
	MaxGrowth float64
}

// Unfit says why the base is no control.
type Unfit string

func (u Unfit) Error() string { return string(u) }

// Gather takes a case as often as its evidence needs.
func Gather(plan Plan) (*Evidence, error) {
	g := &gatherer{Plan: plan, noise: vary.Noise{}}
	g.Open = plan.Case.Open()
	g.Locked = plan.Case.Fixed != ""
	g.HasBase = plan.Base != nil
	g.takeCandidate()
	// These may each replace the first take by one that is judged more fairly.
	for _, refine := range []func(){g.settleResults, g.learnNoise} {
		if g.err == nil {
			refine()
		}
	}
	if g.err != nil || g.matchesBase() {
		return &g.Evidence, g.err
	}
	first := g.Takes[0]
	g.Sampled = first.Noisy()
	g.Tally = sample.Tally(first.Case.Takes)
	g.Finding = findingOf(first)
	if g.Open {
		g.gatherFailure()
	} else {
		g.gatherBaseline()
	}
	if g.HasBase {
		g.measureBase()
	}
	return &g.Evidence, g.err
}

type gatherer struct {
	Plan
	Evidence
	// computed and noise are what has been learned of the case, for the Options of every later take.
	computed map[int]bool
	noise    vary.Noise
	err      error
}

// gatherBaseline is for a case that must hold.
func (g *gatherer) gatherBaseline() {
	first := g.Takes[0]
	unsettled := first.state() == sample.Missed || first.state() == sample.Void
	if !g.Sampled && unsettled && g.HasBase {
		g.checkSteady()
	}
	if g.Sampled {
		sampler := g.sampler()
		g.Finding = sampler.Baseline(first.trial())
		g.keepTallies(sampler)
	}
	g.discountBase()
}

func (g *gatherer) complete(options Options) Options {
	options.Computed = g.computed
	options.Noise = g.noise
	return options
}

func (g *gatherer) note(text string) {
	if !slices.Contains(g.Notes, text) {
		g.Notes = append(g.Notes, text)
	}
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
		Member:    g.Member,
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
	if sampler.Pooled {
		g.Notes = append(g.Notes,
			"Other cases fail in the same way. Together their takes rule out chance, so this case was not taken again.")
	}
	g.BaseTally = cmp.Or(sampler.BaseTakes, g.BaseTally)
}

// takeCandidate makes the candidate's next take.
func (g *gatherer) takeCandidate() sample.Trial {
	options := Options{Number: len(g.Takes) + 1}
	if len(g.Takes) > 0 && g.Takes[0].Restarted {
		options.LiveFrom = 1
	}
	t, err := g.Candidate(g.complete(options))
	if err != nil {
		g.err = err
		return sample.Trial{State: sample.Halted}
	}
	g.Takes = append(g.Takes, t)
	g.Cost.Add(t.Cost)
	return t.trial()
}

// takeCandidateAnew drops the candidate's takes, and makes its first again.
func (g *gatherer) takeCandidateAnew() {
	g.Takes = nil
	g.takeCandidate()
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
	t, err := g.Base(g.complete(options))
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
		return g.rejectBase("in its take, " + t.Case.Reason + lastWords(t.Output))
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

// measureBase makes sure of a take of the base if the candidate's uses more tokens than the suite allows, since the
// base may do so too.
func (g *gatherer) measureBase() {
	cost := g.Takes[0].Case.Cost
	grown := g.MaxGrowth > 0 && float64(cost.Take.Tokens) > g.MaxGrowth*float64(cost.Recording.Tokens)
	if grown && cost.Recording.Tokens > 0 && len(g.BaseTakes) == 0 && g.Unfit == "" {
		g.takeRecordedBase()
	}
}
