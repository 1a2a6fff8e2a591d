package trace

import "strings"

// Kind is the kind of a Decision.
type Kind string

// The kinds of decision. A handoff is a call.
const (
	KindCall    Kind = "call"    // the model called a tool
	KindRequest Kind = "request" // the agent's code called a service or a wrapped function
	KindReply   Kind = "reply"   // the model said something
)

// A Decision is one thing that an agent chose to do, free of any protocol.
type Decision struct {
	Kind   Kind `json:"kind"`
	Step   int  `json:"step"`
	Turn   int  `json:"turn,omitempty"`
	Thread int  `json:"thread,omitempty"`
	// Batch is equal for the decisions of a thread that have no order among
	// themselves: one answer's calls, and the requests that they cause.
	Batch int `json:"-"`
	// Inside marks what a sub-agent decided within a tool call.
	Inside bool `json:"inside,omitempty"`
	// PassesOn is the step of the model's call that this request hands to the
	// tool of the same name with other arguments, or 0.
	PassesOn int `json:"-"`
	// Tool is a tool's name, or a request's method and URL.
	Tool string `json:"tool,omitempty"`
	// Args holds the arguments that count, in canonical form.
	Args JSON `json:"args,omitempty"`
	// Whole also holds those that the rules ignore, for expectations.
	Whole JSON `json:"-"`
	// Key is equal for two decisions exactly when they are the same.
	Key    string  `json:"-"`
	Effect Effect  `json:"effect,omitempty"`
	Result *Result `json:"result,omitempty"`
	// Refused says that it did not take effect.
	Refused bool   `json:"refused,omitempty"`
	Text    string `json:"text,omitempty"`
}

// Decisions lists what the agent decided, in order, those with EffectNone too.
// A call that shows both in model traffic and as an RPC is listed once.
func (r *Rules) Decisions(t *Trace) []Decision {
	var list []Decision
	merged, listed := map[int]bool{}, map[int]int{} // by a call's step
	for _, s := range t.Steps {
		if s.Wrapped {
			continue
		}
		d := Decision{Step: s.N, Turn: s.Turn, Thread: s.Thread}
		var cause *Call
		parent := t.Step(s.Parent)
		if parent != nil && parent.Call != nil {
			cause, d.Batch = parent.Call, parent.Parent
		}
		switch {
		case s.Model != nil:
			text := strings.TrimSpace(s.Model.Text)
			if text == "" {
				continue
			}
			d.Kind, d.Batch, d.Inside, d.Text, d.Key = KindReply, s.N, cause != nil, text, "reply\x00"+text
			list = append(list, d)
			continue
		case s.Call != nil:
			d.Kind, d.Tool, d.Args = KindCall, s.Call.Tool, r.Args(s.Call.Tool, s.Call.Args)
			d.Effect, d.Result, d.Refused = r.callEffect(s.Call), s.Call.Result, r.Refused(s.Call.Result)
			if d.Result != nil && d.Result.From == FromEarly {
				d.Effect = EffectRead
			}
			d.Whole, d.Batch, listed[s.N] = s.Call.Args, s.N, len(list)
			if parent != nil && parent.Model != nil {
				d.Batch, d.Inside = parent.N, parent.Parent != 0
			}
		case s.HTTP != nil:
			h := s.HTTP
			d.Kind, d.Effect = KindRequest, r.RequestEffect(h, cause)
			d.Tool, d.Args = r.RequestIn(h, cause)
			if d.Whole = d.Args; len(r.Service(h).Ignore) > 0 || cause != nil && len(r.Tools[cause.Tool].Ignore) > 0 {
				_, d.Whole = request(h, nil)
			}
			d.Refused = h.Status == 0 || h.Status >= 400
			d.Result = &Result{Content: String(textOrDigest(h.Response)), Error: d.Refused, From: h.From, Like: h.Like}
		case s.RPC != nil:
			tool, args, ok := s.RPC.Decision()
			if !ok || s.RPC.Interim() {
				continue
			}
			d.Whole, d.Result = args, s.RPC.outcome()
			d.Refused = s.RPC.Lost || r.Refused(d.Result)
			if at, ok := listed[s.Parent]; ok && !merged[s.Parent] && r.Carries(cause, s.RPC) {
				merged[s.Parent] = !d.Refused // a refused attempt may be made again
				r.merge(&list[at], &d)
				continue
			}
			d.Kind, d.Tool, d.Args, d.Effect = KindRequest, tool, r.RPCArgs(tool, args, cause), r.RPCEffect(tool, cause)
			if s.RPC.Method != ToolsCall {
				d.Effect = EffectRead
			} else if cause != nil && !merged[s.Parent] && sameTool(cause.Tool, tool) {
				d.PassesOn = s.Parent
			}
		}
		if len(d.Whole) == 0 {
			d.Whole = d.Args
		}
		d.Key = d.Tool + " " + string(d.Args)
		list = append(list, d)
	}
	return list
}

// A provider's own tool changes nothing of the user's unless the manifest says so.
func (r *Rules) callEffect(c *Call) Effect {
	if c.Provider && r.Tools[c.Tool].Effect == "" {
		return EffectRead
	}
	return r.Effect(c.Tool)
}
