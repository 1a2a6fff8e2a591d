package trace

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/retake/retake/suite/internal/rawjson"
)

// A long value stands once in a file. Where it comes again (a result in its
// call and in the next request, an answer that repeats the tools) the file has
// {"$same": ADDRESS}: a line's id, then a JSON Pointer into that line. A key of
// the user's that looks like "$same" gets one more dollar sign.
const (
	sameKey       = "$same"
	shortestShare = 72
)

func looksLikeSame(key string) bool {
	return strings.HasSuffix(key, sameKey) && strings.TrimLeft(key, "$") == sameKey[1:]
}

// appendShared writes v, which lives at address. An empty address means that
// nothing can refer to it.
func (e *encoder) appendShared(out []byte, v JSON, address string, whole bool) []byte {
	if len(v) >= shortestShare && !whole {
		if first, ok := e.seen[rawjson.View(v)]; ok {
			out = append(out, `{"`+sameKey+`":`...)
			return append(rawjson.AppendString(out, first), '}')
		}
		if address != "" {
			e.seen[rawjson.View(v)] = address
		}
	}
	needsNoLook := len(v) < shortestShare && !holdsSame(v)
	if !rawjson.Nested(v) || needsNoLook {
		return append(out, v...)
	}
	out = append(out, v[0])
	index := 0
	taken := map[string]bool{}
	for key, value := range rawjson.Inside(v) {
		name := rawjson.Unquote(key)
		out = rawjson.Comma(out)
		switch {
		case key == nil:
			name = strconv.Itoa(index)
		case looksLikeSame(name): // AppendPlain has spelled it without escapes
			out = append(out, `"$`...)
			out = append(append(out, key[1:]...), ':')
		default:
			out = append(append(out, key...), ':')
		}
		below := ""
		if len(value) >= shortestShare && address != "" && !taken[name] && !looksLikeSame(name) {
			below = address + "/" + rawjson.PointerStep(key, index)
		}
		if key != nil {
			taken[name] = true
		}
		out = e.appendShared(out, value, below, false)
		index++
	}
	return append(out, v[len(v)-1])
}

func holdsSame(v JSON) bool { return rawjson.Nested(v) && bytes.Contains(v, []byte(sameKey)) }

// expand writes v with its references filled in. Only a key that is spelled
// without escapes counts as sameKey or as a look-alike.
func (d *decoder) expand(out []byte, v JSON, depth int) ([]byte, error) {
	if !holdsSame(v) {
		if len(out)+len(v) > d.room {
			return nil, errTooLarge
		}
		return append(out, v...), nil
	}
	// Each level of a value can be reached through one reference.
	if depth > 2*rawjson.LineDepth {
		return nil, fmt.Errorf("a %q reference leads back to itself; %s", sameKey, restore)
	}
	start := len(out)
	out = append(out, v[0])
	for key, value := range rawjson.Inside(v) {
		if string(key) == `"`+sameKey+`"` {
			rest := strings.Replace(rawjson.View(v), rawjson.View(value), "", 1)
			alone := strings.Trim(rest, "{}: \t") == string(key)
			if value[0] != '"' || !alone {
				return nil, fmt.Errorf("a %q reference holds an address and nothing else; %s", sameKey, restore)
			}
			return d.follow(out[:start], rawjson.Unquote(value), depth+1)
		}
		out = rawjson.Comma(out)
		switch {
		case key == nil:
		case looksLikeSame(rawjson.View(key[1 : len(key)-1])):
			out = append(out, '"')
			out = append(append(out, key[2:]...), ':')
		default:
			out = append(append(out, key...), ':')
		}
		var err error
		out, err = d.expand(out, value, depth+1)
		if err != nil {
			return nil, err
		}
	}
	return append(out, v[len(v)-1]), nil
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
	if target == nil {
		return nil, dangling(address)
	}
	start := len(out)
	out, err := d.expand(out, target, depth)
	if err == nil && holdsSame(target) {
		d.expanded[address] = slices.Clone(out[start:])
	}
	return out, err
}

// resolve returns the value at address, as written, or nil. Of two members with
// one name, the first has the address.
func (d *decoder) resolve(address string) JSON {
	id, path, more := strings.Cut(address, "/")
	v := d.values[id]
	if v == nil {
		return d.values[address] // an id may hold a slash
	}
	for more && v != nil {
		if len(v) <= longestUnindexed {
			return rawjson.At(v, path)
		}
		outer := address[:len(address)-len(path)-1]
		var name string
		name, path, more = strings.Cut(path, "/")
		v = d.member(v, outer, name)
	}
	return v
}

// A value longer than this is indexed, since reading it again for each reference would be quadratic.
const longestUnindexed = 4096

// member returns the named member of v, which lives at address, and indexes the others.
func (d *decoder) member(v JSON, address, name string) JSON {
	if rawjson.Nested(v) && !d.opened[address] {
		d.opened[address] = true
		index := 0
		for key, value := range rawjson.Inside(v) {
			if at := address + "/" + rawjson.PointerStep(key, index); d.values[at] == nil {
				d.values[at] = value
			}
			index++
		}
	}
	return d.values[address+"/"+name]
}
