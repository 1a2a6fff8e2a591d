package wire

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/retake/retake/suite/trace"
)

// A Conversation is a request, read. It never changes.
type Conversation struct {
	Protocol *Protocol
	Request  trace.Request

	items  []*item
	marked lazy[[]digest]
	// instructions is the text of Request.Instructions.
	instructions *lazy[string]
}

// An item is one message, decoded when first needed.
type item struct {
	protocol *Protocol
	raw      trace.JSON
	decoded  lazy[Message]
	digested lazy[[]digest]
}

func (it *item) message() Message {
	return it.decoded.get(func() Message { return it.protocol.decode(it.raw) })
}

func (it *item) digests() []digest {
	return it.digested.get(func() []digest { return it.message().digests() })
}

// A lazy is sync.OnceValue without its allocations.
type lazy[T any] struct {
	once  sync.Once
	value T
}

func (l *lazy[T]) get(compute func() T) T {
	l.once.Do(func() { l.value = compute() })
	return l.value
}

// Read returns r as a Conversation. It shares the work and the memory of what
// r repeats from before, which may be nil.
func (p *Protocol) Read(r trace.Request, before *Conversation) *Conversation {
	c := &Conversation{Protocol: p, Request: r, items: make([]*item, 0, len(r.Messages))}
	if before != nil && before.Protocol == p {
		c.items = append(c.items, before.items[:trace.CommonPrefix(before.Request.Messages, r.Messages)]...)
		if bytes.Equal(before.Request.Instructions, r.Instructions) && (before.Request.Instructions == nil) == (r.Instructions == nil) {
			c.instructions = before.instructions
		}
	}
	for _, raw := range r.Messages[len(c.items):] {
		c.items = append(c.items, &item{protocol: p, raw: raw})
	}
	if c.instructions == nil {
		c.instructions = &lazy[string]{}
	}
	return c
}

// Messages returns the conversation's messages, one for each of the request's.
func (c *Conversation) Messages() []Message {
	messages := make([]Message, len(c.items))
	for i, it := range c.items {
		messages[i] = it.message()
	}
	return messages
}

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
	calls, fresh, answered := 0, 0, false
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
					open, answered = open[:0], false
				}
				open = append(open, Pair{Call: part.Call, order: calls})
				calls++
			case part.Kind == PartResult:
				pair := Pair{Call: part.Call, order: calls}
				if n := openCall(open, part.Call); n >= 0 {
					pair = open[n]
					open = slices.Delete(open, n, n+1)
				}
				pair.Call.Result, pair.message, pair.part = part.Call.Result, m, i
				pairs, answered = append(pairs, pair), true
			}
		}
	}
	for i := fresh; i < len(pairs); i++ {
		pairs[i].Fresh = true
	}
	return pairs
}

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
		r.Messages[pair.message] = c.Protocol.setResult(r.Messages[pair.message], part, *pair.Call.Result)
	}
	return c.Protocol.Read(r, c)
}

func (c *Conversation) marks() []digest { return c.marked.get(c.computeMarks) }

// computeMarks identifies the history after the instructions, part by part.
// Parallel results stand in the order of their calls.
func (c *Conversation) computeMarks() []digest {
	pairs := map[[2]int]Pair{}
	for _, pair := range c.Pairs() {
		pairs[[2]int{pair.message, pair.part}] = pair
	}
	type result struct {
		order int
		mark  digest
	}
	var marks []digest
	var results []result
	flush := func() {
		slices.SortStableFunc(results, func(a, b result) int { return a.order - b.order })
		for _, r := range results {
			marks = append(marks, hash(string(r.mark[:]), string(rune(r.order&0x7fff))))
		}
		results = results[:0]
	}
	for m := c.lead(); m < len(c.items); m++ {
		for i, mark := range c.items[m].digests() {
			if pair, ok := pairs[[2]int{m, i}]; ok {
				// A result may repeat its call's tool or not, but another name is a change.
				name := cmp.Or(c.items[m].message().Parts[i].Call.Tool, pair.Call.Tool)
				results = append(results, result{pair.order, hash(string(mark[:]), name)})
				continue
			}
			flush()
			marks = append(marks, mark)
		}
	}
	flush()
	return marks
}

// lead counts the messages at the start that are instructions.
func (c *Conversation) lead() int {
	n := 0
	for n < len(c.items) && c.items[n].message().Role == RoleSystem {
		n++
	}
	return n
}

// Shared counts the parts of history, after the instructions, with which both
// conversations start, and says how many each has.
func (c *Conversation) Shared(d *Conversation) (shared, inC, inD int) {
	a, b := c.marks(), d.marks()
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	return shared, len(a), len(b)
}

// Equal reports whether a model would see the same in both: the same model,
// parameters, tools, instructions and history, known fields or not. Call ids,
// the order of parallel results and the spelling of JSON do not count.
func (c *Conversation) Equal(d *Conversation) bool {
	a, b := c.Request, d.Request
	if c.Protocol != d.Protocol || a.Model != b.Model || len(a.Messages) != len(b.Messages) ||
		!sameJSON(a.Params, b.Params) || !sameJSON(a.Instructions, b.Instructions) || !sameJSON(a.Tools, b.Tools) {
		return false
	}
	if trace.CommonPrefix(a.Messages, b.Messages) == len(a.Messages) {
		return true
	}
	return slices.Equal(c.leadMarks(), d.leadMarks()) && slices.Equal(c.marks(), d.marks())
}

func sameJSON(a, b trace.JSON) bool {
	return bytes.Equal(a, b) || bytes.Equal(trace.Canonical(a), trace.Canonical(b))
}

func (c *Conversation) leadMarks() []digest {
	var marks []digest
	for _, it := range c.items[:c.lead()] {
		marks = append(marks, it.digests()...)
	}
	return marks
}

// Digest is the same for two conversations exactly when they are Equal. Saved
// answers are filed under it, so it must stay the same from release to release.
func (c *Conversation) Digest() string {
	r := c.Request
	fields := []string{c.Protocol.Name, r.Model, string(trace.Canonical(r.Params)), string(trace.Canonical(r.Instructions)), string(trace.Canonical(r.Tools))}
	for _, mark := range slices.Concat(c.leadMarks(), c.marks()) {
		fields = append(fields, string(mark[:]))
	}
	sum := hash(fields...)
	return hex.EncodeToString(sum[:])
}

// Instructions returns the system prompt, wherever the request holds it.
func (c *Conversation) Instructions() string {
	var texts []string
	if c.Request.Instructions != nil {
		texts = append(texts, c.instructions.get(func() string { return c.Protocol.instructionText(c.Request.Instructions) }))
	}
	for _, it := range c.items[:c.lead()] {
		texts = append(texts, it.message().Text())
	}
	return strings.Join(texts, "\n")
}

// WithInstructions returns the request with another system prompt, in the
// place of the old one.
func (c *Conversation) WithInstructions(text string) trace.Request {
	p, r, lead := c.Protocol, c.Request, c.lead()
	switch {
	case text == c.Instructions():
	case text == "":
		r.Instructions, r.Messages = nil, r.Messages[lead:]
	case p.fields.instructions != "" && (r.Instructions != nil || lead == 0):
		r.Instructions, r.Messages = p.encodeInstructions(text, r.Instructions), r.Messages[lead:]
	default:
		first := p.Encode(Message{Role: RoleSystem, Parts: []Part{{Text: text}}})
		if lead > 0 {
			role := gjson.GetBytes(r.Messages[0], "role")
			first[0] = setRaw(first[0], "role", trace.JSON(role.Raw)) // it may be "developer"
		}
		r.Messages = slices.Concat(first, r.Messages[lead:])
	}
	return r
}

// setRaw returns a copy of raw with value at path. The paths are this
// package's own, and sjson fails only on a malformed one.
func setRaw(raw trace.JSON, path string, value trace.JSON) trace.JSON {
	out, _ := sjson.SetRawBytes(slices.Clone(raw), path, value)
	return out
}

// UserTurns returns what the user said, a string for each run of user messages.
func (c *Conversation) UserTurns() []string {
	var turns []string
	last := RoleSystem
	for _, it := range c.items {
		message := it.message()
		if message.Role == RoleUser && !message.has(PartResult) {
			if last == RoleUser {
				turns[len(turns)-1] += "\n" + message.Text()
			} else {
				turns = append(turns, message.Text())
			}
			last = RoleUser
		} else if message.Role != RoleSystem {
			last = RoleAssistant
		}
	}
	return turns
}
