package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// A setting is one way in which a protocol spells a parameter that others have too.
type setting struct {
	// name is empty for a default, which needs no carrying.
	name settingName
	// path holds the value, if the setting has one.
	path string
	// when is a path that must hold the JSON value is.
	when, is string
	// read and write convert a value that the protocol holds in a form of its own.
	read, write func(trace.JSON) trace.JSON
}

type settingName int

const (
	maxTokens settingName = iota + 1
	temperature
	topP
	topK
	stop
	seed
	presencePenalty
	frequencyPenalty
	effort
	outputSchema
	schemaName
	strictSchema
	anyJSON
	// These need tools.
	callNamed
	callAny
	callNone
	callOne
)

// A choice is a setting that a request made, and where it made it.
type choice struct {
	name  settingName
	value trace.JSON
	path  string
}

// readSettings returns the settings among params, and the names of the other parameters.
func (p *Protocol) readSettings(params trace.JSON) (choices []choice, others []string) {
	for _, s := range p.settings {
		v := gjson.ParseBytes(params)
		value := rawjson.Of(v.Get(s.path))
		if !s.madeIn(v) {
			continue
		}
		if s.read != nil {
			value = s.read(value)
		}
		if s.name == stop && value[0] == '"' {
			value = rawjson.List(value)
		}
		params = deleted(deleted(params, s.path), s.when)
		if s.name != 0 {
			choices = append(choices, choice{s.name, value, cmp.Or(s.path, s.when)})
		}
	}
	return choices, leftOver(gjson.ParseBytes(params), "")
}

// madeIn reports whether params spell the setting in this way.
func (s setting) madeIn(params gjson.Result) bool {
	if s.path != "" && params.Get(s.path).Type == gjson.Null {
		return false
	}
	if s.when != "" && !sameJSON(trace.JSON(params.Get(s.when).Raw), trace.JSON(s.is)) {
		return false
	}
	// A setting that is the first of a list stands for the list only if it is alone there.
	list, firstOfList := strings.CutSuffix(s.path, ".0")
	return !firstOfList || !params.Get(list+".1").Exists()
}

// leftOver names the parameters that hold something, and the settings inside a group of them.
func leftOver(v gjson.Result, prefix string) (names []string) {
	for key, value := range v.ForEach {
		switch {
		case value.Type == gjson.Null, value.IsArray() && !value.Get("0").Exists():
		case !value.IsObject():
			names = append(names, prefix+key.Str)
		case strings.HasSuffix(strings.ToLower(key.Str), "config") && prefix == "":
			names = append(names, leftOver(value, key.Str+".")...)
		case leftOver(value, prefix) != nil:
			names = append(names, prefix+key.Str)
		}
	}
	return names
}

// writeSettings returns the parameters that make those choices, with the required ones.
func (p *Protocol) writeSettings(choices []choice) (params trace.JSON, dropped []string) {
	for _, c := range choices {
		n := slices.IndexFunc(p.settings, func(s setting) bool { return s.name == c.name })
		if n < 0 {
			if c.name != schemaName && c.name != strictSchema { // a schema binds there without them
				dropped = append(dropped, c.path)
			}
			continue
		}
		s := p.settings[n]
		if s.when != "" {
			params = setRaw(params, s.when, trace.JSON(s.is))
		}
		if s.write != nil {
			c.value = s.write(c.value)
		}
		if s.path != "" {
			params = setRaw(params, s.path, c.value)
		}
	}
	if p.complete != nil {
		var more []string
		params, more = p.complete(params)
		dropped = append(dropped, more...)
	}
	return params, dropped
}

// nameSchema returns a Protocol.complete for OpenAI, which wants a name beside the schema at path.
func nameSchema(path string) func(trace.JSON) (trace.JSON, []string) {
	return func(params trace.JSON) (trace.JSON, []string) {
		if v := gjson.GetBytes(params, path); v.Get("schema").Exists() && !v.Get("name").Exists() {
			params = setRaw(params, path+".name", trace.String("answer"))
		}
		return params, nil
	}
}
