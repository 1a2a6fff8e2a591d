package scaffold

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A nodeApp is a web framework of Node. makes matches what makes its app, and word is part of every such match.
type nodeApp struct{ name, word, makes string }

var nodeApps = []nodeApp{
	{"NestJS", "NestFactory", `NestFactory\.create[(<]`},
	{"Hono", "Hono", `new \w*Hono\b[^(\n]*\(`},
	{"Express", "express", `express\(\)`},
	{"Fastify", "astify", `[fF]astify\(`},
	{"Koa", "Koa", `new Koa\(`},
	{"HTTP", "erve", `\bhttp\.createServer\(|\bcreateServer\((?:async )?\(req|Bun\.serve\(`},
}

func (app nodeApp) isMadeIn(s *source) bool {
	return strings.Contains(s.code, app.word) && matches(app.makes, s.code)
}

// nodeFramework returns the framework of the app that a source makes or imports, or "".
func (p *project) nodeFramework(s *source) string {
	for _, app := range nodeApps {
		if slices.ContainsFunc(p.reach(s), app.isMadeIn) {
			return app.name
		}
	}
	return ""
}

func (p *project) listens(s *source) bool {
	return containsAny(s.code, "listen(", "serve(") && matches(s.language.serves, s.code) && p.nodeFramework(s) != ""
}

// nodeServers finds the programs that serve an app, and the apps that are only exported for a host to serve.
func nodeServers(p *project) []Guess {
	var found []Guess
	for _, s := range p.written(node) {
		listens := p.listens(s)
		isExported := matches(`export default (?:app\b|\{[^}]*\bfetch\b)`, s.code) &&
			p.nodeFramework(s) != "" && !p.isImported(s)
		if !listens && !isExported {
			continue
		}
		framework := p.nodeFramework(s)
		g := Guess{Agent: p.startNode(s), What: "the " + framework + " app in " + s.file, source: s}
		g.Server = &Server{}
		switch {
		case listens:
			p.findPort(&g)
		case slices.Contains(g.Command, "bun"): // Bun serves a default export, on PORT unless that names a port
			g.Server.Port, _ = strconv.Atoi(capture(`\bport: *(\d+)`, s.code))
		default:
			p.driveApp(&g, framework)
		}
		p.declaredAs(&g, s)
		g.serve(p.nodeRoutes(s))
		found = append(found, g)
	}
	return found
}

// findPort says where a server listens: on the port that a variable gives it, or on a fixed one.
func (p *project) findPort(g *Guess) {
	const variable = `\benv(?:\.|\[['"])`
	// Where the server's own file sets its port, any name counts. Elsewhere, another name may be a database's.
	name := capture(`(?:(?:const|let|var) (?:port|PORT)\b|\.listen\().*?`+variable+`(\w*PORT)\b`, g.source.code)
	reader, m := p.search(g.source, "PORT", variable+`((?:(?:APP|API|HTTP|SERVER|AGENT|WEB)_)?PORT)\b`)
	if name == "" && reader != nil {
		name = m.groups[1]
	}
	if name != "" {
		if name != "PORT" {
			g.Env = append(g.Env, Variable{name, "{port}"})
		}
		return
	}
	const fixed = `\.listen\(\s*(\d+)|\b(?:port|PORT)(?:: number)? *[:=] *(\d+)`
	g.Server.Port, _ = strconv.Atoi(capture(fixed, g.source.code))
	if g.Server.Port < 1 || g.Server.Port > 65535 {
		g.Server.Port = 3000
		g.Guessed = append(g.Guessed, "the port, since neither a number nor a variable for it was found")
	}
}

func (p *project) nodeRoutes(app *source) []route {
	routes := p.nestRoutes(app)
	for _, s := range p.reach(app) {
		for _, m := range findAll(`(\w*)\.(get|post)(?:<[^(]*>)?\(\s*['"\x60](/[^'"\x60\s]*)['"\x60]\s*,`, s.code) {
			if slices.Contains([]string{"axios", "client", "http"}, m.groups[1]) {
				continue
			}
			handler := m.section
			if name := capture(`\A[\w\s,]*?(\w+)\s*\)`, handler); name != "" { // the handler is defined elsewhere
				_, defined := p.search(s, name, `(?:function|const) `+name+`\b`)
				handler += block(defined.rest)
			}
			full := joinPaths(p.nodePrefix(app, s, m.groups[1]), m.groups[3])
			routes = append(routes, p.nodeRoute(s, strings.ToUpper(m.groups[2]), full, handler))
		}
		for _, m := range findAll(`\.(?:url|pathname) ===? ['"](/[^'"\s]*)['"]`, s.code) { // with no framework
			method := "POST"
			if slices.Contains(healthPaths, m.groups[1]) {
				method = "GET"
			}
			routes = append(routes, p.nodeRoute(s, method, m.groups[1], m.section))
		}
	}
	return routes
}

// nodePrefix returns the path under which a router of a source is served.
func (p *project) nodePrefix(app, s *source, router string) string {
	own := capture(`\.basePath\(\s*['"]([^'"\s]+)`, s.code)
	for _, mounter := range p.reach(app) {
		for _, m := range findAll(`\.(?:use|route)\(\s*['"](/[^'"\s]*)['"],(?:[^,)]+,)*\s*(\w+)\s*\)`, mounter.code) {
			name := m.groups[2]
			from := capture(`\b`+name+`\b[^;'"]*?(?:from |require\()['"]([^'"]+)`, mounter.code)
			isImported := mounter != s && from != "" && p.nodeModule(mounter.folder(), from) == s
			if isImported || (mounter == s && name == router) {
				outer := ""
				if mounter != s && mounter == app {
					outer = capture(`\.basePath\(\s*['"]([^'"\s]+)`, app.code)
				}
				return strings.TrimSuffix(outer+m.groups[1], "/") + own
			}
		}
	}
	return own
}

// requestBody matches an expression for a request's body.
const requestBody = `\b(?:req|request)\.(?:body|json|valid)\b|JSON\.parse\((?:body|raw|Buffer|chunks|await)`

func (p *project) nodeRoute(s *source, method, path, handler string) route {
	r := route{method: method, path: path, handler: handler}
	r.guard = capture(`\A[\w\s,]*?\b(\w*[aA]uth\w*)[,(]|await (auth|getServerSession)\(`, handler)
	body := requestBody
	const keeps = `(?:const|let|var) (\w+)[^=\n]*= *\(?(?:await )?(?:\w+\.)?(?:` + requestBody + `)[^.]`
	if name := capture(keeps, handler); name != "" {
		body += `|\b` + regexp.QuoteMeta(name) + `\b`
	}
	// A handler may check the model's answer against a schema too, so only one that is given the body counts.
	validates := `(\w+)\.(?:safeParse|parse)(?:Async)?\([^)]*(?:` + body + `)|[vV]alidator\(\s*['"]json['"],\s*(\w+)`
	if schema := capture(validates, handler); schema != "" {
		_, m := p.search(s, schema, `\b`+schema+` *= *z\s*\.object\(\s*\{`)
		r.fields = nodeFields(m.rest)
	}
	for _, m := range findAll(`[vV]alidator\(\s*['"]json['"],\s*z\s*\.object\(\s*\{`, handler) {
		r.fields = addFields(r.fields, nodeFields(m.rest)...)
	}
	for _, m := range findAll(`(?:const|let|var) \{([^}]*)\}[^=]*=[^;\n]*(?:`+body+`)`, handler) {
		for _, item := range items(m.groups[1] + "}") {
			r.fields = addFields(r.fields, field{name: capture(`\A(\w+)`, item)})
		}
	}
	for _, m := range findAll(`(?:`+body+`)\??\.(\w+)\b[^(]`, handler) {
		r.fields = addFields(r.fields, field{name: m.groups[1]})
	}
	for _, m := range findAll(`\breq\.query(?:\.|\(['"])(\w+)`, handler) {
		r.query = append(r.query, field{name: m.groups[1]})
	}
	return r
}
