package mockmodel

import (
	"reflect"
	"strings"
	"testing"
)

func TestScriptGivesTheFirstRuleThatFits(t *testing.T) {
	model, err := Parse(`
		# faults first
		hit 9 -> status 429 header Retry-After 2 say busy
		start offers search -> call search {"to": "BOS"} call weather {}
		after search instructions "the cheapest" -> think hm call book {"flight":"B6 416"} model m-2
		after book not result Error -> say "Booked for {user}: {result}"
		history flaky every 2 -> cut
		history flaky -> stall
	`)
	if err != nil {
		t.Fatal(err)
	}
	after := func(tool, result string) []Message {
		return []Message{{Role: "user", Text: "Ada"}, {Role: "tool", Text: result, Call: Call{Name: tool}}}
	}
	flaky := Request{Messages: []Message{{Role: "user", Text: "be flaky"}}}
	for _, tt := range []struct {
		name string
		req  Request
		want Reply
	}{
		{"a fault", Request{Hit: 9}, Reply{Status: 429, Text: "busy", Header: map[string][]string{"Retry-After": {"2"}}}},
		{"parallel calls", Request{Tools: []string{"search"}}, Reply{Calls: []Call{{"", "search", `{"to": "BOS"}`}, {"", "weather", "{}"}}}},
		{"instructions", Request{Instructions: "Book the cheapest.", Messages: after("search", "")},
			Reply{Thinking: "hm", Model: "m-2", Calls: []Call{{"", "book", `{"flight":"B6 416"}`}}}},
		{"placeholders", Request{Messages: after("book", "ok")}, Say("Booked for Ada: ok")},
		{"no rule", Request{Messages: after("book", "Error")}, Reply{Status: 400, Text: `no rule of the script fits user "Ada", result "Error"`}},
		{"first of two", flaky, Reply{Stall: true}},
		{"second of two", flaky, Reply{Cut: true}},
	} {
		if got := model(&tt.req); !reflect.DeepEqual(got, tt.want) {
			t.Errorf("%s: got %+v, want %+v", tt.name, got, tt.want)
		}
	}
}

func TestScriptErrorsNameTheLine(t *testing.T) {
	for script, want := range map[string]string{
		"\nusr x -> say y":   `line 2: unknown condition "usr"`,
		"-> shout y":         `line 1: unknown action "shout"`,
		"user x":             "ends early",
		"start ->":           "ends early",
		`-> call book {"a":`: "unexpected EOF",
		"every 0 -> cut":     `"0" is not a positive number`,
	} {
		if _, err := Parse(script); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %s", script, err, want)
		}
	}
}
