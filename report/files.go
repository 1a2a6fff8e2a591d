package report

import (
	"strings"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// workspaceBlocks shows how a take's files and state differ from its recording's.
func (r limits) workspaceBlocks(c *verdict.Case) []block {
	var blocks []block
	misses := c.Outcome == verdict.Regressed
	files, rest := first(c.Files, r.lines)
	for _, d := range files {
		b := r.fileBlock(d)
		b.folded = misses && !d.Gates
		blocks = append(blocks, b)
	}
	if more := rest + c.MoreFiles; more > 0 {
		blocks = append(blocks, paragraph(literal("And "+Plural(more, "more file")+".")))
	}
	states, _ := first(c.State, r.lines)
	for _, d := range states {
		title := words{literal("State "), r.name(d.Name), literal(", from the recording to this take")}
		blocks = append(blocks, block{line: title, rows: r.textRows(d.Hunks)})
	}
	return append(blocks, r.quoted(words{literal("The end of its log")}, c.Log, false)...)
}

// fileBlock shows what each run did to one file, as a diff from the file that the run began with.
func (r limits) fileBlock(d verdict.FileDiff) block {
	b := block{line: words{literal("File "), r.name(d.Path), literal(": ")}}
	add := func(run string, change *trace.FileChange) {
		b.line = append(b.line, literal(run+" "), prose(whatBecameOf(change)))
		if change == nil || change.Patch == "" {
			return
		}
		if d.Old != nil {
			b.rows = append(b.rows, plainRow('@', run))
		}
		b.rows = append(b.rows, r.patchRows(change.Patch)...)
	}
	add("the recording", d.Old)
	b.line = append(b.line, literal("; "))
	add("this take", d.New)
	return b
}

// whatBecameOf is like "edited it" or "added it (binary)".
func whatBecameOf(change *trace.FileChange) string {
	if change == nil {
		return "left it alone"
	}
	text := string(change.Op) + " it"
	if kind := strings.Fields(string(change.Content) + " " + change.Mode); len(kind) > 0 {
		text += " (" + strings.Join(kind, ", ") + ")"
	}
	return text
}

// patchRows writes the hunks of a unified diff.
func (r limits) patchRows(patch string) []row {
	lines, rest := first(strings.Split(strings.TrimSuffix(patch, "\n"), "\n"), 3*r.lines)
	var rows []row
	for _, line := range lines {
		line = strings.ReplaceAll(line, "\t", "    ")
		switch {
		case line == "":
		case strings.ContainsRune("+- ", rune(line[0])):
			rows = append(rows, plainRow(line[0], Clip(line[1:], r.chars)))
		default: // a hunk's header, or the remark that a file does not end its last line
			rows = append(rows, plainRow('@', Clip(strings.Trim(line, `@\ `), r.chars)))
		}
	}
	if rest > 0 {
		rows = append(rows, plainRow('@', Plural(rest, "more line")))
	}
	return rows
}

// checkOutputs quotes the end of what each failed "run" expectation printed.
func (r limits) checkOutputs(checks []verdict.Check) []block {
	var blocks []block
	for _, check := range checks {
		title := words{literal("The end of the output of "), r.name(check.Text)}
		blocks = append(blocks, r.quoted(title, check.Output, false)...)
	}
	return r.some(blocks)
}

// traceWorkspace shows what one run left in its workspace.
func (r limits) traceWorkspace(w *trace.Workspace) []block {
	if w == nil {
		return nil
	}
	if len(w.Files)+len(w.State) == 0 {
		return []block{paragraph(literal("It changed no file in its workspace."))}
	}
	var blocks []block
	for _, file := range w.Files {
		title := words{literal("File "), r.name(file.Path), literal(": the run "), prose(whatBecameOf(&file))}
		blocks = append(blocks, block{line: title, rows: r.patchRows(file.Patch)})
	}
	blocks = r.some(blocks)
	for _, state := range w.State {
		title := words{literal("State "), r.name(state.Name)}
		if state.Output == "" {
			blocks = append(blocks, paragraph(append(title, literal(" is empty"))...))
		}
		blocks = append(blocks, r.quoted(title, state.Output, false)...)
	}
	return blocks
}
