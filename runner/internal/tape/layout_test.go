package tape

import (
	"cmp"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func TestOnlyADocumentsLayoutIsPutBack(t *testing.T) {
	const (
		booking = `{"query":"mutation($n: Int) { book(seats: $n, note: \"by the  window\") { id } }","variables":{"n":2}}`
		order   = `<order><item>kettle</item><note>a  b</note></order>`
		named   = `{"query":"query Look { a }","operationName":"Look"}`
		several = `{"query":"query A { a } query B { b }","operationName":"A"}`
		asForm  = "application/x-www-form-urlencoded"
		asJSON  = "application/json"
		asXML   = "text/xml; charset=utf-8"
	)
	edited := func(body string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(body) }
	for _, row := range []struct{ why, kind, recorded, sent, want string }{
		{"GraphQL on several lines", asJSON, booking, edited(booking, "{ ", `{\n  `, ", note", `\n note`), booking},
		{"a comment in GraphQL", asJSON, booking, edited(booking, "{ id", `{ # the new row\n id`), booking},
		{"other variables stay", asJSON, booking, edited(booking, "{ id }", "{id}", ":2", ":3"), edited(booking, ":2", ":3")},
		{"GraphQL as the whole body", "application/graphql", "{ me { id } }", "{me{id}}", "{ me { id } }"},
		{"an operation gains a name", asJSON, booking, edited(booking, "mutation(", "mutation Book("), booking},
		{"or another one", asJSON, named, edited(named, "Look", "Find"), named},
		{"the request no longer gives the name", asJSON, named, edited(named, `,"operationName":"Look"`, ""), named},
		{"or now gives it", asJSON, `{"query":"query Look { a }"}`, named, `{"query":"query Look { a }"}`},
		{"JSON in a form", asForm, `p={"a": 1, "b": "é"}&n=1`, `n=1&p={"b":"\u00e9","a":1}`, `p={"a": 1, "b": "é"}&n=1`},
		{"indented XML", asXML, order, edited(order, "><", ">\n  <") + "\n", order},

		{"another field", asJSON, booking, edited(booking, "id", "id total"), ""},
		{"a name that the document lacks", asJSON, named, edited(named, "query Look", "query Find"), ""},
		{"a name that picks another operation", asJSON, several, edited(several, `:"A"`, `:"B"`), ""},
		{"another value in a form's JSON", asForm, `p={"a": 1}`, `p={"a":2}`, ""},
		{"two names that are joined", "application/graphql", "{ a b }", "{ ab }", ""},
		{"a space in a GraphQL string", asJSON, booking, edited(booking, "the  window", "the window"), ""},
		{"a space in XML's text", asXML, order, edited(order, "a  b", "a b"), ""},
		{"a query that is no GraphQL", asJSON, `{"query":"kettles, red"}`, `{"query":"kettles red"}`, ""},
		{"HTML is text", "text/html", "<p>a</p><p>b</p>", "<p>a</p>\n<p>b</p>", ""},
	} {
		request := func(body string) *trace.HTTP {
			return &trace.HTTP{Method: "POST", URL: "https://shop.test/api", Type: row.kind, Body: trace.Body(body)}
		}
		run := &trace.Trace{}
		run.Add(trace.Step{HTTP: request(row.recorded)})
		recording, err := Open(run, &trace.Rules{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		sent := request(row.sent)
		if got, want := string(recording.InRecordedLayout(sent).Body), cmp.Or(row.want, row.sent); got != want {
			t.Errorf("%s: got %s, want %s", row.why, got, want)
		}
		if string(sent.Body) != row.sent {
			t.Errorf("%s: the agent's own request became %s", row.why, sent.Body)
		}
	}
}
