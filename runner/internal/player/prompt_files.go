package player

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A prompt is an agent made of files. It inherits from each trace whatever it does not set.
type prompt struct {
	// instructions and tools are nil where inherited.
	instructions *string
	tools        []wire.Tool
	model        string
	params       trace.JSON
	// provider is the one that the manifest names, or "".
	provider string
	// protocol is the one that the manifest names, and family that of the model's maker. Either may be nil.
	protocol, family *wire.Protocol
}

const maxPromptFile = 16 << 20

func readPrompt(a *Agent) (*prompt, error) {
	if a.Prompt+a.Tools+a.Model == "" && a.Params == nil {
		const advice = `add "agent: {command: [...]}" or "agent: {prompt: FILE}"`
		return nil, fmt.Errorf("%s: there is no agent to test; %s", a.Home.Path, advice)
	}
	p := &prompt{model: a.Model, params: a.Params, provider: a.Provider, family: wire.ProtocolFor(a.Model)}
	if a.Prompt != "" {
		text, err := trace.ReadText(a.Home.Abs(a.Prompt), maxPromptFile)
		if err != nil {
			return nil, a.errorf("the agent's prompt cannot be read: %w", err)
		}
		p.instructions = new(strings.ReplaceAll(string(text), "\r\n", "\n"))
	}
	var err error
	if a.Tools != "" {
		p.tools, err = readTools(a.Home.Abs(a.Tools))
		if err != nil {
			return nil, a.errorf("the agent's tools in %s cannot be read: %w", a.Tools, err)
		}
	}
	if a.Protocol != "" {
		p.protocol, err = wire.Lookup(a.Protocol)
		if err != nil {
			return nil, a.errorf("%w", err)
		}
	}
	return p, nil
}

// readTools returns a list that is not nil, even if the file holds no tool.
func readTools(file string) ([]wire.Tool, error) {
	text, err := trace.ReadText(file, maxPromptFile)
	if err != nil {
		return nil, err
	}
	tools, err := wire.ParseTools(text)
	return append([]wire.Tool{}, tools...), err
}

// target returns the protocol in which to ask for what was recorded. A
// model's family chooses it only when that is another maker's than the recorded model's.
func (p *prompt) target(recorded *wire.Conversation) *wire.Protocol {
	if p.protocol != nil {
		return p.protocol
	}
	if p.family == nil || p.model == recorded.Request.Model {
		return recorded.Protocol
	}
	protocol := p.family
	sameFamily := p.family == wire.ProtocolFor(recorded.Request.Model)
	if sameFamily || p.family.Provider == recorded.Protocol.Provider {
		protocol = recorded.Protocol
	}
	r := recorded.Request
	r.Model = p.model
	r.Params = mergeParams(r.Params, p.params)
	return protocol.For(r)
}

// apply returns a recorded request as the prompt would send it, and what a change of protocol could not carry. The
// result shares its memory with before, which may be nil.
func (p *prompt) apply(recorded, before *wire.Conversation) (_ *wire.Conversation, dropped []string, err error) {
	now := recorded
	if to := p.target(recorded); to != recorded.Protocol {
		var translated trace.Request
		translated, dropped, err = wire.Translate(recorded, to)
		if err != nil {
			return nil, nil, err
		}
		translated.Model = recorded.Request.Model
		now = to.Read(translated, before)
	}
	edited := p.instructions != nil && !sameText(*p.instructions, recorded.Instructions())
	if !edited && p.tools == nil && p.model == "" && p.params == nil {
		return now, dropped, nil
	}
	r := now.Request
	if edited {
		r = now.WithInstructions(withEndingsOf(*p.instructions, recorded.Instructions()))
	}
	if p.tools != nil {
		r = now.Protocol.WithTools(r, p.tools)
	}
	r.Model = cmp.Or(p.model, r.Model)
	r.Params = mergeParams(r.Params, p.params)
	return now.Protocol.Read(r, before), dropped, nil
}

// sameText disregards what editors do to a file: line endings, and white space at its ends.
func sameText(file, recorded string) bool {
	return file == recorded || strings.TrimSpace(file) == strings.TrimSpace(strings.ReplaceAll(recorded, "\r\n", "\n"))
}

// withEndingsOf gives a file the recorded text's line endings and last white space,
// so that a diff shows the edit alone.
func withEndingsOf(file, recorded string) string {
	const space = " \t\r\n"
	file = strings.TrimRight(file, space)
	if file == "" {
		return ""
	}
	if strings.Contains(recorded, "\r\n") {
		file = strings.ReplaceAll(file, "\n", "\r\n")
	}
	return file + recorded[len(strings.TrimRight(recorded, space)):]
}

// mergeParams sets the members of over in params, objects member by member; null removes one.
func mergeParams(params, over trace.JSON) trace.JSON {
	if over == nil {
		return params
	}
	merged := map[string]trace.JSON{}
	for name, value := range gjson.ParseBytes(params).Map() {
		merged[name] = trace.JSON(value.Raw)
	}
	for name, value := range gjson.ParseBytes(over).Map() {
		next := trace.JSON(value.Raw)
		if value.IsObject() && gjson.ParseBytes(merged[name]).IsObject() {
			next = mergeParams(merged[name], next)
		}
		merged[name] = next
		if value.Type == gjson.Null || next == nil {
			delete(merged, name)
		}
	}
	if len(merged) == 0 {
		return nil
	}
	out, _ := json.Marshal(merged) // every member is valid JSON already
	return out
}
