package mcp

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
)

// A wrapper reports each call of its function, and is told to run it or given its result. docs/tools.md has the
// protocol.

// readWrapper reads a wrapper's request. It has answered one that cannot be read.
func readWrapper(w http.ResponseWriter, r *http.Request, j *world.Journal) (gjson.Result, bool) {
	body, err := httpio.ReadBody(r.Body, r.ContentLength, r.Header)
	if err == nil {
		err = trace.Valid(body)
	}
	if err != nil {
		refuseWrapper(w, r, j, err.Error())
		return gjson.Result{}, false
	}
	return gjson.ParseBytes(body), true
}

// refuseWrapper ends the take, since the agent may swallow the error.
func refuseWrapper(w http.ResponseWriter, r *http.Request, j *world.Journal, why string) {
	if r.Context().Err() == nil {
		const next = "see the wrapper protocol in docs/tools.md"
		j.Stop(world.Unanswerable("a wrapper's request could not be read: "+why, next))
	}
	httpio.Refuse(w, j.Refusal())
}

const notRunning = `it needs the "run" of a call that has not returned`

// readWrappedCall returns the call that a wrapper reports, or nil if it has refused the request.
func readWrappedCall(w http.ResponseWriter, r *http.Request, j *world.Journal) *trace.RPC {
	body, ok := readWrapper(w, r, j)
	if !ok {
		return nil
	}
	name := body.Get("name")
	arguments := body.Get("arguments")
	if name.Str == "" || !arguments.IsObject() {
		refuseWrapper(w, r, j, `it needs a "name" and an object of "arguments"`)
		return nil
	}
	params := fmt.Appendf(nil, `{"name":%s,"arguments":%s}`, name.Raw, arguments.Raw)
	return &trace.RPC{Via: trace.ViaWrapper, Method: trace.ToolsCall, Params: params}
}

// asPromise notes that a function gave its answer as a promise, which only running it shows.
func asPromise(params trace.JSON) trace.JSON { return set(params, "async", "true") }

func (p *replayer) serveWrappedCall(w http.ResponseWriter, r *http.Request) {
	sent := readWrappedCall(w, r, p.world.Journal)
	if sent == nil {
		return
	}
	answer, ok := p.world.RPC(sent)
	if !ok {
		httpio.Refuse(w, p.world.Refusal())
		return
	}
	promised := answer.Recorded != nil && gjson.GetBytes(answer.Recorded.Params, "async").Bool()
	if promised {
		answer.Params = asPromise(answer.Params)
	}
	// A result that no run of the function gave may not fit its type.
	exact := answer.From == trace.FromStub || (answer.Recorded != nil && answer.From != trace.FromStandIn)
	outcome := `"error":{"message":"retake: the recorded call never returned"}`
	switch {
	case answer.Error != nil:
		outcome = `"error":` + string(answer.Error)
	case answer.Result != nil:
		outcome = `"result":` + string(answer.Result)
	}
	reply := fmt.Appendf(nil, `{"async":%t,"exact":%t,%s}`, promised, exact, outcome)
	httpio.Respond(w, http.StatusOK, "application/json", reply)
}

// serveWrappedReturn refuses, since a replay runs no wrapped function.
func (p *replayer) serveWrappedReturn(w http.ResponseWriter, r *http.Request) {
	if _, ok := readWrapper(w, r, p.world.Journal); ok {
		refuseWrapper(w, r, p.world.Journal, notRunning)
	}
}

func (c *recorder) serveWrappedCall(w http.ResponseWriter, r *http.Request) {
	sent := readWrappedCall(w, r, c.world.Journal)
	if sent == nil {
		return
	}
	run := c.world.OpenWrapped(sent)
	if run == 0 {
		httpio.Refuse(w, c.world.Refusal())
		return
	}
	httpio.Respond(w, http.StatusOK, "application/json", fmt.Appendf(nil, `{"run":%d}`, run))
}

func (c *recorder) serveWrappedReturn(w http.ResponseWriter, r *http.Request) {
	body, ok := readWrapper(w, r, c.world.Journal)
	if !ok {
		return
	}
	run, _ := strconv.Atoi(body.Get("run").Raw) // no run has the number 0
	call := c.world.CloseWrapped(run, len(body.Raw))
	if call == nil {
		refuseWrapper(w, r, c.world.Journal, notRunning)
		return
	}
	if body.Get("async").Bool() {
		call.Params = asPromise(call.Params)
	}
	switch why := body.Get("unrecordable"); {
	case why.Exists():
		name, _, _ := call.Tool()
		reason := fmt.Sprintf("the result of %s cannot be recorded: %s", name, why.String())
		c.world.Doubt(world.Unanswerable(reason, "make the wrapped function return plain data"))
	case body.Get("error").IsObject():
		call.Error = trace.JSON(body.Get("error").Raw)
	case body.Get("result").Exists():
		call.Result = trace.JSON(body.Get("result").Raw)
	}
	httpio.Respond(w, http.StatusOK, "application/json", []byte("{}"))
}
