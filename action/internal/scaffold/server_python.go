package scaffold

import (
	"cmp"
	"slices"
	"strings"
)

// pythonApps matches the classes of the web frameworks. All but Flask speak ASGI.
const pythonApps = `FastAPI|Starlette|Litestar|Quart|Flask`

// pythonServers finds the apps of Python's web frameworks.
func pythonServers(p *project) []Guess {
	var found []Guess
	for _, s := range p.written(python) {
		if !containsAny(s.code, strings.Split(pythonApps, "|")...) {
			continue
		}
		apps := pythonObjects(s, `(?:\w+\.)?(?:`+pythonApps+`)\(`)
		if len(apps) == 0 {
			continue
		}
		app := apps[0]
		framework := capture(`(`+pythonApps+`)\(`, s.code)
		target := p.moduleOf(s) + ":" + app.name
		arguments := []string{"-m", "uvicorn", target, "--port", "{port}"}
		if framework == "Flask" {
			arguments = []string{"-m", "flask", "--app", target, "run", "--port", "{port}"}
		} else if app.isFactory {
			arguments = append(arguments, "--factory")
		}
		g := Guess{Agent: p.importing(s, arguments...), What: "the " + framework + " app in " + s.file, source: s}
		p.declaredAs(&g, s)
		for _, other := range p.sources {
			if _, isDeclared := p.scripts[other]; isDeclared && p.launches(other, s) {
				p.declaredAs(&g, other)
			}
		}
		g.serve(p.pythonRoutes(s))
		found = append(found, g)
	}
	return found
}

// launches reports whether a program starts the app of another source, which it imports or names in a string.
func (p *project) launches(program, app *source) bool {
	if program.language != app.language || !matches(program.language.serves, program.code) {
		return false
	}
	named := p.pythonModule(program.folder(), capture(`['"]([\w.]+):\w+['"]`, program.code))
	return slices.Contains(p.reach(cmp.Or(named, program)), app) || slices.Contains(p.reach(program), app)
}

func (p *project) pythonRoutes(app *source) []route {
	const decorator = `^[ \t]*@(?:(\w+)\.)?(get|post|route|api_route)\(\s*(?:path=)?['"]([^'"\s]*)['"](.*)`
	var routes []route
	for _, s := range p.reach(app) {
		for _, m := range findAll(decorator, s.code) {
			method := strings.ToUpper(m.groups[2])
			if method != "POST" {
				method = cmp.Or(capture(`['"](POST)['"]`, m.groups[4]), "GET")
			}
			full := joinPaths(p.pythonPrefix(app, s, m.groups[1]), m.groups[3])
			routes = append(routes, p.pythonRoute(s, method, full, m.rest))
		}
		for _, m := range findAll(`\bRoute\(\s*['"]([^'"\s]*)['"],\s*(?:endpoint=)?(\w+).*POST`, s.code) {
			_, handler, _ := strings.Cut(s.code, "def "+m.groups[2]+"(")
			routes = append(routes, p.pythonRoute(s, "POST", m.groups[1], "def handler("+handler))
		}
	}
	return routes
}

// unknownPrefix stands in a path for a prefix that the source computes.
const unknownPrefix = "/{prefix}"

// pythonPrefix returns the path under which a router of a source is served: its own prefix, after those of the routers
// that include it.
func (p *project) pythonPrefix(app, s *source, router string) string {
	const deepest = 5 // which also ends a circle
	full := ""
	for range deepest {
		for _, m := range findAll(`^[ \t]*`+router+` *= *[\w.]+\(`, s.code) {
			full = p.prefixIn(s, m.rest) + full
		}
		includer, m := p.includerOf(app, s, router)
		if includer == nil {
			break
		}
		full = p.prefixIn(includer, m.rest) + full
		s = includer
		router = m.groups[1]
	}
	return full
}

// includerOf finds the call that includes a router. Its first group names the router that it is called on.
func (p *project) includerOf(app, s *source, router string) (*source, match) {
	for _, includer := range p.reach(app) {
		if !containsAny(includer.code, "include_router", "register_blueprint") {
			continue
		}
		for _, m := range findAll(`(\w+)\.(?:include_router|register_blueprint)\(\s*([\w.]+)`, includer.code) {
			if p.namesRouter(includer, m.groups[2], s, router) {
				return includer, m
			}
		}
	}
	return nil, match{}
}

// prefixIn reads the prefix among the arguments of a call. It may be a setting, whose default then counts.
func (p *project) prefixIn(s *source, arguments string) string {
	value := capture(`prefix *= *(.+)`, strings.Join(items(arguments), "\n"))
	if value == "" || matches(`\A['"][^'"\s]*['"]\z`, value) {
		return strings.Trim(value, `'"`)
	}
	if setting := capture(`\A[\w.]*?(\w+)\z`, value); setting != "" {
		if definer, m := p.search(s, setting, `\b`+setting+`\b[^=\n]*=.*['"](/[^'"\s]*)['"]`); definer != nil {
			return m.groups[1]
		}
	}
	return unknownPrefix
}

// namesRouter reports whether an expression in one source, such as "chat.router", stands for a router of another.
func (p *project) namesRouter(in *source, expr string, s *source, router string) bool {
	if in == s {
		return expr == router
	}
	name, attribute, _ := strings.Cut(expr, ".")
	for _, m := range findAll(`^[ \t]*from ([\w.]+) import (\([^)]*|.*)`, in.code) {
		original := capture(`(\w+) as `+name+`\b|\b(`+name+`)\s*(?:,|\z)`, m.groups[2])
		from := m.groups[1]
		switch {
		case original == "":
		case attribute == router:
			return p.pythonModule(in.folder(), strings.TrimSuffix(from, ".")+"."+original) == s
		case original == router:
			module := p.pythonModule(in.folder(), from)
			return module != nil && p.definitionOf(module, router) == s
		}
	}
	return false
}

// pythonRoute reads the first function in a text as the handler of a route.
func (p *project) pythonRoute(s *source, method, path, text string) route {
	r := route{method: method, path: path}
	functions := findAll(`\bdef \w+\(`, text)
	if functions == nil {
		return r
	}
	r.handler = functions[0].section
	r.guard = capture(`(?:Depends|Security)\((\w*(?:auth|current|verify|token|api_key)\w*)`, r.handler)
	for _, parameter := range items(functions[0].rest) {
		f := pythonField(parameter)
		isInjected := containsAny(parameter, "Depends(", "Header(", "Cookie(") || strings.Contains(path, f.name+"}")
		switch {
		case isInjected:
		case strings.Contains(parameter, "Body("):
			r.fields = addFields(r.fields, f)
		case matches(`\A(?:Annotated\[|Optional\[)?str\b`, f.kind):
			r.query = append(r.query, f)
		default:
			r.fields = addFields(r.fields, p.classFields(s, capture(`\A(?:Annotated\[)?(?:\w+\.)?(\w+)`, f.kind))...)
		}
	}
	const reads = `\b(args|query_params|json(?:\(\)\)?)?|body|data|payload)(\[|\.get\()['"](\w+)['"]`
	for _, m := range findAll(reads, r.handler) {
		f := field{name: m.groups[3], required: m.groups[2] == "["}
		if m.groups[1] == "args" || m.groups[1] == "query_params" {
			r.query = append(r.query, f)
		} else {
			r.fields = addFields(r.fields, f)
		}
	}
	return r
}
