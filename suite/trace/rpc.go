package trace

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
)

// Tool returns the tool and arguments of a ToolsCall.
func (c *RPC) Tool() (name string, args JSON, ok bool) {
	params := gjson.ParseBytes(c.Params)
	if arguments := params.Get("arguments"); arguments.Type != gjson.Null {
		args = JSON(arguments.Raw)
	}
	return params.Get("name").Str, args, c.Method == ToolsCall
}

// Decision is Tool, but also for the other requests whose answers an agent
// builds on: a resource and a prompt, which go by their method.
func (c *RPC) Decision() (name string, args JSON, ok bool) {
	if c.Method == "resources/read" || c.Method == "prompts/get" {
		return c.Method, c.Question(), true
	}
	return c.Tool()
}

// Question returns the params that say what is asked, in canonical form.
func (c *RPC) Question() JSON {
	if !gjson.ParseBytes(c.Params).IsObject() {
		return JSON("{}")
	}
	return rawjson.AppendCanonical(nil, c.Params, []string{"_meta", "inputResponses", "requestState"})
}

// Interim reports whether the server asked for more input, with which the client then asks again.
func (c *RPC) Interim() bool {
	return c.Via == ViaMCP && gjson.GetBytes(c.Result, "resultType").Str == "input_required"
}

// merge gives a call what only the RPC that carried it can tell: that it was
// refused, and that its answer was not the recording's.
func (r *Rules) merge(call, rpc *Decision) {
	call.Refused = rpc.Refused || r.Refused(call.Result)
	if rpc.Result == nil {
		return
	}
	result := *cmp.Or(call.Result, rpc.Result)
	switch rpc.Result.From {
	case FromNearest, FromStub, FromStandIn, FromMiss:
		result.From = rpc.Result.From
		result.Like = rpc.Result.Like
		call.Result = &result
	default:
		if call.Refused {
			call.Result = &result
		}
	}
}

func (c *RPC) outcome() *Result {
	result := &Result{Content: c.Result, From: c.From, Like: c.Like}
	if c.Error != nil && string(c.Error) != "null" {
		result.Content = c.Error
		result.Error = true
	} else if v := gjson.ParseBytes(c.Result); c.Via == ViaMCP && v.Get("content").Exists() {
		result.Content = JSON(v.Get("content").Raw)
		result.Error = v.Get("isError").Bool()
	}
	if c.Lost {
		result.Content = String("the connection ended before the reply")
		result.Error = true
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

// sameTool reports whether the name that a model was offered means a server's
// tool. Clients often put the server's name before the tool's.
func sameTool(offered, served string) bool {
	prefix, ok := strings.CutSuffix(offered, served)
	return ok && (prefix == "" || strings.ContainsAny(prefix[len(prefix)-1:], "_-./:"))
}

// RPCArgs is Args for a tool that was called by RPC. It follows the rules of
// the name under which the model knows that tool. Which credential was passed is no part of it.
func (r *Rules) RPCArgs(tool string, args JSON, cause *Call) JSON {
	name := r.RPCName(tool, cause)
	return maskedStrings(MapStrings(r.Args(name, args), anyCredential), r.Tool(name).Masks)
}

// RPCName returns the name whose rules apply to a tool that was called by RPC.
func (r *Rules) RPCName(tool string, cause *Call) string {
	if _, declared := r.Tools[r.Name(tool)]; !declared && cause.Names(tool) {
		return cause.Tool
	}
	return tool
}

// Names reports whether c, which may be nil, calls the tool that a server or a wrapper knows by this name.
func (c *Call) Names(tool string) bool { return c != nil && sameTool(c.Tool, tool) }

// RPCEffect returns the effect of a tool that was called by RPC: its own where
// that is declared, else that of the call that caused it.
func (r *Rules) RPCEffect(tool string, cause *Call) Effect {
	if r.Tool(tool).Effect == "" && cause != nil {
		return beyondFiles(r.Effect(cause.Tool))
	}
	return beyondFiles(r.Effect(tool))
}
