package scaffold

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A Guess is one thing in a project that may be its agent.
type Guess struct {
	Agent
	// What names it for the user, such as "the FastAPI app in app/main.py".
	What       string
	Confidence Confidence
	// Driver is set if the command starts a file that has to be written first.
	Driver *Driver
	// Input is an example of a case's input, if that is not what a user would say.
	Input string

	source *source
	// declaredBy names the entry of the project's own settings that leads to it, if one does.
	declaredBy string
	// signs are what its source shows, each worded to follow "It".
	signs []string
	// takesInput says that the source shows how the user's text gets in.
	takesInput bool
	// points rank it among the others.
	points int
}

// Confidence says how far a guess can be trusted.
type Confidence string

const (
	// High is for an entry that the project declares, which leads to a model, and of which nothing was guessed.
	High Confidence = "high"
	// Medium is for an entry that leads to a model, and whose way to take input is known.
	Medium Confidence = "medium"
	// Low is for the rest.
	Low Confidence = "low"
)

// finders each look for one kind of entry.
var finders = []func(*project) []Guess{
	consoleScripts,
	declaredGraphs,
	pythonServers,
	nodeServers,
	nextRoutes,
	libraryObjects,
	programs,
	pytestSuites,
}

// mostGuesses is as many as a person will read through.
const mostGuesses = 5

// Find returns what may be the agent in dir, the likeliest first. If the project has no agent of its own, that is the
// coding agent for which it has instructions.
func Find(dir fs.FS) []Guess {
	if own := readProject(dir).guesses(); len(own) > 0 {
		return own
	}
	return steeredCodingAgent(dir)
}

func (p *project) guesses() []Guess {
	if !slices.ContainsFunc(p.sources, func(s *source) bool { return s.usesModel && !s.isTest }) {
		return nil
	}
	var all []Guess
	for _, find := range finders {
		all = append(all, find(p)...)
	}
	for i := range all {
		p.weigh(&all[i])
	}
	slices.SortStableFunc(all, func(a, b Guess) int { return cmp.Compare(b.points, a.points) })

	var best []Guess
	for _, g := range all {
		isSame := func(better Guess) bool { // a program that defines an object can be run, or be driven
			isOtherWay := (better.Driver == nil) != (g.Driver == nil) && g.Confidence != Low
			return better.source == g.source && !isOtherWay
		}
		outclassed := g.Confidence == Low && len(best) > 0 && best[0].Confidence != Low && g.declaredBy == ""
		if len(best) < mostGuesses && !outclassed && !slices.ContainsFunc(best, isSame) {
			best = append(best, g)
		}
	}
	if len(best) > 1 && best[0].points == best[1].points && best[0].Confidence == High {
		best[0].Confidence = Medium
		best[0].signs = append(best[0].signs, "fits no better than the next")
	}
	return best
}

var (
	entryNames = []string{"agent", "main", "app", "index", "cli", "bot", "chat", "run", "server", "__main__"}
	// sideFolders hold programs that are about the agent, and seldom are it.
	sideFolders = []string{
		"example", "examples", "samples", "cookbook", "demo", "demos", "docs", "scripts", "tools", "notebooks",
		"tutorial", "tutorials", "eval", "evals", "evaluation", "benchmark", "benchmarks",
	}
)

// weigh adds the points that every kind of guess can earn, and settles its confidence.
func (p *project) weigh(g *Guess) {
	s := g.source
	client := p.modelClient(s)
	switch client {
	case nil:
	case s:
		g.signs = append(g.signs, "uses a model's client")
	default:
		g.signs = append(g.signs, "reaches a model's client in "+client.file)
	}
	folders := strings.Split(path.Dir(s.file), "/")
	isAside := slices.ContainsFunc(folders, func(name string) bool { return slices.Contains(sideFolders, name) })
	madeForRetake := s.readsRetakeInput() && g.Driver == nil
	g.points -= strings.Count(s.file, "/")
	for _, sign := range []struct {
		present bool
		points  int
	}{
		{madeForRetake, 50},
		{g.declaredBy != "" && client != nil, 20},
		{client != nil, 12},
		{g.takesInput, 6},
		{strings.Contains(s.file, "agent"), 2},
		{s.hasEntryName(), 3},
		{isAside, -15},
	} {
		if sign.present {
			g.points += sign.points
		}
	}
	switch {
	case client == nil || !g.takesInput:
		g.Confidence = Low
		g.points -= 25 // an entry that works as it is comes before a declared one that does not
	case isAside && g.declaredBy == "" && !madeForRetake:
		g.Confidence = Low
		g.signs = append(g.signs, "lies in a folder of examples or tools")
	case len(g.Guessed) == 0 && (g.declaredBy != "" || madeForRetake):
		g.Confidence = High
	default:
		g.Confidence = Medium
	}
}

// Evidence says in a sentence what the guess rests on.
func (g Guess) Evidence() string {
	signs := g.signs
	if g.declaredBy != "" {
		signs = slices.Concat([]string{"is declared by " + g.declaredBy}, signs)
	}
	return "It " + inWords(signs) + "."
}

// NeedsMoreThanCommand reports whether the agent would not work in a manifest that has only its command.
func (g Guess) NeedsMoreThanCommand() bool {
	return g.source != nil && (g.Server != nil || len(g.Env) > 0 || len(g.Build) > 0)
}

// inWords joins the parts of a list as a sentence does.
func inWords(parts []string) string {
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	last := len(parts) - 1
	return strings.Join(parts[:last], ", ") + " and " + parts[last]
}
