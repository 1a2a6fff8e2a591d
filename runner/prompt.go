package runner

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A prompt is a candidate made of files. It inherits from each trace whatever it does not set.
type prompt struct {
	// instructions and tools are nil where inherited.
	instructions *string
	tools        []wire.Tool
	model        string
	protocol     *wire.Protocol
	params       trace.JSON
}

const maxPromptFile = 16 << 20

func readPrompt(c *candidate) (*prompt, error) {
	p := &prompt{model: c.Model, params: c.Params, protocol: wire.ProtocolFor(c.Model)}
	if c.Prompt != "" {
		text, err := trace.ReadText(c.home.Abs(c.Prompt), maxPromptFile)
		if err != nil {
			return nil, c.errorf("the agent's prompt cannot be read: %w", err)
		}
		p.instructions = new(strings.ReplaceAll(string(text), "\r\n", "\n"))
	}
	if c.Tools != "" {
		text, err := trace.ReadText(c.home.Abs(c.Tools), maxPromptFile)
		if err == nil {
			p.tools, err = wire.ParseTools(text)
			p.tools = append([]wire.Tool{}, p.tools...)
		}
		if err != nil {
			return nil, c.errorf("the agent's tools in %s cannot be read: %w", c.Tools, err)
		}
	}
	if c.Protocol != "" {
		var err error
		if p.protocol, err = wire.Lookup(c.Protocol); err != nil {
			return nil, c.errorf("%w", err)
		}
	}
	return p, nil
}

// target returns the protocol in which to ask for what was recorded in from. A
// model's family chooses it only when that is another maker's than the recorded model's.
func (c *candidate) target(from *wire.Conversation) *wire.Protocol {
	p, recorded := c.prompt.protocol, wire.ProtocolFor(from.Request.Model)
	if p == nil || c.Protocol == "" && (p == recorded || p.Provider == from.Protocol.Provider) {
		return from.Protocol
	}
	return p
}

// apply returns a recorded request as the candidate would send it, and what a
// change of protocol could not carry.
func (c *candidate) apply(recorded, before *wire.Conversation) (_ *wire.Conversation, dropped []string, err error) {
	p, now := c.prompt, recorded
	if to := c.target(recorded); to != recorded.Protocol {
		var r trace.Request
		if r, dropped, err = wire.Translate(recorded, to); err != nil {
			return nil, nil, err
		}
		r.Model = recorded.Request.Model
		now = to.Read(r, before)
	}
	r := now.Request
	changed := p.instructions != nil && !sameText(*p.instructions, recorded.Instructions())
	if changed {
		r = now.WithInstructions(ending(*p.instructions, recorded.Instructions()))
	}
	if !changed && p.tools == nil && p.model == "" && p.params == nil {
		return now, dropped, nil
	}
	if p.tools != nil {
		r = now.Protocol.WithTools(r, p.tools)
	}
	r.Model, r.Params = cmp.Or(p.model, r.Model), mergeParams(r.Params, p.params)
	return now.Protocol.Read(r, before), dropped, nil
}

// sameText disregards what editors do to a file: line endings, and white space at its end.
func sameText(file, recorded string) bool {
	return file == recorded || strings.TrimSpace(file) == strings.TrimSpace(strings.ReplaceAll(recorded, "\r\n", "\n"))
}

// ending gives the file the recorded text's line endings and last white space,
// so that a diff shows the edit alone.
func ending(file, recorded string) string {
	const space = " \t\r\n"
	if file = strings.TrimRight(file, space); strings.Contains(recorded, "\r\n") {
		file = strings.ReplaceAll(file, "\n", "\r\n")
	}
	if file == "" {
		return ""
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
		if merged[name] = next; value.Type == gjson.Null || next == nil {
			delete(merged, name)
		}
	}
	if len(merged) == 0 {
		return nil
	}
	out, _ := json.Marshal(merged) // every member is valid JSON already
	return out
}

// roles says which of a recording's system prompts the candidate stands for,
// given how many requests each has. That is the one most like its own or, if
// none is, the busiest; and every other that is mostly the same text, as those
// of one agent are when they hold the time.
func (p *prompt) roles(texts []string, requests map[string]int) map[string]bool {
	const alike = 0.6
	similarity := func(a, b string) float64 { return diff.Similarity(trace.String(a), trace.String(b)) }
	main := slices.MaxFunc(texts, func(a, b string) int { return requests[a] - requests[b] })
	if len(texts) == 1 {
		return map[string]bool{main: true}
	}
	if p.instructions != nil {
		score := map[string]float64{}
		for _, text := range texts {
			score[text] = similarity(text, *p.instructions)
		}
		if best := slices.MaxFunc(texts, func(a, b string) int { return cmp.Compare(score[a], score[b]) }); score[best] >= alike {
			main = best
		}
	}
	roles := map[string]bool{}
	for _, text := range texts {
		roles[text] = text == main || similarity(text, main) >= alike && (p.instructions == nil || !sameText(*p.instructions, main) || digitsApart(text, main))
	}
	return roles
}

// digitsApart reports whether two texts differ in digits alone.
func digitsApart(a, b string) bool {
	letters := func(r rune) rune {
		if r >= '0' && r <= '9' {
			return -1
		}
		return r
	}
	return strings.Map(letters, a) == strings.Map(letters, b)
}
