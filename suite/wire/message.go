package wire

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// Role is who a message is from.
type Role string

// The roles. A result has RoleTool or RoleUser, as its protocol has it.
const (
	RoleSystem    Role = "system"
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// A Message is one item of a conversation, in any protocol.
type Message struct {
	Role  Role
	Parts []Part

	// rest holds every field that Parts does not, so that none escapes comparison.
	rest trace.JSON
}

// PartKind is the kind of a Part.
type PartKind int

// The kinds of part.
const (
	PartText   PartKind = iota
	PartCall            // Call, without a result
	PartResult          // Call has the ID, the Result, and the Tool where the protocol gives it
	PartMedia           // an image or a file
	PartOther           // thinking, and whatever else only its own provider can read
)

// A Part is one piece of a message.
type Part struct {
	Kind  PartKind
	Text  string
	Call  trace.Call
	Media Media

	// path locates the part in its message, for setResult.
	path string
	// rest is as in Message. For PartMedia and PartOther it is the whole part.
	rest trace.JSON
}

// Media is an image or a file: inline as base64 Data, or at a URL.
type Media struct {
	Type, Data, URL, Name string
}

// Text joins the message's text parts.
func (m Message) Text() string {
	var texts []string
	for _, part := range m.Parts {
		if part.Kind == PartText {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (m Message) has(kind PartKind) bool {
	return slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Kind == kind })
}

type digest = [sha256.Size]byte

// digests identifies each part, and leaves out call ids.
func (m Message) digests() []digest {
	parts := m.Parts
	if len(parts) == 0 {
		parts = []Part{{}}
	}
	var all []digest
	for i, part := range parts {
		fields := []string{string(m.Role), string(trace.Canonical(m.rest)), string(trace.Canonical(part.rest)), part.Text, string(rune('0' + part.Kind))}
		switch part.Kind {
		case PartCall:
			fields = append(fields, part.Call.Tool, string(trace.Canonical(part.Call.Args)))
		case PartResult:
			fields = append(fields, string(trace.Canonical(part.Call.Result.Content)))
			if part.Call.Result.Error {
				fields = append(fields, "error")
			}
		}
		if i == 0 && part.Kind != PartResult {
			fields = append(fields, "first")
		}
		all = append(all, hash(fields...))
	}
	return all
}

func hash(fields ...string) digest {
	var data []byte
	for _, field := range fields {
		n := len(field)
		data = append(append(data, byte(n), byte(n>>8), byte(n>>16), byte(n>>24)), field...)
	}
	return sha256.Sum256(data)
}

// arguments reads a call's arguments, sent as an object or as a string that
// holds one. None at all are {}; a string that is not an object stays a string.
func arguments(v gjson.Result) trace.JSON {
	text := strings.TrimSpace(v.String())
	switch {
	case text == "" || text == "null":
		return trace.JSON("{}")
	case text[0] == '{' && trace.Valid([]byte(text)) == nil:
		return trace.JSON(text)
	}
	return trace.String(v.String())
}

// content reads a result's content. One plain text block equals its text.
func content(v gjson.Result) trace.JSON {
	if blocks := v.Array(); v.IsArray() && len(blocks) == 1 && without(blocks[0], "type", "text") == nil {
		if text := blocks[0].Get("text"); text.Type == gjson.String {
			return trace.JSON(text.Raw)
		}
	}
	if v.Type == gjson.Null {
		return trace.JSON(`""`)
	}
	return trace.JSON(v.Raw)
}
