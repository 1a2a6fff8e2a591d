package runner

import (
	"cmp"

	"github.com/retake/retake/runner/internal/environ"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// Redactor returns the redactor of a suite, which may be nil. It also knows the
// values of the variables whose names say that they are secrets.
func Redactor(s *suite.Suite, variables []string) *trace.Redactor {
	s = cmp.Or(s, &suite.Suite{})
	r := trace.NewRedactor(s.Redaction)
	environ.LearnSecrets(r, variables)
	environ.LearnSecrets(r, environ.Map(s.Agent.Env).Pairs())
	return r
}
