package scaffold

import (
	"cmp"
	"path"
)

// nextRoutes finds the Next.js apps that have a route which leads to a model.
func nextRoutes(p *project) []Guess {
	var found []Guess
	for _, home := range p.homes {
		if !p.dependsOn(home, "next") {
			continue
		}
		var routes []route
		files := map[string]*source{}
		for _, s := range p.written(node) {
			folders := capture(`\A(?:src/)?app(/.*)/route\.\w+\z`, below(home, s.file))
			posts := findAll(`^export (?:async function|function|const) POST\b`, s.code)
			if folders == "" || posts == nil || p.nodeHome(s) != home || p.modelClient(s) == nil {
				continue
			}
			address := cmp.Or(pattern(`/\([^/]*\)`).ReplaceAllString(folders, ""), "/") // a group is no part of it
			routes = append(routes, p.nodeRoute(s, "POST", address, posts[0].rest))
			files[address] = s
		}
		if routes == nil {
			continue
		}
		best := likeliestRoute(routes)
		g := Guess{
			Agent:      p.inNode(home, "npx", "--offline", "--no-update-notifier", "next", "start", "--port", "{port}"),
			What:       "the Next.js route in " + files[best.path].file,
			source:     files[best.path],
			declaredBy: "its place in the Next.js app of " + path.Join(home, "package.json"),
		}
		g.Build = p.nodeBuild(home)
		g.Env = []Variable{{"NEXT_TELEMETRY_DISABLED", "1"}}
		g.serve(routes)
		found = append(found, g)
	}
	return found
}
