// Package gateway stands between one take and the world. While recording it
// passes everything on and keeps a trace. In a replay it answers from the tape
// or the pinned model, and from nothing else. It owns the verdict on what went
// wrong, because frameworks swallow errors and exit 0.
package gateway

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/internal/volatile"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Config describes one take, or one recording.
type Config struct {
	Suite *suite.Suite
	// Case is the case's name, for the commands that a problem suggests.
	Case string
	// Recording is nil while recording.
	Recording *tape.Recording
	Input     []string
	Live      *live.Client
	Redactor  *trace.Redactor
	Volatile  volatile.Rules
	// Take numbers the takes of a case, from 1. Each has its own saved answers.
	Take int
	// LiveFrom is the first recorded step whose answer must not be served, or 0.
	LiveFrom int
	// Fresh asks the live model even where an answer is saved.
	Fresh    bool
	MaxSteps int
	// Traffic is how completely this run's connections are seen. It is empty for a prompt.
	Traffic trace.Traffic
	// Computed marks recorded calls whose local result goes to the model as it is.
	Computed map[int]bool
	// StartServer starts an MCP server for a recording.
	StartServer func(context.Context, *Session, Server) (*sandbox.Process, error)
}

// These end an agent that floods the gateway with anything but model requests.
const (
	maxEvents     = 20000
	maxEventBytes = 128 << 20
)

// A Session is the state of one take. It is safe for concurrent use.
type Session struct {
	Config
	rules   *trace.Rules
	started time.Time
	done    chan struct{}
	parser  wire.Parser

	mu               sync.Mutex
	log              wire.Log
	tape             *tape.Tape // nil while recording
	take             verdict.Take
	requests, events int
	providerAsked    bool // for something other than a model's answer
	eventBytes       int
	repeats          map[string]int  // live questions, by digest
	givenUp          map[string]bool // those that the agent did not wait for, and has not asked again
	asked            map[*wire.Protocol]live.Question
	calls            map[int]*call // by step of the take
	// conversations are those that a command with several turns asked about.
	conversations []*wire.Conversation
	// played counts the steps of a prompt's earlier turns.
	played int
	// substitutes are the results that replace the agent's own in every later request.
	substitutes map[string]*trace.Result
	tools       map[verdict.ToolUse]int
	// streams counts the answers under way in which a tool call has begun.
	streams   int
	settled   *sync.Cond
	failures  []failure
	waiting   int // live requests under way
	waitStart time.Time
	waited    time.Duration
	mcp       mcpState
	runs      []*run // of wrapped functions, while recording
}

// New starts a session.
func New(config Config) *Session {
	s := &Session{
		Config: config, rules: &config.Suite.Rules, started: time.Now(), done: make(chan struct{}),
		repeats: map[string]int{}, givenUp: map[string]bool{}, calls: map[int]*call{}, substitutes: map[string]*trace.Result{}, tools: map[verdict.ToolUse]int{},
	}
	s.settled, s.Redactor = sync.NewCond(&s.mu), config.Redactor.Clone()
	s.log.Trace = &trace.Trace{Source: "record", Time: s.started.UTC().Truncate(time.Second), Input: config.Input, Traffic: config.Traffic}
	if r := config.Recording; r != nil {
		// A take lives in the recorded world: it has that world's time, and sees no traffic that the recording did not.
		s.tape, s.log.Trace.Source, s.log.Trace.Time = r.Play(), "take", r.Trace.Time
		if s.log.Trace.Traffic = r.Trace.Traffic; config.Traffic == trace.TrafficProxy && r.Trace.Traffic != "" {
			s.log.Trace.Traffic = trace.TrafficProxy
		}
		s.Volatile.Then = r.Trace.Time
	}
	return s
}

// Done is closed once the session has ended the take, which should then be killed.
func (s *Session) Done() <-chan struct{} { return s.done }

// End ends the take with a fault, unless it has already ended.
func (s *Session) End(fault trace.Fault, detail string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(fault, detail)
}

func (s *Session) end(fault trace.Fault, detail string) {
	if !s.ended() {
		s.log.Trace.End.Fault, s.log.Trace.End.Detail = fault, detail
		close(s.done)
	}
}

func (s *Session) ended() bool { return s.log.Trace.End.Fault != "" }

// Stop ends the take with a problem that is no fault of the agent's.
func (s *Session) Stop(p verdict.Problem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop(p)
}

func (s *Session) stop(p verdict.Problem) {
	if !s.ended() {
		s.problem(p)
		s.end(trace.Stopped, p.Reason)
	}
}

// problem lets the take go on, but nothing that it does from here can be held against it.
func (s *Session) problem(p verdict.Problem) {
	const most = 20
	if !slices.Contains(s.take.Problems, p) && len(s.take.Problems) < most {
		s.take.Problems = append(s.take.Problems, p)
	}
	s.take.BlindFrom = cmp.Or(s.take.BlindFrom, len(s.log.Trace.Steps)+1)
}

// Note adds a sentence to the take's report.
func (s *Session) Note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note(fmt.Sprintf(format, args...))
}

func (s *Session) note(text string) {
	const most = 50
	if text != "" && !slices.Contains(s.take.Notes, text) && len(s.take.Notes) < most {
		s.take.Notes = append(s.take.Notes, text)
	}
}

func (s *Session) warn(text string) {
	const most = 50
	if len(s.take.Warnings) < most && !slices.Contains(s.take.Warnings, text) {
		s.take.Warnings = append(s.take.Warnings, text)
	}
}

func (s *Session) account(tool string, how verdict.Handling) {
	s.tools[verdict.ToolUse{Tool: tool, Handling: how}]++
}

// admit counts a model request, and reports whether the take may go on.
func (s *Session) admit() bool {
	if s.requests++; s.requests > s.MaxSteps {
		s.end(trace.Looped, fmt.Sprintf("the agent reached the ceiling of %d model requests (max_steps)", s.MaxSteps))
	}
	return !s.ended()
}

// Waited is the time spent waiting for live models, which is not the agent's.
func (s *Session) Waited() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting > 0 {
		return s.waited + time.Since(s.waitStart)
	}
	return s.waited
}

// outside runs f, which waits for a live model, without the lock.
func (s *Session) outside(f func()) {
	if s.waiting++; s.waiting == 1 {
		s.waitStart = time.Now()
	}
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		if s.waiting--; s.waiting == 0 {
			s.waited += time.Since(s.waitStart)
		}
	}()
	f()
}

// Reached reports whether the agent has sent anything to a model provider.
func (s *Session) Reached() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests > 0 || s.providerAsked
}

// Finish returns the take. No request may be under way. Its trace is not yet
// redacted: s.Redactor, which has learned from the take, does that.
func (s *Session) Finish(output string) *verdict.Take {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tape == nil {
		s.finishRecording()
	} else {
		s.finishCalls()
		s.take.Unheard = s.unheard()
	}
	t := s.log.Finish()
	t.End.Output, t.End.Millis = output, time.Since(s.started).Milliseconds()
	s.take.Trace, s.take.GaveUp = t, len(s.givenUp) > 0
	for _, use := range slices.SortedFunc(maps.Keys(s.tools), func(a, b verdict.ToolUse) int {
		return cmp.Or(cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Handling, b.Handling))
	}) {
		use.Tool, use.Calls = s.Redactor.Text(use.Tool), s.tools[use]
		s.take.Tools = append(s.take.Tools, use)
	}
	for i, p := range s.take.Problems {
		s.take.Problems[i].Reason = s.Redactor.Text(p.Reason)
	}
	for i, note := range s.take.Notes {
		s.take.Notes[i] = s.Redactor.Text(note)
	}
	for i, warning := range s.take.Warnings {
		s.take.Warnings[i] = s.Redactor.Text(warning)
	}
	s.take.Shaken = s.Redactor.Text(s.take.Shaken)
	return &s.take
}
