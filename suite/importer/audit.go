package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// An audit makes sure that a run loses nothing in silence, whatever its format.
// It lists what was read, and accountFor checks each clue in the source against that:
//
//   - A call or a reply that was not read is a lost decision, and refuses the run.
//   - Another message that was not read leaves a gap of text, since the requests lack it.
//   - Anything else that was not read gets a note.
type audit struct {
	copies []string
	// traced says that the source is a tracer's. It shows a call many times, in
	// several spellings, and holds much that the model never saw or said.
	traced bool
	// asides are the values that a format left unread on purpose. What they hold is excused wherever it stands.
	asides []gjson.Result
	// textAsides are like asides, but do not excuse their calls.
	textAsides []gjson.Result
	// extra holds rows that a format found outside the source's own.
	extra []row

	calls map[callKey]bool
	// results holds the ids and the texts of results, and lines the lines of messages.
	results map[string]bool
	lines   map[string]bool
}

// A callKey identifies a call by some of its fields. The others are empty.
type callKey struct{ id, tool, args string }

func newAudit(copies []string) audit {
	return audit{copies: copies, calls: map[callKey]bool{}, results: map[string]bool{}, lines: map[string]bool{}}
}

// setAside excuses what a value holds. The caller says in a comment why no decision is lost by that.
func (b *builder) setAside(values ...gjson.Result) {
	b.audit.asides = append(b.audit.asides, values...)
}

// setAsideText excuses the messages in a value, such as a draft or a copy for display. Its calls must still be read.
func (b *builder) setAsideText(values ...gjson.Result) {
	b.audit.textAsides = append(b.audit.textAsides, values...)
}

// readEntry lists a dialogue's entry as read. An answer's calls count only once they are steps.
func (a *audit) readEntry(e *entry) {
	for _, part := range e.Parts {
		a.readText(part.Text)
		if part.Kind == wire.PartResult {
			a.readResult(part.Call.ID, part.Call.Result)
		}
	}
	for _, item := range e.items {
		// Gemini's decoder joins the pieces of a streamed text.
		for _, piece := range gjson.GetBytes(item, "parts.#.text").Array() {
			a.readText(piece.Str)
		}
	}
	for _, c := range e.calls {
		a.readResult(c.ID, c.Result)
		if e.kind == inserted && e.Role == wire.RoleAssistant {
			a.readCall(c.ID, c.Tool, gjson.ParseBytes(c.Args))
		}
	}
}

// readSetup lists the instructions that a dialogue keeps apart from its entries.
func (a *audit) readSetup(d *dialogue) {
	if d.shape != nil {
		a.readText(d.shape.protocol().Read(trace.Request{Instructions: d.setup.instructions}, nil).Instructions())
	}
}

func (a *audit) readSteps(steps []*trace.Step) {
	for _, s := range steps {
		switch {
		case s.Model != nil:
			a.readText(s.Model.Text)
		case s.Call != nil:
			a.readCall(s.Call.ID, s.Call.Tool, gjson.ParseBytes(s.Call.Args))
			a.readResult(s.Call.ID, s.Call.Result)
			if s.Call.Provider {
				a.calls[callKey{id: s.Call.ID, tool: anyTool}] = true
			}
		}
	}
}

// anyTool stands for the name of a provider's own tool, which a trace spells in its own way.
const anyTool = "\x00"

func (a *audit) readCall(id, tool string, args gjson.Result) {
	a.calls[callKey{tool: tool, args: canonicalArguments(args)}] = true
	if id != "" {
		a.calls[callKey{id: id}] = true
		a.calls[callKey{id: id, tool: tool}] = true
	}
}

func canonicalArguments(args gjson.Result) string {
	return string(trace.Canonical(callArguments(args)))
}

func (a *audit) readResult(id string, result *trace.Result) {
	if result != nil {
		a.results[result.Text()] = true
		a.results[cmp.Or(id, result.Text())] = true
	}
}

// readText lists a text line by line, since protocols join a message's parts with line breaks.
func (a *audit) readText(text string) {
	for line := range strings.Lines(text) {
		a.lines[strings.TrimSpace(line)] = true
	}
}

func (a *audit) readClue(c clue) {
	switch c.kind {
	case callClue, weakCallClue:
		a.readCall(c.id, c.tool, c.value)
	case resultClue:
		a.readResult(c.id, toolResult(c.value))
	default:
		a.readText(c.value.Str)
	}
}

// has reports whether what a clue stands for was read.
func (a *audit) has(c clue) bool {
	switch c.kind {
	case callClue, weakCallClue:
		return a.hasCall(c)
	case resultClue:
		if c.id != "" && a.results[c.id] {
			return true
		}
		text := toolResult(c.value).Text()
		return a.results[text] || a.hasText(text)
	}
	return a.hasText(c.value.Str)
}

func (a *audit) hasText(text string) bool {
	for line := range strings.Lines(text) {
		if line := strings.TrimSpace(line); line != "" && !a.lines[line] {
			return false
		}
	}
	return true
}

func (a *audit) hasCall(c clue) bool {
	if c.id != "" {
		idSuffices := a.traced || c.tool == ""
		if a.calls[callKey{id: c.id, tool: c.tool}] || a.calls[callKey{id: c.id, tool: anyTool}] ||
			(idSuffices && a.calls[callKey{id: c.id}]) {
			return true
		}
	}
	// A call under an id of its own is another call, even if it is like one that was read.
	if c.id != "" && !a.traced && c.kind == callClue {
		return false
	}
	return a.calls[callKey{tool: c.tool, args: canonicalArguments(c.value)}]
}

// excuses reports whether a clue is among what was set aside. It reads that
// only now, since most runs have no clue that needs it.
func (a *audit) excuses(c clue) bool {
	for _, v := range a.asides {
		a.readText(v.Str)
		(&search{visit: a.readClue}).in(v, "", "")
	}
	readUnlessCall := func(c clue) {
		if c.kind != callClue {
			a.readClue(c)
		}
	}
	for _, v := range a.textAsides {
		(&search{visit: readUnlessCall}).in(v, "", "")
	}
	a.asides = nil
	a.textAsides = nil
	return a.has(c)
}

// accountFor checks every clue in a run's rows. It fails if a decision would be lost.
func (b *builder) accountFor(rows []row) error {
	a := &b.audit
	a.readSteps(b.trace.Steps)
	var lost error
	gaps := 0
	for _, r := range slices.Concat(rows, a.extra) {
		s := &search{skip: a.copies}
		s.visit = func(c clue) {
			if lost != nil || a.ignores(c) || a.has(c) || a.excuses(c) {
				return
			}
			what := s.place(r) + " holds " + c.String()
			switch ofTheRun := !isCommentary(s.path); {
			case ofTheRun && a.isDecision(c):
				lost = fmt.Errorf("%s, which the format %s does not read there, so the run would lose a decision",
					what, b.format.name)
			case ofTheRun && c.kind == messageClue && gaps < maxNotes:
				gaps++
				b.lack(trace.LacksText, 0, what+", which was not read")
			default:
				b.note("%s, which was not read", what)
			}
		}
		s.in(r.Result, "", "")
	}
	return lost
}

// ignores reports whether a clue says nothing in this kind of source. In a
// tracer's, every span has a name and an input, and a framework's state is full of messages.
func (a *audit) ignores(c clue) bool {
	return a.traced && (c.kind == weakCallClue || c.kind == messageClue)
}

// isDecision reports whether a clue is surely the model's doing. In a tracer's
// source, a reply outside the model's spans is more likely made by the agent's code.
func (a *audit) isDecision(c clue) bool {
	return c.kind == callClue || (c.kind == replyClue && !a.traced)
}

var commentaryKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)expect|reference|ground.?truth|gold|target|reward|criteri|judge|grad(e|ing)|` +
		`score|example|demonstration`)
})

// isCommentary reports whether a path leads into what evaluations keep beside a
// run, such as the expected calls or a judge's conversation.
func isCommentary(path []string) bool { return slices.ContainsFunc(path, commentaryKey().MatchString) }

// String names a clue without its content, which is not redacted yet and may be long.
func (c clue) String() string {
	switch {
	case c.kind == replyClue:
		return "a reply of the model's"
	case c.kind == messageClue:
		return "a message"
	case c.kind == resultClue:
		return "a tool's result"
	case c.tool == "":
		return "a tool call"
	}
	return fmt.Sprintf("a call of %.64s", c.tool)
}

// holdsAnswer reports whether a body looks like a model's answer.
func holdsAnswer(body gjson.Result) bool {
	found := false
	s := search{visit: func(c clue) { found = found || c.kind == callClue || c.kind == replyClue }}
	s.in(body, "", "")
	return found
}
