package trace

import (
	"fmt"
	"slices"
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

var escapePointer = strings.NewReplacer("~", "~0", "/", "~1")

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
			if looksLikeSame(name) { // appendPlain has spelled it without escapes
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

// expand writes v with its references filled in. Only a key that is spelled
// without escapes counts as sameKey or as a look-alike.
func (d *decoder) expand(out []byte, v gjson.Result, depth int) ([]byte, error) {
	if v.Type != gjson.JSON || !strings.Contains(v.Raw, sameKey) {
		if len(out)+len(v.Raw) > d.room {
			return nil, errTooLarge
		}
		return append(out, v.Raw...), nil
	}
	// Each level of a value can be reached through one reference.
	if depth > 2*lineDepth {
		return nil, fmt.Errorf("a %q reference leads back to itself; %s", sameKey, restore)
	}
	start, object := len(out), v.IsObject()
	out = append(out, v.Raw[0])
	for key, value := range v.ForEach {
		if key.Raw == `"`+sameKey+`"` {
			if value.Type != gjson.String || strings.Trim(strings.Replace(v.Raw, value.Raw, "", 1), "{}: \t") != key.Raw {
				return nil, fmt.Errorf("a %q reference holds an address and nothing else; %s", sameKey, restore)
			}
			return d.follow(out[:start], value.Str, depth+1)
		}
		if out = comma(out); object {
			if looksLikeSame(key.Raw[1 : len(key.Raw)-1]) {
				key.Raw = `"` + key.Raw[2:]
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

// follow writes the value at address. Each is expanded once, so that the work
// is bounded by what comes out.
func (d *decoder) follow(out []byte, address string, depth int) ([]byte, error) {
	if done, ok := d.expanded[address]; ok {
		if len(out)+len(done) > d.room {
			return nil, errTooLarge
		}
		return append(out, done...), nil
	}
	target := d.resolve(address)
	if !target.Exists() {
		return nil, dangling(address)
	}
	start := len(out)
	out, err := d.expand(out, target, depth)
	if err == nil && strings.Contains(target.Raw, sameKey) {
		d.expanded[address] = slices.Clone(out[start:])
	}
	return out, err
}

// resolve returns the value at address, as written. Of two members with one
// name, the first has the address.
func (d *decoder) resolve(address string) gjson.Result {
	for i := range len(address) {
		if address[i] != '/' || d.opened[address[:i]] {
			continue
		}
		outer := d.values[address[:i]]
		if outer.Type != gjson.JSON {
			break
		}
		d.opened[address[:i]] = true
		for key, value := range outer.ForEach {
			if inner := address[:i+1] + escapePointer.Replace(key.String()); !d.values[inner].Exists() {
				d.values[inner] = value
			}
		}
	}
	return d.values[address]
}
