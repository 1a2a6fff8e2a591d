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
	// File is the source that the guess rests on.
	File           string
	Build, Command []string
	// Setup holds the workflow steps, in YAML, that install what it needs.
	Setup []string
}

// A language says how its programs show themselves, and how to start one.
type language struct {
	extensions []string
	// entry matches what only a program has; a script needs none.
	entry      string
	needsEntry bool
	// arguments matches a program that reads its command line.
	arguments string
	agent     func(dir fs.FS, file string) Agent
}

var languages = []language{
	{[]string{".py"}, `__name__\s*==\s*['"]__main__['"]`, false, `sys\.argv|argparse|typer|click\.argument`, python},
	{[]string{".js", ".mjs", ".cjs", ".ts", ".mts"}, `process\.(argv|stdin)|^#!`, false, `process\.argv`, node},
	{[]string{".go"}, `(?m)^func main\(\)`, true, `os\.Args|flag\.Args?\(`, golang},
}

// modelClients matches a source that talks to a model.
const modelClients = `(?i)openai|anthropic|genai|generativeai|langchain|langgraph|llama_?index|litellm|pydantic_ai|crewai|autogen|smolagents|` +
	`mistral|groq|ollama|@ai-sdk|@mastra|chat/completions|from agents import`

var skippedFolders = []string{"node_modules", "vendor", "venv", "env", "site-packages", "__pycache__", "dist", "build", "target", "test", "tests", "testdata", "__tests__"}

// A repository can be huge, and an agent's entry is near its top.
const (
	deepest    = 4
	mostFiles  = 5000
	mostOfFile = 256 << 10
)

// Detect returns the likeliest agent in dir: a program that uses a model's
// client, or one with a telling name in a project that does.
func Detect(dir fs.FS) Agent {
	type source struct {
		file, text string
		language   *language
		score      int
	}
	var programs []source
	clients, seen, usesModel := regexp.MustCompile(modelClients), 0, false
	_ = fs.WalkDir(dir, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return nil // a folder that cannot be read holds no guess
		}
		name := entry.Name()
		if entry.IsDir() && (name[0] == '.' || slices.Contains(skippedFolders, name) || strings.Count(file, "/") >= deepest-1) {
			return fs.SkipDir
		}
		i := slices.IndexFunc(languages, func(l language) bool { return slices.Contains(l.extensions, path.Ext(name)) })
		if i < 0 || !entry.Type().IsRegular() || isTest(name) {
			return nil
		}
		if seen++; seen > mostFiles {
			return fs.SkipAll
		}
		s := source{file: file, text: read(dir, file), language: &languages[i]}
		client, entryPoint := clients.MatchString(s.text), matches(s.language.entry, s.text)
		stem := strings.TrimSuffix(file, path.Ext(file))
		named := slices.Contains([]string{"agent", "main", "app", "index", "cli", "bot", "run", "__main__"}, path.Base(stem))
		usesModel = usesModel || client
		if !entryPoint && (s.language.needsEntry || !client) || !client && !named {
			return nil
		}
		s.score = points(strings.Contains(s.text, "RETAKE_INPUT"), 16) + points(entryPoint, 6) + points(client, 4) +
			points(strings.Contains(stem, "agent"), 3) + points(named, 3) - 2*strings.Count(file, "/")
		programs = append(programs, s)
		return nil
	})
	if len(programs) == 0 || !usesModel {
		return Agent{}
	}
	best := slices.MaxFunc(programs, func(a, b source) int { return cmp.Compare(a.score, b.score) })
	agent := best.language.agent(dir, best.file)
	agent.File = best.file
	if matches(best.language.arguments, best.text) && !matches(`(?i)RETAKE_INPUT|stdin|\binput\(`, best.text) {
		agent.Command = append(agent.Command, "{input}")
	}
	return agent
}

// Setup returns the workflow steps for a command that the user named.
func Setup(dir fs.FS, command []string) []string {
	for _, word := range command {
		for _, l := range languages {
			if slices.Contains(l.extensions, path.Ext(word)) {
				return l.agent(dir, word).Setup
			}
		}
	}
	return nil
}

func points(holds bool, n int) int {
	if holds {
		return n
	}
	return 0
}

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }

func isTest(name string) bool {
	return strings.HasPrefix(name, "test_") || name == "conftest.py" || name == "__init__.py" ||
		slices.ContainsFunc([]string{"_test.", ".test.", ".spec.", ".d.ts", ".config."}, func(mark string) bool { return strings.Contains(name, mark) })
}

// read returns the start of a file, or "" where it cannot be read.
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
