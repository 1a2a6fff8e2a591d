package diff

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// Fields lists the values that differ, in canonical form, with keys sorted. It
// returns nil only if old and new are equal by value. An item put into a list
// is one field, however many it moves.
func Fields(old, new trace.JSON) []Field {
	return appendFields(nil, "", value(old), value(new))
}

func value(raw trace.JSON) gjson.Result { return gjson.ParseBytes(trace.Canonical(raw)) }

func appendFields(fields []Field, path string, old, new gjson.Result) []Field {
	if old.Raw == new.Raw {
		return fields
	}
	before := len(fields)
	switch {
	case old.IsObject() && new.IsObject():
		a := old.Map()
		b := new.Map()
		for _, key := range keysOfBoth(a, b) {
			fields = appendFields(fields, member(path, key), a[key], b[key])
		}
	case old.IsArray() && new.IsArray():
		fields = appendItems(fields, path, old.Array(), new.Array())
	}
	if len(fields) == before { // a scalar, another type, or a key given twice
		fields = append(fields, Field{path, raw(old), raw(new)})
	}
	return fields
}

// appendItems compares two lists. Between two equal items, the others pair up in order.
func appendItems(fields []Field, path string, old, new []gjson.Result) []Field {
	item := func(n int) string { return path + "[" + strconv.Itoa(n) + "]" }
	var at pair
	for _, m := range append(common(raws(old), raws(new)), pair{len(old), len(new)}) {
		for ; at.old < m.old && at.new < m.new; at = at.next() {
			fields = appendFields(fields, item(at.new), old[at.old], new[at.new])
		}
		for i := at.old; i < m.old; i++ {
			fields = append(fields, Field{Path: item(i), Old: raw(old[i])})
		}
		for j := at.new; j < m.new; j++ {
			fields = append(fields, Field{Path: item(j), New: raw(new[j])})
		}
		at = m.next()
	}
	return fields
}

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func member(path, key string) string {
	switch {
	case key == "" || strings.ContainsAny(key, `.[]"`):
		return path + "[" + string(trace.String(key)) + "]"
	case path == "":
		return key
	}
	return path + "." + key
}

func raw(v gjson.Result) trace.JSON {
	if v.Raw == "" {
		return nil
	}
	return trace.JSON(v.Raw)
}

func raws(items []gjson.Result) []string {
	list := make([]string, len(items))
	for i, item := range items {
		list[i] = item.Raw
	}
	return list
}
