package trace

import (
	"slices"
	"strings"
	"testing"
)

// runOf builds a run from lines. A line is a tool's name, which starts a call, or "METHOD PATH [BODY]", a request inside
// the last call.
func runOf(lines ...string) *Trace {
	t := &Trace{}
	call := 0
	for _, line := range lines {
		words := strings.SplitN(line+" ", " ", 3)
		if len(words) == 2 {
			call = t.Add(Step{Call: &Call{Tool: words[0]}}).N
			continue
		}
		h := &HTTP{Method: words[0], URL: "https://bank.test" + words[1], Body: Body(strings.TrimSpace(words[2]))}
		t.Add(Step{Parent: call, HTTP: h})
	}
	return t
}

func bankRules() *Rules {
	return &Rules{
		Tools: map[string]ToolRule{
			"balance": {Effect: EffectRead, Ignore: []string{"nonce"}},
			"pay":     {Effect: EffectWrite},
			"log":     {Effect: EffectNone},
		},
		Services: []ServiceRule{{Host: "bank.test", Path: "/query", Effect: EffectRead}},
	}
}

func TestTheEffectsOfATakesDecisions(t *testing.T) {
	const query, mutation = `{"query":"{ limit }"}`, `{"query":"mutation { pay }"}`
	for _, row := range []struct {
		why            string
		recorded, take string
		// want has a letter for each decision of the take: read, write or none.
		want string
	}{
		{"a check ahead of a write", "", "pay;GET /limit;POST /pay", "wrw"},
		{"the recording shows that the tool posts", "pay;POST /pay", "pay;GET /limit", "wr"},
		{"some services write on a GET", "pay;GET /sms?to=1", "pay;GET /sms?to=2", "ww"},
		{"a login does not show that the tool posts", "", "pay;POST /token grant_type=password;GET /sms", "wrw"},
		{"nor does a declared read", "", "pay;POST /query;GET /sms", "wrw"},
		{"a recorded read stays one in a write tool", "balance;GET /limit", "pay;GET /limit", "wr"},
		{"unless it was recorded as a write too", "balance;GET /x;pay;GET /x", "pay;GET /x", "ww"},
		{"a read tool may search by POST", "", "balance;POST /search", "rr"},
		{"but not alter", "", "balance;PUT /a;PATCH /a;DELETE /a", "rwww"},
		{"a service's rule beats the method", "", "balance;PUT /query", "rr"},
		{"a GraphQL query is like a GET", "", "pay;POST /gql " + query + ";POST /gql " + mutation, "wrw"},
		{"also outside any tool", "", "POST /gql " + query, "r"},
		{"a mutation writes, even in a read tool", "", "balance;POST /gql " + mutation, "rw"},
		{"a rule for the queries does not hide a write tool's mutation", "", "pay;POST /query " + mutation, "ww"},
		{"the rule and a read tool together do", "", "balance;POST /query " + mutation, "rr"},
		{"none leaves everything out", "", "log;PUT /a", "nn"},
		{"a login in JSON, outside any tool", "", `POST /token {"grant_type":"client_credentials"}`, "r"},
		{"an extension's login, in the query", "", "POST /token?grant_type=urn%3Aietf%3Ajwt", "r"},
		{"a research grant is no login", "", `POST /apply {"grant_type":"research"}`, "w"},
		{"a renamed read", "balance;GET /b/1", "funds;GET /b/1;funds;GET /b/2", "rrrr"},
		{"a renamed read keeps what it ignores", "balance;GET /b?nonce=1", "funds;GET /b?nonce=2", "rr"},
		{"a renamed write", "pay;GET /limit;POST /pay", "send;GET /limit;POST /pay", "wrw"},
		{"a tool that also posts is not the read", "balance;GET /b", "close;GET /b;POST /close", "wrw"},
		{"nor is one beside it", "balance;GET /b", "balance;GET /b;close;GET /b", "rrwr"},
		{"nor one that only shares its endpoint", "balance;POST /rpc get", "close;POST /rpc close", "ww"},
	} {
		semicolon := func(r rune) bool { return r == ';' }
		take := runOf(strings.FieldsFunc(row.take, semicolon)...)
		rules := bankRules().For(runOf(strings.FieldsFunc(row.recorded, semicolon)...), take)
		got := ""
		for _, d := range rules.Decisions(take) {
			got += string(d.Effect[0])
		}
		if got != row.want {
			t.Errorf("%s: got %s, want %s", row.why, got, row.want)
		}
	}
}

func TestAToolThatIsStillOfferedWasNotRenamed(t *testing.T) {
	take := runOf("close", "GET /b")
	take.Add(Step{Model: &Model{Request: Request{Tools: JSON(`[{"name":"balance"},{"name":"close"}]`)}}})
	if got := bankRules().For(runOf("balance", "GET /b"), take).Effect("close"); got != EffectWrite {
		t.Errorf("got %s, want a write", got)
	}
}

func TestARenamedToolIsTheRecordedOne(t *testing.T) {
	rules := &Rules{Tools: map[string]ToolRule{
		"find":  {Was: "fetch", Effect: EffectRead, Ignore: []string{"page"}},
		"fetch": {Was: "get"},
		"a":     {Was: "b"},
		"b":     {Was: "a"},
	}}
	if old, now := rules.Key("get", JSON(`{"page":1}`)), rules.Key("find", nil); old != now {
		t.Errorf("the keys %q and %q differ", old, now)
	}
	d := rules.Decisions(runOf("get"))[0]
	if d.Tool != "find" || d.Effect != EffectRead || !slices.Equal(d.Formerly, []string{"fetch", "get"}) {
		t.Errorf("got %+v", d)
	}
	if rules.Key("a", nil) == rules.Key("b", nil) {
		t.Error("two tools that swapped names count as one")
	}
}
