package trace

import "testing"

func TestWhatAGraphQLRequestRuns(t *testing.T) {
	const both = `"query":"query Look { a } mutation Pay { b }"`
	for _, row := range []struct{ why, kind, body, want string }{
		{"a query", "", `{"query":"query Look($f: F = {a: 1}) @cached(ttl: 5) { a(f: $f) { b } }","variables":{}}`, "query"},
		{"one without its keyword", "", `{"query":"{ me { id } }"}`, "query"},
		{"a field's name is no type", "", `{"query":"{ mutation(note: \"} mutation {\") { id } }"}`, "query"},
		{"a mutation", "", `{"query":"mutation{pay}"}`, "mutation"},
		{"after a comment and a fragment", "", `{"query":"# query\nfragment F on T { id } mutation P { pay { ...F } }"}`,
			"mutation"},
		{"as the whole body", "application/graphql", `mutation { pay }`, "mutation"},
		{"the name picks the query", "", `{` + both + `,"operationName":"Look"}`, "query"},
		{"or the mutation", "", `{` + both + `,"operationName":"Pay"}`, "mutation"},
		{"with no name, either may run", "", `{` + both + `}`, ""},
		{"a batch of queries", "", `[{"query":"{ a }"},{"query":"{ b }"}]`, "query"},
		{"a batch with a mutation", "", `[{"query":"{ a }"},{"query":"mutation { b }"}]`, "mutation"},
		{"a batch with something else", "", `[{"query":"{ a }"},{"id":7}]`, ""},
		{"a query that is only saved", "", `{"query":"{ a }","title":"Mine"}`, ""},
		{"a search", "", `{"query":"mutation of BRCA1 {human}"}`, ""},
		{"a template", "", `{"query":"{name} is late"}`, ""},
		{"SQL", "", `{"query":"delete from visits"}`, ""},
	} {
		h := &HTTP{Method: "POST", Type: row.kind, Body: Body(row.body)}
		if h.onlyQueries() != (row.want == "query") || h.Mutates() != (row.want == "mutation") {
			t.Errorf("%s: got the types %q, want %q", row.why, h.operationTypes(), row.want)
		}
	}
}
