package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A dialogue is one agent's conversation as a log tells it: each message once,
// in order. A format adds the messages, and builder.converse makes each answer a
// step whose request is what came before. Both take time in proportion to its length.
type dialogue struct {
	// shape, if set, is the protocol of every request. Otherwise each answer's model decides it.
	shape *shape
	// setup holds for the answers that are added from now on.
	setup *setup
	// place says where in the source the next message stands, such as "line 7".
	place string

	entries []*entry
	// context holds the entries that the model sees at this point.
	context []*entry
	// calls finds the calls with an id, and latest holds those of the latest answer.
	calls  map[string][]*call
	latest []*call
	// unreadable says where the first content stands that cannot be sent to a model again.
	unreadable string
	// remarks become the run's notes.
	remarks []string
}

// A setup is what a request has beside its messages. It is in the dialogue's
// shape, or in that of Chat Completions if the dialogue has none.
type setup struct {
	model                       string
	instructions, tools, params trace.JSON
}

// An entry is one message of a dialogue, or a restart of its context.
type entry struct {
	wire.Message
	kind  entryKind
	place string
	// items, if set, are the message as its provider has it. They are kept as they are.
	items []trace.JSON

	// An answer has these. response, if set, is the provider's own, whole.
	setup    *setup
	reply    reply
	response trace.JSON
	calls    []*call

	// kept is the context from which a restart goes on.
	kept []*entry
}

type entryKind int

const (
	// A said entry is the user's, a tool's or an instruction.
	said entryKind = iota
	// An answered entry is the model's, and becomes a step.
	answered
	// An inserted entry is history that neither the user nor the model produced
	// in this run: a summary, a reminder, an example. It starts no turn.
	inserted
	// A restart replaces the context, after a compaction or a rewind.
	restart
)

func newDialogue() *dialogue { return &dialogue{setup: &setup{}, calls: map[string][]*call{}} }

// parts reads a message's content.
func (d *dialogue) parts(content gjson.Result) []wire.Part {
	var t transcript
	parts := t.parts(content)
	d.lose(t.lost...)
	return parts
}

func (d *dialogue) lose(kinds ...string) {
	if len(kinds) > 0 && d.unreadable == "" {
		d.unreadable = fmt.Sprintf("%s holds content that cannot be sent again: %s", d.place, strings.Join(kinds, ", "))
	}
}

// read adds a message in the words of any framework. usual is its role if it
// names none. It returns the tool definitions that stood in the message's place.
func (d *dialogue) read(v gjson.Result, usual wire.Role) []gjson.Result {
	var t transcript
	t.read(v, usual)
	d.lose(t.lost...)
	for _, m := range t.messages {
		switch open := d.openAnswer(); {
		case m.Role != wire.RoleAssistant:
			d.say(m.Role, m.Parts)
		case open != nil && open.items == nil && m.Parts[0].Kind == wire.PartCall:
			d.extend(open, m.Parts) // some logs list an answer's calls one by one
		default:
			d.answer(m.Parts, replyBeside(v))
		}
	}
	return t.tools
}

// say adds a message that is not the model's. Its results go to their calls.
func (d *dialogue) say(role wire.Role, parts []wire.Part) {
	if role == wire.RoleTool {
		role = wire.RoleUser
	}
	d.addContent(said, role, parts)
}

// insert adds history that the agent itself put before the model.
func (d *dialogue) insert(role wire.Role, parts []wire.Part) { d.addContent(inserted, role, parts) }

func (d *dialogue) addContent(kind entryKind, role wire.Role, parts []wire.Part) {
	var content []wire.Part
	for _, part := range parts {
		if part.Kind == wire.PartResult {
			d.result(part.Call.ID, part.Call.Tool, part.Call.Result)
		} else {
			content = append(content, part)
		}
	}
	if content != nil {
		d.extend(d.add(&entry{kind: kind, Message: wire.Message{Role: role}}), content)
	}
}

// answer adds an answer of the model's, even an empty one.
func (d *dialogue) answer(parts []wire.Part, r reply) *entry {
	e := d.add(&entry{kind: answered, Message: wire.Message{Role: wire.RoleAssistant}, setup: d.setup, reply: r})
	d.extend(e, parts)
	return e
}

// native adds a message in the dialogue's shape, as it is, and returns its entry.
// In the Responses API, neighbouring items of the model's are one answer.
func (d *dialogue) native(kind entryKind, item trace.JSON) *entry {
	m := d.shape.decode(item)[0]
	if kind == said && m.Role == wire.RoleAssistant {
		kind = answered
	}
	e := d.openAnswer()
	if continues := kind == answered && d.shape == responsesShape && e != nil && e.items != nil; !continues {
		e = d.add(&entry{kind: kind, Message: wire.Message{Role: m.Role}, setup: d.setup})
	}
	e.items = append(e.items, item)
	d.extend(e, m.Parts)
	return e
}

func (d *dialogue) add(e *entry) *entry {
	e.place = d.place
	d.entries = append(d.entries, e)
	d.context = append(d.context, e)
	if e.Role == wire.RoleAssistant {
		d.latest = nil
	}
	return e
}

// extend adds parts to an entry.
func (d *dialogue) extend(e *entry, parts []wire.Part) {
	e.Parts = append(e.Parts, parts...)
	for _, part := range parts {
		if !isAgentsCall(part) {
			continue
		}
		c := &call{Call: part.Call, entry: e}
		e.calls = append(e.calls, c)
		d.latest = append(d.latest, c)
		if c.ID != "" {
			d.calls[c.ID] = append(d.calls[c.ID], c)
		}
	}
}

// openAnswer returns the last entry if it is an answer to which nothing has responded yet, or else nil.
func (d *dialogue) openAnswer() *entry {
	if len(d.entries) == 0 {
		return nil
	}
	e := d.entries[len(d.entries)-1]
	if e.kind != answered || slices.ContainsFunc(e.calls, (*call).settled) {
		return nil
	}
	return e
}

// mark returns the context as it is now, for a later restart.
func (d *dialogue) mark() []*entry { return slices.Clip(d.context) }

// restart makes the model see only the kept entries from here on. The earlier answers remain steps of the run.
func (d *dialogue) restart(kept []*entry) {
	d.context = slices.Clip(kept)
	d.entries = append(d.entries, &entry{kind: restart, kept: d.context})
}

// compact replaces the context by its instructions, a summary, and the entries that the compaction kept.
func (d *dialogue) compact(summary []wire.Part, kept []*entry) {
	d.restart(d.context[:leadOf(d.context)])
	d.insert(wire.RoleUser, summary)
	if len(kept) > 0 {
		d.restart(slices.Concat(d.context, kept))
	}
}

// leadOf counts the entries at the start that are instructions.
func leadOf(entries []*entry) int {
	n := 0
	for n < len(entries) && entries[n].Role == wire.RoleSystem {
		n++
	}
	return n
}

// isUsersWord reports whether the user said e.
func (e *entry) isUsersWord() bool {
	isResult := func(p wire.Part) bool { return p.Kind == wire.PartResult }
	return e.kind == said && e.Role == wire.RoleUser && !slices.ContainsFunc(e.Parts, isResult)
}
