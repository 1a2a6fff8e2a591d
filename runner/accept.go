package runner

import (
	"fmt"

	"github.com/retake/retake/runner/internal/accept"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// ErrNothingToAccept says that a case's recording already is its latest take.
var ErrNothingToAccept = accept.ErrUpToDate

// An Acceptance is a reviewed take that is fit to become its case's recording.
type Acceptance struct {
	// Path is where Keep writes it, from the manifest.
	Path string
	// Warnings name the results in it that no real tool gave.
	Warnings []string

	reviewed *accept.Take
}

// Review finds the take behind the judgement in dir, a scratch folder or a copy
// of one, and says why it cannot be accepted, if so. It writes nothing.
func Review(s *suite.Suite, c *suite.Case, judged *verdict.Case, dir string) (*Acceptance, error) {
	reviewed, err := accept.Review(s, c, judged, dir)
	if err != nil {
		return nil, fmt.Errorf("case %q: %w", c.Name, err)
	}
	return &Acceptance{Path: reviewed.Path, Warnings: reviewed.Warnings, reviewed: reviewed}, nil
}

// Keep makes the take the case's recording. It replaces a baseline's trace; a
// failure keeps its trace and is locked.
func (a *Acceptance) Keep(r *trace.Redactor) error {
	return a.reviewed.Write(a.Path, r)
}

// TakePath returns where a case's last take is kept below dir, a suite's
// scratch folder or a copy of it. Any name gives a file of its own, on any system.
func TakePath(dir, caseName string) string {
	return accept.TakePath(dir, caseName)
}

// TakeOrigin identifies the recording that a case's takes are made against,
// whichever line endings the checkout gave it.
func TakeOrigin(s *suite.Suite, c *suite.Case) (string, error) {
	return accept.Origin(s, c)
}
