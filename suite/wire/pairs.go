package wire

import (
	"slices"

	"github.com/retake/retake/suite/trace"
)

// A Pair is a call in a conversation's history, with its result.
type Pair struct {
	Call trace.Call
	// Fresh says that no assistant message follows the result.
	Fresh bool

	message, part int // of the result
	order         int // of the call, among all calls
}

// Pairs returns the history's calls that have a result, in the order of the
// results. Ids may repeat or be missing, so a result goes to the first open
// call of the latest answer that its id, else its tool, else its place fits.
func (c *Conversation) Pairs() []Pair {
	var open []Pair
	pairs := make([]Pair, 0, len(c.items)/2)
	calls := 0
	fresh := 0
	answered := false
	for m, it := range c.items {
		message := it.message()
		if message.Role == RoleAssistant {
			fresh = len(pairs)
		}
		for i, part := range message.Parts {
			switch {
			case part.Call.Provider:
			case part.Kind == PartCall:
				if answered {
					open = open[:0]
					answered = false
				}
				open = append(open, Pair{Call: part.Call, order: calls})
				calls++
			case part.Kind == PartResult:
				pair := Pair{Call: part.Call, order: calls}
				if n := openCall(open, part.Call); n >= 0 {
					pair = open[n]
					open = slices.Delete(open, n, n+1)
				}
				pair.Call.Result = part.Call.Result
				pair.message = m
				pair.part = i
				pairs = append(pairs, pair)
				answered = true
			}
		}
	}
	for i := fresh; i < len(pairs); i++ {
		pairs[i].Fresh = true
	}
	return pairs
}

// A place is where a part stands in a conversation.
type place struct{ message, part int }

// pairsByPlace returns the pairs by the places of their results.
func (c *Conversation) pairsByPlace() map[place]Pair {
	pairs := map[place]Pair{}
	for _, pair := range c.Pairs() {
		pairs[place{pair.message, pair.part}] = pair
	}
	return pairs
}

// openCall returns the index of the open call that a result answers, or -1 if none is open.
func openCall(open []Pair, result trace.Call) int {
	sameID := func(p Pair) bool { return result.ID != "" && p.Call.ID == result.ID }
	sameTool := func(p Pair) bool { return p.Call.Tool == result.Tool }
	both := func(p Pair) bool { return sameID(p) && sameTool(p) }
	for _, fits := range []func(Pair) bool{both, sameID, sameTool} {
		if n := slices.IndexFunc(open, fits); n >= 0 {
			return n
		}
	}
	return min(0, len(open)-1)
}

// WithResults returns the conversation with the results of these pairs, which
// came from its Pairs, in place of its own.
func (c *Conversation) WithResults(pairs []Pair) *Conversation {
	if len(pairs) == 0 {
		return c
	}
	r := c.Request
	r.Messages = slices.Clone(r.Messages)
	for _, pair := range pairs {
		part := c.items[pair.message].message().Parts[pair.part]
		own := part.Call.Result
		given := pair.Call.Result
		if own.Error == given.Error && sameJSON(own.Content, given.Content) {
			continue // writing it again could lose blocks of a kind that is not known here
		}
		r.Messages[pair.message] = c.Protocol.setResult(r.Messages[pair.message], part, *pair.Call.Result)
	}
	return c.Protocol.Read(r, c)
}
