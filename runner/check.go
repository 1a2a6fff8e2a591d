package runner

import (
	"slices"
	"time"

	"github.com/retake/retake/runner/internal/audit"
	"github.com/retake/retake/suite"
)

// A Finding is one thing that Check found wrong.
type Finding struct {
	// Blocks says that the suite cannot replay; otherwise this is advice.
	Blocks bool
	// Text says what is wrong, and where if that is one place.
	Text string
	// Subjects are the cases, tools or files that it is true of.
	Subjects []string
	// Fix is empty where Text already says what to do.
	Fix string
}

// Check says whether the suite is fit to replay, and this machine to run it.
// It starts no agent and reaches no network. What blocks comes first.
func Check(s *suite.Suite, o Options, now time.Time) []Finding {
	machine := audit.Machine{Now: now, Isolation: o.Isolation, CanSeal: CanSeal}
	machine.Environ = slices.Concat(o.Environ, o.DotEnv)
	var findings []Finding
	for _, finding := range audit.Check(s, Redactor(s, o.Environ), machine) {
		findings = append(findings, Finding(finding))
	}
	return findings
}
