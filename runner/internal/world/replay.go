package world

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/runner/internal/noise/volatile"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// ReplayConfig describes one take of a case.
type ReplayConfig struct {
	Config
	// Case is the case's name, for the commands that a doubt suggests.
	Case      string
	Recording *tape.Recording
	// Asker answers the model requests that the recording does not hold.
	Asker    *live.Asker
	Volatile volatile.Rules
	// Edit, if set, rewrites the instructions of each model request before it is answered.
	Edit func(string) string
	// LiveFrom is the first recorded step whose model answer must not be served, or 0.
	LiveFrom int
	// Computed marks the recorded calls for which the result of the agent's own tool goes to the model as it is.
	Computed map[int]bool
	// Noise names the values in which a call may differ from a recorded one, and still be that call.
	Noise vary.Noise
	// Scripted serves the recorded model answers whatever the agent asks.
	Scripted bool
}

// A Replay is the world of a take. Nothing in it can reach a service: only a model is ever asked live.
type Replay struct {
	*Journal
	config ReplayConfig
	tape   *tape.Tape
	// effects says what each request does.
	effects effects
	// calls holds the model's tool calls, by their step in the take.
	calls map[int]*call
	// substitutes are the results that replace the agent's own in every later request.
	substitutes map[string]*trace.Result
	// givenUp holds the digests of the live requests that the agent did not wait for, and has not sent again.
	givenUp map[string]bool
	// routes holds each protocol's last live question, which shows Probe where to ask.
	routes map[*wire.Protocol]live.Question
	// freshIDs holds the ids that the agent has made anew, by the recorded ones in whose place it sent them.
	freshIDs map[string]string
	// heard are the requests of a command whose user has several turns.
	heard []*wire.Conversation
	// scriptedRequests holds the digest of each model request of a scripted take.
	scriptedRequests []string
	// earlierTurns counts the steps that a prompt made before its present turn.
	earlierTurns int
	order        answerOrder
}

// NewReplay starts a take.
func NewReplay(config ReplayConfig) *Replay {
	r := &Replay{
		Journal:     newJournal(config.Config, "take"),
		config:      config,
		tape:        config.Recording.Play(),
		calls:       map[int]*call{},
		substitutes: map[string]*trace.Result{},
		givenUp:     map[string]bool{},
		routes:      map[*wire.Protocol]live.Question{},
		order:       newAnswerOrder(),
	}
	r.tape.Noise = config.Noise
	r.take.Noise = config.Noise
	config.Asker.Redactor = r.Redactor
	// A take lives in the recorded world: it has that world's time, and sees no traffic that the recording did not.
	recorded := config.Recording.Trace
	r.config.Volatile.Then = recorded.Time
	r.config.Volatile.IsData = config.Recording.Holds
	r.log.Trace.Time = recorded.Time
	r.log.Trace.Variables = recorded.Variables // the take may be accepted in the recording's place
	if config.Traffic != trace.TrafficProxy || recorded.Traffic == "" {
		r.log.Trace.Traffic = recorded.Traffic
	}
	return r
}

// Recording returns what is being replayed.
func (r *Replay) Recording() *tape.Recording { return r.config.Recording }

// RecordAgain is the advice for a doubt that only a new recording settles.
func (r *Replay) RecordAgain() string {
	return fmt.Sprintf(`record it again: "retake record %s"`, verdict.ShellWord(r.config.Case))
}

// Connection notes traffic that is not HTTP.
func (r *Replay) Connection(c Connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.Live {
		r.account(c.address(), verdict.Live)
		return
	}
	blocked := Unanswerable(
		fmt.Sprintf("blocked a connection to %s (%s)", c.address(), c.What),
		c.advice())
	// The seal may learn of it late, so it counts from the start of the oldest call that is open.
	if open := r.log.Pending(); len(open) > 0 {
		blocked.From = open[0].N
	}
	r.doubt(blocked)
}

// Serves reports whether the recording, or the stub of an open call, stands in for a service on a loopback port. A
// new read may ask any port too, so that its request is seen and "retake fill" can add it.
func (r *Replay) Serves(port int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	answerable := func(open *trace.Step) bool { return r.calls[open.N].stubbed() || r.isNewRead(open) }
	onPort := func(u *url.URL) bool { return port == 80 || port == 443 || u.Port() == strconv.Itoa(port) }
	return r.tape.Trace.Traffic != trace.TrafficSealed ||
		slices.ContainsFunc(r.log.Pending(), answerable) ||
		r.tape.Reached(onPort)
}

// Finish returns the take. No request may be under way. Its trace is not yet redacted: r.Redactor, which has learned
// from the take, does that.
func (r *Replay) Finish(output string) *verdict.Take {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.take.Prompt {
		r.inheritGaps()
	} else {
		r.doubtBypassedRPCs()
		r.take.Unheard = r.unheard()
	}
	r.accountForCalls()
	if len(r.givenUp) > 0 {
		r.take.Doubts.Add(doubt.Doubt{Kind: doubt.GaveUp})
	}
	return r.finish(output)
}
