package audit

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// maxFile is the size in bytes of the largest trace or saved answer that is read.
const maxFile = 1 << 30

// checkOrphans finds traces that no case names, in the folders that hold the suite's traces.
func (a *audit) checkOrphans() {
	s := a.suite
	seen := map[string]bool{}
	roots := map[string]bool{s.Abs("traces"): true}
	for _, c := range s.Cases {
		seen[s.Abs(c.Trace)] = true
		seen[s.Abs(c.Recording())] = true
		roots[filepath.Dir(s.Abs(c.Trace))] = true
	}
	for _, root := range slices.Sorted(maps.Keys(roots)) {
		for _, path := range a.tracesBelow(root) {
			if seen[path] {
				continue
			}
			seen[path] = true
			if _, err := trace.Read(path); err == nil {
				name, _ := filepath.Rel(s.Dir, path)
				a.advise("traces that no case names", `list each under "cases", or delete it`, filepath.ToSlash(name))
			}
		}
	}
}

// tracesBelow lists the .jsonl files in a folder and below it. It leaves out hidden folders
// and those of another suite. Below the manifest's own folder is the whole project, which is left out too.
func (a *audit) tracesBelow(root string) []string {
	var paths []string
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // what cannot be listed cannot be reported
		case entry.IsDir() && path != root:
			if root == a.suite.Dir || strings.HasPrefix(entry.Name(), ".") || holdsManifest(path) {
				return filepath.SkipDir
			}
		case filepath.Ext(path) == ".jsonl":
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func holdsManifest(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, suite.FileName))
	return err == nil
}

// checkAnswers reads the saved answers that are committed. Redaction rules can be newer than they are.
func (a *audit) checkAnswers() {
	s := a.suite
	if s.Answers == "" {
		return
	}
	entries, _ := os.ReadDir(s.Abs(s.Answers)) // the first live run makes the folder
	for _, entry := range entries {
		if entry.IsDir() || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		name := filepath.ToSlash(filepath.Join(s.Answers, entry.Name()))
		stored, err := trace.ReadText(s.Abs(name), maxFile)
		switch {
		case err != nil || !json.Valid(stored):
			a.advise("saved answers that are damaged",
				"restore each from git, or delete it and run the suite with a live model", name)
		case hidesMore(a.redactor.JSON(stored), stored):
			a.advise("saved answers that hold a secret, or data that the manifest redacts",
				"revoke a real secret, since git keeps it; then delete each, and run the suite with a live model", name)
		}
	}
}

// checkSecrets finds what redaction by today's rules would still replace in a trace.
func (a *audit) checkSecrets(path string, t *trace.Trace) {
	stored, errRead := trace.ReadText(a.suite.Abs(path), maxFile)
	redacted, errEncode := trace.Encode(t, a.redactor)
	if errRead == nil && errEncode == nil && hidesMore(redacted, stored) {
		a.advise("traces that hold a secret, or data that the manifest redacts",
			"revoke a real secret, since git keeps it; then record or import each again, which redacts it", path)
	}
}

func hidesMore(redacted, stored []byte) bool {
	placeholder := []byte(trace.Placeholder)
	return bytes.Count(redacted, placeholder) > bytes.Count(stored, placeholder)
}
