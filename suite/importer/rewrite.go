package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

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
		h.byID, h.calls = map[string]*generation{}, map[string]madeCall{}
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
	if lead == len(g.input.messages) || slices.ContainsFunc(g.input.messages, func(m wire.Message) bool { return m.Role == wire.RoleAssistant }) {
		return
	}
	before, opening := h.byID[g.previous], g.input.messages[lead]
	if before == nil && opening.Role == wire.RoleTool {
		if before = h.calls[opening.Parts[0].Call.ID].by; before == nil {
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
		calls := messages[i-1].Parts
		for _, result := range messages[i].Parts {
			id := result.Call.ID
			made, known := h.calls[id]
			if result.Kind != wire.PartResult || !known || slices.ContainsFunc(calls, func(p wire.Part) bool { return p.Call.ID == id }) {
				continue
			}
			if n := slices.IndexFunc(calls, func(p wire.Part) bool {
				_, taken := h.calls[p.Call.ID]
				return p.Kind == wire.PartCall && !taken && p.Call.Tool == made.call.Tool && string(trace.Canonical(p.Call.Args)) == string(trace.Canonical(made.call.Args))
			}); n >= 0 {
				calls[n].Call.ID = id
			}
		}
	}
}

// shapeFor returns the protocol that reaches a generation's model.
func shapeFor(model, answerID string) *shape {
	family := wire.ProtocolFor(model)
	switch {
	case strings.HasPrefix(answerID, "resp_"):
		return responsesShape
	case strings.HasPrefix(answerID, "chatcmpl-"):
	case family == anthropicShape.protocol():
		return anthropicShape
	case family == geminiShape.protocol():
		return geminiShape
	}
	return chatShape
}

// ask opens the exchange of a generation.
func (b *builder) ask(g *generation, h *history) (*wire.Exchange, error) {
	if g.model == "" && b.options.Model == "" && g.reply.served != "" {
		g.model = g.reply.served
		g.gaps = append(g.gaps, trace.Gap{What: trace.LacksModel, Detail: "the revision that answered stands for it"})
	}
	h.extend(g)
	h.mend(g.input.messages)
	r, transport, err := g.request(cmp.Or(g.model, b.options.Model))
	if err != nil {
		return nil, err
	}
	p := g.shape.protocol()
	if !g.whole {
		var lacks []trace.Gap
		r, lacks = b.complete(p, r)
		g.gaps = append(g.gaps, lacks...)
	}
	x, err := b.open(p, r, transport, g.where)
	b.pending = append(b.pending, g.gaps...)
	return x, err
}

// request returns what was asked, in the protocol of its model.
func (g *generation) request(model string) (r trace.Request, t wire.Transport, err error) {
	chat := chatShape.protocol()
	if g.body != nil {
		p := g.shape.protocol()
		if r, t, err = p.ParseRequest(g.shape.path, g.body); g.whole {
			return r, t, err
		}
		if r.Model = model; r.Tools == nil {
			r = p.WithTools(r, chat.Tools(trace.Request{Tools: g.tools}))
		}
		if r.Params == nil && g.shape != responsesShape {
			r.Params = g.params
		}
		return r, t, err
	}
	r = trace.Request{Model: model, Params: g.params, Tools: g.tools, Messages: chat.Encode(g.input.messages...)}
	if g.shape = shapeFor(model, g.reply.id); g.shape == chatShape {
		return r, t, nil
	}
	// The history is written apart, so that calls keep their ids and results their structure.
	p, lead := g.shape.protocol(), g.input.lead()
	r.Messages = chat.Encode(append(g.input.messages[:lead:lead], wire.Message{Role: wire.RoleUser, Parts: []wire.Part{{Text: "."}}})...)
	if r, _, err = wire.Translate(chat.Read(r, nil), p); err != nil {
		return r, t, err
	}
	if r.Messages = p.Encode(g.input.named()[lead:]...); g.shape == anthropicShape && !first(gjson.ParseBytes(g.params), "max_tokens", "max_completion_tokens").Exists() {
		r.Params, err = sjson.DeleteBytes(r.Params, "max_tokens") // Translate's own default
		g.gaps = append(g.gaps, trace.Gap{What: trace.LacksParameters})
	}
	if g.params == nil {
		r.Params = nil
	}
	return r, t, err
}

// answer closes the exchange of a generation.
func (b *builder) answer(x *wire.Exchange, g *generation, h *history) ([]*trace.Step, error) {
	h.add(g)
	answer := g.answer
	if answer == nil {
		items := g.shape.protocol().Encode(g.output.messages...)
		if len(items) == 0 {
			items = g.shape.silence
		}
		answer = b.envelope(g.shape, items, g.reply)
	}
	steps, err := b.close(x, trace.Model{Answer: answer, Served: g.reply.served})
	if err != nil {
		return nil, fmt.Errorf("its answer cannot be read: %w", err)
	}
	return steps, nil
}
