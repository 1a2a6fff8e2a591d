package scaffold

import (
	"path"
	"strings"
)

// nestPath matches the brackets of a decorator of NestJS, up to the path in them if they have one.
const nestPath = `\(\s*(?:\{[^}]*?\bpath:\s*)?(?:['"]([^'"\s]*)['"])?`

// nestRoutes returns the routes of the NestJS controllers that an app reaches.
func (p *project) nestRoutes(app *source) []route {
	global := capture(`\.setGlobalPrefix`+nestPath, app.code)
	var routes []route
	for _, s := range p.reach(app) {
		for _, controller := range findAll(`@Controller`+nestPath, s.code) {
			for _, handler := range findAll(`@(Get|Post|Put|Patch|Delete)`+nestPath, controller.section) {
				r := p.nestRoute(s, handler.section)
				r.method = strings.ToUpper(handler.groups[1])
				r.path = path.Join("/", global, controller.groups[1], handler.groups[2])
				routes = append(routes, r)
			}
		}
	}
	return routes
}

// nestRoute reads what a handler takes from a request.
func (p *project) nestRoute(s *source, handler string) route {
	r := route{handler: handler}
	for _, m := range findAll(`@Body\(\s*['"](\w+)`, handler) {
		r.fields = addFields(r.fields, field{name: m.groups[1]})
	}
	for _, m := range findAll(`@Query\(\s*['"](\w+)`, handler) {
		r.query = append(r.query, field{name: m.groups[1]})
	}
	const wholeBody = `@Body\((?:new [^)]*\))?\)\s*\w+\s*:\s*`
	members := capture(wholeBody+`\{([^}]*)\}`, handler)
	if name := capture(wholeBody+`(\w+)`, handler); name != "" {
		_, m := p.search(s, name, `\b(?:class|interface|type) `+name+`\b[^{]*\{`)
		members = block(m.rest)
	}
	r.fields = addFields(r.fields, typeFields(members)...)
	return r
}

// typeFields reads the members of a TypeScript class or type. A decorator's options are no members.
func typeFields(text string) []field {
	const decorator = `@\w+\((?:[^()]|\([^()]*\))*\)`
	var fields []field
	members := pattern(decorator).ReplaceAllString(text, "")
	for _, m := range findAll(`(?:^|[;,])\s*(?:readonly )?(\w+)([?!]?): *([\w\[\]]+)`, members) {
		fields = addFields(fields, field{name: m.groups[1], kind: m.groups[3], required: m.groups[2] != "?"})
	}
	return fields
}
