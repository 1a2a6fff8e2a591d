package workspace

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/retake/retake/suite/trace"
)

// instructionPath matches the path of a file that tells a coding agent how to work: a skill, or an AGENTS.md.
var instructionPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\w./@-]*(?:\b(?:AGENTS|CLAUDE|GEMINI|SKILL)|\bskills/[\w./@-]+)\.md\b`)
})

// Instructions returns a digest of each instruction file that a call's arguments name, as the take found it.
// It is keyed by the path as the call spells it. The digest of a file that the workspace lacks is empty.
func (t *Take) Instructions(call *trace.Call) map[string]string {
	digests := map[string]string{}
	trace.MapStrings(call.Args, func(text string) string {
		for _, name := range instructionPath().FindAllString(text, -1) {
			path := filepath.Join(t.workDir, name)
			if rest, absolute := strings.CutPrefix(name, Path+"/"); absolute {
				path = filepath.Clean(rest)
			}
			digests[name] = ""
			if _, digest, err := readStart(filepath.Join(t.before, path)); err == nil && filepath.IsLocal(path) {
				digests[name] = digest
			}
		}
		return text
	})
	return digests
}
