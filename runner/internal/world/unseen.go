package world

import (
	"net/url"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite/trace"
)

// An import holds no traffic, and an unsealed run sees only the clients that follow proxy variables. This file keeps
// such traffic from gating, and from going live.

// guardUnsealed stops an unsealed take before the agent learns of a call that could act for real.
func (r *Replay) guardUnsealed(steps []*trace.Step) {
	if r.Traffic != trace.TrafficProxy {
		return
	}
	for _, step := range steps {
		tool := step.Call.Tool
		writes := !step.Call.Provider && r.mayActForReal(tool)
		if !writes || r.rules.Tool(tool).Unsealed || r.passesThroughRetake(tool) {
			continue
		}
		step.Call.Result = r.calls[step.N].result
		r.stop(Unanswerable(
			"the network is not sealed here, and "+tool+
				" writes but is neither wrapped nor known to use the proxy, so it could act for real",
			"run it on Linux with namespaces, or wrap the tool, or give "+tool+
				` "unsealed: allow" or "effect: read" in the manifest`))
	}
}

// passesThroughRetake reports whether the recording shows that Retake sees a tool's work even without a seal.
func (r *Replay) passesThroughRetake(tool string) bool {
	seen := false
	for _, step := range r.tape.Trace.Steps {
		cause := r.tape.CauseOf(step)
		isEvent := step.HTTP != nil || step.RPC != nil
		if !isEvent || step.Wrapped || cause == nil || !r.sameTool(cause.Tool, tool) {
			continue
		}
		// Under the seal, a request is seen whether or not its client follows proxy variables.
		overNetwork := step.HTTP != nil || tape.OverHTTP(step.RPC.Server)
		if overNetwork && r.tape.Trace.Traffic != trace.TrafficProxy {
			return false
		}
		seen = true
	}
	return seen
}

func (r *Replay) sameTool(a, b string) bool { return r.rules.Name(a) == r.rules.Name(b) }

// seesMore reports whether this take is sealed, and its recording was not.
func (r *Replay) seesMore() bool {
	return r.tape.Trace.Traffic == trace.TrafficProxy && r.Traffic == trace.TrafficSealed
}

// unseenHost reports whether the recording may have missed requests to a host: it saw no traffic at all, or only
// through a proxy that this host's client ignored.
func (r *Replay) unseenHost(host string) bool {
	if r.tape.Trace.Traffic == "" {
		return true
	}
	return r.seesMore() && !r.tape.Reached(func(u *url.URL) bool { return u.Host == host })
}

// unseenTool reports whether a recorded tool's client may have ignored the proxy through which other tools reached
// the same host.
func (r *Replay) unseenTool(tool string) bool {
	if !r.seesMore() {
		return false
	}
	called := false
	for _, step := range r.tape.Trace.Steps {
		if step.Call == nil || !r.sameTool(step.Call.Tool, tool) {
			continue
		}
		if len(r.tape.Inside(step.N)) > 0 {
			return false
		}
		called = true
	}
	return called
}

// unseenServer reports whether the recording may have missed the RPCs to a server, or to the wrappers if that is "".
func (r *Replay) unseenServer(server string) bool {
	if to, err := url.Parse(server); err == nil && tape.OverHTTP(server) {
		return r.unseenHost(to.Host)
	}
	t := r.tape.Trace
	imported := t.Source != "record" && t.Source != "take"
	return t.Traffic == "" || imported
}

// stopInside stops something that the recording lacks, without gating, if the result of the call that sent it comes
// from the sources anyway. It reports whether it did. unseen says that the recording could not have held it.
func (r *Replay) stopInside(cause *trace.Step, name string, unseen bool) bool {
	c := r.calls[cause.N]
	if !unseen && !c.stubbed() {
		return false
	}
	c.stopped = true
	r.interfered("Retake stopped " + name + " inside " + cause.Call.Tool)
	if unseen {
		r.note("The trace lacks the traffic of " + cause.Call.Tool +
			", so its requests were stopped and the model got the recorded result.")
	}
	return true
}

// answeredAsCall reports whether a call, which may be nil, gets a result that needs no answer to its requests: a stub,
// or the recorded one where the trace holds none of that tool's traffic.
func (r *Replay) answeredAsCall(cause *trace.Step) bool {
	if cause == nil {
		return false
	}
	c := r.calls[cause.N]
	unseen := r.tape.Trace.Traffic == "" || r.unseenTool(cause.Call.Tool)
	return c.stubbed() || (c.recorded != nil && unseen)
}

// doubtUnseen is for traffic that the recording could not have held, and that no call's result makes up for.
func (r *Replay) doubtUnseen(what string) {
	r.doubt(Unanswerable(what+": the trace lacks the agent's traffic", r.RecordAgain()))
}
