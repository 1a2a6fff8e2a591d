package suite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on a manifest. The last three apply once its aliases are expanded.
const (
	maxManifest = 4 << 20 // bytes
	maxDepth    = 100
	maxValues   = 1_000_000
	maxExpanded = 32 << 20 // bytes
)

// A reader turns a manifest's nodes into values, and collects what is wrong with them.
type reader struct {
	path     string
	problems []problem
	// values and bytes count what expand has produced.
	values, bytes int
	regexps       map[string]*regexp.Regexp
}

type problem struct {
	line, column int
	text         string
}

func (r *reader) errorf(at *yaml.Node, format string, args ...any) {
	r.problems = append(r.problems, problem{at.Line, at.Column, fmt.Sprintf(format, args...)})
}

// err returns the problems in the order of the file, one a line.
func (r *reader) err() error {
	const shown = 100
	slices.SortFunc(r.problems, func(a, b problem) int {
		return cmp.Or(a.line-b.line, a.column-b.column, strings.Compare(a.text, b.text))
	})
	r.problems = slices.Compact(r.problems) // a fault under an anchor is met once per alias
	var errs []error
	for _, p := range r.problems[:min(len(r.problems), shown)] {
		errs = append(errs, fmt.Errorf("%s:%d:%d: %s", r.path, p.line, p.column, p.text))
	}
	if more := len(r.problems) - shown; more > 0 {
		errs = append(errs, fmt.Errorf("%s: and %d more errors", r.path, more))
	}
	return errors.Join(errs...)
}

// parse returns the root of the manifest's one document, as it is written. It
// returns nil for a text that is empty or not YAML.
func (r *reader) parse(text []byte) *yaml.Node {
	docs, err := documents(text)
	switch {
	case err != nil:
		r.syntaxError(text, err)
	case len(docs) > 1:
		r.errorf(docs[1], `a second YAML document starts here; a manifest is one document, so remove the "---"`)
	case len(docs) == 1:
		return docs[0].Content[0]
	}
	return nil
}

// documents returns the first two documents that hold anything.
func documents(text []byte) (docs []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); len(docs) < 2; {
		doc := new(yaml.Node)
		if err := decoder.Decode(doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(doc.Content) > 0 && !isNull(doc.Content[0]) {
			docs = append(docs, doc)
		}
	}
	return docs, nil
}

// syntaxError places the library's error. That names no line, or the line where
// the enclosing block starts, so the first line that provokes it is sought.
func (r *reader) syntaxError(text []byte, err error) {
	const searchable = 256 << 10
	lines := bytes.SplitAfter(text, []byte("\n"))
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		var number string
		number, message, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
	}
	if len(text) <= searchable {
		line = 1 + sort.Search(len(lines)-1, func(i int) bool {
			_, again := documents(bytes.Join(lines[:i+1], nil))
			return again != nil && again.Error() == err.Error()
		})
	}
	line = max(1, min(line, len(lines)))
	source := strings.TrimRight(string(lines[line-1]), "\r\n")
	content := strings.TrimLeft(source, " \t")
	indent := source[:len(source)-len(content)]
	pasted := 1 + slices.IndexFunc(lines, func(line []byte) bool {
		return bytes.Contains(line, []byte(":\u00a0")) || bytes.HasPrefix(bytes.TrimLeft(line, " -"), []byte("\u00a0"))
	})
	hint := "check the indentation, and put quotes around text that holds : # [ ] { } or *"
	switch {
	case strings.Contains(indent, "\t"):
		hint = "indent with spaces, not tabs"
	case strings.HasPrefix(content, "```"):
		hint = "remove the code fence"
	case pasted > 0 && pasted <= line:
		hint = fmt.Sprintf("line %d has a no-break space, which YAML takes for text; replace it with a plain one", pasted)
	case strings.Contains(message, "escape") || strings.Contains(message, "hexdecimal"):
		hint = "put text that holds a backslash in single quotes"
	case strings.Contains(message, "anchor") || strings.Contains(message, "alphabetic"):
		hint = "put quotes around text that starts with * or &, and define an anchor before its alias"
	case strings.Contains(message, "UTF-8") || strings.Contains(message, "control char"):
		hint = "save the file as UTF-8 text"
	}
	r.errorf(&yaml.Node{Line: line, Column: len(indent) + 1}, "not valid YAML: %s in %s; %s", message, quote(content), hint)
}

// expand returns n without aliases, merge keys and repeated keys, or nil once
// a limit is passed. What it returns shares its scalars with n.
func (r *reader) expand(n *yaml.Node, depth int) *yaml.Node {
	r.values, r.bytes = r.values+1, r.bytes+len(n.Value)
	switch {
	case depth > maxDepth:
		r.errorf(n, "nested deeper than the limit of %d levels, or an alias is inside its own anchor", maxDepth)
		return nil
	case r.values > maxValues || r.bytes > maxExpanded:
		r.errorf(n, "with its aliases expanded, the manifest passes the limit of %d values or %d MiB", maxValues, maxExpanded>>20)
		return nil
	case n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!"):
		r.errorf(n, "unknown tag %s; put quotes around text that starts with !", quote(n.Tag))
	}
	if n.Kind == yaml.ScalarNode {
		return n
	}
	if n.Kind == yaml.AliasNode {
		target := r.expand(n.Alias, depth+1)
		if target == nil {
			return nil
		}
		here := *target
		here.Line, here.Column = n.Line, n.Column
		return &here
	}
	if text := placeholder(n); text != "" {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text, Line: n.Line, Column: n.Column}
	}
	out := *n
	out.Content = make([]*yaml.Node, len(n.Content))
	for i, child := range n.Content {
		if out.Content[i] = r.expand(child, depth+1); out.Content[i] == nil {
			return nil
		}
	}
	if n.Kind == yaml.MappingNode {
		out.Content = r.members(out.Content)
	}
	return &out
}

// placeholder recognises an unquoted {input}, which YAML takes for a mapping.
func placeholder(n *yaml.Node) string {
	if n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle != 0 && len(n.Content) == 2 && n.Content[1].Value == "" && isNull(n.Content[1]) {
		if name := n.Content[0].Value; name == "input" || name == "port" || name == "session" {
			return "{" + name + "}"
		}
	}
	return ""
}

// members returns a mapping's own members, then those that it merges in.
func (r *reader) members(content []*yaml.Node) []*yaml.Node {
	var out, merged []*yaml.Node
	seen := make(map[string]int, len(content)/2)
	for pair := range slices.Chunk(content, 2) {
		key, value := pair[0], pair[1]
		switch line, repeated := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			r.errorf(key, "a key must be text, not %s; put quotes around text that starts with { or [", describe(key))
		case key.Tag == "!!merge":
			merged = append(merged, items(value)...)
		case repeated:
			r.errorf(key, "%s is already set on line %d; keep one", quote(key.Value), line)
		default:
			seen[key.Value] = key.Line
			out = append(out, key, value)
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			r.errorf(source, `"<<" merges a mapping or a list of them, not %s`, describe(source))
			continue
		}
		for pair := range slices.Chunk(source.Content, 2) {
			if _, set := seen[pair[0].Value]; !set {
				seen[pair[0].Value] = pair[0].Line
				out = append(out, pair...)
			}
		}
	}
	return out
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

// items returns a list's items. One value stands for a list of one, and null for none.
func items(n *yaml.Node) []*yaml.Node {
	switch {
	case n.Kind == yaml.SequenceNode:
		return n.Content
	case isNull(n):
		return nil
	}
	return []*yaml.Node{n}
}

// member returns the key and the value of that name in a mapping, or nils.
func member(n *yaml.Node, name string) (key, value *yaml.Node) {
	if n != nil && n.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Value == name {
				return pair[0], pair[1]
			}
		}
	}
	return nil, nil
}

// keysOf returns the keys of a mapping that are among names, in the file's order.
func keysOf(n *yaml.Node, names ...string) (keys []*yaml.Node) {
	if n.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.Content, 2) {
			if slices.Contains(names, pair[0].Value) {
				keys = append(keys, pair[0])
			}
		}
	}
	return keys
}

// describe names a bad value in an error.
func describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a mapping"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case isNull(n):
		return "an empty value"
	}
	return quote(n.Value)
}
