// Package bisect splits the difference between two model requests into parts,
// and finds the fewest that move a decision.
package bisect

import (
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// The kinds of Part.
const (
	Line  = "instructions"
	Tool  = "tool"
	Param = "parameter"
	Model = "model"
)

// A Part is one piece of a change that can be undone by itself. Old is empty
// for something added, and New for something removed.
type Part struct {
	Kind, Name, Old, New string
	// Near is the line of the new instructions before a removed one.
	Near string
}

// A Change is the difference between a recorded request and a candidate's, apart from their histories.
type Change struct {
	Parts []Part

	old, new *wire.Conversation
	// pieces make up the instructions: fixed text, or else the index of a part.
	pieces []piece
}

type piece struct {
	text string
	part int
}

// Split finds the parts: each edited line, each tool, each parameter, and the model.
func Split(old, new *wire.Conversation) *Change {
	c := &Change{old: old, new: new}
	c.splitLines(old.Instructions(), new.Instructions())
	c.splitNamed(Tool, tools(old), tools(new))
	c.splitNamed(Param, params(old), params(new))
	if a, b := old.Request.Model, new.Request.Model; a != b && a != "" {
		c.Parts = append(c.Parts, Part{Kind: Model, Old: a, New: b})
	}
	return c
}

// Both texts get a last line break, so that the last line is like the others.
func (c *Change) splitLines(old, new string) {
	old, new = old+"\n", new+"\n"
	edits, done, near := udiff.Lines(old, new), 0, ""
	for i := 0; i < len(edits); i++ {
		edit := edits[i]
		for ; i+1 < len(edits) && edits[i+1].Start == edit.End; i++ {
			edit.End, edit.New = edits[i+1].End, edit.New+edits[i+1].New
		}
		c.pieces = append(c.pieces, piece{old[done:edit.Start], -1})
		for line := range strings.Lines(old[done:edit.Start]) {
			if strings.TrimSpace(line) != "" {
				near = line
			}
		}
		before, after := slices.Collect(strings.Lines(old[edit.Start:edit.End])), slices.Collect(strings.Lines(edit.New))
		// Lines pair up only where as many came as went; otherwise each stands alone.
		var parts []Part
		for n, line := range before {
			if parts = append(parts, Part{Kind: Line, Old: line, Near: near}); len(before) == len(after) {
				parts[n].New = after[n]
			}
		}
		for _, line := range after {
			if len(before) != len(after) {
				parts = append(parts, Part{Kind: Line, New: line})
			}
		}
		for _, part := range parts {
			c.pieces, c.Parts = append(c.pieces, piece{part: len(c.Parts)}), append(c.Parts, part)
		}
		done = edit.End
	}
	c.pieces = append(c.pieces, piece{old[done:], -1})
}

func (c *Change) splitNamed(kind string, old, new map[string]string) {
	both := maps.Clone(old)
	maps.Copy(both, new)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if string(trace.Canonical(trace.JSON(old[name]))) != string(trace.Canonical(trace.JSON(new[name]))) {
			c.Parts = append(c.Parts, Part{Kind: kind, Name: name, Old: old[name], New: new[name]})
		}
	}
}

func tools(c *wire.Conversation) map[string]string {
	byName := map[string]string{}
	for _, tool := range c.Protocol.Tools(c.Request) {
		byName[tool.Name] = string(tool.Raw)
	}
	return byName
}

func params(c *wire.Conversation) map[string]string {
	byName := map[string]string{}
	for name, value := range gjson.ParseBytes(c.Request.Params).Map() {
		byName[name] = value.Raw
	}
	return byName
}

// With returns the candidate's request with only these parts of the change.
func (c *Change) With(parts []int) *wire.Conversation {
	var text strings.Builder
	for _, p := range c.pieces {
		switch {
		case p.part < 0:
			text.WriteString(p.text)
		case slices.Contains(parts, p.part):
			text.WriteString(c.Parts[p.part].New)
		default:
			text.WriteString(c.Parts[p.part].Old)
		}
	}
	r := c.new.WithInstructions(strings.TrimSuffix(text.String(), "\n"))
	p, values := c.new.Protocol, params(c.new)
	for i, part := range c.Parts {
		switch {
		case slices.Contains(parts, i):
		case part.Kind == Model:
			r.Model = part.Old
		case part.Kind == Tool:
			r = p.WithTools(r, restoreTool(p.Tools(r), p.Tools(c.old.Request), part.Name))
		case part.Kind == Param:
			values[part.Name] = part.Old
			r.Params = object(values)
		}
	}
	return p.Read(r, c.new)
}

func restoreTool(tools, old []wire.Tool, name string) []wire.Tool {
	named := func(t wire.Tool) bool { return t.Name == name }
	at, was := slices.IndexFunc(tools, named), slices.IndexFunc(old, named)
	if tools = slices.DeleteFunc(tools, named); was < 0 {
		return tools
	} else if at < 0 {
		at = min(was, len(tools))
	}
	return slices.Insert(tools, at, old[was])
}

func object(members map[string]string) trace.JSON {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if members[name] != "" {
			list = append(list, string(trace.String(name))+":"+members[name])
		}
	}
	if list == nil {
		return nil
	}
	return trace.JSON("{" + strings.Join(list, ",") + "}")
}
