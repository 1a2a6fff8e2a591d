package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A Finding is one thing that Check found wrong.
type Finding struct {
	// Blocks says that the suite cannot replay; otherwise this is advice.
	Blocks bool
	// Text says what is wrong, and where if that is one place.
	Text string
	// Subjects are the cases, tools or files that it is true of.
	Subjects []string
	// Fix is empty where Text already says what to do.
	Fix string
}

// An audit is one pass over a suite. It holds one trace at a time.
type audit struct {
	suite    *suite.Suite
	redactor *trace.Redactor
	now      time.Time
	findings []*Finding
	// offered and called hold the tools of all recordings.
	offered, called map[string]bool
	// described holds the tools with a schema, and arguments each tool and argument that is known.
	described map[string]bool
	arguments map[[2]string]bool
	// blind says that some recording does not list its tools.
	blind bool
	// local holds the tools that ran in a recording with nothing to intercept.
	local map[string]bool
}

// Check says whether the suite is fit to replay, and this machine to run it.
// It starts no agent and reaches no network. What blocks comes first.
func Check(s *suite.Suite, o Options, now time.Time) []Finding {
	a := &audit{suite: s, redactor: Redactor(s, o.Environ), now: now,
		offered: map[string]bool{}, called: map[string]bool{}, local: map[string]bool{},
		described: map[string]bool{}, arguments: map[[2]string]bool{}}
	a.agent()
	if _, err := s.Select(nil); err != nil {
		a.block(err.Error(), "")
	}
	for _, c := range s.Cases {
		a.inspect(c)
	}
	a.balance()
	a.expectations()
	a.tools()
	a.orphans()
	a.answers()
	a.isolation(o.Isolation)

	var blocking, advice []Finding
	for _, f := range a.findings {
		if f.Blocks {
			blocking = append(blocking, *f)
		} else {
			advice = append(advice, *f)
		}
	}
	return append(blocking, advice...)
}

func (a *audit) block(text, fix string, subjects ...string)  { a.add(true, text, fix, subjects) }
func (a *audit) advise(text, fix string, subjects ...string) { a.add(false, text, fix, subjects) }

// add joins the subjects of findings that say the same.
func (a *audit) add(blocks bool, text, fix string, subjects []string) {
	text = a.redactor.Text(text)
	if i := slices.IndexFunc(a.findings, func(f *Finding) bool { return f.Text == text }); i >= 0 {
		a.findings[i].Subjects = append(a.findings[i].Subjects, subjects...)
		return
	}
	a.findings = append(a.findings, &Finding{Blocks: blocks, Text: text, Fix: fix, Subjects: subjects})
}

func (a *audit) at(line int) string { return fmt.Sprintf("%s:%d", a.suite.Path, line) }

func (a *audit) agent() {
	s, agent := a.suite, a.suite.Agent
	switch {
	case len(agent.Command) == 0 && agent.Prompt+agent.Tools+agent.Model == "" && agent.Params == nil:
		a.block(s.Path+": the suite has no agent", `add "agent: {command: [...]}" or "agent: {prompt: FILE}"`)
	case len(agent.Build) > 0: // the build may make the command
		a.program(agent.Build[0])
	case len(agent.Command) > 0:
		a.program(agent.Command[0])
	}
	for _, file := range []string{agent.Prompt, agent.Tools} {
		if _, err := os.Stat(s.Abs(file)); file != "" && err != nil {
			a.block(fmt.Sprintf("%s: the agent's file %s is missing", a.at(agent.Line), file), "create it, or correct its path")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(agent.Env)) {
		pair, _ := json.Marshal(map[string]string{name: agent.Env[name]})
		if !strings.HasPrefix(agent.Env[name], "$") && string(a.redactor.JSON(pair)) != string(pair) {
			a.advise(a.at(agent.Line)+": the agent's env holds what looks like a secret",
				"revoke it if it is real; a replay needs only a made-up value", name)
		}
	}
	if s.AllowDrift {
		a.advise(`"drift: allow" lets another revision of the model answer, so a difference may not come from your change`,
			"remove it, and record the cases again when their model retires")
	}
}

func (a *audit) program(name string) {
	places := []string{name}
	if strings.ContainsAny(name, `/\`) {
		places = []string{a.suite.Abs(name)}
	} else if path, set := a.suite.Agent.Env["PATH"]; set {
		for _, dir := range filepath.SplitList(path) {
			places = append(places, filepath.Join(a.suite.Abs(dir), name))
		}
	}
	for _, place := range places {
		if _, err := exec.LookPath(place); err == nil {
			return
		}
	}
	a.block(fmt.Sprintf("%s: the agent's program %q is missing, or not executable", a.at(a.suite.Agent.Line), name),
		"install it, or correct the command; a path is relative to the manifest")
}

func (a *audit) balance() {
	cases := a.suite.Cases
	if len(cases) > 0 && !slices.ContainsFunc(cases, func(c *suite.Case) bool { return c.Kind == suite.Baseline }) {
		a.advise("the suite has failures and no baseline, so a fix that breaks everything else would pass",
			`record a few healthy runs with "retake record NAME"`)
	}
}

func (a *audit) tools() {
	s := a.suite
	known := maps.Clone(a.offered)
	for name := range s.Rules.Tools {
		known[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if !a.called[name] && s.Rules.Effect(name) != trace.EffectNone {
			a.advise("tools that no case exercises", "record a run that uses each; if one is gone or misspelled, correct the manifest's tools", name)
		}
	}
	if len(s.Agent.Command) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(a.local)) {
		if s.Rules.Effect(name) == trace.EffectWrite {
			a.advise("write tools whose code runs for real in a replay: no recorded request stands in for what they do to files or a database",
				`wrap each, or point it at scratch data in the agent's env; if it only reads, give it "effect: read"`, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Rules.Tools)) {
		if s.Rules.Tools[name].Unsealed {
			a.advise("tools that may run for real where the network is not sealed", `remove "unsealed: allow", and wrap the tool or run on Linux`, name)
		}
	}
	if len(s.Allow) > 0 {
		a.advise("services that a replay really reaches", `remove them from "allow" and record again, unless they are disposable`, s.Allow...)
	}
}

// orphans looks beside the suite's traces, and below, except where another manifest rules.
func (a *audit) orphans() {
	s := a.suite
	named, roots := map[string]bool{}, map[string]bool{s.Abs("traces"): true}
	for _, c := range s.Cases {
		named[s.Abs(c.Trace)], named[s.Abs(cmp.Or(c.Fixed, c.Trace))] = true, true
		roots[filepath.Dir(s.Abs(c.Trace))] = true
	}
	for _, root := range slices.Sorted(maps.Keys(roots)) {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil: // what cannot be listed cannot be reported
			case entry.IsDir() && path != root:
				if _, err := os.Stat(filepath.Join(path, suite.FileName)); err == nil || root == s.Dir || entry.Name()[0] == '.' {
					return filepath.SkipDir
				}
			case filepath.Ext(path) == ".jsonl" && !named[path]:
				named[path] = true
				if _, err := trace.Read(path); err == nil {
					rel, _ := filepath.Rel(s.Dir, path)
					a.advise("traces that no case names", `list each under "cases", or delete it`, filepath.ToSlash(rel))
				}
			}
			return nil
		})
	}
}

// answers reads the saved answers that are committed. Redaction rules can be newer than they are.
func (a *audit) answers() {
	s := a.suite
	if s.Answers == "" {
		return
	}
	entries, _ := os.ReadDir(s.Abs(s.Answers)) // the first live run makes the folder
	for _, entry := range entries {
		if entry.IsDir() || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		name := filepath.ToSlash(filepath.Join(s.Answers, entry.Name()))
		stored, err := trace.ReadText(s.Abs(name), acceptLimit)
		switch mark := []byte(trace.Placeholder); {
		case err != nil || !json.Valid(stored):
			a.advise("saved answers that are damaged", "restore each from git, or delete it and run the suite with a live model", name)
		case bytes.Count(a.redactor.JSON(stored), mark) > bytes.Count(stored, mark):
			a.advise("saved answers that hold a secret, or data that the manifest redacts",
				"revoke a real secret, since git keeps it; then delete each, and run the suite with a live model", name)
		}
	}
}

func (a *audit) isolation(setting string) {
	if len(a.suite.Agent.Command) == 0 {
		return
	}
	const open = "a tool that ignores the proxy variables reaches its real service"
	if setting == "off" {
		a.advise("isolation is off, so "+open, `set "isolation" to auto or required`)
	} else if err := CanSeal(); err != nil && setting == "required" {
		a.block(fmt.Sprintf("isolation is required, and this machine cannot seal the network: %v", err),
			`run on Linux with user namespaces, or set "isolation" to auto`)
	} else if err != nil {
		a.advise(fmt.Sprintf("this machine cannot seal the network (%v), so %s", err, open),
			"run on Linux with user namespaces, or wrap the tools that write")
	}
}
