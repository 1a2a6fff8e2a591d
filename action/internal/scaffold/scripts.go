package scaffold

import (
	"path"
	"slices"
	"strings"

	"github.com/retake/retake/suite"
)

// A script is an entry of a project's settings that starts one of its sources.
type script struct {
	// by names the entry for the user, and name is what the project calls it.
	by, name string
	// program is what its line runs the source with, and arguments are what follows the source.
	program   string
	arguments []string
	env       []Variable
	// envFiles are given to Node with --env-file.
	envFiles []string
	// preloads are the flags by which Node loads modules first, such as "-r dotenv/config", less those for TypeScript.
	preloads []string
	// compiled is the file that the line names, if a build makes that from the source.
	compiled string
}

var (
	// startScripts are the names of scripts that start a project's main program, the likeliest first.
	startScripts = []string{"start", "agent", "chat", "cli", "serve", "server", "api", "run", "dev"}
	// choreWords are in the names of scripts that do something else.
	choreWords = []string{
		"test", "lint", "format", "build", "check", "eval", "bench", "seed", "migrate", "ingest", "index", "db",
		"setup", "install", "generate", "clean", "deploy", "release", "publish", "prepare", "doc", "docs", "embed",
	}
)

func (p *project) readScripts() {
	p.scripts = map[*source]script{}
	for _, home := range p.homes {
		p.readPackageScripts(home)
		p.readPythonTasks(home)
	}
}

func isChore(name string) bool {
	words := pattern(`[^a-z]+`).Split(strings.ToLower(name), -1)
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(choreWords, word) })
}

// declare notes the source that a script's line starts. Of a line with several commands, the last one counts.
func (p *project) declare(home string, entry script, line string) {
	commands := strings.Split(line, "&&")
	words, err := suite.SplitWords("env " + commands[len(commands)-1]) // a line may start with NAME=value
	if err != nil || isChore(entry.name) {
		return
	}
	words = words[1:]
	for i, word := range words {
		name, value, isPair := strings.Cut(word, "=")
		s, isCompiled := p.sourceNamed(home, word)
		switch {
		case isPair && name == "--env-file":
			entry.envFiles = append(entry.envFiles, value)
		case isPair && matches(`\A[A-Z][A-Z0-9_]*\z`, name):
			if name != "PORT" { // Retake chooses the port
				entry.env = append(entry.env, Variable{name, value})
			}
		case i > 0 && slices.Contains([]string{"-r", "--require", "--import", "--loader"}, words[i-1]):
			runsTypeScript := matches(`\A(?:tsx|ts-node)(?:/|\z)`, word) // nodeRunner chooses what does that
			if !runsTypeScript {
				entry.preloads = append(entry.preloads, words[i-1], word)
			}
		case s != nil:
			entry.arguments = words[i+1:]
			if isCompiled {
				entry.compiled = path.Clean(word)
			}
			earlier, isDeclared := p.scripts[s]
			if !isDeclared || rank(entry.name, startScripts) > rank(earlier.name, startScripts) {
				p.scripts[s] = entry
			}
			return
		case entry.program == "":
			entry.program = word
		}
	}
}

// sourceNamed returns the source that a word of a script's line stands for, or nil. That is a file, the output of its
// build, or a Python module with or without ":object".
func (p *project) sourceNamed(home, word string) (s *source, isCompiled bool) {
	if s := p.byFile[path.Join(home, word)]; s != nil {
		return s, false
	}
	if built := capture(`\A(?:\./)?(?:dist|build|lib|out)/(.+\.[cm]?js)\z`, word); built != "" {
		if s := p.nodeFile(path.Join(home, "src", built)); s != nil {
			return s, true
		}
		return p.nodeFile(path.Join(home, built)), true
	}
	module := capture(`\A(\w[\w.]*)(?::[\w.()]+)?\z`, word)
	if module == "" {
		return nil, false
	}
	if s := p.pythonModule(home, module+".__main__"); s != nil {
		return s, false
	}
	return p.pythonModule(home, module), false
}

// declaredAs gives a guess the script that starts a source, if there is one.
func (p *project) declaredAs(g *Guess, s *source) {
	entry, isDeclared := p.scripts[s]
	if !isDeclared || g.declaredBy != "" {
		return
	}
	words := pattern(`\W+`).Split(entry.name, -1)
	start := favourite(words, startScripts)
	if start != "" || s.usesModel { // a script of any other name may be a mere tool
		g.declaredBy = entry.by
		g.points += rank(start, startScripts)/2 - len(words) + 1
	}
}
