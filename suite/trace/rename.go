package trace

import (
	"bytes"
	"maps"
	"slices"
)

// Name returns the name that a tool has now, following each rule's Was. Calls are keyed, and decisions listed, under
// that name, whichever one the model used.
func (r *Rules) Name(tool string) string {
	name := tool
	for range len(r.Tools) {
		next := r.renamedTo(name)
		if next == "" {
			return name
		}
		name = next
	}
	return tool // the names form a circle
}

func (r *Rules) renamedTo(tool string) string {
	for name, rule := range r.Tools {
		if rule.Was == tool && tool != "" {
			return name
		}
	}
	return ""
}

// Tool returns a tool's rule, under its present or a former name. It is the zero rule if there is none.
func (r *Rules) Tool(tool string) ToolRule { return r.Tools[r.Name(tool)] }

// FormerNames returns the names that a tool had before its present one, latest first.
func (r *Rules) FormerNames(tool string) (names []string) {
	name := r.Name(tool)
	if r.shown != nil && r.shown.renamedFrom[name] != "" {
		name = r.shown.renamedFrom[name]
		names = append(names, name)
	}
	for was := r.Tools[name].Was; was != "" && !slices.Contains(names, was); was = r.Tools[was].Was {
		names = append(names, was)
	}
	return names
}

// adoptRenames gives each tool of a take that has no rule the rule of the recorded tool that it replaces, if its
// requests show which one that is.
func (r *Rules) adoptRenames(recorded map[string][]*Step, take *Trace) {
	sent := r.eventsByTool(take)
	for _, tool := range slices.Sorted(maps.Keys(sent)) {
		if _, declared := r.Tools[tool]; declared || recorded[tool] != nil {
			continue
		}
		var candidates []string
		for old, events := range recorded {
			if sent[old] == nil && !offers(take, old) && r.repeats(sent[tool], events, &Call{Tool: old}) {
				candidates = append(candidates, old)
			}
		}
		if len(candidates) != 1 {
			continue
		}
		rule := r.Tools[candidates[0]]
		rule.Was = "" // no rule says that the two are one, so the new name is still shown
		tools := map[string]ToolRule{tool: rule}
		maps.Copy(tools, r.Tools)
		r.Tools = tools
		r.shown.renamedFrom[tool] = candidates[0]
	}
}

// offers reports whether a tool's name is among the tool definitions that a run gave a model, in any protocol.
func offers(t *Trace, tool string) bool {
	name := String(tool)
	return slices.ContainsFunc(t.Steps, func(s *Step) bool {
		return s.Model != nil && bytes.Contains(s.Model.Request.Tools, name)
	})
}

// repeats reports whether sent holds one of the recorded events, and nothing new that may write. Both are compared
// under the rule of the call's tool.
func (r *Rules) repeats(sent, recorded []*Step, call *Call) bool {
	known := map[string]bool{}
	for _, s := range recorded {
		known[r.eventKey(s, call)] = true
	}
	repeated := false
	for _, s := range sent {
		switch {
		case s.HTTP != nil && s.HTTP.Grant() != "": // any tool may be the first to log in
		case known[r.eventKey(s, call)]:
			repeated = true
		case r.mayWrite(s):
			return false
		}
	}
	return repeated
}
