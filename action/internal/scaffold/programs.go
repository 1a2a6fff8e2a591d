package scaffold

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// inputNames are what programs call the user's text, the likeliest first.
var inputNames = []string{
	"message", "usermessage", "userinput", "input", "prompt", "query", "userquery", "question", "task", "text",
	"inputtext", "content", "msg", "q", "request", "instruction", "goal", "topic", "researchtopic",
}

// askCommands are the names of subcommands that give an agent one task or a conversation.
var askCommands = []string{"run", "ask", "query", "prompt", "exec", "agent", "chat", "interactive", "repl", "start"}

// programs finds the files that are started as they are: scripts, chat loops and command lines.
func programs(p *project) []Guess {
	var found []Guess
	for _, s := range p.sources {
		if s.isTest || path.Base(s.file) == "__init__.py" || !p.isProgram(s) || p.isServer(s) {
			continue
		}
		g := Guess{Agent: s.language.start(p, s), What: s.file, source: s}
		p.declaredAs(&g, s)
		if s.hasEntry() {
			g.signs = []string{"runs as a program"}
		}
		p.giveInput(&g)
		if s.hasEntry() || g.takesInput {
			g.points += 7
		} else if g.declaredBy == "" {
			g.points -= 5 // it may be a module that nothing is seen to import
		}
		found = append(found, g)
	}
	return found
}

func (s *source) hasEntry() bool {
	return path.Base(s.file) == "__main__.py" || matches(s.language.entry, s.code)
}

// isProgram reports whether a source is meant to be started, and may be the agent.
func (p *project) isProgram(s *source) bool {
	_, isDeclared := p.scripts[s]
	switch {
	case isDeclared:
		return true
	case s.hasEntry():
		return s.hasEntryName() || s.readsRetakeInput() || p.modelClient(s) != nil
	case s.language.needsEntry:
		return false
	}
	isScript := s.usesModel || s.readsRetakeInput() || p.isChatLoop(s)
	return isScript && !p.isImported(s)
}

// isServer reports whether a source is one for the finders of servers. A command line that has a subcommand to serve
// and one to ask is not.
func (p *project) isServer(s *source) bool {
	if name, _ := askCommand(s.language, s.code); name != "" {
		return false
	}
	switch s.language.name {
	case python:
		return matches(s.language.serves, s.code)
	case node:
		return p.listens(s) || slices.ContainsFunc(nodeApps, func(app nodeApp) bool { return app.isMadeIn(s) })
	}
	return false
}

// isChatLoop reports whether a script with no sign of an entry reads its user's lines and leads to a model.
func (p *project) isChatLoop(s *source) bool {
	return containsAny(s.code, "input(", "stdin") && p.modelClient(s) != nil
}

func (p *project) isImported(s *source) bool {
	return slices.ContainsFunc(p.sources, func(other *source) bool {
		return !other.isTest && other != s && slices.Contains(p.importsOf(other), s)
	})
}

// giveInput adds to a program's command the words by which it gets the user's text.
func (p *project) giveInput(g *Guess) {
	l := g.source.language
	code := g.source.code
	const thin = 40 // lines
	if strings.Count(code, "\n") < thin && !g.source.readsInput() {
		code += p.calledByEntry(g.source)
	}
	if name, declaration := askCommand(l, code); name != "" && len(p.scripts[g.source].arguments) == 0 {
		g.Command = append(g.Command, name)
		g.Guessed = append(g.Guessed, fmt.Sprintf("the subcommand %q, by its name", name))
		code = declaration
	}
	var options []string
	for _, m := range findAll(`['" ]--([a-z][\w-]*)['" ]`, code) {
		options = append(options, m.groups[1])
	}
	option := favourite(options, inputNames)

	g.takesInput = true
	asArgument := func(sign string, words ...string) {
		g.Command = append(g.Command, words...)
		g.signs = append(g.signs, sign)
	}
	switch {
	case g.source.readsRetakeInput():
		g.signs = append(g.signs, "reads Retake's input")
	case matches(l.positional, code):
		asArgument("takes its input as an argument", "{input}")
		g.NoStdin = matches(l.stdin, code) // or it might get the text twice
		if option != "" {
			g.Guessed = append(g.Guessed, "that the text is an argument of its own, and does not follow --"+option)
		}
	case matches(l.stdin, code):
		g.signs = append(g.signs, "reads its input from stdin")
	case option != "":
		asArgument("takes its input as --"+option, "--"+option, "{input}")
	case matches(l.arguments, code):
		asArgument("takes its input as an argument", "{input}")
	default:
		g.takesInput = false
		g.signs = append(g.signs, "shows no way to take input")
		g.Todo = append(g.Todo, "see that "+g.source.file+" reads the user's text from stdin or RETAKE_INPUT")
	}
}

func (s *source) readsInput() bool {
	l := s.language
	return matches(l.stdin+"|"+l.positional+"|"+l.arguments+`|add_argument\(|click\.option\(`, s.code)
}

// calledByEntry returns the code of the program to which a thin entry hands over, or "".
func (p *project) calledByEntry(s *source) string {
	for _, imported := range p.importsOf(s) {
		if imported.readsInput() {
			return "\n" + imported.code
		}
	}
	return ""
}

// askCommand returns the subcommand that puts a task to the agent and the code that declares it, if there is one.
func askCommand(l *language, code string) (name, declaration string) {
	if l.subcommand == "" {
		return "", ""
	}
	declared := findAll(l.subcommand, code)
	if len(declared) == 1 && strings.Contains(code, "typer") { // Typer runs an only command without its name
		return "", ""
	}
	for _, m := range declared {
		function := strings.ReplaceAll(capture(`def (\w+)`, m.section), "_", "-")
		called := cmp.Or(cmp.Or(m.groups[1:]...), function)
		if rank(called, askCommands) > rank(name, askCommands) {
			name = called
			declaration = m.section
		}
	}
	return name, declaration
}
