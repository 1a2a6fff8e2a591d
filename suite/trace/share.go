package trace

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A long value stands once in a file. Where it comes again (a result in its
// call and in the next request, an answer that repeats the tools) the file has
// {"$same": ADDRESS}: a line's id, then a JSON Pointer into that line. A key of
// the user's that looks like "$same" gets one more dollar sign.
const (
	sameKey       = "$same"
	shortestShare = 72
)

var (
	escapePointer   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")
)

func looksLikeSame(key string) bool {
	return strings.HasSuffix(key, sameKey) && strings.TrimLeft(key, "$") == sameKey[1:]
}

// appendShared writes v, which lives at address. An empty address means that
// nothing can refer to it.
func (e *encoder) appendShared(out []byte, v gjson.Result, address string, whole bool) []byte {
	if len(v.Raw) >= shortestShare && !whole {
		if first, ok := e.seen[v.Raw]; ok {
			return append(appendString(append(out, `{"`+sameKey+`":`...), first), '}')
		}
		if address != "" {
			e.seen[v.Raw] = address
		}
	}
	if v.Type != gjson.JSON || len(v.Raw) < shortestShare && !strings.Contains(v.Raw, sameKey) {
		return append(out, v.Raw...)
	}
	out = append(out, v.Raw[0])
	index, taken := 0, map[string]bool{}
	for key, value := range v.ForEach {
		out = comma(out)
		name := strconv.Itoa(index)
		if index++; v.IsObject() {
			name = key.Str
			if looksLikeSame(name) {
				key.Raw = `"$` + key.Raw[1:]
			}
			out = append(append(out, key.Raw...), ':')
		}
		below := ""
		if address != "" && !taken[name] && !looksLikeSame(name) {
			below = address + "/" + escapePointer.Replace(name)
		}
		if v.IsObject() {
			taken[name] = true
		}
		out = e.appendShared(out, value, below, false)
	}
	return append(out, closer(v))
}

// expand writes v with its references filled in.
func (d *decoder) expand(out []byte, v gjson.Result, depth int) ([]byte, error) {
	if d.size+len(out) > maxTrace {
		return nil, fmt.Errorf("the trace expands to more than the limit of %d MiB", maxTrace>>20)
	}
	if v.Type != gjson.JSON || !strings.Contains(v.Raw, sameKey) {
		return append(out, v.Raw...), nil
	}
	if depth > maxDepth {
		return nil, fmt.Errorf("a %q reference leads back to itself", sameKey)
	}
	start := len(out)
	out = append(out, v.Raw[0])
	for key, value := range v.ForEach {
		if key.Str == sameKey {
			target, err := d.resolve(value.Str)
			if err != nil {
				return nil, err
			}
			return d.expand(out[:start], target, depth+1)
		}
		if out = comma(out); v.IsObject() {
			if looksLikeSame(key.Str) {
				key.Raw = string(String(key.Str[1:]))
			}
			out = append(append(out, key.Raw...), ':')
		}
		var err error
		if out, err = d.expand(out, value, depth+1); err != nil {
			return nil, err
		}
	}
	return append(out, closer(v)), nil
}

func (d *decoder) resolve(address string) (gjson.Result, error) {
	names := strings.Split(address, "/")
	v := d.lines[names[0]]
	for _, name := range names[1:] {
		v = child(v, unescapePointer.Replace(name))
	}
	if !v.Exists() {
		return v, fmt.Errorf("it refers to %q, which no earlier line holds", address)
	}
	return v, nil
}

func child(v gjson.Result, name string) gjson.Result {
	if v.Type == gjson.JSON {
		for key, value := range v.ForEach {
			if key.String() == name {
				return value
			}
		}
	}
	return gjson.Result{}
}
