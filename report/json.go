package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/retake/retake/runner/verdict"
)

// JSON writes the whole result, in the form that verdict.Parse reads.
func JSON(r *verdict.Result) ([]byte, error) {
	whole := *r
	if whole.Cases == nil {
		whole.Cases = []verdict.Case{}
	}
	return encode(&whole)
}

// encode writes indented JSON that is harmless in a terminal and in the Actions
// log. It only changes how strings are spelled, never their value.
func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	e.SetIndent("", "  ")
	if err := e.Encode(value); err != nil {
		return nil, fmt.Errorf("cannot write JSON: %w", err)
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
