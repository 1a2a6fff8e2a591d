package suite

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// A Pattern selects calls by tool and arguments.
type Pattern struct {
	// Tool is a tool's name, or a request's method and URL. "*" stands for any text.
	Tool string
	// with is nil for any arguments.
	with *matcher
}

// Match reports whether the pattern selects the call.
func (p *Pattern) Match(tool string, args trace.JSON) bool {
	return wildcard(p.Tool, tool) && (p.with == nil || p.with.match(arguments(args)))
}

// Why says which matcher fails on the arguments. It is empty if none does.
func (p *Pattern) Why(args trace.JSON) string {
	if p.with == nil {
		return ""
	}
	return p.with.why("", arguments(args))
}

// Arguments returns the pattern's "with" as it is written, or nil.
func (p *Pattern) Arguments() trace.JSON {
	if p.with == nil {
		return nil
	}
	return p.with.source
}

func (p *Pattern) String() string {
	switch {
	case p.with == nil, p.with.kind == hasMembers && len(p.with.parts) == 0:
		return p.Tool
	case p.with.kind == hasMembers:
		return p.Tool + " with " + p.with.list()
	}
	return p.Tool + " with " + p.with.String()
}

// arguments parses a call's arguments; none are an empty object.
func arguments(args trace.JSON) gjson.Result {
	if len(args) == 0 {
		return gjson.Parse("{}")
	}
	return gjson.ParseBytes(args)
}

// wildcard matches all of text against a pattern in which only "*" is special.
func wildcard(pattern, text string) bool {
	pieces := strings.Split(pattern, "*")
	if len(pieces) == 1 {
		return text == pattern
	}
	rest, ok := strings.CutPrefix(text, pieces[0])
	if !ok {
		return false
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		_, rest, ok = strings.Cut(rest, piece)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, pieces[len(pieces)-1])
}
