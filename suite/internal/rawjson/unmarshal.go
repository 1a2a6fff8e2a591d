package rawjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Unmarshal is json.Unmarshal for a UTF-8 line and the struct that blank returns,
// except that fields of type JSON share the line's memory. Loading is most of a
// replay's cost, so a line as json.Marshal writes it is read in one pass. Any
// other line goes to encoding/json, which also words the errors.
func Unmarshal[T any](line []byte, blank func() T) (T, error) {
	v := blank()
	s := scanLine(line)
	filled := fillStruct(&s, reflect.ValueOf(&v).Elem())
	if filled && s.Err() == nil {
		return v, nil
	}
	v = blank()
	if err := ValidLine(line); err != nil {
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
	fields := fieldsOf(v.Type())
	var seen uint64
	for name := range s.Members() {
		field, known := fields[name]
		repeated := seen&field.bit != 0
		if !known || repeated {
			return false
		}
		if !fill(s, v.FieldByIndex(field.index)) {
			return false
		}
		seen |= field.bit
	}
	return true
}

// fill sets v to the next value, and reports whether that had a usual form.
func fill(s *Scanner, v reflect.Value) bool {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		return fillStruct(s, v)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return fill(s, v.Elem())
	case v.Type() == reflect.TypeFor[JSON]():
		v.SetBytes(s.Value(nil))
		return true
	case kind == reflect.Slice && s.Peek() == '[':
		return fillSlice(s, v)
	case kind == reflect.String && s.Peek() == '"':
		return fillString(s.Value(nil), v)
	case kind == reflect.Int, kind == reflect.Int64:
		n, err := strconv.ParseInt(View(s.Value(nil)), 10, v.Type().Bits())
		v.SetInt(n)
		return err == nil
	case kind == reflect.Bool:
		v.SetBool(true)
		return string(s.Value(nil)) == "true"
	}
	return false
}

func fillSlice(s *Scanner, v reflect.Value) bool {
	for i := range s.Items() {
		v.Grow(1)
		v.SetLen(i + 1)
		if !fill(s, v.Index(i)) {
			return false
		}
	}
	return v.Len() > 0
}

func fillString(quoted JSON, v reflect.Value) bool {
	if bytes.Contains(quoted, []byte(`\u`)) { // parsers differ on half a surrogate pair
		return json.Unmarshal(quoted, v.Addr().Interface()) == nil
	}
	v.SetString(strings.Clone(Unquote(quoted)))
	return true
}

type structField struct {
	index []int
	// bit stands for the field in a set of its struct's fields.
	bit uint64
}

// structFields maps a struct's type to what fieldsOf gives for it.
var structFields sync.Map

// fieldsOf returns a struct's tagged fields by their names in JSON.
func fieldsOf(t reflect.Type) map[string]structField {
	if fields, ok := structFields.Load(t); ok {
		return fields.(map[string]structField)
	}
	fields := map[string]structField{}
	addFields(fields, t, nil)
	structFields.Store(t, fields)
	return fields
}

// addFields adds the fields of t, a struct that is embedded at the index outer.
func addFields(fields map[string]structField, t reflect.Type, outer []int) {
	for f := range t.Fields() {
		index := slices.Concat(outer, f.Index)
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Anonymous && f.Type.Kind() == reflect.Pointer:
			addFields(fields, f.Type.Elem(), index)
		case f.Anonymous:
			addFields(fields, f.Type, index)
		case name != "" && name != "-":
			fields[name] = structField{index: index, bit: 1 << len(fields)}
		}
	}
}
