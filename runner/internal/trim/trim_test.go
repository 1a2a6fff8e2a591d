package trim

import (
	"strings"
	"testing"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

func TestADiffKeepsTheResultsThatMatterMost(t *testing.T) {
	read := func(size int) *trace.Decision {
		return &trace.Decision{Result: &trace.Result{Content: trace.String(strings.Repeat("x", size-2)), From: trace.FromRecording}}
	}
	rows := []struct {
		why     string
		line    diff.Line
		omitted int
	}{
		{"an unchanged read gives way to a later difference", diff.Line{Op: diff.Same, Old: read(budget / 3), New: read(budget / 3)}, budget / 3},
		{"a difference that could never fit", diff.Line{Op: diff.Added, New: read(2 * budget)}, 2 * budget},
		{"a difference that fits", diff.Line{Op: diff.Added, New: read(budget / 2)}, 0},
		{"a small unchanged read", diff.Line{Op: diff.Same, Old: read(100), New: read(100)}, 0},
	}
	var lines []diff.Line
	for _, row := range rows {
		lines = append(lines, row.line)
	}
	for i, line := range Results(lines) {
		row, result := rows[i], line.New.Result
		if line.New.ResultOmitted != row.omitted || (string(result.Content) == "null") != (row.omitted > 0) || result.From == "" {
			t.Errorf("%s: %d bytes are left out, and the result is %.20s from %q", row.why, line.New.ResultOmitted, result.Content, result.From)
		}
		if len(row.line.New.Result.Content) < 100 {
			t.Errorf("%s: the trace's own result was changed", row.why)
		}
	}
}
