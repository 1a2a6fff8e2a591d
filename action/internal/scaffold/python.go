package scaffold

import (
	"path"
	"slices"
	"strings"
)

// startPython runs a file as a script, or as a module if it is part of a package.
func (p *project) startPython(s *source) Agent {
	home := p.pythonHome(s)
	if p.importRoot(s) == s.folder() {
		agent := p.inPython(home, "python", below(home, s.file))
		agent.Env = p.pythonPath(home, s.folder(), p.importsOf(s)...)
		return agent
	}
	return p.importing(s, "-m", strings.TrimSuffix(p.moduleOf(s), ".__main__"))
}

// importing returns the agent that runs Python with arguments which import a source.
func (p *project) importing(s *source, arguments ...string) Agent {
	home := p.pythonHome(s)
	agent := p.inPython(home, "python", arguments...)
	agent.Env = p.pythonPath(home, home, append([]*source{s}, p.importsOf(s)...)...)
	return agent
}

// pythonPath returns the variable that lets Python find a project's sources, if they are not in the folder that it
// looks in anyway. The path is relative, so that each take imports its own copy, whatever has been installed.
func (p *project) pythonPath(home, searched string, imported ...*source) []Variable {
	var roots []string
	for _, s := range imported {
		root := p.importRoot(s)
		if root != searched && p.pythonHome(s) == home && !slices.Contains(roots, below(home, root)) {
			roots = append(roots, below(home, root))
		}
	}
	if roots == nil {
		return nil
	}
	return []Variable{{"PYTHONPATH", strings.Join(roots, ":")}}
}

// importRoot returns the folder from which a source is imported.
func (p *project) importRoot(s *source) string {
	home := p.pythonHome(s)
	top, _, isNested := strings.Cut(below(home, s.file), "/")
	if !isNested {
		return home
	}
	importsTop := func(other *source) bool {
		return containsAny(other.code, "from "+top+".", "import "+top+".") && p.pythonHome(other) == home
	}
	if slices.ContainsFunc(p.sources, importsTop) {
		return home
	}
	if top == "src" {
		return path.Join(home, top)
	}
	root := s.folder()
	if path.Base(s.file) == "__main__.py" || matches(`^from \.`, s.code) {
		root = path.Dir(root)
	}
	for root != home && p.has(root, "__init__.py") {
		root = path.Dir(root)
	}
	return root
}

// moduleOf returns the name by which a source is imported.
func (p *project) moduleOf(s *source) string {
	stem := strings.TrimSuffix(below(p.importRoot(s), s.file), ".py")
	return strings.ReplaceAll(strings.TrimSuffix(stem, "/__init__"), "/", ".")
}
