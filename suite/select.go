package suite

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/retake/retake/suite/internal/wording"
)

// Select returns the cases that the names pick, in the suite's order; no name
// picks all. A name is a case's name, a glob over names, or the path of a
// trace. It never returns an empty selection, nor a whole suite in which a glob
// matched no file.
func (s *Suite) Select(names []string) ([]*Case, error) {
	if len(names) == 0 {
		if err := s.Unmatched(); err != nil {
			return nil, err
		}
		if len(s.Cases) == 0 {
			return nil, fmt.Errorf(`%s: the suite has no cases; run "retake record NAME" or "retake import FILE"`,
				s.Path)
		}
		return s.Cases, nil
	}
	all := make([]string, len(s.Cases))
	byName := make(map[string]*Case, len(s.Cases))
	for i, c := range s.Cases {
		all[i] = c.Name
		byName[c.Name] = c
	}
	picked := map[*Case]bool{}
	var errs []error
	for _, name := range names {
		if c := byName[name]; c != nil {
			picked[c] = true
			continue
		}
		matches := s.matching(name)
		for _, c := range matches {
			picked[c] = true
		}
		if len(matches) == 0 {
			errs = append(errs, s.noSuchCase(name, all))
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(append(errs, s.unmatched...)...)
	}
	return slices.DeleteFunc(slices.Clone(s.Cases), func(c *Case) bool { return !picked[c] }), nil
}

// Unmatched returns an error with a line for each glob that matched no file, or nil.
func (s *Suite) Unmatched() error { return errors.Join(s.unmatched...) }

// matching returns the cases that a glob over names, or a path, picks.
// A path may start at the working directory or at the manifest.
func (s *Suite) matching(name string) (cases []*Case) {
	if name == "" {
		return nil
	}
	glob := cleanPath(name)
	fromHere, _ := filepath.Abs(filepath.FromSlash(glob)) // on an error it is empty, and no file's path
	fromManifest := s.Abs(glob)
	picksFile := func(file string) bool {
		if abs := s.Abs(file); abs == fromHere || abs == fromManifest {
			return true
		}
		return strings.Contains(glob, "*") && globMatches(glob, file)
	}
	for _, c := range s.Cases {
		picksName, _ := doublestar.Match(glob, c.Name) // a malformed glob matches nothing
		if picksName || wildcard(glob, c.Name) || slices.ContainsFunc(c.Files(), picksFile) {
			cases = append(cases, c)
		}
	}
	return cases
}

func (s *Suite) noSuchCase(name string, all []string) error {
	const shown = 10
	if len(all) == 0 {
		return fmt.Errorf(`%s: no case is named %s, and the suite has none; run "retake record NAME"`,
			s.Path, wording.Quote(name))
	}
	// A stem that several folders share is the likeliest slip.
	sameStem := slices.DeleteFunc(slices.Clone(all), func(n string) bool { return !strings.HasSuffix(n, "/"+name) })
	if len(sameStem) > 0 {
		all = sameStem
	}
	valid := slices.Clone(all[:min(len(all), shown)])
	if more := len(all) - shown; more > 0 {
		valid = append(valid, fmt.Sprintf("one of %d more", more))
	}
	return fmt.Errorf("%s: no case is named %s%s; use %s",
		s.Path, wording.Quote(name), wording.DidYouMean(name, all), wording.OneOf(valid))
}
