package scaffold

import (
	"path"
	"slices"
	"strings"
)

// pythonSettings are the files that mark the folder of a Python project.
var pythonSettings = []string{"pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile"}

// A pythonTool keeps a project's environment, and runs programs in it.
type pythonTool struct {
	// lock is its lock file, and table its table in pyproject.toml. Either shows that it is used.
	lock, table string
	run         []string
	// install is the command that makes the environment, and locked what it takes more if the lock file exists.
	install, locked []string
	// get is the shell line that installs the tool itself.
	get string
}

var pythonTools = []pythonTool{
	{
		lock: "uv.lock", table: "tool.uv", get: "pip install uv",
		run: []string{"uv", "run", "--no-sync"}, install: []string{"uv", "sync"}, locked: []string{"--locked"},
	},
	{
		lock: "poetry.lock", table: "tool.poetry", get: "pipx install poetry",
		run: []string{"poetry", "run"}, install: []string{"poetry", "install"},
	},
	{
		lock: "pdm.lock", get: "pipx install pdm",
		run: []string{"pdm", "run"}, install: []string{"pdm", "install"},
	},
	{
		lock: "Pipfile", get: "pipx install pipenv",
		run: []string{"pipenv", "run"}, install: []string{"pipenv", "install"},
	},
}

const setUpPython = "uses: actions/setup-python@v6\nwith:\n  python-version: '3.x'"

func (p *project) pythonHome(s *source) string { return p.nearest(s.folder(), pythonSettings...) }

// inPython returns the agent that runs a program of a project's environment, such as "python", in its folder.
func (p *project) inPython(home string, command ...string) Agent {
	for _, tool := range pythonTools {
		isLocked := p.has(p.nearest(home, tool.lock), tool.lock) // a workspace has one, at its root
		if !isLocked && (tool.table == "" || !p.pyproject(home).Get(tool.table).Exists()) {
			continue
		}
		install := tool.install
		if isLocked {
			install = slices.Concat(install, tool.locked)
		}
		return Agent{
			Command: inFolder(home, slices.Concat(tool.run, command)...),
			Setup:   inFolder(home, install...),
			Steps:   []string{setUpPython, runStep(home, tool.get+" && "+strings.Join(install, " "))},
		}
	}
	return p.withPip(home, command)
}

// withPip is inPython for a project that has only pip, with or without a virtual environment.
func (p *project) withPip(home string, command []string) Agent {
	program := command[0]
	var packages []string
	if p.has(home, "requirements.txt") {
		packages = append(packages, "-r requirements.txt")
	}
	isPackage := p.has(home, "pyproject.toml") || p.has(home, "setup.py")
	if isPackage && (packages == nil || program != "python") {
		packages = append(packages, "-e .") // a copy would hide the base's code from the base
	}
	what := strings.Join(packages, " ")
	makeVenv := func(venv string) string {
		if what == "" {
			return "python3 -m venv " + venv
		}
		return "python3 -m venv " + venv + " && " + venv + "/bin/pip install " + what
	}

	agent := Agent{Steps: []string{setUpPython}}
	venvs := []string{".venv", "venv", "env"}
	if i := slices.IndexFunc(venvs, func(venv string) bool { return p.has(home, venv, "bin/python") }); i >= 0 {
		program = path.Join(venvs[i], "bin", program)
		agent.Steps = append(agent.Steps, runStep(home, makeVenv(venvs[i])))
		agent.Setup = inFolder(home, "sh", "-c", makeVenv(venvs[i]))
	} else if what != "" {
		agent.Steps = append(agent.Steps, runStep(home, "pip install "+what))
		agent.Setup = []string{"sh", "-c", makeVenv(".venv")}
		if home != "." { // only a .venv beside the manifest is put on the base's PATH
			const activate = "python3 -m venv .venv && . .venv/bin/activate && "
			agent.Setup = []string{"sh", "-c", activate + lineInFolder(home, "pip install "+what)}
		}
	}
	if program == "python" {
		program = "python3"
	}
	agent.Command = inFolder(home, slices.Concat([]string{program}, command[1:])...)
	return agent
}

// startPython runs a file as a script, or as a module if it is part of a package.
func (p *project) startPython(s *source) Agent {
	home := p.pythonHome(s)
	if p.importRoot(s) == s.folder() {
		agent := p.inPython(home, "python", below(home, s.file))
		agent.Env = p.pythonPath(home, s.folder(), p.importsOf(s)...)
		return agent
	}
	return p.importing(s, "python", "-m", strings.TrimSuffix(p.moduleOf(s), ".__main__"))
}

// importing returns the agent that runs a command which imports a source.
func (p *project) importing(s *source, command ...string) Agent {
	home := p.pythonHome(s)
	agent := p.inPython(home, command...)
	agent.Env = p.pythonPath(home, home, append([]*source{s}, p.importsOf(s)...)...)
	return agent
}

// pythonPath returns the variable that lets Python find a project's sources, if they are not in the folder that it
// looks in anyway. The path is relative, so that each take imports its own copy, whatever has been installed.
func (p *project) pythonPath(home, searched string, imported ...*source) []Variable {
	var roots []string
	for _, s := range imported {
		root := p.importRoot(s)
		if root != searched && p.pythonHome(s) == home && !slices.Contains(roots, below(home, root)) {
			roots = append(roots, below(home, root))
		}
	}
	if roots == nil {
		return nil
	}
	return []Variable{{"PYTHONPATH", strings.Join(roots, ":")}}
}

// importRoot returns the folder from which a source is imported.
func (p *project) importRoot(s *source) string {
	home := p.pythonHome(s)
	top, _, isNested := strings.Cut(below(home, s.file), "/")
	if !isNested {
		return home
	}
	importsTop := func(other *source) bool {
		return containsAny(other.code, "from "+top+".", "import "+top+".") && p.pythonHome(other) == home
	}
	if slices.ContainsFunc(p.sources, importsTop) {
		return home
	}
	if top == "src" {
		return path.Join(home, top)
	}
	root := s.folder()
	if path.Base(s.file) == "__main__.py" || matches(`^from \.`, s.code) {
		root = path.Dir(root)
	}
	for root != home && p.has(root, "__init__.py") {
		root = path.Dir(root)
	}
	return root
}

// moduleOf returns the name by which a source is imported.
func (p *project) moduleOf(s *source) string {
	stem := strings.TrimSuffix(below(p.importRoot(s), s.file), ".py")
	return strings.ReplaceAll(strings.TrimSuffix(stem, "/__init__"), "/", ".")
}
