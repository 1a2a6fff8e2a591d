// Package explain is "retake explain": it splits the difference between two model requests into parts,
// and finds the fewest that move a decision.
package explain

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
	if was := old.Request.Model; was != "" && was != new.Request.Model {
		c.Parts = append(c.Parts, Part{Kind: Model, Old: was, New: new.Request.Model})
	}
	return c
}

func (c *Change) splitLines(old, new string) {
	// Both texts get a last line break, so that the last line is like the others.
	old += "\n"
	new += "\n"
	done := 0
	near := ""
	for _, edit := range joinAdjacent(udiff.Lines(old, new)) {
		unchanged := old[done:edit.Start]
		c.pieces = append(c.pieces, piece{text: unchanged, part: -1})
		for line := range strings.Lines(unchanged) {
			if strings.TrimSpace(line) != "" {
				near = line
			}
		}
		for _, part := range lineParts(old[edit.Start:edit.End], edit.New, near) {
			c.pieces = append(c.pieces, piece{part: len(c.Parts)})
			c.Parts = append(c.Parts, part)
		}
		done = edit.End
	}
	c.pieces = append(c.pieces, piece{text: old[done:], part: -1})
}

func joinAdjacent(edits []udiff.Edit) []udiff.Edit {
	var joined []udiff.Edit
	for _, edit := range edits {
		if last := len(joined) - 1; last >= 0 && joined[last].End == edit.Start {
			joined[last].End = edit.End
			joined[last].New += edit.New
		} else {
			joined = append(joined, edit)
		}
	}
	return joined
}

// lineParts splits one edit. Its lines pair up only if as many came as went; otherwise each stands alone.
func lineParts(removed, added, near string) []Part {
	var parts []Part
	for line := range strings.Lines(removed) {
		parts = append(parts, Part{Kind: Line, Old: line, Near: near})
	}
	addedLines := slices.Collect(strings.Lines(added))
	paired := len(addedLines) == len(parts)
	for n, line := range addedLines {
		if paired {
			parts[n].New = line
		} else {
			parts = append(parts, Part{Kind: Line, New: line})
		}
	}
	return parts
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
	p := c.new.Protocol
	values := params(c.new)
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
	at := slices.IndexFunc(tools, named)
	was := slices.IndexFunc(old, named)
	tools = slices.DeleteFunc(tools, named)
	if was < 0 {
		return tools
	}
	if at < 0 {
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
