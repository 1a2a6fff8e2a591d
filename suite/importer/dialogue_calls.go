package importer

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A call is a tool call of an entry, with what the dialogue learns of it later.
type call struct {
	trace.Call
	entry *entry
	// guessed says that its result was matched by place, and yields to one that names the call.
	guessed bool
	// missing, if set, says why it has no result.
	missing string
	// agents are the sub-agents that ran inside it.
	agents []*dialogue
	// incomplete, if set, says what the source lacks of what happened inside it.
	incomplete string
}

func (c *call) settled() bool { return c.Result != nil || c.missing != "" }

// result gives a result to its call and returns that call, or nil if there is none.
func (d *dialogue) result(id, tool string, result *trace.Result) *call {
	if c := d.awaitedByID(id); c != nil {
		c.Result = result
		c.guessed = false
		return c
	}
	if c := d.callWithID(id); c != nil {
		if c.Result != nil && c.Result.Text() != result.Text() {
			d.remarks = append(d.remarks, fmt.Sprintf("%s gives %s a second result; the first counts", d.place, c.Tool))
		}
		return nil
	}
	// Logs leave ids out, and clients make them up. Then the order tells.
	for _, c := range d.latest {
		if !c.settled() && (tool == "" || tool == c.Tool) {
			c.Result = result
			c.guessed = true
			c.ID = cmp.Or(c.ID, id)
			return c
		}
	}
	return nil
}

// awaitedByID returns the call that a result with this id answers. Ids may
// repeat, so that is the first open one in the latest answer that has the id.
func (d *dialogue) awaitedByID(id string) *call {
	var found *call
	calls := d.calls[id]
	for _, c := range slices.Backward(calls) {
		if c.entry != calls[len(calls)-1].entry {
			break
		}
		if !c.settled() || c.guessed {
			found = c
		}
	}
	return found
}

// callWithID returns the latest call with this id, or nil.
func (d *dialogue) callWithID(id string) *call {
	if calls := d.calls[id]; len(calls) > 0 {
		return calls[len(calls)-1]
	}
	return nil
}

// giveResults gives the results in a native entry to their calls, and returns those calls.
func (d *dialogue) giveResults(e *entry) []*call {
	var calls []*call
	for _, part := range e.Parts {
		if part.Kind != wire.PartResult {
			continue
		}
		if c := d.result(part.Call.ID, part.Call.Tool, part.Call.Result); c != nil {
			calls = append(calls, c)
		}
	}
	return calls
}
