package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// A Tool is a tool's definition, in any protocol.
type Tool struct {
	Name, Description string
	// Schema describes the arguments. It is nil for a tool that only its own provider understands.
	Schema trace.JSON
	// Raw is the whole definition as the request had it. A protocol that reads
	// its shape sends it in place of the other fields.
	Raw trace.JSON
}

// Tools lists the tools that a request offers.
func (p *Protocol) Tools(r trace.Request) []Tool {
	if r.Tools == nil && p.Name == chat.Name {
		return decodeTools(gjson.GetBytes(r.Params, "functions"))
	}
	return decodeTools(gjson.ParseBytes(r.Tools))
}

// WithTools returns r with other tools. One that is written in another shape,
// and says the same as a tool of r, stays as r has it.
func (p *Protocol) WithTools(r trace.Request, tools []Tool) trace.Request {
	old := p.Tools(r)
	tools = slices.Clone(tools)
	for i, tool := range tools {
		if tool.Raw != nil && (tool.Schema == nil || p.ownsTool(gjson.ParseBytes(tool.Raw))) {
			continue
		}
		alike := func(o Tool) bool {
			return o.Name == tool.Name && o.Description == tool.Description && sameJSON(o.Schema, tool.Schema)
		}
		if n := slices.IndexFunc(old, alike); n >= 0 {
			tools[i] = old[n]
		} else {
			tool.Schema = schemaOf(gjson.ParseBytes(tool.Schema))
			tools[i].Raw = p.encodeTool(tool)
		}
	}
	if slices.EqualFunc(old, tools, func(a, b Tool) bool { return sameJSON(a.Raw, b.Raw) }) {
		return r
	}
	var items []trace.JSON
	for _, tool := range tools {
		items = append(items, tool.Raw)
	}
	switch {
	case r.Tools == nil && old != nil:
		r.Params = withLegacyFunctions(r.Params, items)
	case items == nil:
		r.Tools = nil
	default:
		r.Tools = rawjson.List(groupDeclarations(items)...)
	}
	return r
}

// ParseTools reads tool definitions in the shape of any protocol, or of MCP: a
// list, or an object that has one under "tools".
func ParseTools(raw []byte) ([]Tool, error) {
	raw = bytes.TrimPrefix(raw, []byte(byteOrderMark))
	if err := trace.Valid(raw); err != nil {
		return nil, fmt.Errorf("the tool definitions are %w", err)
	}
	v := gjson.ParseBytes(raw)
	for _, path := range []string{"result.tools", "toolConfig.tools", "tools", "functions"} {
		if inner := v.Get(path); v.IsObject() && inner.IsArray() {
			v = inner
		}
	}
	if v.Type != gjson.JSON {
		return nil, errors.New("the tool definitions are not a list; write a JSON list with an object for each tool")
	}
	tools := decodeTools(v)
	for i, tool := range tools {
		if tool.Name == "" {
			const advice = `give each tool a "name", a "description" and "parameters"`
			return nil, fmt.Errorf("tool %d has no name; %s", i+1, advice)
		}
		if tool.Schema != nil && slices.ContainsFunc(tools[:i], func(t Tool) bool { return t.Name == tool.Name }) {
			return nil, fmt.Errorf("tool %q is defined twice; remove one", tool.Name)
		}
	}
	return tools, nil
}

// decodeTools reads every protocol's definitions, whose shapes do not overlap.
// Each of Gemini's declarations becomes a group of its own.
func decodeTools(v gjson.Result) []Tool {
	var tools []Tool
	for _, entry := range v.Array() {
		group := readProto(entry)
		declarations := group.take("functionDeclarations")
		if !declarations.Exists() {
			tools = append(tools, decodeTool(entry))
			continue
		}
		for _, declaration := range declarations.Array() {
			tool := decodeTool(declaration)
			tool.Schema = plainSchema(tool.Schema)
			tool.Raw = declare(tool.Raw)
			tools = append(tools, tool)
		}
		if rest := group.rest(); rest != nil {
			tools = append(tools, decodeTool(gjson.ParseBytes(rest)))
		}
	}
	return tools
}

// schemaFields are where the protocols, and MCP, keep a function's schema.
var schemaFields = []string{
	"parameters", "input_schema", "inputSchema.json", "inputSchema", "parametersJsonSchema", "parameters_json_schema",
}

func decodeTool(v gjson.Result) Tool {
	kind := v.Get("type").Str
	inner := v
	for _, wrapper := range []string{"function", "custom", "toolSpec"} {
		if v.Get(wrapper).IsObject() {
			inner = v.Get(wrapper)
		}
	}
	tool := Tool{Name: inner.Get("name").Str, Description: inner.Get("description").Str, Raw: trace.JSON(v.Raw)}
	schema := rawjson.First(inner, schemaFields...)
	switch {
	case schema.Exists(), kind == "function", kind == "" && tool.Name != "":
		tool.Schema = schemaOf(schema)
	case kind != "":
		tool.Name = cmp.Or(tool.Name, kind)
	case v.Get("@values.0").IsObject(): // {"googleSearch": {}}
		tool.Name = v.Get("@keys.0").Str
	}
	return tool
}

// schemaOf returns a function's schema; one that declares none takes no arguments.
func schemaOf(v gjson.Result) trace.JSON {
	if schema := rawjson.Of(v); schema != nil {
		return schema
	}
	return trace.JSON(`{"type":"object","properties":{}}`)
}

func declare(declarations ...trace.JSON) trace.JSON {
	return object{}.Set("functionDeclarations", rawjson.List(declarations...)).JSON()
}

// groupDeclarations joins Gemini's groups, since some of its models take only one.
func groupDeclarations(items []trace.JSON) []trace.JSON {
	var declarations, others []trace.JSON
	for _, item := range items {
		if one := gjson.GetBytes(item, "functionDeclarations.0"); one.Exists() {
			declarations = append(declarations, trace.JSON(one.Raw))
		} else {
			others = append(others, item)
		}
	}
	if declarations == nil {
		return items
	}
	return append([]trace.JSON{declare(declarations...)}, others...)
}

// plainSchema turns Gemini's dialect of OpenAPI into JSON Schema.
func plainSchema(raw trace.JSON) trace.JSON {
	v := gjson.ParseBytes(raw)
	if !v.IsObject() {
		return raw
	}
	var o object
	for key, value := range v.ForEach {
		name := camel(key.Str)
		out := trace.JSON(value.Raw)
		switch {
		case name == "nullable" || name == "propertyOrdering":
			continue
		case name == "type" && value.Type == gjson.String:
			out = trace.String(strings.ToLower(value.Str))
			if v.Get("nullable").Bool() {
				out = rawjson.List(out, trace.String("null"))
			}
		case name == "items":
			out = plainSchema(out)
		case name == "anyOf":
			var options []trace.JSON
			for _, option := range value.Array() {
				options = append(options, plainSchema(trace.JSON(option.Raw)))
			}
			out = rawjson.List(options...)
		case name == "properties":
			var properties object
			for property, schema := range value.ForEach {
				properties = properties.Set(property.Str, plainSchema(trace.JSON(schema.Raw)))
			}
			out = properties.JSON()
		}
		o = o.Set(name, out)
	}
	return o.JSON()
}

// described starts a definition with the tool's name and description.
func described(o object, tool Tool) object {
	return o.Text("name", tool.Name).TextIfAny("description", tool.Description)
}

// objectSchema is for the providers that refuse a schema without a type.
func objectSchema(tool Tool) trace.JSON {
	if v := gjson.ParseBytes(tool.Schema); !v.Get("type").Exists() {
		return typed("object").Merge(tool.Schema).JSON()
	}
	return tool.Schema
}
