// Package manifest finds a suite's manifest, and spells its path for reports and for the next command.
package manifest

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// otherName is the manifest's name in projects that prefer the short extension.
const otherName = "retake.yml"

// At returns the path of the manifest that place names: the file itself, or its
// folder. If place is empty, that is the nearest one upward. The manifest need
// not exist, since a job that only reports has no checkout.
func At(place string) string {
	if place == "" {
		if found, err := suite.Find("."); err == nil {
			return found
		}
	}
	place = filepath.Clean(place)
	if paths.IsFile(place) || (IsYAML(place) && !paths.IsDir(place)) {
		return place
	}
	usual := filepath.Join(place, suite.FileName)
	other := filepath.Join(place, otherName)
	if !paths.Exists(usual) && paths.Exists(other) {
		return other
	}
	return usual
}

// IsYAML reports whether file has a manifest's extension.
func IsYAML(file string) bool {
	ext := filepath.Ext(file)
	return ext == ".yaml" || ext == ".yml"
}

// ID is equal for all spellings of one suite: its folder, or its manifest under
// either usual name. file has slashes.
func ID(file string) string {
	if name := path.Base(file); name == suite.FileName || name == otherName {
		return path.Dir(file)
	}
	return path.Clean(file)
}

// HasAgent reports whether the manifest names a command or a prompt.
func HasAgent(s *suite.Suite) bool {
	agent := s.Agent
	return len(agent.Command) > 0 || agent.Prompt != "" || agent.Tools != "" || agent.Model != "" || agent.Params != nil
}

// CaseNamed returns nil if s, which may be nil, has no such case.
func CaseNamed(s *suite.Suite, name string) *suite.Case {
	if s == nil {
		return nil
	}
	for _, c := range s.Cases {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// InRepository returns the manifest's path from the repository's root, with slashes.
func InRepository(s *suite.Suite) string {
	name := filepath.Base(s.Path)
	dir, err := filepath.Rel(paths.RepositoryRoot(s.Dir), s.Dir)
	if err != nil {
		return name
	}
	return filepath.ToSlash(filepath.Join(dir, name))
}

// Flags returns what a command needs, in the working directory, to find the manifest in file.
func Flags(file string) string {
	if found, err := suite.Find("."); err == nil && paths.Same(found, file) {
		return ""
	}
	if filepath.IsAbs(file) {
		file = paths.Relative(file)
	}
	return "-c " + verdict.ShellWord(filepath.ToSlash(file))
}

// Label tells a result which suite it is about.
func Label(r *verdict.Result, s *suite.Suite) {
	r.Suite = InRepository(s)
	r.Flags = Flags(s.Path)
}

// NextCommand returns a command line for the user to run on the manifest in file.
func NextCommand(file, command string, args ...string) string {
	words := []string{"retake", command}
	if flags := Flags(file); flags != "" {
		words = append(words, flags)
	}
	for _, arg := range args {
		words = append(words, verdict.ShellWord(arg))
	}
	return strings.Join(words, " ")
}
