package world

import "github.com/retake/retake/suite/trace"

// Again returns the world for another play of the same take, with other input. The requests that r has answered get
// the same answers, so the play repeats r's up to the first turn that differs.
func (r *Replay) Again(input []string) *Replay {
	config := r.config
	config.Input = input
	config.Asker.Rewind()
	again := NewReplay(config)
	// All plays of a take learn its secrets, and where its requests go, together.
	again.Redactor = r.Redactor
	config.Asker.Redactor = r.Redactor
	again.routes = r.routes
	return again
}

// SoFar returns the trace of a prompt's take between two of its requests.
func (r *Replay) SoFar() *trace.Trace { return r.log.Trace }
