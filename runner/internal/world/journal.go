// Package world is all that one take can see, and the log of what it did there. It knows no transport: a channel
// (package gateway or mcp) turns the agent's bytes into a call of a method here, and the answer back into bytes.
//
// There are two kinds of world, and the runner chooses one for each take. A Recording only logs, while its channels
// pass everything on to the real services. A Replay answers from an ordered list of sources, none of which is a real
// service. Both are safe for concurrent use.
package world

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Config is what both kinds of world need.
type Config struct {
	Suite *suite.Suite
	// Input holds the user's turns.
	Input    []string
	Redactor *trace.Redactor
	// MaxSteps is the ceiling on model requests.
	MaxSteps int
	// Traffic is how completely the agent's connections are seen. It is empty for a prompt.
	Traffic trace.Traffic
}

// These ceilings end an agent that floods Retake with anything but model requests.
const (
	maxEvents     = 20000
	maxEventBytes = 128 << 20
)

// A Journal is the part that both kinds of world have: the trace so far, the doubts about it, and how it ended.
type Journal struct {
	Config
	rules   *trace.Rules
	started time.Time
	done    chan struct{}

	// mu guards the rest, and the fields of the world that holds the Journal.
	mu        sync.Mutex
	log       wire.Log
	take      verdict.Take
	workspace workspaceState
	tools     map[verdict.ToolUse]int
	count     counts
	// streams counts the answers under way in which a tool call has begun. streamEnded is signalled when one ends.
	streams     int
	streamEnded *sync.Cond
	waits       stopwatch
}

type counts struct {
	// models counts model requests, and provider the other requests to a model's provider.
	models, provider int
	// events counts requests to services and RPCs, and eventBytes their size.
	events, eventBytes int
}

func newJournal(config Config, source string) *Journal {
	j := &Journal{
		Config:  config,
		rules:   &config.Suite.Rules,
		started: time.Now(),
		done:    make(chan struct{}),
		tools:   map[verdict.ToolUse]int{},
	}
	j.Redactor = config.Redactor.Clone() // it learns this take's secrets
	j.streamEnded = sync.NewCond(&j.mu)
	j.log.Trace = &trace.Trace{
		Source:  source,
		Time:    j.started.UTC().Truncate(time.Second),
		Input:   config.Input,
		Traffic: config.Traffic,
	}
	return j
}

// Done is closed once the take has ended. The agent should then be killed.
func (j *Journal) Done() <-chan struct{} { return j.done }

// Ended reports whether the take has ended before its time.
func (j *Journal) Ended() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.ended()
}

func (j *Journal) ended() bool { return j.log.Trace.End.Fault != "" }

// End ends the take with a fault of the agent's, unless it has already ended.
func (j *Journal) End(fault trace.Fault, detail string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.end(fault, detail)
}

func (j *Journal) end(fault trace.Fault, detail string) {
	if j.ended() {
		return
	}
	j.log.Trace.End.Fault = fault
	j.log.Trace.End.Detail = detail
	close(j.done)
}

// Refusal returns what to tell an agent whose request gets no answer.
func (j *Journal) Refusal() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return "retake: " + j.Redactor.Text(cmp.Or(j.log.Trace.End.Detail, "the request was given up"))
}

// Stop ends the take through no fault of the agent's, unless it has already ended.
func (j *Journal) Stop(d doubt.Doubt) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.stop(d)
}

func (j *Journal) stop(d doubt.Doubt) {
	if !j.ended() {
		j.doubt(d)
		j.end(trace.Stopped, d.Reason)
	}
}

// Doubt lets the take go on, but what the agent does from here cannot be held against it.
func (j *Journal) Doubt(d doubt.Doubt) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.doubt(d)
}

func (j *Journal) doubt(d doubt.Doubt) {
	d.From = cmp.Or(d.From, len(j.log.Trace.Steps)+1)
	j.take.Doubts.Add(d)
}

// interfered notes something that Retake did, after which a crash proves nothing.
func (j *Journal) interfered(what string) {
	j.take.Doubts.Add(doubt.Doubt{Kind: doubt.Interfered, Reason: what})
}

// Unanswerable returns the doubt about something that Retake could neither replay nor let through.
func Unanswerable(reason, next string) doubt.Doubt {
	return doubt.Doubt{Kind: doubt.Unanswerable, Reason: reason, Next: next}
}

// Note adds a sentence to the case's report.
func (j *Journal) Note(text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.note(text)
}

func (j *Journal) note(text string) { j.take.Notes = addSentence(j.take.Notes, text) }

// warn adds a sentence to the whole run's report.
func (j *Journal) warn(text string) { j.take.Warnings = addSentence(j.take.Warnings, text) }

func addSentence(list []string, text string) []string {
	const most = 50
	if text == "" || len(list) == most || slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}

// account counts one call of a tool, for the report of how each was handled.
func (j *Journal) account(tool string, how verdict.Handling) {
	j.tools[verdict.ToolUse{Tool: tool, Handling: how}]++
}

// Reached reports whether the agent has sent anything to a model provider.
func (j *Journal) Reached() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.count.models+j.count.provider > 0
}

// NeverReached explains a take in which no request reached a model. An agent that crashed with nothing in its way
// needs no explanation: that is its own fault.
func (j *Journal) NeverReached(d doubt.Doubt) {
	j.mu.Lock()
	defer j.mu.Unlock()
	hindered := j.log.Trace.End.Fault == trace.Crashed && j.take.Doubts.Halting() != nil
	if j.ended() && !hindered {
		return
	}
	if blocked := j.take.Doubts.First(doubt.Unanswerable); blocked != nil {
		// What was blocked may be a download that the agent needs to start, or the model itself.
		blocked.From = 1
		blocked.Reason += ", and no model request followed"
		blocked.Next += "; if it was meant for the model, " + d.Next
		d = *blocked
	} else {
		j.take.Doubts = slices.Insert(j.take.Doubts, 0, d)
	}
	j.log.Trace.End = trace.End{Fault: trace.Stopped, Detail: d.Reason}
}

// Allow reports whether the manifest lets the agent really reach a service.
func (j *Journal) Allow(host string, port int) bool {
	return slices.Contains(j.Suite.Allow, net.JoinHostPort(host, strconv.Itoa(port)))
}

// finish returns the take. Its trace is not yet redacted; all its other text is.
func (j *Journal) finish(output string) *verdict.Take {
	take := &j.take
	take.Trace = j.log.Finish()
	take.Trace.End.Output = output
	take.Trace.End.Millis = time.Since(j.started).Milliseconds()
	for use, calls := range j.tools {
		take.Tools = append(take.Tools, verdict.ToolUse{Tool: use.Tool, Handling: use.Handling, Calls: calls})
	}
	slices.SortFunc(take.Tools, func(a, b verdict.ToolUse) int {
		return cmp.Or(cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Handling, b.Handling))
	})
	redact := func(text *string) { *text = j.Redactor.Text(*text) }
	for i := range take.Tools {
		redact(&take.Tools[i].Tool)
	}
	for i := range take.Doubts {
		redact(&take.Doubts[i].Reason)
	}
	for i := range take.Notes {
		redact(&take.Notes[i])
	}
	for i := range take.Warnings {
		redact(&take.Warnings[i])
	}
	return take
}
