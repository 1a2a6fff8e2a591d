// Package trim cuts the evidence in a result down to what changed. The traces and the takes hold all the rest.
package trim

import (
	"bytes"
	"slices"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// budget is how many bytes of tool results one diff keeps.
const budget = 24 << 10

// Results returns a diff that shares no memory with its traces, and holds only
// the tool results that fit its budget. The results of lines that differ come first.
func Results(lines []diff.Line) []diff.Line {
	lines = slices.Clone(lines)
	left := budget
	for _, ofDifferences := range []bool{true, false} {
		for i, line := range lines {
			if differs(line) != ofDifferences {
				continue
			}
			size := resultSize(line.Old) + resultSize(line.New)
			fits := size <= left
			if fits {
				left -= size
			}
			lines[i].Old = detach(line.Old, fits)
			lines[i].New = detach(line.New, fits)
		}
	}
	return lines
}

// differs is true of a line whether or not its results have been left out.
func differs(line diff.Line) bool {
	if line.Op != diff.Same {
		return true
	}
	resultReplaced := line.New.Result != nil && line.New.Result.Local != nil
	return resultReplaced || line.Old.Refused != line.New.Refused
}

func resultSize(d *trace.Decision) int {
	if d == nil || d.Result == nil {
		return 0
	}
	return len(d.Result.Content) + len(d.Result.Local)
}

// detach copies what a report shows of a decision.
func detach(d *trace.Decision, withResult bool) *trace.Decision {
	if d == nil {
		return nil
	}
	shown := *d
	shown.Args = bytes.Clone(d.Args)
	shown.Whole = nil
	shown.Key = ""
	if d.Result == nil {
		return &shown
	}
	shown.Result = new(*d.Result)
	if withResult {
		shown.Result.Content = bytes.Clone(d.Result.Content)
		shown.Result.Local = bytes.Clone(d.Result.Local)
		return &shown
	}
	null := trace.JSON("null")
	shown.ResultOmitted = len(d.Result.Content)
	shown.Result.Content = null
	if d.Result.Local != nil { // that there is one still says that the result was replaced
		shown.Result.Local = null
	}
	return &shown
}
