package action

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// settleManifest makes the value of -c a manifest's path that filepath.Abs gets right.
func (a *app) settleManifest() {
	if dir, err := os.Getwd(); err == nil && leavesLink(dir, a.manifest) {
		if dir, err = filepath.EvalSymlinks(dir); err == nil {
			a.manifest = filepath.Join(dir, a.manifest)
		}
	}
	if info, err := os.Stat(a.manifest); err == nil && info.IsDir() {
		a.manifest = manifestAt(a.manifest)
	}
}

// load reads the manifest that -c names, or else the nearest one upward.
func (a *app) load() (*suite.Suite, error) {
	path := a.manifest
	if path == "" {
		found, err := suite.Find(".")
		if err != nil {
			return nil, err
		}
		path = relative(found)
	}
	return suite.Load(path)
}

// loadIfAny is load for a command that also works without a manifest, where it returns nil.
func (a *app) loadIfAny() (*suite.Suite, error) {
	if _, err := suite.Find("."); err != nil && a.manifest == "" {
		return nil, nil
	}
	return a.load()
}

// manifestPath returns the path of the manifest, or where to create one.
func (a *app) manifestPath() string {
	if a.manifest != "" {
		return a.manifest
	}
	if found, err := suite.Find("."); err == nil {
		return relative(found)
	}
	return suite.FileName
}

// loadOrEmpty reads the manifest at path, or returns the suite that a new one would start as.
func loadOrEmpty(path string) (*suite.Suite, error) {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return suite.Load(path)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	return &suite.Suite{Path: path, Dir: dir}, err
}

func hasAgent(s *suite.Suite) bool {
	return len(s.Agent.Command) > 0 || s.Agent.Prompt+s.Agent.Tools+s.Agent.Model != "" || s.Agent.Params != nil
}

// caseNamed returns nil where s, which may be nil, has no such case.
func caseNamed(s *suite.Suite, name string) *suite.Case {
	if s != nil {
		for _, c := range s.Cases {
			if c.Name == name {
				return c
			}
		}
	}
	return nil
}

// pathInRepository returns the manifest's path from the repository's root, with slashes.
func pathInRepository(s *suite.Suite) string {
	name := filepath.Base(s.Path)
	if dir, err := filepath.Rel(repositoryRoot(s.Dir), s.Dir); err == nil {
		return filepath.ToSlash(filepath.Join(dir, name))
	}
	return name
}

// manifestFlags returns what a command needs, in this folder, to find the manifest at path.
func manifestFlags(path string) string {
	if found, err := suite.Find("."); err == nil && sameFile(found, path) {
		return ""
	}
	if filepath.IsAbs(path) {
		path = relative(path)
	}
	return "-c " + verdict.ShellWord(filepath.ToSlash(path))
}

// nextCommand returns a command line for the user to run on the same manifest.
func nextCommand(manifest, command string, args ...string) string {
	words := []string{"retake", command}
	if flags := manifestFlags(manifest); flags != "" {
		words = append(words, flags)
	}
	for _, arg := range args {
		words = append(words, verdict.ShellWord(arg))
	}
	return strings.Join(words, " ")
}

// completeCases offers the names of the cases that are not on the line yet.
func (a *app) completeCases(then cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		s, err := a.load()
		if err != nil {
			return nil, then
		}
		given := map[string]bool{}
		for _, arg := range args {
			given[arg] = true
		}
		var names []cobra.Completion
		for _, c := range s.Cases {
			if strings.HasPrefix(c.Name, prefix) && !given[c.Name] {
				names = append(names, cobra.CompletionWithDesc(c.Name, string(c.Kind)))
			}
		}
		return names, then
	}
}
