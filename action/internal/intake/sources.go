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

	"github.com/retake/retake/action/internal/paths"
	"github.com/retake/retake/suite/importer"
)

// A source is a file to import, or "-", with the name that its traces get.
type source struct {
	path, stem string
	// found marks a file that was not named but lay in a folder.
	found bool
}

var exportEndings = []string{".json", ".jsonl", ".ndjson", ".har", ".yaml", ".yml", ".eval", ".traj"}

// findSources expands folders, and gives each source a name of its own.
func findSources(args []string, name string) ([]source, error) {
	var sources []source
	for _, arg := range args {
		if arg == "-" {
			sources = append(sources, source{path: arg, stem: "stdin"})
			continue
		}
		if info, err := os.Stat(arg); err != nil || !info.IsDir() {
			sources = append(sources, source{path: arg, stem: stemOf(filepath.Base(arg))})
			continue
		}
		found, err := sourcesIn(arg)
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	seen := map[string]bool{}
	sources = slices.DeleteFunc(sources, func(s source) bool {
		abs, _ := filepath.Abs(s.path)
		repeated := seen[abs]
		seen[abs] = true
		return repeated
	})
	nameApart(sources, name)
	return sources, nil
}

// sourcesIn returns the files in and below a folder that may be exports.
func sourcesIn(folder string) ([]source, error) {
	var sources []source
	err := fs.WalkDir(os.DirFS(folder), ".", func(below string, entry fs.DirEntry, err error) error {
		path := filepath.Join(folder, below)
		if err != nil {
			return fmt.Errorf("%s: %w", path, pathCause(err))
		}
		hidden := below != "." && strings.HasPrefix(entry.Name(), ".")
		isFile := entry.Type()&^fs.ModeSymlink == 0
		switch {
		case entry.IsDir() && (hidden || holdsSubAgents(folder, below)):
			return fs.SkipDir
		case isFile && !hidden && slices.Contains(exportEndings, ending(below)):
			sources = append(sources, source{path: path, stem: stemOf(below), found: true})
		}
		return nil
	})
	return sources, err
}

// holdsSubAgents reports whether a folder below another is Claude Code's
// SESSION/subagents. The importer reads its logs as part of SESSION.jsonl.
func holdsSubAgents(folder, below string) bool {
	session := filepath.Dir(below)
	return filepath.Base(below) == "subagents" && paths.IsFile(filepath.Join(folder, session+".jsonl"))
}

// nameApart gives like sources the name of their folder too, and applies --name.
func nameApart(sources []source, name string) {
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
}

func ending(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

// stemOf returns the name for the traces of the file at path.
func stemOf(path string) string {
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		path = path[:len(path)-len(".gz")]
	}
	return traceStem(strings.TrimSuffix(path, filepath.Ext(path)))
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
	own := make([]byte, len(p)) // the read may outlast this call
	done := make(chan struct{})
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
