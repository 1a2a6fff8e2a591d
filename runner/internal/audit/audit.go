// Package audit is "retake check": it reads a suite and its traces, and lists
// what would keep them from replaying or from catching a regression.
package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A Finding is one thing that is wrong. runner.Finding describes its fields.
type Finding struct {
	Blocks   bool
	Text     string
	Subjects []string
	Fix      string
}

// A Machine is what an audit needs to know of where the suite would run.
type Machine struct {
	Now time.Time
	// Isolation is "auto", "required" or "off".
	Isolation string
	// CanSeal says why an agent's network cannot be sealed, or returns nil.
	CanSeal func() error
	// Environ holds the variables that the agent can find, as NAME=value pairs.
	Environ []string
}

// An audit is one pass over a suite. It holds one trace at a time.
type audit struct {
	suite    *suite.Suite
	redactor *trace.Redactor
	machine  Machine
	tools    *inventory
	findings []Finding
	// unset holds the variables that have been reported as not set.
	unset []string
}

// Check returns the findings about a suite, those that block first.
func Check(s *suite.Suite, redactor *trace.Redactor, machine Machine) []Finding {
	a := &audit{suite: s, redactor: redactor, machine: machine, tools: newInventory()}
	a.checkAgent()
	if _, err := s.Select(nil); err != nil {
		a.block(err.Error(), "")
	}
	for _, c := range s.Cases {
		a.checkCase(c)
	}
	a.checkBalance()
	a.checkExpectations()
	a.checkToolCoverage()
	a.checkSideEffects()
	a.checkOrphans()
	a.checkAnswers()
	a.checkIsolation()

	var blocking, advice []Finding
	for _, finding := range a.findings {
		if finding.Blocks {
			blocking = append(blocking, finding)
		} else {
			advice = append(advice, finding)
		}
	}
	return append(blocking, advice...)
}

func (a *audit) block(text, fix string, subjects ...string) {
	a.add(Finding{Blocks: true, Text: text, Fix: fix, Subjects: subjects})
}

func (a *audit) advise(text, fix string, subjects ...string) {
	a.add(Finding{Text: text, Fix: fix, Subjects: subjects})
}

// add joins the subjects of findings that say the same.
func (a *audit) add(finding Finding) {
	finding.Text = a.redactor.Text(finding.Text)
	i := slices.IndexFunc(a.findings, func(earlier Finding) bool { return earlier.Text == finding.Text })
	if i < 0 {
		a.findings = append(a.findings, finding)
		return
	}
	a.findings[i].Subjects = append(a.findings[i].Subjects, finding.Subjects...)
}

// at returns a text that starts with a position in the manifest.
func (a *audit) at(line int, format string, args ...any) string {
	return fmt.Sprintf("%s:%d: %s", a.suite.Path, line, fmt.Sprintf(format, args...))
}
