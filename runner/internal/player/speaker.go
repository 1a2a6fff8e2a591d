package player

import (
	"slices"

	"github.com/retake/retake/runner/internal/user"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A speaker is the user of a server: it has the turns, and answers requests for a tool's approval.
type speaker interface {
	// next returns the next turn, if there is one.
	next() (turn string, ok bool)
	// approve answers a request, if it can.
	approve(tool string) (approved, ok bool)
	// mark writes what was said into the run's trace.
	mark(*trace.Trace)
}

// said is what a speaker has said, and has yet to.
type said struct {
	turns, rest []string
	approvals   []trace.Approval
}

func (s *said) next() (string, bool) {
	if len(s.rest) == 0 {
		return "", false
	}
	turn := s.rest[0]
	s.rest = s.rest[1:]
	s.turns = append(s.turns, turn)
	return turn, true
}

func (s *said) mark(t *trace.Trace) {
	t.Input = slices.Concat(s.turns, s.rest)
	t.Approvals = s.approvals
}

// A liveSpeaker is the user of a recording. The tool would run for real, so only the next input can approve it.
type liveSpeaker struct{ said }

func (s *liveSpeaker) approve(tool string) (approved, ok bool) {
	if len(s.rest) == 0 || !user.IsBare(s.rest[0]) {
		return false, false
	}
	approved = user.StanceOf(s.rest[0]) == user.Agrees
	s.rest = s.rest[1:]
	s.approvals = append(s.approvals, trace.Approval{Turn: len(s.turns), Tool: tool, Approved: approved})
	return approved, true
}

// A recordedSpeaker is the user of a take.
type recordedSpeaker struct {
	said
	recording *trace.Trace
	rules     *trace.Rules
	// adds says that a request which the recording does not answer may be answered.
	adds bool
	// limit ends a server that asks without end, which no ceiling on model requests would.
	limit int
}

func newRecordedSpeaker(c *suite.Case, w *world.Replay) *recordedSpeaker {
	const approvalsPerAnswer = 10
	return &recordedSpeaker{
		said:      said{rest: w.Input},
		recording: w.Recording().Trace,
		rules:     &w.Suite.Rules,
		adds:      addsTurns(c),
		limit:     approvalsPerAnswer * w.MaxSteps,
	}
}

func (s *recordedSpeaker) approve(tool string) (approved, ok bool) {
	if len(s.approvals) == s.limit {
		return false, false
	}
	approval := user.Approve(s.recording, s.rules, tool, s.approvals)
	if approval.Added && !s.adds {
		return false, false
	}
	approval.Turn = len(s.turns)
	s.approvals = append(s.approvals, approval)
	return approval.Approved, true
}
