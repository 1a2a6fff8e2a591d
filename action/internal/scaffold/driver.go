package scaffold

import (
	"embed"
	"fmt"
	"path"
	"strconv"
	"strings"
	"text/template"
)

//go:embed drivers
var templates embed.FS

// A Driver is a short program that gives the user's turns to an agent which is only an object.
type Driver struct {
	// File is relative to the manifest's folder.
	File string
	Text []byte
}

// driverData is what a driver's template is filled with.
type driverData struct {
	// Import is the statement that gets the object, and Agent the expression for it.
	Import, Agent string
	TypeScript    bool
	// Context is the class of what an agent's tools share, or "".
	Context string
	// InputKey and ReplyKey are keys of a graph's state. Without ReplyKey, the whole state is printed.
	InputKey, ReplyKey string
	// HasContext and Interrupts say that a graph has a runtime context, and that it may stop to ask the user.
	HasContext, Interrupts bool
}

// drive returns the guess that an object is the agent.
func (p *project) drive(f *framework, s *source, o object) Guess {
	g := Guess{
		What:       fmt.Sprintf("the %s %q in %s", f.noun, o.name, s.file),
		source:     s,
		signs:      []string{"is an object that a driver can call"},
		takesInput: true,
	}
	d := driverData{Agent: o.expression()}
	switch {
	case f == pythonGraphs || f == nodeGraphs:
		p.readState(&g, &d)
	case f.language == python:
		p.readContext(&g, &d, o)
	}
	p.addDriver(&g, f.template, o, d)
	return g
}

// readContext makes the object that an agent's tools share, if the agent names a class for it.
func (p *project) readContext(g *Guess, d *driverData, o object) {
	class := capture(`\bdeps_type *= *(\w+)|\bAgent\[(\w+)`, o.definition)
	if class == "" || class == "None" || class == "Any" {
		return
	}
	if matches(`\A[a-z]`, class) { // a built-in type, such as str
		g.Todo = append(g.Todo, fmt.Sprintf("give the agent's tools their %s in the driver", class))
		return
	}
	d.Context = class
	for _, f := range p.classFields(g.source, class) {
		if f.required {
			g.Todo = append(g.Todo, fmt.Sprintf("give %s() its values in the driver", d.Context))
			return
		}
	}
}

// driveApp gives a driver to a web app that is only exported, for a host such as Vercel to serve.
func (p *project) driveApp(g *Guess, framework string) {
	server := g.Server
	name := "listen.js"
	if framework == "Hono" {
		name = "hono.js"
	}
	p.addDriver(g, name, object{name: "app", isDefault: true}, driverData{Agent: "app"})
	g.Server = server
	home := p.nodeHome(g.source)
	if framework == "Hono" && !p.dependsOn(home, "@hono/node-server") {
		g.Todo = append(g.Todo, "add Hono's server for Node: "+p.addLine(home, "@hono/node-server"))
	}
}

// addDriver gives a guess a driver, in the folder of the object's package, and the command that starts it.
func (p *project) addDriver(g *Guess, name string, o object, d driverData) {
	s := g.source
	var agent Agent
	if s.language.name == python {
		names := o.name
		if d.Context != "" { // the module has the context's class too, since it names it
			names = d.Context + ", " + names
		}
		d.Import = "from " + p.moduleOf(s) + " import " + names
		g.Driver = p.placeDriver(p.pythonHome(s), ".py", render(name, d))
		agent = p.importing(s, path.Base(g.Driver.File))
	} else {
		home := p.nodeHome(s)
		d.TypeScript = s.isTypeScript()
		d.Import = p.nodeImport(s, o)
		g.Driver = p.placeDriver(home, p.driverExtension(s), render(name, d))
		runner, todo := p.nodeRunner(home, &source{file: g.Driver.File})
		agent = p.inNode(home, append(runner, path.Base(g.Driver.File))...)
		agent.Todo = append(agent.Todo, todo...)
	}
	agent.Guessed = g.Guessed
	agent.Todo = append(agent.Todo, g.Todo...)
	g.Agent = agent
}

// driverExtension makes a driver the same kind of module as the source that it imports.
func (p *project) driverExtension(s *source) string {
	if s.isTypeScript() {
		return strings.TrimSuffix(path.Ext(s.file), "x")
	}
	return ".mjs"
}

// nodeImport returns the statement by which a driver in the package's folder gets an object of a source.
func (p *project) nodeImport(s *source, o object) string {
	extension := strings.NewReplacer(".tsx", ".js", ".ts", ".js", ".mts", ".mjs").Replace(path.Ext(s.file))
	if s.isTypeScript() && !p.isESM(s) {
		extension = "" // ts-node does not take "./agent.js" for agent.ts
	}
	stem := strings.TrimSuffix(below(p.nodeHome(s), s.file), path.Ext(s.file))
	module := strconv.Quote("./" + stem + extension)
	if o.isDefault {
		return "import " + o.name + " from " + module + ";"
	}
	return "import { " + o.name + " } from " + module + ";"
}

// placeDriver names a driver so that it takes the place of no file, but for one with the same text.
func (p *project) placeDriver(home, extension, text string) *Driver {
	file := path.Join(home, "retake_agent"+extension)
	for n := 2; p.has(file) && p.read(file) != text; n++ {
		file = path.Join(home, fmt.Sprintf("retake_agent_%d%s", n, extension))
	}
	return &Driver{File: file, Text: []byte(text)}
}

func render(name string, d driverData) string {
	t := template.Must(template.ParseFS(templates, "drivers/"+name+".tmpl", "drivers/parts.tmpl"))
	var text strings.Builder
	if err := t.Execute(&text, d); err != nil {
		panic(err) // the templates are ours, and a builder cannot fail
	}
	return text.String()
}
