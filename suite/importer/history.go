package importer

import (
	"bytes"
	"slices"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A history remembers a run's generations, to complete later ones with.
type history struct {
	// byID finds a generation by its answer's id, and calls by the id of a call that it made.
	byID  map[string]*generation
	calls map[string]madeCall
}

type madeCall struct {
	call trace.Call
	by   *generation
}

func (h *history) add(g *generation) {
	if h.byID == nil {
		h.byID = map[string]*generation{}
		h.calls = map[string]madeCall{}
	}
	if g.reply.id != "" {
		h.byID[g.reply.id] = g
	}
	for _, m := range g.output.messages {
		for _, part := range m.Parts {
			if part.Kind == wire.PartCall && part.Call.ID != "" {
				h.calls[part.Call.ID] = madeCall{part.Call, g}
			}
		}
	}
}

// extend writes out the history that the provider held, where a request has only what is new.
func (h *history) extend(g *generation) {
	lead := g.input.lead()
	if lead == len(g.input.messages) || g.input.has(wire.RoleAssistant) {
		return
	}
	before := h.byID[g.previous]
	if opening := g.input.messages[lead]; before == nil && opening.Role == wire.RoleTool {
		before = h.calls[opening.Parts[0].Call.ID].by
		if before == nil {
			g.lack("%s goes on from messages that the source does not hold", g.where)
		}
	}
	if before == nil {
		return
	}
	earlier := before.input.messages
	if lead > 0 {
		earlier = earlier[before.input.lead():]
	}
	g.input.messages = slices.Concat(g.input.messages[:lead], earlier, before.output.messages, g.input.messages[lead:])
}

// mend gives a call back the id that its result names. Some tracers write the id of the item in its place.
func (h *history) mend(messages []wire.Message) {
	for i := 1; i < len(messages); i++ {
		for _, part := range messages[i].Parts {
			if made, known := h.calls[part.Call.ID]; known && part.Kind == wire.PartResult {
				h.restoreID(messages[i-1].Parts, made.call)
			}
		}
	}
}

// restoreID finds a call among parts, under an id that no answer gave, and gives it its own.
func (h *history) restoreID(parts []wire.Part, made trace.Call) {
	if slices.ContainsFunc(parts, func(p wire.Part) bool { return p.Call.ID == made.ID }) {
		return
	}
	n := slices.IndexFunc(parts, func(p wire.Part) bool {
		_, genuine := h.calls[p.Call.ID]
		return p.Kind == wire.PartCall && !genuine && p.Call.Tool == made.Tool &&
			bytes.Equal(trace.Canonical(p.Call.Args), trace.Canonical(made.Args))
	})
	if n >= 0 {
		parts[n].Call.ID = made.ID
	}
}
