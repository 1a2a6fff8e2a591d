package yamlread

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/suite/internal/jsonnum"
	"github.com/retake/retake/suite/trace"
)

// AnyValue is free data, read as JSON.
func AnyValue() Shape[trace.JSON] {
	return Shape[trace.JSON]{
		Read:   func(_ *Reader, _ string, n *yaml.Node) trace.JSON { return JSON(n) },
		Schema: func() Schema { return Schema{} },
	}
}

// JSON writes an expanded node as JSON. Only what JSON itself would read as a number
// is one, with every digit kept, so that 010, +4712, 12:30, a date and "yes" are text.
func JSON(n *yaml.Node) trace.JSON { return appendJSON(nil, n) }

func appendJSON(out trace.JSON, n *yaml.Node) trace.JSON {
	switch n.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for i := 0; i < len(n.Content); i += 2 {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(out, trace.String(n.Content[i].Value)...)
			out = append(out, ':')
			out = appendJSON(out, n.Content[i+1])
		}
		return append(out, '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range n.Content {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item)
		}
		return append(out, ']')
	}
	word := strings.ToLower(n.Value)
	forcedToText := n.Style != 0 && n.Tag == "!!str" // by quotes, a block or a tag
	number, isNumber := parseNumber(n.Value)
	switch {
	case IsNull(n):
		return append(out, "null"...)
	case n.Tag == "!!bool" && (word == "true" || word == "false"):
		return append(out, word...)
	case isNumber && !forcedToText:
		return append(out, number...)
	}
	return append(out, trace.String(n.Value)...)
}

// parseNumber takes a JSON number, or one that lacks the zero before its point.
func parseNumber(text string) (number string, ok bool) {
	if strings.HasPrefix(strings.TrimPrefix(text, "-"), ".") {
		text = strings.Replace(strings.ToLower(text), ".", "0.", 1)
	}
	return text, jsonnum.Valid(text)
}
