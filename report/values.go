package report

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// valueText writes a value for a reader: a string as it is, unless it could be
// taken for another value, and a list or an object without JSON's noise.
func valueText(raw trace.JSON) string {
	if len(raw) == 0 {
		return "(none)"
	}
	var out strings.Builder
	writeValue(&out, gjson.ParseBytes(raw))
	return out.String()
}

func writeValue(out *strings.Builder, v gjson.Result) {
	switch v.Type {
	case gjson.String:
		if needsQuotes(v.Str) {
			out.WriteString(`"` + v.Str + `"`)
		} else {
			out.WriteString(v.Str)
		}
	case gjson.JSON:
		isObject := v.IsObject()
		brackets := "[]"
		if isObject {
			brackets = "{}"
		}
		out.WriteByte(brackets[0])
		separator := ""
		for key, value := range v.ForEach {
			out.WriteString(separator)
			separator = ", "
			if isObject {
				out.WriteString(key.Str + ": ")
			}
			writeValue(out, value)
		}
		out.WriteByte(brackets[1])
	default:
		out.WriteString(v.Raw)
	}
}

// needsQuotes reports whether a bare string could be taken for another value.
func needsQuotes(s string) bool {
	if s == "" || s == "(none)" || s != strings.TrimSpace(s) {
		return true
	}
	return strings.ContainsAny(s[:1], `[{"`) || gjson.Valid(s)
}

// argsText is like "to: BOS, date: 2027-03-02".
func argsText(args trace.JSON) string {
	switch v := gjson.ParseBytes(args); {
	case len(args) == 0:
		return ""
	case v.IsObject():
		text := valueText(args)
		return text[1 : len(text)-1]
	}
	return "(not a JSON object) " + valueText(args)
}
