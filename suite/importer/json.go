package importer

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// members is an object that has been read once, for code that asks it for many
// keys. Each gjson.Get would scan the object again.
type members []member

type member struct {
	key   string
	value gjson.Result
}

// membersOf returns nil for what is no object.
func membersOf(v gjson.Result) members {
	if !v.IsObject() {
		return nil
	}
	m := make(members, 0, 6)
	for key, value := range v.ForEach {
		m = append(m, member{key.Str, value})
	}
	return m
}

// get returns the value of the first of the keys that has one other than null.
func (m members) get(keys ...string) gjson.Result {
	for _, key := range keys {
		if v := m.lookup(key); present(v) {
			return v
		}
	}
	return gjson.Result{}
}

// lookup returns a key's value, which Exists even if it is null.
func (m members) lookup(key string) gjson.Result {
	for i := range m {
		if m[i].key == key {
			return m[i].value
		}
	}
	return gjson.Result{}
}

// has reports whether any of the keys has a value other than null.
func (m members) has(keys ...string) bool { return present(m.get(keys...)) }

// text returns the string at the first of the keys that has a value.
func (m members) text(keys ...string) string { return m.get(keys...).Str }

// first returns the value at the first of the paths that has one other than null.
func first(v gjson.Result, paths ...string) gjson.Result { return rawjson.First(v, paths...) }

func present(v gjson.Result) bool { return v.Type != gjson.Null }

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

// listOnly returns an empty list for what is no list. gjson would iterate over such a value as over a list of one.
func listOnly(v gjson.Result) gjson.Result {
	if v.IsArray() {
		return v
	}
	return gjson.Result{}
}

// compact returns a value's JSON without the file's white space, for a value that will be written into a string.
func compact(v gjson.Result) trace.JSON {
	if v.Type == gjson.JSON {
		v = v.Get("@ugly")
	}
	return rawjson.Of(v)
}

// unquote returns the object or list that a string holds, or else v itself.
// Tracers put JSON inside strings, some of them twice over.
func unquote(v gjson.Result) gjson.Result {
	for inner := v; inner.Type == gjson.String; {
		text := strings.TrimSpace(inner.Str)
		mayBeJSON := text != "" && (text[0] == '{' || text[0] == '[' || text[0] == '"')
		if !mayBeJSON || !isJSON(text) {
			break
		}
		inner = gjson.Parse(text)
		if inner.Type == gjson.JSON {
			return inner
		}
	}
	return v
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func isJSON(text string) bool { return trace.Valid(rawjson.Bytes(text)) == nil }

// parseTime reads a time as exporters write it: as text, taken as UTC if it
// names no zone, or as seconds, or a thousandth part of them, since 1970.
func parseTime(v gjson.Result) time.Time {
	const (
		leastSeconds = 1e8
		leastNanos   = 1e17
		mostNanos    = 4e18
	)
	n, err := strconv.ParseFloat(v.String(), 64)
	if isInstant := err == nil && n > leastSeconds && n < mostNanos; !isInstant {
		return parseTimeText(v.Str)
	}
	if n > leastNanos {
		return time.Unix(0, v.Int()).UTC() // a float would round it
	}
	for n < leastNanos {
		n *= 1000
	}
	return time.Unix(0, int64(min(n, mostNanos))).UTC()
}

func parseTimeText(text string) time.Time {
	if len(text) > 10 && text[4] == '-' && text[10] == ' ' {
		text = text[:10] + "T" + text[11:]
	}
	const clock = "2006-01-02T15:04:05" // a fraction of a second may follow in any layout
	layouts := []string{clock + "Z07:00", clock, clock + "Z0700", clock + "Z07", clock + " Z0700 MST", http.TimeFormat}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil && t.Year() > 1 && t.Year() < 9999 {
			return t.UTC()
		}
	}
	return time.Time{}
}

// firstTime returns the first time that the rows give at any of the paths.
func firstTime(rows []row, paths ...string) time.Time {
	for _, r := range rows {
		if t := parseTime(first(r.Result, paths...)); !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}
