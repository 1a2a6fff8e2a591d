package wire

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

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
		old := before.Request.Instructions
		if bytes.Equal(old, r.Instructions) && (old == nil) == (r.Instructions == nil) {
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

// lead counts the messages at the start that are instructions.
func (c *Conversation) lead() int {
	n := 0
	for n < len(c.items) && c.items[n].message().Role == RoleSystem {
		n++
	}
	return n
}

// Instructions returns the system prompt, wherever the request holds it.
func (c *Conversation) Instructions() string {
	var texts []string
	if c.Request.Instructions != nil {
		read := func() string { return c.Protocol.instructionText(c.Request.Instructions) }
		texts = append(texts, c.instructions.get(read))
	}
	for _, it := range c.items[:c.lead()] {
		texts = append(texts, it.message().Text())
	}
	return strings.Join(texts, "\n")
}

// WithInstructions returns the request with another system prompt, in the
// place of the old one.
func (c *Conversation) WithInstructions(text string) trace.Request {
	p := c.Protocol
	r := c.Request
	lead := c.lead()
	switch {
	case text == c.Instructions():
	case text == "":
		r.Instructions = nil
		r.Messages = r.Messages[lead:]
	case p.fields.instructions != "" && (r.Instructions != nil || lead == 0):
		r.Instructions = p.encodeInstructions(text, r.Instructions)
		r.Messages = r.Messages[lead:]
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
