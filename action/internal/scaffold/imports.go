package scaffold

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// reach returns a source and all of the project that it imports, the nearest first.
func (p *project) reach(s *source) []*source {
	reached := []*source{s}
	seen := map[*source]bool{s: true}
	for i := 0; i < len(reached); i++ {
		for _, next := range p.importsOf(reached[i]) {
			if !seen[next] {
				seen[next] = true
				reached = append(reached, next)
			}
		}
	}
	return reached
}

// modelClient returns the nearest source that s reaches and that talks to a model, or nil.
func (p *project) modelClient(s *source) *source {
	if s.usesModel {
		return s
	}
	for _, reached := range p.reach(s) {
		if reached.usesModel {
			return reached
		}
	}
	return nil
}

// search returns the first match of a pattern in what s reaches, and the source that holds it, which is nil if none
// does. Only sources that hold the word are tried.
func (p *project) search(s *source, word, expr string) (*source, match) {
	for _, reached := range p.reach(s) {
		if !strings.Contains(reached.code, word) {
			continue
		}
		if found := findAll(expr, reached.code); found != nil {
			return reached, found[0]
		}
	}
	return nil, match{}
}

// definitionOf returns the source that defines a name of a module, which may only import it.
func (p *project) definitionOf(module *source, name string) *source {
	name = regexp.QuoteMeta(cmp.Or(capture(`(\w+) as `+regexp.QuoteMeta(name)+`\b`, module.code), name))
	s, _ := p.search(module, name, `^(?:async )?def `+name+`\(|^`+name+` *[:=]`)
	return cmp.Or(s, module)
}

func (p *project) importsOf(s *source) []*source {
	if s.imports != nil {
		return s.imports
	}
	var found []*source
	switch s.language.name {
	case python:
		for _, module := range pythonImports(s.code) {
			found = append(found, p.pythonModule(s.folder(), module))
		}
	case node:
		for _, m := range findAll(`\b(?:from|import|require)[ (]*['"]([^'"\n]+)['"]`, s.code) {
			found = append(found, p.nodeModule(s.folder(), m.groups[1]))
		}
	case golang:
		found = p.goImports(s)
	}
	s.imports = append([]*source{}, slices.DeleteFunc(found, func(other *source) bool { return other == nil })...)
	return s.imports
}

// pythonImports returns the modules that a source may import. In "from a import b", b may be a module too.
func pythonImports(code string) []string {
	var modules []string
	for _, m := range findAll(`^[ \t]*(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*|.*))`, code) {
		from := m.groups[2]
		modules = append(modules, m.groups[1]+from)
		for _, name := range findAll(`(\w+)(?: as \w+)?`, m.groups[3]) {
			modules = append(modules, strings.TrimSuffix(from, ".")+"."+name.groups[1])
		}
	}
	return modules
}

// pythonModule returns the source of a module as a file in a folder would import it, or nil.
func (p *project) pythonModule(folder, module string) *source {
	name := strings.TrimLeft(module, ".")
	var roots []string
	if dots := len(module) - len(name); dots > 0 {
		roots = []string{path.Join(folder, strings.Repeat("../", dots-1))}
	} else {
		roots = p.pythonRoots(folder)
	}
	for _, root := range roots {
		stem := path.Join(root, strings.ReplaceAll(name, ".", "/"))
		for _, file := range []string{stem + ".py", path.Join(stem, "__init__.py")} {
			if s := p.byFile[file]; s != nil {
				return s
			}
		}
	}
	return nil
}

// pythonRoots returns the folders in which a file's absolute imports may lie, the nearest first.
func (p *project) pythonRoots(folder string) []string {
	var roots []string
	for ; folder != path.Dir(folder); folder = path.Dir(folder) {
		isPackage := p.byFile[path.Join(folder, "__init__.py")] != nil
		if !isPackage || slices.Contains(p.homes, folder) {
			roots = append(roots, folder, path.Join(folder, "src"))
		}
	}
	roots = append(roots, ".", "src")
	for _, home := range p.homes {
		roots = append(roots, home, path.Join(home, "src"))
	}
	return roots
}

// nodeModule returns the source that an import in a folder names, or nil.
func (p *project) nodeModule(folder, name string) *source {
	if strings.HasPrefix(name, ".") {
		return p.nodeFile(path.Join(folder, name))
	}
	root, isOwn := p.packages[name]
	rest := "index"
	if strings.HasPrefix(name, "@/") || strings.HasPrefix(name, "~/") { // the usual aliases of a package's root
		root = p.nearest(folder, "package.json")
		rest = name[2:]
	} else if !isOwn {
		return nil
	}
	if s := p.nodeFile(path.Join(root, rest)); s != nil {
		return s
	}
	return p.nodeFile(path.Join(root, "src", rest))
}

// nodeFile returns the source at a path that may lack its extension, or have that of the compiled file.
func (p *project) nodeFile(file string) *source {
	if s := p.byFile[file]; s != nil {
		return s
	}
	for _, stem := range []string{file, strings.TrimSuffix(file, path.Ext(file)), file + "/index"} {
		for _, extension := range languageOf(".js").extensions {
			if s := p.byFile[stem+extension]; s != nil {
				return s
			}
		}
	}
	return nil
}

// goImports returns the rest of a file's package, and the packages of the project that it imports.
func (p *project) goImports(s *source) []*source {
	imported := capture(`^import (\([^)]*|.*)`, s.code)
	return slices.DeleteFunc(p.written(golang), func(other *source) bool {
		return other.folder() != s.folder() && !strings.Contains(imported, "/"+other.folder()+`"`)
	})
}
