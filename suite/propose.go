package suite

import (
	"github.com/retake/retake/suite/internal/guess"
	"github.com/retake/retake/suite/internal/yamledit"
	"github.com/retake/retake/suite/trace"
)

// ProposeEffects gives each tool that the trace calls or offers, and the
// manifest lacks, a line that is marked as a proposal. It returns their names.
func (e *Editor) ProposeEffects(t *trace.Trace) (added []string) {
	tools, hints := guess.Tools(t)
	for _, tool := range tools {
		if _, declared := e.loaded.Rules.Tools[tool.Name]; declared || e.queued.hasTool[tool.Name] {
			continue
		}
		effect, why := guess.Effect(tool.Name, hints)
		rule := yamledit.Flow(yamledit.Mapping(yamledit.Text("effect"), yamledit.Text(string(effect))))
		rule.LineComment = "# proposed: " + why
		e.queued.tools = append(e.queued.tools, yamledit.Text(tool.Name), rule)
		e.queued.hasTool[tool.Name] = true
		added = append(added, tool.Name)
	}
	return added
}

// Sender helps to choose, among calls that run at once, the one that sent the request h.
// If h writes, it returns a test for a call of a tool that writes: credited to
// a read, the request would not gate. Otherwise it returns nil, as any call may have sent h.
func Sender(rules *trace.Rules, h *trace.HTTP) func(*trace.Call) bool {
	if rules.RequestEffect(h, nil) != trace.EffectWrite {
		return nil
	}
	return func(c *trace.Call) bool {
		effect := rules.Tools[c.Tool].Effect
		if effect == "" { // as in a first recording
			effect, _ = guess.Effect(c.Tool, nil)
		}
		return effect == trace.EffectWrite
	}
}
