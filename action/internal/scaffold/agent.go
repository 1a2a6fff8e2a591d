// Package scaffold finds out how a repository's agent starts, and words a first manifest. It only reads files: no
// code of the project is run.
package scaffold

import (
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/runner/verdict"
)

// An Agent says how to run an agent. The zero value is none.
type Agent struct {
	Build, Command []string
	// Setup installs what it needs in the base's checkout.
	Setup   []string
	NoStdin bool
	Env     []Variable
	Masks   []string
	// Server is set if the command is an HTTP server.
	Server *Server
	// Steps holds the workflow steps, in YAML, that install what it needs.
	Steps []string
	// Guessed lists what the source did not show, and Todo what the user must do before the command can work.
	Guessed, Todo []string
}

// A Variable is one entry of the agent's environment.
type Variable struct{ Name, Value string }

// ForCommand returns the agent that the user named, with the steps that install what it needs.
func ForCommand(dir fs.FS, command []string) Agent {
	if agent, known := codingAgentFor(command); known {
		return agent
	}
	p := readProject(dir)
	for _, word := range command {
		if l := languageOf(word); l != nil {
			return l.start(p, p.sourceAt(word)).startedAs(command)
		}
	}
	if own := p.guesses(); len(own) > 0 {
		return own[0].startedAs(command)
	}
	return Agent{Command: command}
}

func (a Agent) startedAs(command []string) Agent {
	return Agent{Command: command, Setup: a.Setup, Steps: a.Steps}
}

// inFolder returns a command that runs another in a folder below the manifest's. Words can be added to its end.
func inFolder(folder string, command ...string) []string {
	if folder == "." || len(command) == 0 {
		return command
	}
	if len(command) == 3 && command[0] == "sh" {
		return []string{"sh", "-c", lineInFolder(folder, command[2])}
	}
	return slices.Concat([]string{"sh", "-c", lineInFolder(folder, `exec "$0" "$@"`)}, command)
}

func lineInFolder(folder, line string) string {
	if folder == "." {
		return line
	}
	return "cd " + verdict.ShellWord(folder) + " && " + line
}

// runStep returns the workflow step that runs a shell line in a folder.
func runStep(folder, line string) string {
	text, _ := yaml.Marshal(map[string]string{"run": lineInFolder(folder, line)}) // a string always encodes
	return strings.TrimSpace(string(text))
}
