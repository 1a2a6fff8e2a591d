package scaffold

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// replyNames are what a graph's state calls the answer, the likeliest first.
var replyNames = []string{
	"finalanswer", "answer", "finalresponse", "response", "reply", "generation", "finalreport", "report", "output",
	"result", "summary", "runningsummary",
}

// declaredGraphs finds the graphs that a langgraph.json names.
func declaredGraphs(p *project) []Guess {
	var found []Guess
	for _, home := range p.homes {
		settings := gjson.Parse(p.read(home, "langgraph.json"))
		for _, entry := range settings.Get("graphs").ForEach {
			file, name, _ := strings.Cut(cmp.Or(entry.Get("path").Str, entry.Str), ":")
			s := cmp.Or(p.byFile[path.Join(home, file)], p.pythonModule(home, file))
			if s == nil || s.language.name == golang || !matches(`\A\w*\z`, name) {
				continue
			}
			f := nodeGraphs
			if s.language.name == python {
				f = pythonGraphs
			}
			g := p.drive(f, s, p.graphNamed(s, name))
			g.declaredBy = path.Join(home, "langgraph.json")
			if envFile := settings.Get("env").Str; envFile != "" && p.has(home, envFile) {
				g.Todo = append(g.Todo, fmt.Sprintf("export the variables of %s, which LangGraph's server would load",
					path.Join(home, envFile)))
			}
			found = append(found, g)
		}
	}
	return found
}

// graphNamed returns the object of that name, which LangGraph's server lets be a graph, its builder or a function.
func (p *project) graphNamed(s *source, name string) object {
	if name == "" || name == "default" {
		return object{name: "graph", isDefault: true}
	}
	o := object{name: name}
	quoted := regexp.QuoteMeta(name)
	code := s.code
	if s.language.name == python {
		code = p.definitionOf(s, name).code
	}
	if found := findAll(`^(?:export )?(async )?(?:def|function) `+quoted+`\(`, code); found != nil {
		o.isFactory = true
		o.isAsync = found[0].groups[1] != ""
		if !needsNoArgument(found[0].rest) {
			o.arguments = "config"
		}
	} else if found := findAll(`^(?:export const )?`+quoted+`(?::[^=\n]+)? = `, code); found != nil {
		value := block(found[len(found)-1].rest)
		if matches(`\A(?:new )?StateGraph\b`, value) && !strings.Contains(value, ".compile(") {
			o.suffix = ".compile()"
		}
	}
	return o
}

// readState finds the keys of a graph's state that take the user's turn and hold the reply.
func (p *project) readState(g *Guess, d *driverData) {
	s := g.source
	d.InputKey = "messages"
	interrupter, _ := p.search(s, "interrupt", `\binterrupt\(`)
	d.Interrupts = interrupter != nil
	builder, m := p.search(s, "StateGraph", `\bStateGraph(?:\[.*\])?\(`)
	arguments := strings.Join(items(m.rest), ",")
	contextual, _ := p.search(s, "context_schema", `\bcontext_schema *=`)
	d.HasContext = contextual != nil
	if builder == nil {
		return // a ready-made agent, which takes messages
	}
	state := p.stateKeys(builder, capture(`\A(?:\w+ *= *|\{\s*\w+: *)?(\w+)`, arguments))
	inputs := state
	if schema := capture(`\binput(?:_schema)? *[=:] *(\w+)`, arguments); schema != "" {
		inputs = p.stateKeys(builder, schema)
	}
	key := favourite(inputs, append([]string{"messages"}, inputNames...))
	switch {
	case key == "messages", len(inputs) == 0: // a state that the project does not define is the library's own
		return
	case key == "":
		key = inputs[0]
		g.takesInput = false
		g.Guessed = append(g.Guessed, fmt.Sprintf("that the state's %q takes the user's text", key))
	}
	d.InputKey = key
	d.ReplyKey = favourite(state, replyNames)
}

func (p *project) stateKeys(s *source, state string) []string {
	if s.language.name == python || state == "" {
		return namesOf(p.classFields(s, state))
	}
	_, m := p.search(s, state, `\b`+state+` *= *(?:Annotation\.Root|z\.object|new StateSchema)\(\s*\{`)
	if strings.Contains(block(m.rest), "...Messages") {
		return []string{"messages"}
	}
	return namesOf(nodeFields(m.rest))
}
