package wire

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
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
	// shape is the protocol's name for a call that is not a plain function's, and for its result.
	shape string
	// rest is as in Message. For PartMedia and PartOther it is the whole part.
	rest trace.JSON
}

func (p Part) emptyText() bool { return p.Kind == PartText && p.Text == "" }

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

// arguments reads a call's arguments, sent as an object or as a string that
// holds one. None at all are {}; a string that is not an object stays a string.
func arguments(v gjson.Result) trace.JSON {
	if v.IsObject() {
		return trace.JSON(v.Raw)
	}
	text := strings.TrimSpace(v.String())
	switch {
	case text == "" || text == "null":
		return trace.JSON("{}")
	case text[0] == '{' && trace.Valid([]byte(text)) == nil:
		return trace.JSON(text)
	}
	return trace.String(v.String())
}

// argumentText is the inverse of arguments.
func argumentText(args trace.JSON) string { return cmp.Or(gjson.ParseBytes(args).String(), "{}") }

// argumentObject is for the protocols whose arguments must be an object.
func argumentObject(args trace.JSON) trace.JSON {
	if v := gjson.ParseBytes(args); v.IsObject() {
		return args
	}
	return object{}.Set("input", args).JSON()
}

// content reads a result's content. One plain text block equals its text.
func content(v gjson.Result, decode func(gjson.Result) Part) trace.JSON {
	if v.Type == gjson.Null {
		return trace.JSON(`""`)
	}
	if v.IsArray() {
		if blocks := v.Array(); len(blocks) == 1 && blocks[0].IsObject() {
			if part := decode(blocks[0]); part.Kind == PartText && part.rest == nil {
				return trace.JSON(blocks[0].Get("text").Raw)
			}
		}
	}
	return trace.JSON(v.Raw)
}

// blocksIn reads a result that is a list of text and media blocks, and is nil for any other.
func blocksIn(result *trace.Result, decode func(gjson.Result) Part) []Part {
	v := gjson.ParseBytes(result.Content)
	if !v.IsArray() {
		return nil
	}
	var parts []Part
	for _, block := range v.ForEach {
		part := decode(block)
		known := part.Kind == PartText || part.Kind == PartMedia
		if !block.IsObject() || !known {
			return nil
		}
		parts = append(parts, part)
	}
	return parts
}

// resultContent is the inverse of content: the protocol's own blocks, or else
// text. otherTypes are the blocks that a result may hold beside text and media.
func resultContent(result *trace.Result, decode func(gjson.Result) Part, otherTypes ...string) trace.JSON {
	own := func(block gjson.Result) bool {
		if slices.Contains(otherTypes, block.Get("type").Str) {
			return true
		}
		kind := decode(block).Kind
		return kind == PartText || kind == PartMedia
	}
	if isListOf(gjson.ParseBytes(result.Content), own) {
		return result.Content
	}
	return trace.String(result.Text())
}

// isListOf reports whether v is a list of one or more objects that all fit.
func isListOf(v gjson.Result, fits func(gjson.Result) bool) bool {
	if !v.IsArray() {
		return false
	}
	items := v.Array()
	misfit := func(item gjson.Result) bool { return !item.IsObject() || !fits(item) }
	return len(items) > 0 && !slices.ContainsFunc(items, misfit)
}

// resultOf returns a call's result, which is empty where none was seen.
func resultOf(call trace.Call) *trace.Result {
	return cmp.Or(call.Result, &trace.Result{Content: trace.JSON(`""`)})
}

// decodeBlocks reads content: a string, or a list of blocks. Empty text counts as absent.
func decodeBlocks(v gjson.Result, decode func(gjson.Result) Part) []Part {
	var parts []Part
	for i, block := range v.Array() {
		part := Part{Text: block.Str}
		if block.Type != gjson.String {
			part = decode(block)
		}
		if part.Kind == PartResult && v.IsArray() {
			part.path = "." + strconv.Itoa(i) + part.path
		}
		if !part.emptyText() || part.rest != nil {
			parts = append(parts, part)
		}
	}
	return parts
}

// encodeBlocks writes the parts that the protocol can carry, for which encode is not nil.
func encodeBlocks(parts []Part, encode func(Part) trace.JSON) []trace.JSON {
	var blocks []trace.JSON
	for _, part := range parts {
		if part.Call.Provider || part.emptyText() {
			continue
		}
		if block := encode(part); block != nil {
			blocks = append(blocks, block)
		}
	}
	return blocks
}

func other(v gjson.Result) Part { return Part{Kind: PartOther, rest: trace.JSON(v.Raw)} }

// mediaAt reads a URL, which may be a data URL.
func mediaAt(url string) Media {
	if rest, ok := strings.CutPrefix(url, "data:"); ok {
		if kind, data, ok := strings.Cut(rest, ";base64,"); ok {
			return Media{Type: kind, Data: data}
		}
	}
	return Media{URL: url}
}

func (m Media) url() string { return cmp.Or(m.URL, "data:"+m.Type+";base64,"+m.Data) }

// image reports whether m is an image, which a URL of no stated type is taken to be.
func (m Media) image() bool {
	if m.Type == "" {
		return m.URL != ""
	}
	return strings.HasPrefix(m.Type, "image/")
}

const pdf = "application/pdf"

// encodeTurns returns the encoder of a protocol that has two roles: the user, and the model.
func encodeTurns(model, field string, encode func(Part) trace.JSON) func([]Message) []trace.JSON {
	return func(messages []Message) []trace.JSON {
		var items []trace.JSON
		for _, m := range messages {
			role := "user"
			if m.Role == RoleAssistant {
				role = model
			}
			if blocks := encodeBlocks(m.Parts, encode); blocks != nil {
				items = append(items, object{}.Text("role", role).Set(field, rawjson.List(blocks...)).JSON())
			}
		}
		return items
	}
}
