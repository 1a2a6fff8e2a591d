package trace

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"sync"
)

// unmarshal is json.Unmarshal for a UTF-8 line, except that the JSON
// fields share the line's memory. Loading is most of a replay's cost, so a line
// in the form that Encode writes is read in one pass; any other goes to
// encoding/json, which also words the errors.
func unmarshal[T any](line []byte, blank func() T) (T, error) {
	v, s := blank(), Scanner{data: line, limit: lineDepth}
	if fillStruct(&s, reflect.ValueOf(&v).Elem()) && s.Err() == nil {
		return v, nil
	}
	v = blank()
	if err := validTo(line, lineDepth); err != nil {
		return v, err
	}
	err := json.Unmarshal(line, &v)
	return v, err
}

// fillStruct reports whether every member of the next value was a field of v,
// by its exact name, only once, and of a usual form.
func fillStruct(s *Scanner, v reflect.Value) bool {
	if s.Peek() != '{' {
		return false
	}
	fields, seen := fieldsOf(v.Type()), uint64(0)
	for name := range s.Members() {
		field, ok := fields[name]
		if !ok || seen&field.bit != 0 || !fill(s, v.FieldByIndex(field.index)) {
			return false
		}
		seen |= field.bit
	}
	return true
}

func fill(s *Scanner, v reflect.Value) bool {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		return fillStruct(s, v)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return fill(s, v.Elem())
	case v.Type() == reflect.TypeFor[JSON]():
		v.SetBytes(s.Value(nil))
	case kind == reflect.Slice && s.Peek() == '[':
		for i := range s.Items() {
			v.Grow(1)
			if v.SetLen(i + 1); !fill(s, v.Index(i)) {
				return false
			}
		}
		return v.Len() > 0
	case kind == reflect.String && s.Peek() == '"':
		quoted := s.Value(nil)
		if bytes.Contains(quoted, []byte(`\u`)) { // parsers differ on half a surrogate pair
			return json.Unmarshal(quoted, v.Addr().Interface()) == nil
		}
		v.SetString(strings.Clone(unquote(quoted)))
	case kind == reflect.Int, kind == reflect.Int64:
		n, err := strconv.ParseInt(view(s.Value(nil)), 10, v.Type().Bits())
		v.SetInt(n)
		return err == nil
	case kind == reflect.Bool && string(s.Value(nil)) == "true":
		v.SetBool(true)
	default:
		return false
	}
	return true
}

type structField struct {
	index []int
	bit   uint64
}

var structFields sync.Map // from a struct's type to what fieldsOf gives

// fieldsOf returns a struct's tagged fields by their names in JSON.
func fieldsOf(t reflect.Type) map[string]structField {
	if fields, ok := structFields.Load(t); ok {
		return fields.(map[string]structField)
	}
	fields := map[string]structField{}
	var add func(t reflect.Type, outer []int)
	add = func(t reflect.Type, outer []int) {
		for f := range t.Fields() {
			index := append(outer[:len(outer):len(outer)], f.Index...)
			switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
			case f.Anonymous && f.Type.Kind() == reflect.Pointer:
				add(f.Type.Elem(), index)
			case f.Anonymous:
				add(f.Type, index)
			case name != "" && name != "-":
				fields[name] = structField{index, 1 << len(fields)}
			}
		}
	}
	add(t, nil)
	structFields.Store(t, fields)
	return fields
}
