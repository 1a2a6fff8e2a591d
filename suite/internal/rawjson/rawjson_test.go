package rawjson

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestBuilder(t *testing.T) {
	source := gjson.Parse(`{"a":1.50,"b":null}`)
	for _, row := range []struct {
		why  string
		got  JSON
		want string
	}{
		{"members keep their order", Object{}.Number("b", 1).Text("a", "x").JSON(), `{"b":1,"a":"x"}`},
		{"keys and text are escaped", Object{}.Text("\"", "\n<é").JSON(), `{"\"":"\n<é"}`},
		{"an empty value is left out", Object{}.Set("a", nil).TextIfAny("b", "").Text("c", "").JSON(), `{"c":""}`},
		{"an empty child stays", Object{}.Child("a", nil).JSON(), `{"a":{}}`},
		{"an empty object can be left out", Object{}.OrNil(), ``},
		{"a copy keeps its spelling", Object{}.Copy("a", source).Copy("c", source).JSON(), `{"a":1.50}`},
		{"a merge keeps null", Object{}.Merge(JSON(source.Raw)).Merge(JSON(`[1]`)).JSON(), source.Raw},
		{"a list may be empty", List(), `[]`},
		{"a list joins its items", List(JSON("1"), String("a")), `[1,"a"]`},
		{"null counts as absent", Of(First(source, "b", "c", "a")), `1.50`},
	} {
		if string(row.got) != row.want {
			t.Errorf("%s: got %s, want %s", row.why, row.got, row.want)
		}
	}
}

func TestAt(t *testing.T) {
	value := JSON(`{"a/b":[1,{"~":true}],"c":2,"c":3}`)
	for _, row := range []struct{ why, pointer, want string }{
		{"slash and tilde are escaped", "a~1b/1/~0", "true"},
		{"of two members with one name, the first counts", "c", "2"},
		{"an index past the end finds nothing", "a~1b/2", ""},
		{"a number has no members", "c/0", ""},
	} {
		if got := At(value, row.pointer); string(got) != row.want {
			t.Errorf("%s: got %s, want %s", row.why, got, row.want)
		}
	}
}
