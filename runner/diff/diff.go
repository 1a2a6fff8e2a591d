// Package diff says what changed between two runs, as data. It has no opinion
// on whether that matters.
package diff

import "github.com/retake/retake/suite/trace"

// Op is what happened to a decision, or to a line of text.
type Op string

// The operations, from the old run to the new.
const (
	Same    Op = "same"
	Changed Op = "changed" // the same tool with other arguments, or another reply
	Added   Op = "added"
	Removed Op = "removed"
)

// A Line is one row of an alignment. Each old decision is the Old of exactly
// one line, and each new decision the New of exactly one.
type Line struct {
	Op  Op              `json:"op"`
	Old *trace.Decision `json:"old,omitempty"`
	New *trace.Decision `json:"new,omitempty"`
	// Fields lists the arguments that differ, for Changed.
	Fields []Field `json:"fields,omitempty"`
}

// A Field is one value that differs. Old or New is nil where that side lacks it.
type Field struct {
	// Path is like "flights[0].date". It is empty for the whole value.
	Path string     `json:"path"`
	Old  trace.JSON `json:"old,omitempty"`
	New  trace.JSON `json:"new,omitempty"`
}

// Context is what a model saw differently in one request.
type Context struct {
	// Model is set where another model was asked.
	Model *Field `json:"model,omitempty"`
	// Instructions are the hunks of a line diff of the system prompt.
	Instructions []Hunk       `json:"instructions,omitempty"`
	Tools        []ToolChange `json:"tools,omitempty"`
	Params       []Field      `json:"params,omitempty"`
	// History is a line diff of the first message that differs.
	History []Hunk `json:"history,omitempty"`
	// Unknown names what the recording lacks, and so cannot equal what was sent.
	Unknown []string `json:"unknown,omitempty"`
}

// A Hunk is a run of changed lines, with a little context.
type Hunk struct {
	// OldLine and NewLine are those of the first line, from 1.
	OldLine int        `json:"old_line"`
	NewLine int        `json:"new_line"`
	Lines   []TextLine `json:"lines"`
}

// A TextLine is a line without its line feed. A carriage return stays, so that
// a change of line endings shows. Op is Same, Added or Removed.
type TextLine struct {
	Op   Op     `json:"op"`
	Text string `json:"text"`
}

// A ToolChange is a tool definition that was Added, Removed or Changed.
type ToolChange struct {
	Op     Op      `json:"op"`
	Name   string  `json:"name"`
	Fields []Field `json:"fields,omitempty"`
}
