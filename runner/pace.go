package runner

import (
	"runtime"

	"github.com/retake/retake/runner/internal/pace"
	"github.com/retake/retake/suite"
)

// These bound how many cases run at once while they wait for a live model.
const (
	mostPrompts  = 256
	mostCommands = 64
)

// workers returns how many cases may be at work at once.
func (s *session) workers() int {
	if s.Jobs > 0 {
		return s.Jobs
	}
	// Even without a model, a take often waits for a process to start.
	return min(2*runtime.NumCPU(), 16)
}

// crowd returns what paces the cases of one agent. Commands that share the
// checkout may disturb one another, so no more of them run than are at work.
func (s *session) crowd(agent suite.Agent) *pace.Crowd {
	workers := s.workers()
	switch {
	case s.Jobs > 0:
		return pace.NewCrowd(s.Jobs, s.Jobs)
	case len(agent.Command) == 0:
		return pace.NewCrowd(workers, mostPrompts)
	case s.suite.Workspace != "":
		return pace.NewCrowd(workers, mostCommands)
	}
	return pace.NewCrowd(workers, workers)
}
