package wire

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// A tree is a JSON value that grows as a stream arrives. Members keep the order
// in which they came, and scalars keep their bytes. The zero value is absent.
type tree struct {
	// kind is '{', '[', '"', or 0 for a value kept as raw.
	kind byte
	// raw is a string's text, still escaped, since a stream may cut a surrogate pair in two.
	raw     []byte
	keys    []string
	members map[string]*tree
	items   []*tree
}

// become makes t an object, a list or a string, and keeps its value if it is one.
func (t *tree) become(kind byte) {
	if t.kind == kind {
		return
	}
	old := t.raw
	if t.kind != 0 || len(old) == 0 || old[0] != kind {
		old = nil
	}
	*t = tree{kind: kind}
	switch {
	case old == nil:
	case kind == '"':
		t.raw = old[1 : len(old)-1]
	case kind == '{':
		for key, value := range gjson.ParseBytes(old).ForEach {
			t.at(key.Str).put(value)
		}
	default:
		for _, value := range gjson.ParseBytes(old).ForEach {
			t.push().put(value)
		}
	}
}

// at returns a member, which is absent until it gets a value.
func (t *tree) at(key string) *tree {
	t.become('{')
	if t.members[key] == nil {
		if t.members == nil {
			t.members = map[string]*tree{}
		}
		t.keys = append(t.keys, key)
		t.members[key] = &tree{}
	}
	return t.members[key]
}

func (t *tree) push() *tree {
	t.become('[')
	t.items = append(t.items, &tree{})
	return t.items[len(t.items)-1]
}

func (t *tree) absent() bool { return t.kind == 0 && len(t.raw) == 0 }

func (t *tree) put(v gjson.Result) { t.set(trace.JSON(v.Raw)) }

func (t *tree) set(raw trace.JSON) { *t = tree{raw: slices.Clip(raw)} }

// update takes v, unless v is null or "" and t already has a value.
func (t *tree) update(v gjson.Result) {
	hasValue := v.Type != gjson.Null && v.Raw != `""`
	if t.absent() || hasValue {
		t.put(v)
	}
}

// updateAll updates t's members from v's, apart from those named.
func (t *tree) updateAll(v gjson.Result, skip ...string) {
	for key, value := range v.ForEach {
		if key.Type == gjson.String && !slices.Contains(skip, key.Str) {
			t.at(key.Str).update(value)
		}
	}
}

// grow adds a delta: strings and lists get longer, and objects grow member by
// member. The members called names are never sent in pieces, but may be repeated.
func (t *tree) grow(v gjson.Result, names ...string) {
	switch {
	case v.Type == gjson.String:
		t.become('"')
		t.raw = append(t.raw, v.Raw[1:len(v.Raw)-1]...)
	case v.IsArray():
		t.become('[')
		for _, item := range v.ForEach {
			t.push().put(item)
		}
	case v.IsObject():
		t.become('{')
		for key, value := range v.ForEach {
			if slices.Contains(names, key.Str) {
				t.at(key.Str).update(value)
			} else {
				t.at(key.Str).grow(value, names...)
			}
		}
	default:
		t.update(v)
	}
}

func (t *tree) value() gjson.Result { return gjson.ParseBytes(t.JSON()) }

func (t *tree) JSON() trace.JSON {
	switch t.kind {
	case '"':
		return slices.Concat([]byte(`"`), t.raw, []byte(`"`))
	case '{':
		var o object
		for _, key := range t.keys {
			o = o.Set(key, t.members[key].JSON())
		}
		return o.JSON()
	case '[':
		var items []trace.JSON
		for _, item := range t.items {
			if !item.absent() {
				items = append(items, item.JSON())
			}
		}
		return rawjson.List(items...)
	}
	return t.raw
}
