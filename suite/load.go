package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/retake/retake/suite/internal/yamlread"
	"github.com/retake/retake/suite/trace"
)

// FileName is the name of a manifest that is found without being named.
const FileName = "retake.yaml"

// Find returns the path of the manifest in dir or the nearest folder above it.
// The path is relative if dir is. Where there is none the error is fs.ErrNotExist.
func Find(dir string) (string, error) {
	start, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for at := start; ; at = filepath.Dir(at) {
		for _, name := range []string{FileName, "retake.yml"} {
			found := filepath.Join(at, name)
			info, err := os.Stat(found)
			if err != nil || info.IsDir() {
				continue
			}
			// Below a symbolic link, ".." leads elsewhere than the path suggests.
			if same, err := os.Stat(filepath.Join(dir, name)); err == nil && os.SameFile(info, same) {
				return filepath.Join(dir, name), nil
			}
			return found, nil
		}
		if filepath.Dir(at) == at {
			return "", missingError(fmt.Sprintf(
				`no %s in %s or above it; run "retake init", or name a manifest with -c`, FileName, start))
		}
		dir = filepath.Join(dir, "..")
	}
}

// A missingError is fs.ErrNotExist with a message that gives the next step.
type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

// Load reads the manifest at path and expands its globs, over the disk and the
// lock file. Its error has a line for every fault. It opens no trace.
func Load(path string) (*Suite, error) {
	text, err := trace.ReadText(path, maxManifest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, missingError(path + ` is missing; run "retake init", or name another manifest with -c`)
	}
	if err != nil {
		return nil, err
	}
	m, err := load(path, text)
	if err != nil {
		return nil, err
	}
	return new(m.Suite), nil // a copy, so that the nodes can be freed
}

func load(path string, text []byte) (*manifest, error) {
	r := &yamlread.Reader{Path: path}
	m := readManifest(r, text)
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	m.Path = path
	m.Dir = filepath.Dir(abs)
	m.lock, err = ReadLock(m.LockPath())
	if err != nil {
		return nil, errors.Join(r.Err(), err)
	}
	m.expandCases(r)
	m.checkWorkspaces(r)
	m.noteGlobWorkspaces()
	return m, r.Err()
}

// Read loads one of a case's traces; path is c.Trace or c.Fixed. For a missing
// file the error is fs.ErrNotExist, and says how to get the file.
func (s *Suite) Read(c *Case, path string) (*trace.Trace, error) {
	t, err := trace.Read(s.Abs(path))
	if err == nil {
		return t, nil
	}
	where := fmt.Sprintf("%s:%d:%d: case %q", s.Path, c.Line, c.Column, c.Name)
	if !errors.Is(err, fs.ErrNotExist) {
		if rest, ok := strings.CutPrefix(err.Error(), s.Abs(path)); ok {
			return nil, fmt.Errorf("%s: %s%s", where, path, rest)
		}
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	next := fmt.Sprintf(`run "retake record %s"`, c.Name)
	stored := s.lock != nil && s.lock.Traces[path] != ""
	switch {
	case stored && s.Store == "":
		next = fmt.Sprintf(`%s lists it, so name the store under "store"`, filepath.Base(s.LockPath()))
	case stored:
		next = `run "retake store pull"`
	case path == c.Fixed:
		next = `restore it, or remove "fixed" to open the failure again`
	case c.Kind == Failure:
		next = fmt.Sprintf(`run "retake record %s --failure"`, c.Name)
	}
	return nil, missingError(fmt.Sprintf("%s: %s is missing; %s", where, path, next))
}

// Missing returns the error of Read for each of the cases' traces that is not on the disk, or nil.
func (s *Suite) Missing(cases []*Case) error {
	var errs []error
	for _, c := range cases {
		for _, path := range c.Files() {
			if _, err := os.Stat(s.Abs(path)); err != nil {
				_, err = s.Read(c, path)
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}
