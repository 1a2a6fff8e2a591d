package suite

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// ProposeEffects gives each tool that the trace calls or offers, and the
// manifest lacks, a line that is marked as a proposal. It returns their names.
func (e *Editor) ProposeEffects(t *trace.Trace) (added []string) {
	hints := readOnlyHints(t)
	for _, tool := range toolsOf(t) {
		const queued = "\x00tool " // no path starts like this
		if _, declared := e.loaded.Rules.Tools[tool]; declared || e.waiting[queued+tool] {
			continue
		}
		effect, why := propose(tool, hints)
		rule := mappingNode(yaml.FlowStyle, textNode("effect"), textNode(string(effect)))
		rule.LineComment = "# proposed: " + why
		e.tools, e.waiting[queued+tool] = append(e.tools, textNode(tool), rule), true
		added = append(added, tool)
	}
	return added
}

// Sender returns a test of whether a call is of the kind that sends h, or nil where any may be. A request that writes
// most likely comes from a tool that does; credited to a read beside it, it would not gate.
func Sender(rules *trace.Rules, h *trace.HTTP) func(*trace.Call) bool {
	if rules.RequestEffect(h, nil) != trace.EffectWrite {
		return nil
	}
	return func(c *trace.Call) bool {
		effect := rules.Tools[c.Tool].Effect
		if effect == "" { // as in a first recording
			effect, _ = propose(c.Tool, nil)
		}
		return effect == trace.EffectWrite
	}
}

// toolsOf leaves out what has an effect without being declared: a provider's
// own tools, and an RPC within a call. It takes in tools that were only offered,
// since a candidate that tries such a read must not be charged with a write.
func toolsOf(t *trace.Trace) (tools []string) {
	var offered trace.JSON
	providers := map[string]bool{"": true}
	for _, s := range t.Steps {
		switch {
		case s.Call != nil && s.Call.Provider:
			providers[s.Call.Tool] = true
		case s.Call != nil:
			tools = append(tools, s.Call.Tool)
		case s.RPC != nil && (t.Step(s.Parent) == nil || t.Step(s.Parent).Call == nil):
			if tool, _, ok := s.RPC.Tool(); ok {
				tools = append(tools, tool)
			}
		case s.Model != nil && !bytes.Equal(offered, s.Model.Request.Tools):
			offered = s.Model.Request.Tools
			if p, err := wire.Lookup(s.Model.Protocol); err == nil {
				for _, tool := range p.Tools(s.Model.Request) {
					if tool.Schema != nil {
						tools = append(tools, tool.Name)
					}
				}
			}
		}
	}
	for i, tool := range tools {
		tools[i] = strings.ToValidUTF8(tool, "\uFFFD")
	}
	slices.Sort(tools)
	return slices.DeleteFunc(slices.Compact(tools), func(tool string) bool { return providers[tool] })
}

// readOnlyHints returns what MCP servers say about their tools. Where two disagree, the tool writes.
func readOnlyHints(t *trace.Trace) map[string]bool {
	hints := map[string]bool{}
	for _, s := range t.Steps {
		if s.RPC == nil || s.RPC.Method != "tools/list" {
			continue
		}
		for _, tool := range gjson.GetBytes(s.RPC.Result, "tools").ForEach {
			if name, hint := tool.Get("name").Str, tool.Get("annotations.readOnlyHint"); hint.IsBool() {
				earlier, seen := hints[name]
				hints[name] = hint.Bool() && (earlier || !seen)
			}
		}
	}
	return hints
}

// propose errs toward a write: a write that is taken for a read would stop gating.
func propose(tool string, hints map[string]bool) (effect trace.Effect, why string) {
	const (
		// reading verbs count at the start of a name, and searching ones anywhere.
		searching = " get search lookup fetch retrieve "
		reading   = searching + "list find read describe show view count calculate "
		// Writing verbs count anywhere; those that are also nouns, only before the reading verb.
		writing = " and or then create delete remove update add insert upsert write send cancel save edit modify submit execute " +
			"approve reject publish deploy reset clear pop consume lock acquire claim mark replace set put destroy drop purge "
		alsoNouns = " book order pay post charge refund transfer run reserve schedule start stop close open move upload push commit merge "
	)
	in := func(list string) func(string) bool {
		return func(word string) bool { return strings.Contains(list, " "+word+" ") }
	}
	// Clients often put the server's name before a tool's.
	readOnly, hinted := hints[tool]
	for i := 0; i < len(tool) && !hinted; i++ {
		if strings.IndexByte("_-./:", tool[i]) >= 0 {
			readOnly, hinted = hints[tool[i+1:]]
		}
	}
	own := strings.ReplaceAll(tool, "__", ".")
	words := wordsOf(own[strings.LastIndexAny(own, "./:")+1:])
	verb := slices.IndexFunc(words, in(searching))
	if len(words) > 0 && in(reading)(words[0]) {
		verb = 0
	}
	switch {
	case hinted && !readOnly:
		return trace.EffectWrite, "its server says that it writes"
	case slices.ContainsFunc(words, in(writing)), slices.ContainsFunc(words[:max(verb, min(len(words), 1))], in(alsoNouns)):
		return trace.EffectWrite, "its name suggests that it writes"
	case readOnly:
		return trace.EffectRead, "its server says that it only reads"
	case verb >= 0:
		return trace.EffectRead, "its name suggests that it only reads"
	case slices.Equal(words, []string{"think"}):
		return trace.EffectNone, "its name suggests that it does nothing"
	}
	return trace.EffectWrite, "change it to read if it changes nothing"
}

// wordsOf splits snake_case, kebab-case and camelCase.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
