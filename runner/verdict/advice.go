package verdict

import (
	"fmt"

	"github.com/retake/retake/suite/trace"
)

// gates reports whether a default gate applies to the case, and to a tool of it. tool may be "". An open failure and
// a case with "compare: expect" gate on their expectations alone.
func (j *judgement) gates(gate trace.Gate, tool string) bool {
	return j.comparesWithRecording() && !j.c.Skips(gate) && !j.rules.Skips(gate, tool)
}

// toolOf returns the tool whose rule covers a decision, or "" for a request.
func toolOf(d *trace.Decision) string {
	if d.Kind == trace.KindRequest {
		return ""
	}
	return d.Tool
}

// skipAdvice gives the manifest line that switches a gate off for a tool or, if tool is "", for the case.
func (j *judgement) skipAdvice(gate trace.Gate, tool string) string {
	if tool == "" {
		return fmt.Sprintf(`to stop checking this, give the case "skip: [%s]" in the manifest`, gate)
	}
	return fmt.Sprintf(`to stop checking this, give the tool %s "skip: [%s]" in the manifest`, tool, gate)
}
