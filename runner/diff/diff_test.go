package diff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

func fieldsText(fields []Field) string {
	var list []string
	for _, f := range fields {
		list = append(list, fmt.Sprintf("%s=%s>%s", f.Path, f.Old, f.New))
	}
	return strings.Join(list, " ")
}

func TestFields(t *testing.T) {
	for _, c := range []struct{ why, old, new, want string }{
		{"every digit counts", `{"order":7300000000000000001}`, `{"order":7300000000000000002}`, "order=7300000000000000001>7300000000000000002"},
		{"spelling does not", `{"a":5,"b":"\u00e9"}`, `{ "b":"é", "a":5.0 }`, ""},
		{"a string is no number", `{"a":5}`, `{"a":"5"}`, `a=5>"5"`},
		{"null is not absence", `{"a":null}`, `{"b":1}`, "a=null> b=>1"},
		{"a path into a list", `{"legs":[{"on":1},{"on":2}]}`, `{"legs":[{"on":1},{"on":3}]}`, "legs[1].on=2>3"},
		{"one inserted item", `[1,2,3]`, `[0,1,2,3]`, "[0]=>0"},
		{"a key with a dot", `{"a":{"b.c":1}}`, `{"a":{"b.c":2}}`, `a["b.c"]=1>2`},
		{"malformed arguments", `{}`, `"{\"id\":"`, `={}>"{\"id\":"`},
		{"a key given twice", `{"a":1}`, `{"a":1,"a":1}`, `={"a":1}>{"a":1,"a":1}`},
	} {
		if got := fieldsText(Fields(trace.JSON(c.old), trace.JSON(c.new))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.why, got, c.want)
		}
	}
}

func values(depth int) *rapid.Generator[any] {
	scalar := rapid.SampledFrom([]any{nil, true, 1, 2, "", "1", "a b", "b a", "A b"})
	if depth == 0 {
		return scalar
	}
	return rapid.OneOf(scalar, rapid.SliceOfN(values(depth-1), 0, 3).AsAny(),
		rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", ""}), values(depth-1), 0, 3).AsAny())
}

func TestFieldsAndSimilarityAgreeWithEquality(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, _ := json.Marshal(values(2).Draw(t, "a"))
		b, _ := json.Marshal(values(2).Draw(t, "b"))
		equal, score := bytes.Equal(a, b), Similarity(a, b)
		if (Fields(a, b) == nil) != equal || (score == 1) != equal || !(score >= 0 && score <= 1) || score != Similarity(b, a) {
			t.Fatalf("%s and %s: fields %q, similarity %v", a, b, fieldsText(Fields(a, b)), score)
		}
	})
}

func TestSimilarityRanksByWhatIsShared(t *testing.T) {
	asked, last := trace.JSON(`{"q":"cheap flights to Boston","page":1}`), 2.0
	for _, recorded := range []string{
		`{"page":1.0,"q":"cheap flights to Boston"}`, `{"q":"Boston flights, cheap","page":1}`, `{"q":"cheap hotels in Rome","page":1}`,
		`{"q":"weather","page":2}`, `{"other":true}`,
	} {
		score := Similarity(asked, trace.JSON(recorded))
		if score >= last {
			t.Errorf("%s scores %v, no less than the one before", recorded, score)
		}
		last = score
	}
}

func TestHunksTurnOldIntoNew(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "b\n", "c\n", "a\r\n", "a \n", "\n", "d"}), 0, 400), func(s []string) string { return strings.Join(s, "") })
	rapid.Check(t, func(t *rapid.T) {
		old, new := text.Draw(t, "old"), text.Draw(t, "new")
		source, at := lines(old), 0
		var built []string
		for _, h := range Text(old, new) {
			built, at = append(built, source[at:h.OldLine-1]...), h.OldLine-1
			if h.NewLine != len(built)+1 {
				t.Fatalf("a hunk says new line %d at line %d", h.NewLine, len(built)+1)
			}
			for _, l := range h.Lines {
				if l.Op != Added {
					if at++; source[at-1] != l.Text {
						t.Fatalf("old line %d is not %q", at, l.Text)
					}
				}
				if l.Op != Removed {
					built = append(built, l.Text)
				}
			}
		}
		if got := strings.Join(append(built, source[at:]...), "\n"); got != new {
			t.Fatalf("got %q", got)
		}
	})
}

func TestWordsSpellBothSides(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune("ab 1,\n雪é")))
	rapid.Check(t, func(t *rapid.T) {
		want, got := [2]string{text.Draw(t, "old"), text.Draw(t, "new")}, [2]string{}
		for _, s := range Words(want[0], want[1]) {
			for i, other := range []Op{Added, Removed} {
				if s.Op != other {
					got[i] += s.Text
				}
			}
		}
		if got != want {
			t.Fatalf("got %q", got)
		}
	})
}

func TestScatteredEditsStayApart(t *testing.T) {
	var old, new strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&old, "rule %d\n\n", i)
		fmt.Fprintf(&new, "rule %d%s\n\n", i, map[bool]string{true: "!"}[i%10 == 0])
	}
	if got := len(Text(old.String(), new.String())); got != 300 {
		t.Errorf("got %d hunks, want 300", got)
	}
}

func conversation(t *testing.T, path, body string) *wire.Conversation {
	t.Helper()
	p := wire.Route("POST", path)
	r, _, err := p.ParseRequest(path, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return p.Read(r, nil)
}

func contextText(c *Context) string {
	if c == nil {
		return "equal"
	}
	var list []string
	if c.Model != nil {
		list = append(list, fieldsText([]Field{*c.Model}))
	}
	for _, tool := range c.Tools {
		list = append(list, strings.TrimSpace(fmt.Sprint(tool.Op, " ", tool.Name, " ", fieldsText(tool.Fields))))
	}
	if c.Params != nil {
		list = append(list, fieldsText(c.Params))
	}
	for i, hunks := range [][]Hunk{c.Instructions, c.History} {
		for _, h := range hunks {
			for _, l := range h.Lines {
				if l.Op != Same {
					list = append(list, fmt.Sprintf("%s %s %q", [...]string{"instructions", "history"}[i], l.Op, l.Text))
				}
			}
		}
	}
	return strings.Join(list, "; ")
}

func TestRequests(t *testing.T) {
	const (
		stock   = `{"type":"function","function":{"name":"stock","description":"Count"}}`
		price   = `{"type":"function","function":{"name":"price"}}`
		counted = `{"role":"tool","tool_call_id":"c1","content":"4"}`
		priced  = `{"role":"tool","tool_call_id":"c2","content":"9 EUR"}`
		body    = `{"model":"m","temperature":0.2,"tools":[` + stock + `,` + price + `],"messages":[
			{"role":"system","content":"Be brief.\nBe kind."},{"role":"user","content":"K1?"},
			{"role":"assistant","tool_calls":[{"id":"c1","function":{"name":"stock","arguments":"{}"}},{"id":"c2","function":{"name":"price","arguments":"{}"}}]},
			` + counted + `,` + priced + `]}`
	)
	for _, c := range []struct{ why, from, to, want string }{
		{"call ids", "c1", "x9", "equal"},
		{"the order of parallel results", counted + "," + priced, priced + "," + counted, "equal"},
		{"one result, among reordered ones", counted + "," + priced, priced + "," + strings.Replace(counted, "4", "5", 1), `history removed "4"; history added "5"`},
		{"the model", `"m"`, `"n"`, `model="m">"n"`},
		{"a parameter", `"temperature":0.2,`, ``, "temperature=0.2>"},
		{"line endings", `brief.\n`, `brief.\r\n`, `instructions removed "Be brief."; instructions added "Be brief.\r"`},
		{"a final line feed", `kind.`, `kind.\n`, `instructions added ""`},
		{"a tool's description", "Count", "Guess", `changed stock description="Count">"Guess"`},
		{"a tool's other fields", `"Count"`, `"Count","strict":true`, `changed stock function.strict=>true`},
		{"a tool less", "," + price, "", "removed price"},
		{"the order of tools", stock + "," + price, price + "," + stock, `order of tools=["stock","price"]>["price","stock"]`},
		{"the role of the instructions", `"system"`, `"developer"`, `messages[0].role="system">"developer"`},
		{"a message more", `{"role":"user"`, `{"role":"user","content":"Hi"},{"role":"user"`, `history added "user:"; history added "Hi"`},
		{"a field that has no text", `{"role":"user"`, `{"name":"Ann","role":"user"`, `history added "  \"name\": \"Ann\","`},
	} {
		old, new := conversation(t, "/chat/completions", body), conversation(t, "/chat/completions", strings.ReplaceAll(body, c.from, c.to))
		if got := contextText(Requests(old, new)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.why, got, c.want)
		}
	}
}

func TestRequestsInTwoProtocols(t *testing.T) {
	old := conversation(t, "/chat/completions", `{"model":"m","messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Hi"}]}`)
	new := conversation(t, "/v1/messages", `{"model":"m","system":"Be brief.","messages":[{"role":"user","content":"Hi"}]}`)
	want := &Context{Params: []Field{{"protocol", trace.String(old.Protocol.Name), trace.String(new.Protocol.Name)}}}
	if got := Requests(old, new); !reflect.DeepEqual(got, want) {
		t.Errorf("got %s", contextText(got))
	}
}
