package scaffold

import (
	"path"
	"slices"
	"strings"
)

// pythonSettings are the files that mark the folder of a Python project.
var pythonSettings = []string{"pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile"}

// A pythonTool installs a project's packages into the active virtual environment.
//
// The agent's command does not go through it. Poetry and Pipenv find an environment by the project's path, and a
// take's workspace has another path, so "poetry run" would start with no packages.
type pythonTool struct {
	name string
	// file, and table in pyproject.toml, each show that it is used.
	file, table string
	install     string
}

var pythonTools = []pythonTool{
	{name: "poetry", file: "poetry.lock", table: "tool.poetry", install: "poetry install"},
	{name: "pdm", file: "pdm.lock", install: "pdm install"},
	// Under "pipenv run retake", that variable would make Pipenv ignore the active environment.
	{name: "pipenv", file: "Pipfile", install: "env -u PIPENV_ACTIVE pipenv install"},
}

const setUpPython = "uses: actions/setup-python@v6\nwith:\n  python-version: '3.x'"

func (p *project) pythonHome(s *source) string { return p.nearest(s.folder(), pythonSettings...) }

// pythonToolOf returns nil for a project that uses none of pythonTools.
func (p *project) pythonToolOf(home string) *pythonTool {
	for _, tool := range pythonTools {
		hasTable := tool.table != "" && p.pyproject(home).Get(tool.table).Exists()
		if hasTable || p.has(home, tool.file) {
			return &tool
		}
	}
	return nil
}

// hasUVLock looks upward too, since a uv workspace has one lock file, at its root.
func (p *project) hasUVLock(home string) bool { return p.has(p.nearest(home, "uv.lock"), "uv.lock") }

func (p *project) usesUV(home string) bool {
	if p.has(home, "uv.lock") || p.pyproject(home).Get("tool.uv").Exists() {
		return true
	}
	return p.hasUVLock(home) && p.pythonToolOf(home) == nil
}

// venvIn returns the name of the virtual environment in a project's folder, or "".
func (p *project) venvIn(home string) string {
	for _, venv := range []string{".venv", "venv", "env"} {
		if p.has(home, venv, "bin/python") {
			return venv
		}
	}
	return ""
}

// hasEnvironment reports whether a project's packages are installed in an environment of its own.
func (p *project) hasEnvironment(home string) bool {
	return p.usesUV(home) || p.pythonToolOf(home) != nil || p.venvIn(home) != ""
}

// inPython returns the agent that runs a program of a project's environment, such as "python", in its folder.
func (p *project) inPython(home, program string, arguments ...string) Agent {
	if p.usesUV(home) {
		return p.withUV(home, slices.Concat([]string{program}, arguments))
	}
	agent := Agent{Steps: []string{setUpPython}}
	install := p.pipInstall(home, program)
	tool := p.pythonToolOf(home)
	if tool != nil {
		install = tool.install
		agent.Steps = append(agent.Steps, "run: pipx install "+tool.name)
	}
	switch venv := p.venvIn(home); {
	case venv != "":
		program = path.Join(venv, "bin", program)
		agent.Setup = inFolder(home, "sh", "-c", inNewVenv(venv, install))
		agent.Steps = append(agent.Steps, runStep(home, inNewVenv(venv, install)))
	case install != "":
		install = lineInFolder(home, install)
		// Only a .venv beside the manifest is put on the base's PATH.
		agent.Setup = []string{"sh", "-c", inNewVenv(".venv", install)}
		if tool != nil {
			install = inNewVenv(".venv", `echo "$VIRTUAL_ENV/bin" >>"$GITHUB_PATH" && `+install)
			inside := tool.name + " run retake"
			agent.Todo = []string{"activate the project's environment, or start Retake as: " + inside}
		}
		agent.Steps = append(agent.Steps, runStep(".", install))
	}
	if program == "python" {
		program = "python3"
	}
	agent.Command = inFolder(home, slices.Concat([]string{program}, arguments)...)
	return agent
}

func (p *project) withUV(home string, command []string) Agent {
	install := []string{"uv", "sync"}
	if p.hasUVLock(home) {
		install = append(install, "--locked")
	}
	return Agent{
		Command: inFolder(home, slices.Concat([]string{"uv", "run", "--no-sync"}, command)...),
		Setup:   inFolder(home, install...),
		Steps:   []string{setUpPython, runStep(home, "pip install uv && "+strings.Join(install, " "))},
	}
}

// pipInstall returns the shell line with which pip installs what a project's program needs, or "" if that is nothing.
func (p *project) pipInstall(home, program string) string {
	var packages []string
	if p.has(home, "requirements.txt") {
		packages = append(packages, "-r requirements.txt")
	}
	isPackage := p.has(home, "pyproject.toml") || p.has(home, "setup.py")
	if isPackage && (packages == nil || program != "python") {
		packages = append(packages, "-e .") // a copy would hide the base's code from the base
	}
	if packages == nil {
		return ""
	}
	return "pip install " + strings.Join(packages, " ")
}

// inNewVenv returns a shell line that makes a virtual environment, and runs another line in it. Otherwise the base's
// setup would install into the environment that the user has active, and the change would run the base's code.
func inNewVenv(venv, line string) string {
	create := "python3 -m venv " + venv
	if line == "" {
		return create
	}
	return create + " && . " + venv + "/bin/activate && " + line
}
