package suite

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/toolrules"
	"github.com/retake/retake/suite/internal/yamledit"
	"github.com/retake/retake/suite/trace"
)

// ProposeEffects is ProposeRules for one trace.
func (e *Editor) ProposeEffects(t *trace.Trace) (added []string) { return e.ProposeRules(t) }

// ProposeRules gives each tool that the traces call or offer, and the manifest lacks, a line that is
// marked as a proposal: its effect, a write's prose arguments, and "match: nearest" for a read of a
// query in prose. It completes a line that is still so marked. It returns the names of the tools whose
// rules it added or changed.
func (e *Editor) ProposeRules(traces ...*trace.Trace) (changed []string) {
	tools, hints := toolrules.Tools(traces...)
	var lacking []*toolrules.Tool
	for _, tool := range tools {
		before, declared := e.loaded.Rules.Tools[tool.Name]
		if !declared {
			lacking = append(lacking, tool)
			continue
		}
		// A proposal is only an offer. If the line cannot be edited, it stays as it is.
		_ = e.completeRule(tool, hints)
		if !reflect.DeepEqual(before, e.loaded.Rules.Tools[tool.Name]) {
			changed = append(changed, tool.Name)
		}
	}
	for _, tool := range lacking {
		if !e.queued.hasTool[tool.Name] {
			e.queued.tools = append(e.queued.tools, yamledit.Text(tool.Name), newRule(tool, hints))
			e.queued.hasTool[tool.Name] = true
			changed = append(changed, tool.Name)
		}
	}
	slices.Sort(changed)
	return changed
}

func newRule(tool *toolrules.Tool, hints toolrules.Hints) *yaml.Node {
	effect, why := tool.Effect(hints)
	rule := yamledit.Flow(yamledit.Mapping(yamledit.Text("effect"), yamledit.Text(string(effect))))
	reasons := []string{why}
	prose := tool.ProseArguments()
	switch {
	case len(prose) == 0:
	case effect == trace.EffectWrite:
		rule.Content = append(rule.Content, yamledit.Text("text"), yamledit.Texts(prose))
		for _, path := range prose {
			reasons = append(reasons, proseReason(path))
		}
	case effect == trace.EffectRead:
		rule.Content = append(rule.Content, yamledit.Text("match"), yamledit.Text("nearest"))
		reasons = append(reasons, proseQueryReason)
	}
	rule.LineComment = proposedMark + strings.Join(reasons, reasonSeparator)
	return rule
}

const proseQueryReason = "its query is prose"

func proseReason(path string) string { return path + " is prose" }

// completeRule adds what new calls show to a line that is still marked as a proposal. The line's
// comment lists what was proposed before, so that what the user took out does not come back.
func (e *Editor) completeRule(tool *toolrules.Tool, hints toolrules.Hints) error {
	comment, isProposal := strings.CutPrefix(lookUp(e.loaded.root, toolKeys(tool)).LineComment, proposedMark)
	if !isProposal || len(tool.Calls) == 0 {
		return nil
	}
	reasons := strings.Split(strings.TrimSpace(comment), reasonSeparator)
	if err := e.reviseEffect(tool, hints, reasons[0]); err != nil {
		return err
	}
	effect := e.loaded.Rules.Effect(tool.Name)
	for _, path := range tool.ProseArguments() {
		var err error
		switch {
		case effect == trace.EffectWrite && !slices.Contains(reasons, proseReason(path)):
			_, err = e.ProposeItems(toolKeys(tool, "text"), []string{path}, proseReason(path))
		case effect == trace.EffectRead && !slices.Contains(reasons, proseQueryReason):
			_, err = e.ProposeValue(toolKeys(tool, "match"), "nearest", proseQueryReason)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reviseEffect proposes the effect anew if the new calls overturn the old reason, and the user kept the old effect.
func (e *Editor) reviseEffect(tool *toolrules.Tool, hints toolrules.Hints, oldReason string) error {
	oldEffect := e.loaded.Rules.Effect(tool.Name)
	isFirstCall := oldReason == toolrules.NotCalled && oldEffect == trace.EffectWrite
	didMoreThanFetch := oldReason == toolrules.OnlyGets && oldEffect == trace.EffectRead && tool.MayHaveWritten
	if !isFirstCall && !didMoreThanFetch {
		return nil
	}
	effect, why := tool.Effect(hints)
	keys := toolKeys(tool, "effect")
	if err := e.put(keys, yamledit.Text(string(effect))); err != nil {
		return err
	}
	return e.editComment(keys, func(line string) string { return strings.Replace(line, oldReason, why, 1) })
}

// toolKeys leads from the top of the manifest to a tool's rule, or to a key in it.
func toolKeys(tool *toolrules.Tool, key ...string) []string {
	return append([]string{"tools", tool.Name}, key...)
}

// Sender helps to choose, among calls that run at once, the one that sent the request h.
// It returns a test for the likely senders, or nil if any call may have sent h.
func Sender(rules *trace.Rules, h *trace.HTTP) func(*trace.Call) bool {
	return toolrules.Sender(rules, h)
}
