package scaffold

import (
	"path"
	"slices"
	"strings"
)

// The names of the languages. Node stands for JavaScript and TypeScript.
const (
	python = "Python"
	node   = "Node"
	golang = "Go"
)

// A language says how its programs show themselves, and how to start one.
type language struct {
	name       string
	extensions []string
	// code drops from a file's text what is not run.
	code func(text string) string
	// entry matches what only a program has. A script runs without it, unless needsEntry is set.
	entry      string
	needsEntry bool
	// stdin, positional and arguments match a program that reads its standard input, one that declares an
	// argument without a flag, and one that reads its command line in any way.
	stdin, positional, arguments string
	// subcommand matches the declaration of a subcommand. The first group that is not empty is its name.
	subcommand string
	// serves matches a program that starts an HTTP server.
	serves string
}

var languages = []*language{
	{
		name:       python,
		extensions: []string{".py"},
		code:       pythonCode,
		entry:      `__name__\s*==\s*['"]__main__['"]`,
		stdin: `stdin|(?:^|[^\w.])input\(|console\.input\(|Prompt\.ask\(|` +
			`\.prompt(?:_async)?\(\s*(?:f?['"]|\))`,
		// The last form is a Typer command's first parameter, without a default.
		positional: `add_argument\(\s*['"]\w|click\.argument\(|typer\.Argument|` +
			`\A[^\n]*\ndef \w+\(\s*\w+: str[,)]`,
		arguments:  `sys\.argv|typer|fire\.Fire`,
		subcommand: `add_parser\(\s*['"]([\w-]+)|^@\w+\.command\((?:\s*(?:name=)?['"]([\w-]+))?`,
		serves:     `uvicorn\.(?:run|Server)\(|\bapp\.run\((?:\)|host|port|debug)`,
	},
	{
		name:       node,
		extensions: []string{".ts", ".mts", ".tsx", ".js", ".mjs", ".cjs"},
		code:       slashCode,
		entry:      `process\.(?:argv|stdin)|\A#!|node:readline|['"]readline|import\.meta\.main|require\.main`,
		stdin:      `stdin`,
		positional: `\.argument\(|\A [<\[]\w`,
		arguments:  `(?:process|Bun)\.argv|parseArgs\(`,
		subcommand: `\.command\(\s*['"]([\w-]+)`,
		serves:     `\.listen\(|\bserve\(`,
	},
	{
		name:       golang,
		extensions: []string{".go"},
		code:       slashCode,
		entry:      `^func main\(\)`,
		needsEntry: true,
		stdin:      `Stdin|fmt\.Scan`,
		positional: `flag\.Arg\(`,
		arguments:  `os\.Args|flag\.Args\(`,
	},
}

// languageOf returns nil for a file in no known language.
func languageOf(file string) *language {
	for _, l := range languages {
		if slices.Contains(l.extensions, path.Ext(file)) {
			return l
		}
	}
	return nil
}

// start returns the agent that runs a source as a program. A take has no network, so no command may install anything
// as it starts.
func (l *language) start(p *project, s *source) Agent {
	switch l.name {
	case python:
		return p.startPython(s)
	case node:
		return p.startNode(s)
	}
	const binary = ".retake/agent.exe" // the suffix, which Windows needs, harms no other system
	return Agent{
		Build:   []string{"go", "build", "-o", binary, strings.TrimSuffix("./"+s.folder(), "/.")},
		Command: []string{binary},
		Steps:   []string{"uses: actions/setup-go@v6\nwith:\n  go-version: stable"},
	}
}

func pythonCode(text string) string {
	var outside []string
	for i, part := range strings.Split(text, `"""`) {
		if i%2 == 0 {
			outside = append(outside, part)
		}
	}
	return withoutLines(strings.Join(outside, `""`), func(line string) bool { return strings.HasPrefix(line, "#") })
}

func slashCode(text string) string {
	return withoutLines(text, func(line string) bool {
		return strings.HasPrefix(line, "//") || strings.HasPrefix(line, "/*") || strings.HasPrefix(line, "*")
	})
}
