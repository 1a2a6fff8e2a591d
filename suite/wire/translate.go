package wire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// Translate writes a conversation as a request in another protocol: its
// instructions, history, media, tools and the settings that both protocols
// have. dropped names, in order, whatever could not be carried. The request
// keeps the conversation's model, for the caller to replace.
func Translate(c *Conversation, to *Protocol) (r trace.Request, dropped []string, err error) {
	from := c.Protocol
	if from == to {
		return c.Request, nil, nil
	}
	if rawjson.First(gjson.ParseBytes(c.Request.Params), "prompt.id", "cachedContent").Exists() {
		const reason = "it names a prompt that only its own provider has"
		return r, nil, fmt.Errorf("the request cannot be written as %s: %s", to.Name, reason)
	}
	tr := translation{from: from, to: to}
	r = trace.Request{Model: c.Request.Model, Messages: to.Encode(tr.history(c)...)}
	if len(r.Messages) == 0 {
		return r, nil, errors.New("the request has no message that " + to.Name + " can carry")
	}
	r = to.WithTools(r, tr.tools(c))
	choices, others := from.readSettings(c.Request.Params)
	if r.Tools == nil {
		choices = slices.DeleteFunc(choices, func(c choice) bool { return c.name >= callNamed })
	}
	r.Params, dropped = to.writeSettings(choices)
	if text := c.Instructions(); text != "" {
		if to.fields.instructions != "" {
			r.Instructions = to.encodeInstructions(text, nil)
		} else {
			r.Messages = slices.Concat(to.Encode(Message{Role: RoleSystem, Parts: []Part{{Text: text}}}), r.Messages)
		}
	}
	return r, slices.Compact(slices.Sorted(slices.Values(slices.Concat(dropped, others, tr.dropped)))), nil
}

type translation struct {
	from, to *Protocol
	dropped  []string
}

func (tr *translation) drop(what string) { tr.dropped = append(tr.dropped, what) }

func (tr *translation) tools(c *Conversation) []Tool {
	var tools []Tool
	for _, tool := range tr.from.Tools(c.Request) {
		if tool.Schema == nil {
			tr.drop("the tool " + tool.Name)
			continue
		}
		raw := tr.to.encodeTool(tool)
		if strictness(tool).Bool() && !strictness(Tool{Raw: raw}).Bool() {
			tr.drop("strict tool schemas")
		}
		tool.Raw = raw
		tools = append(tools, tool)
	}
	return tools
}

// history returns the messages in the form that every provider takes: an answer
// is one message, and its results follow in one message, in the order of the
// calls. Calls get new ids, of the nine letters and digits that Mistral insists on.
func (tr *translation) history(c *Conversation) []Message {
	pairs := c.pairsByPlace()
	id := func(order int) string { return fmt.Sprintf("call%05d", order+1) }
	var out []Message
	var attached []Part // media from results, which follow them as the user's
	add := func(role Role, part Part, begins bool) {
		if role != RoleTool && attached != nil {
			out = append(out, Message{Role: RoleUser, Parts: attached})
			attached = nil
		}
		joinsNeighbors := role == RoleAssistant || role == RoleTool
		continues := len(out) > 0 && out[len(out)-1].Role == role && (joinsNeighbors || !begins)
		if !continues {
			out = append(out, Message{Role: role})
		}
		out[len(out)-1].Parts = append(out[len(out)-1].Parts, part)
	}
	calls := 0
	messages := c.Messages()
	for m := c.lead(); m < len(messages); m++ {
		message := messages[m]
		begins := true
		for name := range gjson.ParseBytes(message.rest).ForEach {
			if name.Str != "role" {
				tr.drop(name.Str + " of a message")
			}
		}
		for i, part := range message.Parts {
			part.shape = ""
			switch {
			case part.Kind == PartResult:
				pair := pairs[place{m, i}]
				result, media := tr.result(part.Call.Result)
				call := trace.Call{ID: id(pair.order), Tool: pair.Call.Tool, Result: result}
				add(RoleTool, Part{Kind: PartResult, Call: call}, false)
				attached = append(attached, media...)
			case part.Kind == PartCall:
				part.Call.ID = id(calls)
				calls = calls + 1
				add(RoleAssistant, part, false)
			case tr.carries(message.Role, part):
				add(message.Role, part, begins)
				begins = false
			}
		}
	}
	if attached != nil {
		out = append(out, Message{Role: RoleUser, Parts: attached})
	}
	if out == nil { // an agent that runs on its instructions alone
		return []Message{{Role: RoleUser, Parts: []Part{{}}}}
	}
	for _, message := range out {
		if message.Role == RoleTool {
			slices.SortStableFunc(message.Parts, func(a, b Part) int { return cmp.Compare(a.Call.ID, b.Call.ID) })
		}
	}
	return out
}

// carries reports whether the other protocol can hold a part that is no call or result.
func (tr *translation) carries(role Role, part Part) bool {
	v := gjson.ParseBytes(part.rest)
	switch {
	case part.Kind == PartText:
		return part.Text != ""
	case part.Kind == PartMedia && role == RoleUser && tr.to.Encode(Message{Role: role, Parts: []Part{part}}) != nil:
		return true
	case part.Kind == PartMedia:
		tr.drop(cmp.Or(part.Media.Type, "image") + " media")
	case v.Get("thought").Bool():
		tr.drop("thought blocks")
	default:
		tr.drop(cmp.Or(v.Get("type").Str, v.Get("@keys.0").Str, "unknown") + " blocks")
	}
	return false
}

// result returns a result as text, and the media that it held.
func (tr *translation) result(result *trace.Result) (*trace.Result, []Part) {
	if result.Error && tr.to.Provider == chat.Provider {
		tr.drop("the error mark of a result")
	}
	text := result.Text()
	parts := blocksIn(result, tr.from.decodeBlock)
	if parts != nil {
		text = Message{Parts: parts}.Text()
	}
	media := slices.DeleteFunc(parts, func(part Part) bool {
		return part.Kind != PartMedia || !tr.carries(RoleUser, part)
	})
	return &trace.Result{Content: trace.String(text), Error: result.Error}, media
}
