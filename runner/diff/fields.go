package diff

import (
	"bytes"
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
		a, b := old.Map(), new.Map()
		for _, key := range keysOfBoth(a, b) {
			fields = appendFields(fields, member(path, key), a[key], b[key])
		}
	case old.IsArray() && new.IsArray():
		a, b := old.Array(), new.Array()
		item := func(n int) string { return path + "[" + strconv.Itoa(n) + "]" }
		i, j := 0, 0
		for _, m := range append(common(raws(a), raws(b)), pair{len(a), len(b)}) {
			for ; i < m.old && j < m.new; i, j = i+1, j+1 {
				fields = appendFields(fields, item(j), a[i], b[j])
			}
			for ; i < m.old; i++ {
				fields = append(fields, Field{Path: item(i), Old: raw(a[i])})
			}
			for ; j < m.new; j++ {
				fields = append(fields, Field{Path: item(j), New: raw(b[j])})
			}
			i, j = i+1, j+1
		}
	}
	if len(fields) == before { // a scalar, another type, or a key given twice
		fields = append(fields, Field{path, raw(old), raw(new)})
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

// almost is the most that two unequal values score.
const almost = 0.99

// Similarity scores two values from 0 to 1, and 1 only if they are equal by
// value. Each member of an object weighs the same; strings score by the words
// that they share. It is symmetric.
func Similarity(a, b trace.JSON) float64 {
	if bytes.Equal(a, b) {
		return 1
	}
	return similarity(value(a), value(b))
}

func similarity(a, b gjson.Result) float64 {
	var sum float64
	switch {
	case a.Raw == b.Raw:
		return 1
	case a.IsObject() && b.IsObject():
		const forTheKey = 0.1 // another value is nearer than none
		x, y := a.Map(), b.Map()
		keys := keysOfBoth(x, y)
		for _, key := range keys {
			if x[key].Exists() && y[key].Exists() {
				sum += forTheKey + (1-forTheKey)*similarity(x[key], y[key])
			}
		}
		sum /= float64(len(keys))
	case a.IsArray() && b.IsArray():
		x, y := a.Array(), b.Array()
		for i := range min(len(x), len(y)) {
			sum += similarity(x[i], y[i])
		}
		sum = max(sum/float64(max(len(x), len(y))), overlap(bag(raws(x)), bag(raws(y))))
	case a.Type != gjson.JSON && b.Type != gjson.JSON:
		sum = overlap(wordBag(a.String()), wordBag(b.String()))
	}
	return min(sum, almost)
}

// bag sorts items in place, for overlap.
func bag(items []string) []string {
	slices.Sort(items)
	return items
}

func wordBag(text string) []string {
	return bag(slices.DeleteFunc(tokens(strings.ToLower(text)), func(token string) bool {
		return len(token) == 1 && !wordRune(rune(token[0]))
	}))
}

// overlap is the share of two bags' items that both hold.
func overlap(a, b []string) float64 {
	shared := 0
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch order := strings.Compare(a[i], b[j]); {
		case order < 0:
			i++
		case order > 0:
			j++
		default:
			shared, i, j = shared+2, i+1, j+1
		}
	}
	return float64(shared) / float64(max(1, len(a)+len(b)))
}
