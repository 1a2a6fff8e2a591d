package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/retake/retake/suite/importer"
)

// A source is a file to import, or "-", with the name that its traces get.
type source struct {
	path, stem string
	// found marks a file that was not named but lay in a folder.
	found bool
}

var exportEndings = []string{".json", ".jsonl", ".ndjson", ".har", ".yaml", ".yml"}

// findSources expands folders, and gives each source a name of its own.
func findSources(args []string, name string) ([]source, error) {
	var sources []source
	seen := map[string]bool{}
	add := func(path, below string, found bool) {
		if key, _ := filepath.Abs(path); !seen[key] {
			seen[key] = true
			sources = append(sources, source{path, traceStem(withoutEnding(below)), found})
		}
	}
	for _, arg := range args {
		if arg == "-" {
			add(arg, "stdin", false)
			continue
		}
		if info, err := os.Stat(arg); err != nil || !info.IsDir() {
			add(arg, filepath.Base(arg), false)
			continue
		}
		err := fs.WalkDir(os.DirFS(arg), ".", func(below string, entry fs.DirEntry, err error) error {
			switch hidden := below != "." && err == nil && strings.HasPrefix(entry.Name(), "."); {
			case err != nil:
				return fmt.Errorf("%s: %w", filepath.Join(arg, below), pathCause(err))
			case hidden && entry.IsDir():
				return fs.SkipDir
			case !hidden && entry.Type()&^fs.ModeSymlink == 0 && slices.Contains(exportEndings, ending(below)):
				add(filepath.Join(arg, below), below, true)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	uses := map[string]int{}
	for _, s := range sources {
		uses[strings.ToLower(s.stem)]++
	}
	for i, s := range sources {
		if uses[strings.ToLower(s.stem)] > 1 {
			sources[i].stem = traceStem(filepath.Base(filepath.Dir(s.path)) + "-" + filepath.Base(s.path))
		}
		if name != "" && len(sources) == 1 {
			sources[i].stem = name
		} else if name != "" {
			sources[i].stem = name + "-" + sources[i].stem
		}
	}
	return sources, nil
}

func ending(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

func withoutEnding(path string) string {
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		path = path[:len(path)-len(".gz")]
	}
	return strings.TrimSuffix(path, filepath.Ext(path))
}

// traceStem keeps what is safe in a file's name, a glob and a shell.
func traceStem(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune("._-", r)
	})
	return cmp.Or(strings.TrimLeft(strings.Join(words, "-"), ".-"), "run")
}

// traceName sorts in the order of the source, whose length is not known yet:
// a letter puts the long numbers after the short ones.
func traceName(stem string, run importer.Run) string {
	switch {
	case run.Only:
		return stem + ".jsonl"
	case run.Number > 9999:
		return fmt.Sprintf("%s-n%08d.jsonl", stem, run.Number)
	}
	return fmt.Sprintf("%s-%04d.jsonl", stem, run.Number)
}

func pathCause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// A cancellable reader ends with its context, even while it waits on a pipe.
type cancellable struct {
	ctx context.Context
	in  io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	var n int
	var err error
	own, done := make([]byte, len(p)), make(chan struct{})
	go func() {
		n, err = c.in.Read(own)
		close(done)
	}()
	select {
	case <-done:
		return copy(p, own[:n]), err
	case <-c.ctx.Done():
		return 0, c.ctx.Err()
	}
}
