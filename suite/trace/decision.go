package trace

import (
	"strings"

	"github.com/tidwall/gjson"
)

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
	merged := map[int]bool{}
	for _, s := range t.Steps {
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
			d.Whole, d.Batch = s.Call.Args, s.N
			if parent != nil && parent.Model != nil {
				d.Batch, d.Inside = parent.N, parent.Parent != 0
			}
		case s.HTTP != nil:
			h := s.HTTP
			d.Kind, d.Effect = KindRequest, r.RequestEffect(h, cause)
			d.Tool, d.Args = r.Request(h)
			d.Whole = d.Args
			d.Refused = h.Status == 0 || h.Status >= 400
			d.Result = &Result{Content: String(textOrDigest(h.Response)), Error: d.Refused, From: h.From, Like: h.Like}
		case s.RPC != nil:
			tool, args, ok := s.RPC.Tool()
			if !ok {
				continue
			}
			if cause != nil && !merged[s.Parent] && r.Carries(cause, s.RPC) {
				merged[s.Parent] = true
				continue
			}
			d.Kind, d.Tool, d.Args, d.Effect = KindRequest, tool, r.RPCArgs(tool, args, cause), r.RPCEffect(tool, cause)
			d.Whole, d.Result = args, s.RPC.outcome()
			d.Refused = r.Refused(d.Result)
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

// Tool returns the tool and arguments of a ToolsCall.
func (c *RPC) Tool() (name string, args JSON, ok bool) {
	params := gjson.ParseBytes(c.Params)
	if arguments := params.Get("arguments"); arguments.Type != gjson.Null {
		args = JSON(arguments.Raw)
	}
	return params.Get("name").Str, args, c.Method == ToolsCall
}

func (c *RPC) outcome() *Result {
	result := &Result{Content: c.Result, From: c.From, Like: c.Like}
	if c.Error != nil {
		result.Content, result.Error = c.Error, true
	} else if v := gjson.ParseBytes(c.Result); c.Via == ViaMCP && v.Get("content").Exists() {
		result.Content, result.Error = JSON(v.Get("content").Raw), v.Get("isError").Bool()
	}
	if result.Content == nil {
		return nil
	}
	return result
}

// Carries reports whether the RPC is the model's call itself, passed on.
func (r *Rules) Carries(call *Call, rpc *RPC) bool {
	tool, args, ok := rpc.Tool()
	return ok && sameTool(call.Tool, tool) && r.Key(call.Tool, call.Args) == r.Key(call.Tool, args)
}

// Clients often put the server's name before a tool's.
func sameTool(offered, served string) bool {
	prefix, ok := strings.CutSuffix(offered, served)
	return ok && (prefix == "" || strings.ContainsAny(prefix[len(prefix)-1:], "_-./:"))
}

// RPCArgs is Args for a tool that was called by RPC. It follows the rules of
// the name under which the model knows that tool.
func (r *Rules) RPCArgs(tool string, args JSON, cause *Call) JSON {
	if _, declared := r.Tools[tool]; !declared && cause != nil && sameTool(cause.Tool, tool) {
		tool = cause.Tool
	}
	return r.Args(tool, args)
}

// RPCEffect returns the effect of a tool that was called by RPC: its own where
// that is declared, else that of the call that caused it.
func (r *Rules) RPCEffect(tool string, cause *Call) Effect {
	if r.Tools[tool].Effect == "" && cause != nil {
		return r.Effect(cause.Tool)
	}
	return r.Effect(tool)
}
