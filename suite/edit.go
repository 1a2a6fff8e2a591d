package suite

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/retake/retake/suite/trace"
)

// An Editor changes a manifest's text in place: what it does not add stays byte for byte.
type Editor struct {
	path, text string
	// loaded is text, read, and byFile its cases by the absolute path of their trace.
	loaded *manifest
	byFile map[string]*Case
	// New tools and cases wait here, so that a thousand of them cost one parse.
	tools, cases []*yaml.Node
	waiting      map[string]bool
}

// Edit calls edit on the manifest at path, which it creates if need be, and
// then replaces the file. If anything fails the file stays as it was. Edits of
// one manifest take turns, across processes too.
func Edit(path string, edit func(*Editor) error) error {
	unlock, err := (&Suite{Dir: filepath.Dir(path)}).Hold(context.Background(), "manifest")
	if err != nil {
		return err
	}
	defer unlock()
	text, err := trace.ReadText(path, maxManifest)
	absent := errors.Is(err, fs.ErrNotExist)
	if absent {
		text = fmt.Appendf(nil, "version: %d\n", version)
	} else if err != nil {
		return err
	}
	e := &Editor{path: path, waiting: map[string]bool{}}
	if err := e.adopt(string(text)); err != nil {
		return err
	}
	if err := edit(e); err != nil {
		return err
	}
	if err := e.flush(); err != nil || !absent && e.text == string(text) {
		return err
	}
	if len(e.text) > maxManifest {
		return fmt.Errorf("%s would pass the limit of %d MiB; list the traces with a glob", path, maxManifest>>20)
	}
	data, err := encodingOf(path).NewEncoder().Bytes([]byte(e.text))
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return trace.ReplaceFile(path, data)
}

// encodingOf tells how the file is saved, by the signs that trace.TextReader goes by.
func encodingOf(path string) encoding.Encoding {
	head, _ := os.ReadFile(path) // a new file is UTF-8
	switch {
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case len(head) > 1 && head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case len(head) > 1 && head[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return encoding.Nop
}

// adopt makes text the manifest, if it is a valid one.
func (e *Editor) adopt(text string) error {
	m, err := load(e.path, []byte(text))
	if err != nil {
		return err
	}
	e.text, e.loaded, e.byFile = text, m, make(map[string]*Case, len(m.Cases))
	for _, c := range m.Cases {
		e.byFile[m.Abs(c.Trace)] = c
	}
	return nil
}

// change makes one change to the text, and keeps it only if the text then says
// exactly what was meant. f returns false where an alias or a merge key is in
// the way. byHand is the change as YAML, for the error.
func (e *Editor) change(byHand *yaml.Node, f func(s *source) bool) error {
	r := &reader{}
	s := newSource(e.text, r.parse([]byte(e.text)))
	if f(s) {
		if root := r.parse([]byte(s.text)); root != nil && len(r.problems) == 0 && sameTree(s.root, root) {
			if err := e.adopt(s.text); err != nil {
				return fmt.Errorf("%s is left as it was, since the edit would break it:\n%w", e.path, err)
			}
			return nil
		}
	}
	lines := s.layout().block(byHand.Kind, byHand.Content)
	return fmt.Errorf("%s: cannot edit the file as it is laid out, or through an alias; add this by hand:\n%s", e.path, strings.Join(lines, "\n"))
}

// addUnder appends to the list or mapping under a top-level key.
func (e *Editor) addUnder(key string, kind yaml.Kind, content ...*yaml.Node) error {
	if len(content) == 0 {
		return nil
	}
	return e.change(mappingNode(0, textNode(key), &yaml.Node{Kind: kind, Content: content}), func(s *source) bool {
		ok := spelledOut(s.root, e.loaded.root, key)
		if ok {
			s.add(s.root, key, kind, content...)
		}
		return ok
	})
}

// spelledOut reports whether a key's value, if it has one, stands under the key itself.
func spelledOut(written, expanded *yaml.Node, key string) bool {
	_, own := member(written, key)
	_, effective := member(expanded, key)
	return written.Kind == yaml.MappingNode && (effective == nil || own != nil && own.Kind != yaml.AliasNode && own.Anchor == "")
}

func (e *Editor) flush() error {
	tools, cases := e.tools, e.cases
	e.tools, e.cases = nil, nil
	clear(e.waiting)
	if err := e.addUnder("tools", yaml.MappingNode, tools...); err != nil {
		return err
	}
	return e.addUnder("cases", yaml.SequenceNode, cases...)
}

// SetAgent makes the command the manifest's agent, unless it has one.
func (e *Editor) SetAgent(command []string) error {
	if a := e.loaded.Agent; len(command) == 0 || a.Command != nil || a.Prompt+a.Tools+a.Model+a.Protocol != "" || a.Params != nil {
		return nil
	}
	words := listNode(yaml.FlowStyle)
	for _, word := range command {
		words.Content = append(words.Content, textNode(word))
	}
	return e.addUnder("agent", yaml.MappingNode, textNode("command"), words)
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
