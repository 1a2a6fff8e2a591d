// Package scaffold guesses how a repository's agent starts, and words a first manifest.
package scaffold

import (
	"cmp"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// An Agent is a guess at how to run an agent. The zero value is no guess.
type Agent struct {
	// File says what the guess rests on.
	File           string
	Build, Command []string
	// Setup installs what it needs in the base's checkout.
	Setup []string
	// NoStdin, Env and Masks are what a known coding agent needs of the manifest.
	NoStdin bool
	Env     []Variable
	Masks   []string
	// Steps holds the workflow steps, in YAML, that install what it needs.
	Steps []string
}

// modelClients matches a source that talks to a model.
const modelClients = `(?i)openai|anthropic|genai|generativeai|langchain|langgraph|llama_?index|litellm|pydantic_ai|` +
	`crewai|autogen|smolagents|mistral|groq|ollama|@ai-sdk|@mastra|chat/completions|from agents import`

var (
	skippedFolders = []string{
		"node_modules", "vendor", "venv", "env", "site-packages", "__pycache__", "dist", "build", "target",
		"test", "tests", "testdata", "__tests__",
	}
	entryNames = []string{"agent", "main", "app", "index", "cli", "bot", "run", "__main__"}
)

// A repository can be huge, and an agent's entry is near its top.
const (
	deepest    = 4
	mostFiles  = 5000
	mostOfFile = 256 << 10
)

// A source is a file in one of the languages, with the signs that it is an agent.
type source struct {
	file     string
	language *language

	usesModel, hasEntry, hasEntryName bool
	// namesInput says that it reads RETAKE_INPUT, and needsArgument that it reads only its command line.
	namesInput, needsArgument bool
}

// Detect returns the likeliest agent in dir: a program that uses a model's
// client, or one with a telling name in a project that does. Failing that, it
// is the coding agent that the repository has instructions for.
func Detect(dir fs.FS) Agent {
	all := sources(dir)
	projectUsesModel := slices.ContainsFunc(all, func(s source) bool { return s.usesModel })
	candidates := slices.DeleteFunc(all, func(s source) bool { return !s.mayBeAgent() })
	if len(candidates) == 0 || !projectUsesModel {
		return detectCodingAgent(dir)
	}
	best := slices.MaxFunc(candidates, func(a, b source) int { return cmp.Compare(a.score(), b.score()) })
	agent := best.language.agent(dir, best.file)
	agent.File = best.file
	if best.needsArgument {
		agent.Command = append(agent.Command, "{input}")
	}
	return agent
}

// ForCommand returns the agent that the user named, with the steps that install what it needs.
func ForCommand(dir fs.FS, command []string) Agent {
	if agent, known := codingAgentFor(command); known {
		return agent
	}
	for _, word := range command {
		if l := languageOf(word); l != nil {
			return l.agent(dir, word).startedAs(command)
		}
	}
	if own := Detect(dir); languageOf(own.File) != nil {
		return own.startedAs(command)
	}
	return Agent{Command: command}
}

func (a Agent) startedAs(command []string) Agent {
	return Agent{Command: command, Setup: a.Setup, Steps: a.Steps}
}

func sources(dir fs.FS) []source {
	var found []source
	patterns := map[string]*regexp.Regexp{}
	matches := func(pattern, text string) bool {
		if patterns[pattern] == nil {
			patterns[pattern] = regexp.MustCompile(pattern)
		}
		return patterns[pattern].MatchString(text)
	}
	_ = fs.WalkDir(dir, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return nil // a folder that cannot be read holds no guess
		}
		if entry.IsDir() && isSkipped(file) {
			return fs.SkipDir
		}
		l := languageOf(file)
		if l == nil || !entry.Type().IsRegular() || isTest(entry.Name()) {
			return nil
		}
		if len(found) == mostFiles {
			return fs.SkipAll
		}
		text := read(dir, file)
		found = append(found, source{
			file:          file,
			language:      l,
			usesModel:     matches(modelClients, text),
			hasEntry:      matches(l.entry, text),
			hasEntryName:  slices.Contains(entryNames, strings.TrimSuffix(entry.Name(), path.Ext(file))),
			namesInput:    strings.Contains(text, "RETAKE_INPUT"),
			needsArgument: matches(l.arguments, text) && !matches(`(?i)RETAKE_INPUT|stdin|\binput\(`, text),
		})
		return nil
	})
	return found
}

func (s source) mayBeAgent() bool {
	if s.hasEntry {
		return s.usesModel || s.hasEntryName
	}
	return s.usesModel && !s.language.needsEntry
}

// score ranks the files that may be the agent. Each folder that a file lies below the top counts against it.
func (s source) score() int {
	score := -2 * strings.Count(s.file, "/")
	for _, sign := range []struct {
		present bool
		points  int
	}{
		{s.namesInput, 16},
		{s.hasEntry, 6},
		{s.usesModel, 4},
		{strings.Contains(s.file, "agent"), 3},
		{s.hasEntryName, 3},
	} {
		if sign.present {
			score += sign.points
		}
	}
	return score
}

func isSkipped(folder string) bool {
	name := path.Base(folder)
	tooDeep := strings.Count(folder, "/") >= deepest-1
	return tooDeep || strings.HasPrefix(name, ".") || slices.Contains(skippedFolders, name)
}

func isTest(name string) bool {
	if strings.HasPrefix(name, "test_") || name == "conftest.py" || name == "__init__.py" {
		return true
	}
	marks := []string{"_test.", ".test.", ".spec.", ".d.ts", ".config."}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(name, mark) })
}

// read returns the start of a file, or "" if it cannot be read.
func read(dir fs.FS, file string) string {
	f, err := dir.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, mostOfFile))
	return string(data)
}

func has(dir fs.FS, file string) bool {
	_, err := fs.Stat(dir, file)
	return err == nil
}
