package outcome

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/runner/internal/outcome/sample"
)

// learnNoise finds the ids and times that an agent's code makes anew in each run, and takes the case again with those
// disregarded. A field that the change adds is noise if it varies between two takes. A recorded one is noise only if
// the base varies in it too, since a change that makes a fixed value random may be the very fault.
func (g *gatherer) learnNoise() {
	// A take may reach one request only once the noise in an earlier one is known.
	const mostPasses = 3
	for range mostPasses {
		found := g.findNoise(g.Takes[0])
		if len(found) == 0 || g.err != nil {
			return
		}
		g.noise = maps.Clone(g.noise)
		for _, name := range slices.Sorted(maps.Keys(found)) {
			g.noise[name] = true
			g.note(noiseNote(found[name]))
		}
		g.takeCandidateAnew()
		if g.err != nil {
			return
		}
	}
}

func (g *gatherer) findNoise(first *Take) vary.Points {
	suspects := maps.Clone(first.Points)
	maps.DeleteFunc(suspects, func(name string, p vary.Point) bool {
		canBeNoise := p.Kind == vary.Added || (p.Kind == vary.Generated && g.HasBase)
		return g.noise[name] || !canBeNoise
	})
	if len(suspects) == 0 || first.Prompt || first.ranAway() {
		return nil
	}
	options := Options{Number: first.Number}
	keepVarying(suspects, first, g.repeat(g.Candidate, options))

	recorded := maps.Clone(suspects)
	maps.DeleteFunc(recorded, func(_ string, p vary.Point) bool { return p.Kind == vary.Added })
	if len(recorded) == 0 {
		return suspects
	}
	maps.DeleteFunc(suspects, func(_ string, p vary.Point) bool { return p.Kind != vary.Added })
	base := g.repeat(g.Base, options)
	if base != nil && base.differsIn(recorded) && !g.Borrowed(base.Context) {
		keepVarying(recorded, base, g.repeat(g.Base, options))
		maps.Copy(suspects, recorded)
	}
	return suspects
}

// differsIn reports whether the take differs from the recording in any of these points.
func (t *Take) differsIn(points vary.Points) bool {
	for name := range points {
		if _, differs := t.Points[name]; differs {
			return true
		}
	}
	return false
}

// keepVarying keeps the points in which two takes of one side differ from the recording, and from each other. The
// second take may be nil.
func keepVarying(points vary.Points, first, second *Take) {
	maps.DeleteFunc(points, func(name string, _ vary.Point) bool {
		if second == nil {
			return true
		}
		a, inFirst := first.Points[name]
		b, inSecond := second.Points[name]
		return !inFirst || !inSecond || !vary.Varies(a, b, time.Now())
	})
}

func noiseNote(p vary.Point) string {
	if p.Field == "" {
		return "An id in a request's address is new in each run, so it was not compared."
	}
	field := strings.TrimPrefix(strings.TrimPrefix(p.Field, "body."), "query.")
	return "An id or a time in " + field + " is new in each run, so it was not compared. " +
		`Put it under "ignore" for the tool or the service in the manifest, to spare the takes that found this out.`
}

// discountBase judges the take that missed again, without the values and default gates in which the base varies too.
// What is left is the change's doing, or else the recording's age.
func (g *gatherer) discountBase() {
	missed := g.firstIn(sample.Missed)
	if missed.state() != sample.Missed || (g.Finding != sample.Stale && g.Finding != sample.Falls) {
		return
	}
	noise := maps.Clone(g.noise)
	for name := range missed.Points {
		if g.baseVariesIn(name) {
			noise[name] = true
		}
	}
	if len(noise) > len(g.noise) {
		g.Discounted = g.Rejudge(missed, noise)
	}
}

// baseVariesIn reports whether the base misses a default gate too, or has several values for a point that are not
// the recorded one. It has to miss a gate on wording in most of its takes.
func (g *gatherer) baseVariesIn(name string) bool {
	values := map[string]bool{}
	reworded := 0
	for _, t := range g.BaseTakes {
		point, differs := t.Points[name]
		if differs && point.Kind == vary.Wording {
			reworded++
		}
		if differs && point.Kind == vary.Gate {
			return true
		}
		if differs {
			values[point.Value] = true
		}
	}
	return len(values) > 1 || 2*reworded > len(g.BaseTakes)
}
