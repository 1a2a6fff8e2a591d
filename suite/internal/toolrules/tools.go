package toolrules

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A Tool is what some traces show of one tool.
type Tool struct {
	Name string
	// Schema describes its arguments. It is nil if no trace holds a definition of the tool.
	Schema trace.JSON
	// Calls holds the arguments of each call. It is empty for a tool that was only offered.
	Calls []trace.JSON
	// MayHaveWritten says that a call sent a request that does more than fetch.
	MayHaveWritten bool

	// callsThatFetched counts the calls that got a successful answer to a request, and did not fail.
	// One that failed may have stopped short of its write.
	callsThatFetched int
}

// Tools returns the tools that the traces call or offer, sorted by name, and what MCP servers say of them.
//
// A tool that was only offered counts, since a candidate that tries such a read
// must not be charged with a write. A provider's own tools and an RPC within a
// call are left out: they have an effect without being declared.
func Tools(traces ...*trace.Trace) ([]*Tool, Hints) {
	c := collector{tools: map[string]*Tool{}, ofProvider: map[string]bool{}, hints: Hints{}}
	for _, t := range traces {
		c.addTrace(t)
	}
	var tools []*Tool
	for _, name := range slices.Sorted(maps.Keys(c.tools)) {
		if name != "" && !c.ofProvider[name] {
			tools = append(tools, c.tools[name])
		}
	}
	return tools, c.hints
}

type collector struct {
	tools      map[string]*Tool
	ofProvider map[string]bool
	hints      Hints
	// lastOffered is the tool list of the last model request, which most requests repeat.
	lastOffered trace.JSON
}

func (c *collector) tool(name string) *Tool {
	name = strings.ToValidUTF8(name, "\uFFFD")
	if c.tools[name] == nil {
		c.tools[name] = &Tool{Name: name}
	}
	return c.tools[name]
}

func (c *collector) addTrace(t *trace.Trace) {
	fetched := map[*trace.Call]bool{}
	for _, s := range t.Steps {
		parent := t.Step(s.Parent)
		withinCall := parent != nil && parent.Call != nil
		switch {
		case s.Call != nil && s.Call.Provider:
			c.ofProvider[s.Call.Tool] = true
		case s.Call != nil:
			c.addCall(s.Call.Tool, s.Call.Args)
		case s.RPC != nil && s.RPC.Method == "tools/list":
			c.addHints(s.RPC.Result)
		case s.RPC != nil && !withinCall:
			if name, args, ok := s.RPC.Tool(); ok {
				c.addCall(name, args)
			}
		case s.RPC != nil:
			c.tool(parent.Call.Tool).MayHaveWritten = true
		case s.HTTP != nil && withinCall && !onlyFetches(s.HTTP):
			c.tool(parent.Call.Tool).MayHaveWritten = true
		case s.HTTP != nil && withinCall && s.HTTP.Status/100 == 2:
			fetched[parent.Call] = true
		case s.Model != nil:
			c.addOffered(s.Model)
		}
	}
	for call := range fetched {
		if call.Result != nil && !call.Result.Error {
			c.tool(call.Tool).callsThatFetched++
		}
	}
}

func (c *collector) addCall(name string, args trace.JSON) {
	tool := c.tool(name)
	tool.Calls = append(tool.Calls, args)
}

func (c *collector) addOffered(m *trace.Model) {
	if bytes.Equal(c.lastOffered, m.Request.Tools) {
		return
	}
	c.lastOffered = m.Request.Tools
	protocol, err := wire.Lookup(m.Protocol)
	if err != nil {
		return
	}
	for _, offered := range protocol.Tools(m.Request) {
		if offered.Schema != nil {
			c.tool(offered.Name).Schema = offered.Schema
		}
	}
}

// addHints reads an MCP server's list of tools. If two servers disagree on a name, the tool writes.
func (c *collector) addHints(list trace.JSON) {
	for _, tool := range gjson.GetBytes(list, "tools").ForEach {
		name := tool.Get("name").Str
		hint := tool.Get("annotations.readOnlyHint")
		if hint.IsBool() {
			earlier, seen := c.hints[name]
			c.hints[name] = hint.Bool() && (earlier || !seen)
		}
	}
}
