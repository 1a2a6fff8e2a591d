package suite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/retake/retake/suite/internal/yamledit"
	"github.com/retake/retake/suite/trace"
)

// An Editor changes a manifest's text in place: what it does not add stays byte for byte.
type Editor struct {
	path, text string
	// loaded is text, read, and byFile its cases by the absolute path of their trace.
	loaded *manifest
	byFile map[string]*Case
	queued queue
}

// A queue holds new tools and cases until they are flushed, so that a thousand of them cost one parse.
type queue struct {
	// tools holds names and rules in turn.
	tools, cases []*yaml.Node
	// hasTool is by name, and hasFile by the absolute path of a case's trace.
	hasTool, hasFile map[string]bool
}

func newQueue() queue { return queue{hasTool: map[string]bool{}, hasFile: map[string]bool{}} }

// Edit calls edit on the manifest at path, which it creates if need be, and
// then replaces the file. If anything fails the file stays as it was. Edits of
// one manifest take turns, across processes too.
func Edit(path string, edit func(*Editor) error) error {
	unlock, err := (&Suite{Dir: filepath.Dir(path)}).Hold(context.Background(), "manifest")
	if err != nil {
		return err
	}
	defer unlock()

	before, err := trace.ReadText(path, maxManifest)
	isNew := errors.Is(err, fs.ErrNotExist)
	if isNew {
		before = fmt.Appendf(nil, "version: %d\n", version)
	} else if err != nil {
		return err
	}
	e := &Editor{path: path, queued: newQueue()}
	if err := e.setText(string(before)); err != nil {
		return err
	}
	if err := edit(e); err != nil {
		return err
	}
	if err := e.flush(); err != nil {
		return err
	}
	if !isNew && e.text == string(before) {
		return nil
	}
	if len(e.text) > maxManifest {
		return fmt.Errorf("%s would pass the limit of %d MiB; list the traces with a glob", path, maxManifest>>20)
	}
	data, err := savedAs(path, before).NewEncoder().Bytes([]byte(e.text))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return trace.ReplaceFile(path, data)
}

// savedAs returns the encoding that turns the file's text back into the file, so that an edit keeps it.
func savedAs(path string, text []byte) encoding.Encoding {
	saved, _ := os.ReadFile(path) // a new file is plain UTF-8
	for _, marked := range []encoding.Encoding{
		unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		encoded, err := marked.NewEncoder().Bytes(text)
		if err == nil && len(saved) > 0 && bytes.Equal(encoded, saved) {
			return marked
		}
	}
	return encoding.Nop
}

// setText makes text the manifest, if it is a valid one.
func (e *Editor) setText(text string) error {
	m, err := load(e.path, []byte(text))
	if err != nil {
		return err
	}
	e.text = text
	e.loaded = m
	e.byFile = make(map[string]*Case, len(m.Cases))
	for _, c := range m.Cases {
		e.byFile[m.Abs(c.Trace)] = c
	}
	return nil
}

// change makes one change to the text, and keeps it only if the text then says
// exactly what was meant. apply returns false if an alias or a merge key is in
// the way. byHand is the change as YAML, for the error.
func (e *Editor) change(byHand *yaml.Node, apply func(s *yamledit.Source) bool) error {
	s := yamledit.Parse(e.text)
	applied := apply(s)
	text, asMeant := s.Result()
	if !applied || !asMeant {
		return fmt.Errorf("%s: cannot edit the file as it is laid out, or through an alias; add this by hand:\n%s",
			e.path, yamledit.Parse(e.text).Format(byHand))
	}
	if err := e.setText(text); err != nil {
		return fmt.Errorf("%s is left as it was, since the edit would break it:\n%w", e.path, err)
	}
	return nil
}

// addUnder appends the items or members of more to the list or mapping under a top-level key.
func (e *Editor) addUnder(key string, more *yaml.Node) error {
	if len(more.Content) == 0 {
		return nil
	}
	return e.change(yamledit.Mapping(yamledit.Text(key), more), func(s *yamledit.Source) bool {
		if !yamledit.CanEdit(s.Root, e.loaded.root, key) {
			return false
		}
		s.Add(s.Root, key, more)
		return true
	})
}

// flush writes what is queued into the text. What it cannot write stays queued, so that Edit fails too.
func (e *Editor) flush() error {
	if err := e.addUnder("tools", yamledit.Mapping(e.queued.tools...)); err != nil {
		return err
	}
	e.queued.tools = nil
	if err := e.addUnder("cases", yamledit.List(e.queued.cases...)); err != nil {
		return err
	}
	e.queued = newQueue()
	return nil
}

// SetAgent makes the command the manifest's agent, unless it has one.
func (e *Editor) SetAgent(command []string) error {
	a := e.loaded.Agent
	isPrompt := a.Prompt != "" || a.Tools != "" || a.Model != "" || a.Protocol != "" || a.Params != nil
	if len(command) == 0 || a.Command != nil || isPrompt {
		return nil
	}
	return e.addUnder("agent", yamledit.Mapping(yamledit.Text("command"), yamledit.Texts(command)))
}

// relative returns a path as the manifest names it.
func (e *Editor) relative(path string) string {
	if filepath.IsAbs(path) {
		if rel, err := filepath.Rel(e.loaded.Dir, path); err == nil {
			path = rel
		}
	}
	return cleanPath(path)
}
