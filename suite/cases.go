package suite

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

// cases turns the entries into one case per file. A file's own line beats a
// glob, and a glob passes over the accepted takes of failures.
func (r *reader) cases(m *manifest, lock *Lock) {
	files := map[*entry][]string{} // of the globs
	claimed := map[string]bool{}
	owner := map[string]*entry{}
	entries := slices.DeleteFunc(slices.Clone(m.entries), func(e *entry) bool { return e.node == nil || e.path == "" })
	for _, e := range entries {
		if e.glob = m.globOf(e.path, lock); e.glob == "" {
			claimed[m.Abs(e.path)] = true
			if e.fixed != "" {
				claimed[m.Abs(e.fixed)] = true
			}
			continue
		}
		for _, key := range keysOf(e.node, "name", "fixed") {
			r.errorf(key, "%q is for one trace, and %s can match several; give that trace a line of its own", key.Value, quote(e.path))
		}
		matches, err := m.glob(e.glob, lock)
		if err != nil {
			r.errorf(e.node, "cannot expand %s: %v", quote(e.path), err)
		} else if len(matches) == 0 {
			m.unmatched = append(m.unmatched, fmt.Errorf(`%s:%d:%d: %s matches no trace; run "retake record NAME", or correct the line`, r.path, e.node.Line, e.node.Column, quote(e.path)))
		}
		files[e] = matches
		for _, file := range matches {
			if abs := m.Abs(file); owner[abs] == nil {
				owner[abs] = e
			} else {
				owner[abs] = e.over(owner[abs])
			}
		}
	}
	for _, e := range entries {
		if e.glob == "" {
			m.Cases = append(m.Cases, m.newCase(e, e.path))
		}
		for _, file := range files[e] {
			if abs := m.Abs(file); !claimed[abs] && owner[abs].node == e.node {
				m.Cases = append(m.Cases, m.newCase(owner[abs], file))
			}
		}
	}
	r.name(m.Cases)
}

// globOf returns the glob that a case's path stands for, or "" for one file.
func (s *Suite) globOf(name string, lock *Lock) string {
	if _, stored := lock.Traces[name]; stored {
		return ""
	}
	switch info, err := os.Stat(s.Abs(name)); {
	case err == nil && !info.IsDir():
		return ""
	case err != nil && strings.ContainsAny(name, "*?[{"):
		return name
	case err == nil || path.Ext(name) == "" && lock.holdsFolder(name):
		return path.Join(escapeGlob(name), "**/*.jsonl")
	}
	return ""
}

func escapeGlob(name string) string {
	return strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(name)
}

// glob returns the matching files on the disk and in the lock, sorted.
func (s *Suite) glob(pattern string, lock *Lock) ([]string, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("a bracket or a brace is not closed")
	}
	base, rest := doublestar.SplitPattern(pattern)
	found := map[string]bool{}
	if _, err := os.Lstat(s.Abs(base)); !os.IsNotExist(err) {
		// A folder that cannot be read is an error: passing over it would shrink the suite.
		names, err := doublestar.Glob(os.DirFS(s.Abs(base)), rest,
			doublestar.WithFilesOnly(), doublestar.WithNoFollow(), doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if visible(rest, name) {
				found[path.Join(base, name)] = true
			}
		}
	}
	for stored := range lock.Traces {
		if globMatches(pattern, stored) {
			found[stored] = true
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// globMatches reports whether glob would find the file if it existed.
func globMatches(pattern, file string) bool {
	base, rest := doublestar.SplitPattern(pattern)
	name, below := file, true
	if base != "." {
		name, below = strings.CutPrefix(file, strings.TrimSuffix(base, "/")+"/")
	}
	return below && filepath.IsLocal(name) && visible(rest, name) && doublestar.MatchUnvalidated(rest, name)
}

// visible hides dot files, such as the scratch folder and macOS's "._" files,
// from a pattern that does not spell the dot.
func visible(pattern, name string) bool {
	return !strings.Contains("/"+name, "/.") || strings.Contains("/"+pattern, "/.")
}

// name gives each case without one its file's stem. Equal stems get as many of
// their folders as it takes to tell them apart, whatever the order of the cases.
func (r *reader) name(cases []*Case) {
	taken := map[string]*Case{}
	take := func(c *Case) {
		if first := taken[c.Name]; first != nil {
			r.errorf(&yaml.Node{Line: c.Line, Column: c.Column}, `the case on line %d is also named %s; remove one, or give it another "name"`, first.Line, quote(c.Name))
		}
		taken[c.Name] = c
	}
	var open []*Case
	for _, c := range cases {
		if c.Name == "" {
			open = append(open, c)
		} else {
			take(c)
		}
	}
	for folders := 0; len(open) > 0; folders++ {
		wanted := map[string]int{}
		last := make([]bool, len(open))
		for i, c := range open {
			c.Name, last[i] = defaultName(c.Trace, folders)
			wanted[c.Name]++
		}
		var again []*Case
		for i, c := range open {
			if last[i] || wanted[c.Name] == 1 && taken[c.Name] == nil {
				take(c)
			} else {
				again = append(again, c)
			}
		}
		open = again
	}
}

// defaultName returns the file's stem with that many folders, and whether it has no more.
func defaultName(file string, folders int) (name string, last bool) {
	parts := slices.DeleteFunc(strings.Split(file, "/"), func(part string) bool { return part == "" || part == ".." || strings.HasSuffix(part, ":") })
	if len(parts) == 0 {
		return "trace", true
	}
	base := &parts[len(parts)-1]
	if stem := strings.TrimSuffix(*base, path.Ext(*base)); strings.Trim(stem, ".") != "" {
		*base = stem
	}
	return strings.Join(parts[max(0, len(parts)-1-folders):], "/"), folders >= len(parts)-1
}
