package scaffold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A framework is a library whose agents are objects, which some program has to call.
type framework struct {
	// noun is what the user calls such an object.
	noun     string
	language string
	// modules are the words by which a source imports it, and makes matches the call that returns an agent.
	modules []string
	makes   string
	// template is the driver's, in drivers/.
	template string
}

var (
	pythonGraphs = &framework{
		noun: "LangGraph graph", language: python, template: "langgraph.py",
		modules: []string{"from langgraph", "from langchain.agents", "from deepagents"},
		// The name before ".compile" has three letters or more, or is "g": "re.compile" makes no graph.
		makes: `(?:\w{3,}|g|\(?\s*StateGraph\((?s:.*?))\.compile\(|create_(?:react_|deep_)?agent\(`,
	}
	nodeGraphs = &framework{
		noun: "LangGraph graph", language: node, template: "langgraph.js",
		modules: []string{"@langchain/langgraph", `"langchain"`, "'langchain'", "deepagents"},
		makes:   `\w+\.compile\(|new StateGraph\b[^;]*\.compile\(|create(?:React|Deep)?Agent\(`,
	}
)

var frameworks = []*framework{
	pythonGraphs,
	{
		noun: "Agents SDK agent", language: python, template: "agents.py",
		modules: []string{"from agents import"}, makes: `Agent(?:\[.*\])?\(`,
	},
	{
		noun: "Pydantic AI agent", language: python, template: "pydantic_ai.py",
		modules: []string{"from pydantic_ai"}, makes: `Agent(?:\[.*\])?\(`,
	},
	{
		noun: "ADK agent", language: python, template: "adk.py",
		modules: []string{"from google.adk"}, makes: `(?:Llm|Sequential|Parallel|Loop)?Agent\(`,
	},
	{
		noun: "Strands agent", language: python, template: "strands.py",
		modules: []string{"from strands"}, makes: `Agent\(`,
	},
	{
		noun: "smolagents agent", language: python, template: "smolagents.py",
		modules: []string{"from smolagents"}, makes: `(?:Code|ToolCalling)Agent\(`,
	},
	nodeGraphs,
	{
		noun: "Mastra agent", language: node, template: "mastra.js",
		modules: []string{"@mastra/core"}, makes: `new Agent\b`,
	},
	{
		noun: "Agents SDK agent", language: node, template: "agents.js",
		modules: []string{"@openai/agents"}, makes: `new Agent\b|Agent\.create\(`,
	},
	{
		noun: "AI SDK agent", language: node, template: "ai.js",
		modules: []string{`"ai"`, "'ai'"}, makes: `new ToolLoopAgent\b`,
	},
}

// An object is a name in a source that holds an agent or an app, or that is a function which returns one.
type object struct {
	name               string
	isFactory, isAsync bool
	// arguments are given to a factory, and suffix follows the whole, as ".compile()" does a graph's builder.
	arguments, suffix string
	// isDefault says that it is the default export of a JavaScript module.
	isDefault bool
	// definition is the code that makes it.
	definition string
}

// expression returns the code that gives the object itself.
func (o object) expression() string {
	switch {
	case o.isFactory && o.isAsync:
		return "await " + o.name + "(" + o.arguments + ")"
	case o.isFactory:
		return o.name + "(" + o.arguments + ")" + o.suffix
	}
	return o.name + o.suffix
}

// libraryObjects finds the agents that a source only defines.
func libraryObjects(p *project) []Guess {
	var found []Guess
	for _, f := range frameworks {
		for _, s := range p.written(f.language) {
			if !containsAny(s.code, f.modules...) {
				continue
			}
			objects := nodeObjects(s, f.makes)
			if f.language == python {
				objects = pythonObjects(s, f.makes)
			}
			if len(objects) == 0 || !p.canImport(s) {
				continue
			}
			first := firstAgent(objects)
			g := p.drive(f, s, first)
			if len(objects) > 1 {
				g.Guessed = append(g.Guessed, fmt.Sprintf("that %s is the first to answer, of the %d in %s",
					first.name, len(objects), s.file))
			}
			if isLeader(first) {
				g.points += 3
			}
			found = append(found, g)
		}
	}
	return found
}

// canImport reports whether a driver can import a source without starting it as a program.
func (p *project) canImport(s *source) bool {
	if s.language.name == node {
		return !matches(s.language.entry, s.code) || containsAny(s.code, "import.meta.main", "require.main")
	}
	isUnguarded := !s.hasEntry() && matches(`^while |^asyncio\.run\(|^\S.*\binput\(|^for .*stdin`, s.code)
	return !isUnguarded && matches(`\A[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*\z`, p.moduleOf(s))
}

func isLeader(o object) bool {
	return containsAny(strings.ToLower(o.name), "triage", "root", "main", "orchestrat", "supervis", "manager", "router")
}

// firstAgent returns the one among several that the user talks to: the one whose name says so, or else the last,
// since an agent is defined after those that it hands over to.
func firstAgent(objects []object) object {
	if i := slices.IndexFunc(objects, isLeader); i >= 0 {
		return objects[i]
	}
	return objects[len(objects)-1]
}

// pythonObjects returns a module's variables that hold what a call makes. If it has none, they are its functions that
// return one and need no argument.
func pythonObjects(s *source, makes string) []object {
	var variables, factories []object
	for _, m := range findAll(`^(async )?def (\w+)\(`, s.code) {
		body := block(m.rest)
		made := capture(`^\s+(\w+)(?::[^=\n]+)? = (?:`+makes+`)`, body)
		if !matches(`return (?:`+makes+`)`, body) && (made == "" || !matches(`return `+made+`$`, body)) {
			continue
		}
		if needsNoArgument(m.rest) {
			factories = append(factories, object{
				name: m.groups[2], isFactory: true, isAsync: m.groups[1] != "", definition: body,
			})
		}
		makes += "|" + m.groups[2] + `\(`
	}
	for _, m := range findAll(`^([A-Za-z]\w*)(?::[^=\n]+)? = `, s.code) {
		if definition := block(m.rest); matches(`\A(?:`+makes+`)`, definition) {
			variables = append(variables, object{name: m.groups[1], definition: definition})
		}
	}
	if variables != nil {
		return variables
	}
	return factories
}

// needsNoArgument reads the parameters that follow a function's opening bracket.
func needsNoArgument(parameters string) bool {
	return !slices.ContainsFunc(items(parameters), func(parameter string) bool {
		return !containsAny(parameter, "=", "*", "?:")
	})
}

// nodeObjects is pythonObjects for the exports of a JavaScript module.
func nodeObjects(s *source, makes string) []object {
	var variables, factories []object
	for _, m := range findAll(`^(export )?(async )?function (\w+)\(`, s.code) {
		body := block(m.rest)
		if !matches(`return (?:`+makes+`)`, body) {
			continue
		}
		if m.groups[1] != "" && needsNoArgument(m.rest) {
			factories = append(factories, object{
				name: m.groups[3], isFactory: true, isAsync: m.groups[2] != "", definition: body,
			})
		}
		makes += "|" + m.groups[3] + `\(`
	}
	for _, m := range findAll(`^(export )?const (\w+)(?::[^=\n]+)? =\s*(?:await )?|^export default `, s.code) {
		name := m.groups[2]
		o := object{name: cmp.Or(name, "agent"), definition: block(m.rest)}
		o.isDefault = name == "" || matches(`^export default `+name+`\b`, s.code)
		isExported := m.groups[1] != "" || o.isDefault || matches(`^export \{[^}]*\b`+name+`\s*[,}]`, s.code)
		if isExported && matches(`\A(?:`+makes+`)`, o.definition) {
			variables = append(variables, o)
		}
	}
	if variables != nil {
		return variables
	}
	return factories
}
