package audit

import (
	"slices"
	"strings"

	"github.com/retake/retake/suite/trace"
)

// checkVariables finds the credentials that a recording's tools had and a replay's would lack. Many a tool stops at
// that, before it sends the request that the recording could answer.
func (a *audit) checkVariables(t *trace.Trace) {
	if len(a.suite.Agent.Command) == 0 {
		return // no tool runs
	}
	for _, name := range t.Variables {
		if !a.isSet(name) && !slices.Contains(a.unset, name) {
			a.unset = append(a.unset, name)
			a.advise("variables that are not set here, and that held a tool's credential in a recording",
				"set each, in the CI job too; a replay needs only a made-up value of the same form", name)
		}
	}
}

func (a *audit) isSet(name string) bool {
	hasValue := func(pair string) bool {
		value, isNamed := strings.CutPrefix(pair, name+"=")
		return isNamed && value != "" // a job without the secret has the variable, empty
	}
	return a.suite.Agent.Env[name] != "" || slices.ContainsFunc(a.machine.Environ, hasValue)
}
