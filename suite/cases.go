package suite

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/internal/yamlread"
)

// expandCases turns the entries into one case per file. A file's own line beats
// a glob, and a glob passes over the accepted takes of failures.
func (m *manifest) expandCases(r *yamlread.Reader) {
	entries := slices.DeleteFunc(slices.Clone(m.entries), func(e *entry) bool { return e.node == nil || e.path == "" })
	matches := map[*entry][]string{}
	// These two are by absolute path.
	hasOwnLine := map[string]bool{}
	fromGlobs := map[string]*entry{} // what all the globs that match a file make of it
	for _, e := range entries {
		e.glob = m.globOf(e.path)
		if e.glob == "" {
			hasOwnLine[m.Abs(e.path)] = true
			if e.fixed != "" {
				hasOwnLine[m.Abs(e.fixed)] = true
			}
			continue
		}
		matches[e] = m.expandGlob(r, e)
		for _, file := range matches[e] {
			abs := m.Abs(file)
			if earlier := fromGlobs[abs]; earlier != nil {
				fromGlobs[abs] = e.over(earlier)
			} else {
				fromGlobs[abs] = e
			}
		}
	}
	for _, e := range entries {
		if e.glob == "" {
			m.Cases = append(m.Cases, m.newCase(e, e.path))
		}
		for _, file := range matches[e] {
			abs := m.Abs(file)
			if !hasOwnLine[abs] && fromGlobs[abs].node == e.node {
				m.Cases = append(m.Cases, m.newCase(fromGlobs[abs], file))
			}
		}
	}
	nameCases(r, m.Cases)
}

// expandGlob returns the files that an entry's glob matches.
func (m *manifest) expandGlob(r *yamlread.Reader, e *entry) []string {
	written := wording.Quote(e.path)
	for _, key := range yamlread.KeysOf(e.node, "name", "fixed") {
		r.Errorf(key, "%q is for one trace, and %s can match several; give that trace a line of its own",
			key.Value, written)
	}
	files, err := m.glob(e.glob)
	if err != nil {
		r.Errorf(e.node, "cannot expand %s: %v", written, err)
	} else if len(files) == 0 {
		m.unmatched = append(m.unmatched, fmt.Errorf(
			`%s:%d:%d: %s matches no trace; run "retake record NAME", or correct the line`,
			m.Path, e.node.Line, e.node.Column, written))
	}
	return files
}

// nameCases gives each case without a name its file's stem. Equal stems get as many
// of their folders as it takes to tell them apart, whatever the order of the cases.
func nameCases(r *yamlread.Reader, cases []*Case) {
	byName := map[string]*Case{}
	keepName := func(c *Case) {
		if first := byName[c.Name]; first != nil {
			r.Errorf(&yaml.Node{Line: c.Line, Column: c.Column},
				`the case on line %d is also named %s; remove one, or give it another "name"`,
				first.Line, wording.Quote(c.Name))
		}
		byName[c.Name] = c
	}
	var unnamed []*Case
	for _, c := range cases {
		if c.Name == "" {
			unnamed = append(unnamed, c)
		} else {
			keepName(c)
		}
	}
	for folders := 0; len(unnamed) > 0; folders++ {
		wantedBy := map[string]int{}
		isLongest := make([]bool, len(unnamed))
		for i, c := range unnamed {
			c.Name, isLongest[i] = defaultName(c.Trace, folders)
			wantedBy[c.Name]++
		}
		var ambiguous []*Case
		for i, c := range unnamed {
			isUnique := wantedBy[c.Name] == 1 && byName[c.Name] == nil
			if isUnique || isLongest[i] {
				keepName(c)
			} else {
				ambiguous = append(ambiguous, c)
			}
		}
		unnamed = ambiguous
	}
}

// defaultName returns the file's stem with that many folders, and whether it has no more folders.
func defaultName(file string, folders int) (name string, isLongest bool) {
	parts := slices.DeleteFunc(strings.Split(file, "/"), func(part string) bool {
		isDrive := strings.HasSuffix(part, ":")
		return part == "" || part == ".." || isDrive
	})
	if len(parts) == 0 {
		return "trace", true
	}
	last := len(parts) - 1
	if stem := strings.TrimSuffix(parts[last], path.Ext(parts[last])); strings.Trim(stem, ".") != "" {
		parts[last] = stem
	}
	return strings.Join(parts[max(0, last-folders):], "/"), folders >= last
}
