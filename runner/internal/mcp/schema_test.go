package mcp

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

func TestWhatRetakeMakesUpFitsTheOutputSchema(t *testing.T) {
	object := func(properties, required string) string {
		return `{"type":"object","properties":{` + properties + `},"required":[` + required + `]`
	}
	text := func(text string) string { return `{"content":[{"type":"text","text":"` + text + `"}]}` }
	const standIn = `{"content":[],"structuredContent":{"status":"ok"}}`
	for _, row := range []struct {
		why, schema, result, want string
		invented                  bool
	}{
		{"a wrapped text", object(`"result":{"type":"string"}`, `"result"`) + "}", text("sun"), `{"result":"sun"}`, false},
		{"a wrapped number", object(`"result":{"type":"integer"}`, `"result"`) + "}", text("7"), `{"result":7}`, false},
		{"a wrapped list", object(`"result":{"type":"array"}`, `"result"`) + "}", text("[1]"), `{"result":[1]}`, false},
		{"an object where a text is wrapped", object(`"result":{"type":"string"}`, `"result"`) + "}", standIn,
			`{"result":"{\"status\":\"ok\"}"}`, false},
		{"what fits stays", object(`"status":{"type":"string"},"n":{"type":"number"}`, `"status"`) + "}", standIn,
			`{"status":"ok"}`, false},
		{"required members are filled in, and forbidden ones left out",
			object(`"at":{"type":"string","format":"date"},"n":{"type":"integer","minimum":1}`, `"at","n"`) +
				`,"additionalProperties":false}`, standIn, `{"at":"1970-01-01","n":1}`, true},
		{"references and choices",
			object(`"status":{"$ref":"#/$defs/S"},"by":{"anyOf":[{"type":"string"},{"type":"null"}]}`, `"status","by"`) +
				`,"$defs":{"S":{"enum":["done","failed"]}}}`, standIn, `{"by":null,"status":"done"}`, true},
	} {
		fitted, invented := withStructure(trace.JSON(row.result), gjson.Parse(row.schema))
		if got := gjson.GetBytes(fitted, "structuredContent").Raw; got != row.want || invented != row.invented {
			t.Errorf("%s: got %s, invented: %t", row.why, got, invented)
		}
	}
}

func TestASchemaThatRequiresItselfEnds(t *testing.T) {
	const schema = `{"type":"object","properties":{"a":{"$ref":"#"},"b":{"$ref":"#"}},"required":["a","b"]}`
	if fitted, _ := withStructure(trace.JSON(`{"content":[]}`), gjson.Parse(schema)); trace.Valid(fitted) != nil {
		t.Errorf("got %s", fitted)
	}
}
