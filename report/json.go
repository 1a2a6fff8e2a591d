package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/retake/retake/runner/verdict"
)

// JSON writes the whole result, in the form that verdict.Parse reads.
func JSON(r *verdict.Result) ([]byte, error) {
	// The cases are encoded one by one, since encoding/json needs several times the memory of what it writes.
	const (
		noCases = "\n  \"cases\": ["
		indent  = "    "
	)
	frame := *r
	frame.Cases = []verdict.Case{}
	text, err := encode(&frame)
	if err != nil || len(r.Cases) == 0 {
		return text, err
	}
	head, tail, _ := bytes.Cut(text, []byte(noCases))
	parts := [][]byte{head, []byte(noCases + "\n" + indent)}
	between := []byte(",\n" + indent)
	for i := range r.Cases {
		text, err := encodeAt(indent, &r.Cases[i])
		if err != nil {
			return nil, err
		}
		parts = append(parts, text[:len(text)-1], between)
	}
	parts[len(parts)-1] = []byte("\n  ")
	return slices.Concat(append(parts, tail)...), nil
}

// encode writes indented JSON that is harmless in a terminal and in the Actions
// log. It only changes how strings are spelled, never their value.
func encode(value any) ([]byte, error) { return encodeAt("", value) }

func encodeAt(indent string, value any) ([]byte, error) {
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	e.SetIndent(indent, "  ")
	if err := e.Encode(value); err != nil {
		return nil, fmt.Errorf("cannot write JSON: %w", err)
	}
	if !slices.ContainsFunc(text.Bytes(), func(c byte) bool { return c >= 0x7f || c == '#' }) {
		return text.Bytes(), nil
	}
	out := make([]byte, 0, text.Len())
	for _, r := range text.String() {
		switch {
		case r == '[' && bytes.HasSuffix(out, []byte("##")), r >= 0x7f && hidden(r) && !joiner(r):
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return out, nil
}
