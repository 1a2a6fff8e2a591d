package suite

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/internal/yamlread"
)

// A Sidecar is a server that is started for each take, in its workspace and its network, before the agent.
type Sidecar struct {
	Name    string
	Command []string
	// Port is the loopback port on which it listens, or 0.
	Port int
	// Setup runs once, and every take starts with the files that it leaves in the workspace. It may be nil.
	Setup []string
	// Ready succeeds once the server can be used. It may be nil.
	Ready []string
}

// A State is a command that runs after the agent. Its output is recorded, and must stay the same.
type State struct {
	Name    string
	Command []string
}

// A Check is a command that meets an expectation by exiting with status 0.
type Check struct{ Command []string }

// String writes the command as a line.
func (c *Check) String() string {
	words := slices.Clone(c.Command)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n") {
			words[i] = wording.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

// Paths are globs for files, from the agent's working directory. A folder stands for all that it holds.
type Paths struct{ Globs []string }

// Match reports whether one of the globs matches the file, or a folder above it.
func (p *Paths) Match(file string) bool {
	return slices.ContainsFunc(p.Globs, func(glob string) bool {
		return glob == file || doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file)
	})
}

func (p *Paths) String() string { return strings.Join(p.Globs, ", ") }

func pathsShape() yamlread.Shape[*Paths] {
	glob := yamlread.Then(filePathShape(), func(r *yamlread.Reader, n *yaml.Node, glob string) string {
		switch {
		case path.IsAbs(glob):
			r.Errorf(n, "%s must start at the agent's working directory, like tests/**", wording.Quote(glob))
		case !doublestar.ValidatePattern(glob):
			r.Errorf(n, "%s is not a valid glob; close its brackets", wording.Quote(glob))
		case glob == ".":
			return "**"
		}
		return glob
	})
	return yamlread.Then(yamlread.OneOrList(glob), func(r *yamlread.Reader, n *yaml.Node, globs []string) *Paths {
		if len(globs) == 0 {
			r.Errorf(n, `the list names no file; to forbid every change, write never_changes: "**"`)
		}
		return &Paths{Globs: globs}
	})
}

func checkShape() yamlread.Shape[*Check] {
	return yamlread.Convert(commandShape(), func(command []string) *Check { return &Check{Command: command} })
}

// workspaceShape is a folder, or false for none, which it reads as the empty path.
func workspaceShape() yamlread.Shape[*string] {
	check := func(r *yamlread.Reader, n *yaml.Node, folder string) string {
		isDrive := len(folder) > 1 && folder[1] == ':'
		switch {
		case n.Tag == "!!bool" && strings.EqualFold(folder, "false"):
			return ""
		case n.Tag == "!!bool" || path.IsAbs(folder) || isDrive:
			r.Errorf(n, `"workspace" names a folder from the manifest's own: . for the repository, or a fixture `+
				`such as fixtures/calc; false is none`)
		}
		return folder
	}
	return yamlread.Pointer(yamlread.Then(filePathShape(), check))
}

func (m *manifest) workspaceFields() []yamlread.Field {
	return []yamlread.Field{
		yamlread.Bind("sidecars", &m.Sidecars, sidecarsShape(),
			"Servers to start in each take's workspace and network, before the agent."),
		yamlread.Bind("state", &m.State, stateShape(),
			"Commands that run after the agent. Their output is recorded, and must stay the same."),
	}
}

func sidecarsShape() yamlread.Shape[[]Sidecar] {
	const highestPort = 65535
	one := yamlread.Mapping("a sidecar", func(s *Sidecar) []yamlread.Field {
		return []yamlread.Field{
			yamlread.Bind("command", &s.Command, commandShape(),
				"The server. It must stay in the foreground."),
			yamlread.Bind("port", &s.Port, yamlread.Int(1, highestPort),
				"The loopback port on which it listens. The agent starts once that is open."),
			yamlread.Bind("setup", &s.Setup, commandShape(),
				"Runs once. Every take starts with the files that it leaves in the workspace."),
			yamlread.Bind("ready", &s.Ready, commandShape(),
				"Is repeated until it succeeds, before the agent starts."),
		}
	}, func(r *yamlread.Reader, n *yaml.Node, _ *Sidecar) {
		if !yamlread.Has(n, "command") {
			r.Errorf(n, `a sidecar needs a "command"`)
		} else if len(yamlread.KeysOf(n, "port", "ready")) == 0 {
			r.Errorf(n, `a sidecar needs a "port" or a "ready" command, or the agent could start before it is up`)
		}
	})
	return yamlread.Then(yamlread.NamedBy("sidecar name", one), nameSidecars)
}

func nameSidecars(r *yamlread.Reader, _ *yaml.Node, named []yamlread.Named[Sidecar]) (sidecars []Sidecar) {
	byPort := map[int]string{}
	for _, entry := range named {
		s := entry.Value
		s.Name = entry.Key.Value
		if other := byPort[s.Port]; other != "" && s.Port != 0 {
			r.Errorf(entry.Key, "the sidecar %s has port %d too; give each its own", wording.Quote(other), s.Port)
		}
		byPort[s.Port] = s.Name
		sidecars = append(sidecars, s)
	}
	return sidecars
}

func stateShape() yamlread.Shape[[]State] {
	named := yamlread.NamedBy("state name", commandShape())
	return yamlread.Convert(named, func(entries []yamlread.Named[[]string]) (states []State) {
		for _, entry := range entries {
			states = append(states, State{Name: entry.Key.Value, Command: entry.Value})
		}
		return states
	})
}

// checkWorkspaces refuses the keys that would have no effect without a workspace.
func (m *manifest) checkWorkspaces(r *yamlread.Reader) {
	const fix = `add "workspace: ." to the manifest`
	hasWorkspace := func(c *Case) bool { return c.Workspace != "" }
	if m.root != nil && m.Workspace == "" && !slices.ContainsFunc(m.Cases, hasWorkspace) {
		for _, key := range yamlread.KeysOf(m.root, "sidecars", "state") {
			r.Errorf(key, "%q needs a private copy of the files for each take; %s", key.Value, fix)
		}
	}
	reported := map[int]bool{} // the cases of a glob share their lines
	for _, c := range m.Cases {
		for _, e := range c.Expect {
			if e.FencesFiles() && !hasWorkspace(c) && !reported[e.Line] {
				reported[e.Line] = true
				r.Errorf(&yaml.Node{Line: e.Line, Column: c.Column},
					"Retake sees which files a take changes only in a workspace; %s", fix)
			}
		}
	}
}

type globWorkspace struct{ glob, folder string }

func (m *manifest) noteGlobWorkspaces() {
	for _, e := range m.entries {
		if e.glob != "" && e.workspace != nil {
			m.globWorkspaces = append(m.globWorkspaces, globWorkspace{e.glob, *e.workspace})
		}
	}
}

// WorkspaceOf returns the workspace that a new trace at this path will have: that of the last glob that matches it
// and names one, or else the suite's.
func (s *Suite) WorkspaceOf(trace string) string {
	for _, g := range slices.Backward(s.globWorkspaces) {
		if globMatches(g.glob, trace) {
			return g.folder
		}
	}
	return s.Workspace
}

// FencesFiles reports whether the expectation says which files a take may change.
func (e Expectation) FencesFiles() bool { return e.NeverChanges != nil || e.ChangesOnly != nil }

// OwnFiles returns what the suite keeps beside its manifest, as paths from its folder: the traces, the saved
// answers, the lock file and the scratch folder.
func (s *Suite) OwnFiles() []string {
	files := []string{".retake", path.Base(cleanPath(s.LockPath()))}
	if s.Answers != "" {
		files = append(files, s.Answers)
	}
	for _, c := range s.Cases {
		files = append(files, c.Files()...)
	}
	return files
}
