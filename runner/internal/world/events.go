package world

import (
	"fmt"
	"net"
	"net/url"
	"strconv"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// An event is a request to a service, or an RPC. This file logs events within the take's ceilings, each inside the
// tool call that caused it.

// admitModel counts a model request, and reports whether the take may go on.
func (j *Journal) admitModel() bool {
	j.count.models++
	if j.count.models > j.MaxSteps {
		j.end(trace.Looped, fmt.Sprintf("the agent reached the ceiling of %d model requests (max_steps)", j.MaxSteps))
	}
	return !j.ended()
}

// admitEvent counts an event, and reports whether the take may go on.
func (j *Journal) admitEvent() bool {
	j.awaitStreams()
	j.count.events++
	if j.count.events > maxEvents {
		j.end(trace.Looped, fmt.Sprintf("the agent reached the ceiling of %d requests to services", maxEvents))
	}
	return !j.ended()
}

// admitRequest is admitEvent for a request to a service.
func (j *Journal) admitRequest(h *trace.HTTP) bool {
	if h.Provider != "" {
		j.count.provider++
	}
	admitted := j.admitEvent()
	if h.Undecoded != "" {
		j.note(fmt.Sprintf("The model request %s %s could not be decoded (%s), so it is matched as plain HTTP "+
			"and its decisions are not shown.", h.Method, h.URL, h.Undecoded))
	}
	return admitted
}

// weigh counts bytes that the take holds until it ends.
func (j *Journal) weigh(size int) {
	j.count.eventBytes += size
	if j.count.eventBytes > maxEventBytes {
		const format = "the agent reached the ceiling of %d MiB of traffic with services"
		j.end(trace.Looped, fmt.Sprintf(format, maxEventBytes>>20))
	}
}

// addEvent logs an event inside the call that caused it, which may be nil.
func (j *Journal) addEvent(step trace.Step, cause *trace.Step) *trace.Step {
	step.Turn = 1
	if cause != nil {
		step.Turn = cause.Turn
		step.Thread = cause.Thread
		step.Parent = cause.N
		j.log.Touch(cause.N)
	} else if last := j.log.Trace.Step(len(j.log.Trace.Steps)); last != nil {
		step.Turn = last.Turn
	}
	if step.HTTP != nil {
		j.weigh(len(step.HTTP.Body) + len(step.HTTP.Response))
	} else {
		j.weigh(len(step.RPC.Params) + len(step.RPC.Result))
	}
	return j.log.Trace.Add(step)
}

// observe lets the log follow the history that a provider holds.
func (j *Journal) observe(h *trace.HTTP) {
	if h.Provider != "" && h.Status/100 == 2 {
		j.log.Observe(h.Method, h.URL, h.Body, h.Response)
	}
}

// preferring makes a ranking of open calls out of a test.
func preferring(is func(open *trace.Step) bool) func(*trace.Step) int {
	return func(open *trace.Step) int { return tape.Rank(is(open)) }
}

// requestCause returns the open call that most likely sent a request, or nil. prefer may be nil.
func (j *Journal) requestCause(h *trace.HTTP, prefer func(*trace.Step) int) *trace.Step {
	return j.log.Cause(unescaped(h.URL+"\n"+string(h.Body)), prefer, suite.Sender(j.rules, h))
}

// passedOn returns the open call that an RPC hands to its tool, with the same arguments or with others, or nil.
func (j *Journal) passedOn(sent *trace.RPC) *trace.Step {
	name, args, _ := sent.Decision()
	carries := func(open *trace.Step) bool { return j.rules.Carries(open.Call, sent) }
	if open := j.log.Cause("", preferring(carries), nil); open != nil && carries(open) {
		return open
	}
	names := func(open *trace.Step) bool { return open.Call.Names(name) }
	if open := j.log.Cause(string(args), preferring(names), nil); open != nil && names(open) {
		return open
	}
	return nil
}

func unescaped(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// callOf returns the call of a step, which may be nil.
func callOf(step *trace.Step) *trace.Call {
	if step == nil {
		return nil
	}
	return step.Call
}

// A Connection is traffic that is not HTTP, which Retake can only let through or block.
type Connection struct {
	Host string
	Port int
	// Live says that it was let through.
	Live bool
	// What is a noun phrase, such as "raw TCP".
	What string
}

func (c Connection) isUnixSocket() bool { return c.Port == 0 }

func (c Connection) address() string {
	if c.isUnixSocket() {
		return c.Host
	}
	return net.JoinHostPort(c.Host, strconv.Itoa(c.Port))
}

// advice says how a replay can do without the connection.
func (c Connection) advice() string {
	if c.isUnixSocket() {
		return `wrap the tool that makes it, or start that server under "sidecars" in the manifest`
	}
	return fmt.Sprintf(`wrap the tool that makes it, start that server under "sidecars" in the manifest, `+
		`or list %s under "allow"`, c.address())
}
