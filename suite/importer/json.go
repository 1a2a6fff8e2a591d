package importer

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// first returns the value at the first of the paths that has one other than null.
func first(v gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if found := v.Get(path); present(found) {
			return found
		}
	}
	return gjson.Result{}
}

func present(v gjson.Result) bool { return v.Type != gjson.Null }

// raw returns a value's JSON, or nil where it is absent or null.
func raw(v gjson.Result) trace.JSON {
	if !present(v) {
		return nil
	}
	return trace.JSON(v.Raw)
}

// compact is raw without the file's white space, for a value that will be written into a string.
func compact(v gjson.Result) trace.JSON {
	if v.Type == gjson.JSON {
		v = v.Get("@ugly")
	}
	return raw(v)
}

// unquote returns the object or list that a string holds, or else v itself.
// Tracers put JSON inside strings, some of them twice over.
func unquote(v gjson.Result) gjson.Result {
	for inner := v; inner.Type == gjson.String; {
		text := strings.TrimSpace(inner.Str)
		if text == "" || !strings.Contains(`{["`, text[:1]) || trace.Valid([]byte(text)) != nil {
			break
		}
		if inner = gjson.Parse(text); inner.Type == gjson.JSON {
			return inner
		}
	}
	return v
}

// An object builds a JSON object in the order of its calls.
type object []byte

// set adds a member, unless value is empty.
func (o object) set(key string, value trace.JSON) object {
	if len(value) == 0 {
		return o
	}
	separator := byte(',')
	if len(o) == 0 {
		separator = '{'
	}
	return append(append(append(append(o, separator), trace.String(key)...), ':'), value...)
}

func (o object) text(key, value string) object { return o.set(key, trace.String(value)) }

// json returns the object, or nil if it has no members.
func (o object) json() trace.JSON {
	if len(o) == 0 {
		return nil
	}
	return trace.JSON(append(o, '}'))
}

func list(items ...trace.JSON) trace.JSON {
	out := trace.JSON("[")
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}

// callArguments reads a call's arguments as trace.Call has them.
func callArguments(v gjson.Result) trace.JSON {
	switch inner := unquote(v); {
	case v.IsObject():
		return compact(v)
	case inner.IsObject():
		return trace.JSON(inner.Raw)
	case strings.TrimSpace(v.String()) == "":
		return trace.JSON("{}")
	}
	return trace.String(v.String())
}

// parseTime reads a time as exporters write it: as text, taken as UTC if it
// names no zone, or as seconds, or a thousandth part of them, since 1970.
func parseTime(v gjson.Result) time.Time {
	if n, err := strconv.ParseFloat(v.String(), 64); err == nil && n > 1e8 && n < 4e18 {
		if n > 1e17 {
			return time.Unix(0, v.Int()).UTC()
		}
		for n < 1e17 {
			n *= 1000
		}
		return time.Unix(0, int64(min(n, 4e18))).UTC()
	}
	text := v.Str
	if len(text) > 10 && text[4] == '-' && text[10] == ' ' {
		text = text[:10] + "T" + text[11:]
	}
	const clock = "2006-01-02T15:04:05" // a fraction of a second may follow in any layout
	for _, layout := range []string{clock + "Z07:00", clock, clock + "Z0700", clock + "Z07", clock + " Z0700 MST", http.TimeFormat} {
		if t, err := time.Parse(layout, text); err == nil && t.Year() > 1 && t.Year() < 9999 {
			return t.UTC()
		}
	}
	return time.Time{}
}

// either returns the first of the values that is not null.
func either(values ...gjson.Result) gjson.Result {
	for _, v := range values {
		if present(v) {
			return v
		}
	}
	return gjson.Result{}
}

func objectOnly(v gjson.Result) gjson.Result {
	if v.IsObject() {
		return v
	}
	return gjson.Result{}
}

func listOnly(v gjson.Result) gjson.Result {
	if v.IsArray() {
		return v
	}
	return gjson.Result{}
}
