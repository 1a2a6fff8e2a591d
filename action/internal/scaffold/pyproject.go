package scaffold

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
)

var (
	// commandTables of a pyproject.toml name the commands that its package installs, each as "module:function".
	commandTables = []string{"project.scripts", "project.entry-points.console_scripts", "tool.poetry.scripts"}
	// taskTables name command lines for those who work on the project.
	taskTables = []string{"tool.pdm.scripts", "tool.poe.tasks", "tool.hatch.envs.default.scripts", "tool.taskipy.tasks"}
)

// pyproject returns a folder's pyproject.toml. One that is absent or damaged declares nothing.
func (p *project) pyproject(home string) gjson.Result {
	var settings map[string]any
	if toml.Unmarshal([]byte(p.read(home, "pyproject.toml")), &settings) != nil {
		return gjson.Result{}
	}
	data, _ := json.Marshal(settings)
	return gjson.ParseBytes(data)
}

// entryText returns an entry that is a string, a list of words, or a table that holds either.
func entryText(entry gjson.Result) string {
	for _, key := range []string{"cmd", "shell", "call", "script", "callable", "reference"} {
		if entry.Get(key).Exists() && entry.IsObject() {
			entry = entry.Get(key)
		}
	}
	var words []string
	for _, word := range entry.Array() {
		words = append(words, word.Str)
	}
	return strings.Join(words, " ")
}

func (p *project) readPythonTasks(home string) {
	settings := p.pyproject(home)
	for _, table := range taskTables {
		for name, task := range settings.Get(table).ForEach {
			by := fmt.Sprintf("the task %q in %s", name.Str, path.Join(home, "pyproject.toml"))
			p.declare(home, script{by: by, name: name.Str}, entryText(task))
		}
	}
}

// A consoleScript is a command that a package installs.
type consoleScript struct{ name, target, file string }

func (p *project) consoleScriptsOf(home string) []consoleScript {
	var found []consoleScript
	settings := p.pyproject(home)
	for _, table := range commandTables {
		for name, target := range settings.Get(table).ForEach {
			found = append(found, consoleScript{name.Str, entryText(target), "pyproject.toml"})
		}
	}
	for _, file := range []string{"setup.py", "setup.cfg"} {
		_, listed, _ := strings.Cut(p.read(home, file), "console_scripts")
		for _, m := range findAll(`([\w-]+) *= *([\w.]+:[\w.]+)`, listed) {
			found = append(found, consoleScript{m.groups[1], m.groups[2], file})
		}
	}
	return found
}

// consoleScripts finds the commands that the project's Python packages install.
func consoleScripts(p *project) []Guess {
	var found []Guess
	for _, home := range p.homes {
		for _, command := range p.consoleScriptsOf(home) {
			module, function, _ := strings.Cut(command.target, ":")
			target := p.pythonModule(home, module)
			lastWord := capture(`([a-z]+)\z`, command.name) // "docs-agent" is no chore, and "shop-migrate" is one
			if target == nil || isChore(lastWord) {
				continue
			}
			s := p.definitionOf(target, function)
			by := fmt.Sprintf("the script %q in %s", command.name, path.Join(home, command.file))
			if p.isServer(s) {
				p.scripts[s] = script{by: by, name: "serve"} // a later finder makes the guess
				continue
			}
			if s.hasEntry() && !p.hasEnvironment(home) { // the command may not be installed, and the file needs none
				p.scripts[s] = script{by: by, name: "cli"}
				continue
			}
			g := Guess{Agent: p.inPython(home, command.name), What: s.file, source: s, declaredBy: by, points: 8}
			if p.installsNoCommands(home) {
				g.Agent = p.inPython(home, "python", "-c", fmt.Sprintf("import %s as m; m.%s()", module, function))
			}
			g.Env = p.pythonPath(home, "", target)
			p.giveInput(&g)
			found = append(found, g)
		}
	}
	return found
}

// installsNoCommands reports whether uv installs only a project's dependencies, as it does without a build system.
func (p *project) installsNoCommands(home string) bool {
	settings := p.pyproject(home)
	isBuilt := settings.Get("build-system").Exists() || settings.Get("tool.uv.package").Bool()
	return p.has(home, "uv.lock") && !isBuilt
}
