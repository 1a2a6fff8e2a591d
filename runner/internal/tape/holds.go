package tape

import (
	"bytes"
	"slices"
	"strings"

	"github.com/retake/retake/suite/trace"
)

// Holds reports whether a value is data of the recorded world: it came from the user, a model or a service.
func (r *Recording) Holds(value string) bool { return r.HeldBefore(len(r.Trace.Steps)+1, value) }

// HeldBefore is Holds for the part of the run before step n.
func (r *Recording) HeldBefore(n int, value string) bool {
	inText := func(text string) bool { return strings.Contains(text, value) }
	wanted := []byte(value)
	inStep := func(s *trace.Step) bool {
		switch {
		case s.Call != nil:
			return bytes.Contains(s.Call.Args, wanted)
		case s.HTTP != nil:
			return bytes.Contains(s.HTTP.Response, wanted)
		case s.RPC != nil:
			return bytes.Contains(s.RPC.Result, wanted)
		}
		return inText(s.Model.Text)
	}
	return slices.ContainsFunc(r.Trace.Input, inText) || slices.ContainsFunc(r.Trace.Steps[:n-1], inStep)
}
