package runner

import (
	"github.com/retake/retake/runner/internal/accept"
	"github.com/retake/retake/runner/internal/outcome"
	"github.com/retake/retake/runner/verdict"
)

// A takePolicy says whether takes are kept for "retake accept".
type takePolicy int

const (
	keepTakes takePolicy = iota
	discardTakes
)

// keep saves the take that stands for a case, unless it only repeats its recording, and puts its digest in the report.
func (s *session) keep(report *caseReport, c *openCase, t *outcome.Take) {
	repeatsFix := report.Locked && report.Outcome == verdict.Fixed && report.Diff == nil &&
		report.Files == nil && report.State == nil
	decidesAsRecorded := report.Outcome == verdict.Same || repeatsFix
	// A take that only matched the base has answers that no model gave to its requests.
	if report.AsOnBase || (decidesAsRecorded && t.LiveFrom == 0) {
		accept.Discard(s.scratch, c.Name)
		return
	}
	digest, err := accept.Save(s.scratch, s.suite, c.Case, t.Trace, t.Redactor)
	if err != nil {
		// The verdict has been paid for, and stands without the file.
		report.Notes = append(report.Notes, err.Error()+".")
		report.warnings = append(report.warnings, "A take could not be kept, so it cannot be accepted.")
		return
	}
	report.Take = digest
}
