package world

import (
	"fmt"
	"slices"

	"github.com/retake/retake/runner/internal/fill"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite/trace"
)

// A Filling is the world of a take that "retake fill" repeats. It is a Replay with one more source, the real service,
// which only gets the reads that package fill permits.
type Filling struct {
	*Replay
	fills *Fills
}

// Fills is what one take gets from real services. A take that is played again keeps it.
type Fills struct {
	// LogsIn sends a request for a token to the real service too, even if the recording holds it.
	LogsIn bool
	// Entries hold the steps to add to the recording. They are redacted.
	Entries []tape.Entry
	// Failures say which reads were performed, but got an answer that must not be kept.
	Failures []string
}

// NewFilling lets a take perform reads. It adds them to fills, which nothing else may touch until the take is over.
func NewFilling(r *Replay, fills *Fills) *Filling { return &Filling{Replay: r, fills: fills} }

// Request is Replay.Request, but a read that the recording lacks is performed: perform sends it to its service, and
// fills in its response.
func (f *Filling) Request(sent *trace.HTTP, host string, perform func(*trace.HTTP) error) *trace.HTTP {
	var login *trace.HTTP
	h := f.request(sent, host, func(h *trace.HTTP, cause *trace.Step) bool {
		q := f.tape.RequestQuery(h, callOf(cause))
		if earlier := f.earlier(q); earlier != nil && h.Grant() == "" {
			copyResponse(h, earlier.HTTP, trace.FromFill)
			return true
		}
		if !f.mayPerform(q, trace.Step{HTTP: h}, cause) {
			return false
		}
		performed := new(*sent)
		if !f.await(q, func() error { return perform(performed) }) {
			return false
		}
		if why := unfitToKeep(performed); why != "" {
			f.fail(q, why)
			return false
		}
		performed.KeepEchoed()
		redacted := f.Redactor.HTTP(performed, callOf(cause))
		copyResponse(h, redacted, trace.FromFill)
		kept := new(*h)
		kept.Echoed = redacted.Echoed
		kept.FilledFor = toolName(cause)
		f.keep(q, &trace.Step{HTTP: kept})
		if h.Grant() != "" {
			login = performed
		}
		return true
	})
	if h != nil && login != nil {
		return login // the reads that follow need the real token
	}
	return h
}

// RPC is Replay.RPC, but a read that the recording lacks is performed: perform sends it to its server, and fills in
// its answer.
func (f *Filling) RPC(sent *trace.RPC, perform func(*trace.RPC) error) (RPCAnswer, bool) {
	return f.rpc(sent, func(c *trace.RPC, cause *trace.Step) bool {
		q := f.tape.RPCQuery(c, callOf(cause))
		step := f.earlier(q)
		if step == nil {
			performed := new(*c)
			if !f.mayPerform(q, trace.Step{RPC: c}, cause) || !f.await(q, func() error { return perform(performed) }) {
				return false
			}
			if performed.Error != nil || performed.Interim() {
				f.fail(q, "got no result: "+string(slices.Concat(performed.Error, performed.Result)))
				return false
			}
			performed.Result = f.Redactor.JSON(performed.Result)
			performed.From = trace.FromFill
			performed.FilledFor = toolName(cause)
			step = &trace.Step{RPC: performed}
			f.keep(q, step)
		}
		c.Result = step.RPC.Result
		c.From = trace.FromFill
		return true
	})
}

// await runs perform with the lock released, and reports whether it got an answer.
func (f *Filling) await(q tape.Query, perform func() error) bool {
	var err error
	f.awaitModel(func() { err = perform() }) // a service's time is no more the agent's than a model's is
	if err != nil {
		f.fail(q, "got no answer: "+err.Error())
	}
	return err == nil
}

// mayPerform reports whether the event that the take is about to log goes to the real service.
func (f *Filling) mayPerform(q tape.Query, event trace.Step, cause *trace.Step) bool {
	event.N = len(f.log.Trace.Steps) + 1
	if cause != nil {
		event.Parent = cause.N
	}
	if f.tape.Stub(q) != nil || f.answeredAsCall(cause) {
		return false
	}
	switch fill.Object(f.learnedRules(), f.log.Trace, &event) {
	case fill.None:
		return len(f.tape.Equal(q)) == 0
	case fill.Login:
		return f.fills.LogsIn
	}
	return false
}

// earlier returns the step that an equal query got earlier in this take, or nil.
func (f *Filling) earlier(q tape.Query) *trace.Step {
	if i := slices.IndexFunc(f.fills.Entries, func(e tape.Entry) bool { return e.Same(q) }); i >= 0 {
		return f.fills.Entries[i].Step
	}
	return nil
}

// keep adds a step for the recording, unless that has one for the query.
func (f *Filling) keep(q tape.Query, step *trace.Step) {
	if len(f.tape.Equal(q)) == 0 && f.earlier(q) == nil {
		f.fills.Entries = append(f.fills.Entries, tape.Entry{Query: q, Step: step})
	}
}

func (f *Filling) fail(q tape.Query, why string) {
	f.fills.Failures = addSentence(f.fills.Failures, f.Redactor.Text(fmt.Sprintf("%s %s", q, why)))
}

// unfitToKeep says why a response tells of this moment or these credentials, and not of the world, or returns "".
func unfitToKeep(h *trace.HTTP) string {
	const unauthorized, forbidden, tooManyRequests, firstServerError = 401, 403, 429, 500
	switch {
	case h.Status == unauthorized, h.Status == forbidden:
		return fmt.Sprintf("got HTTP %d; set the tool's credentials, or add --login if it fetches a token", h.Status)
	case h.Status == tooManyRequests, h.Status >= firstServerError:
		return fmt.Sprintf("got HTTP %d; try again later", h.Status)
	}
	return ""
}

func toolName(cause *trace.Step) string {
	if cause == nil {
		return ""
	}
	return cause.Call.Tool
}
