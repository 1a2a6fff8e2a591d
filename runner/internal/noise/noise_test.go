package noise

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

const (
	listed     = "0b5e1c1a-9f0e-4c55-8a2b-3d6f7e8a9b01"
	alsoListed = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
)

// runOf returns a run that lists two orders, and then sends "PATH BODY" inside a call of save.
func runOf(request string) *trace.Trace {
	t := &trace.Trace{Time: time.Date(2031, 4, 2, 8, 0, 0, 0, time.UTC)}
	t.Add(trace.Step{HTTP: &trace.HTTP{Method: "GET", URL: "http://a.test/", Response: trace.Body(listed + alsoListed)}})
	call := t.Add(trace.Step{Call: &trace.Call{Tool: "save", Args: trace.JSON(`{"ref":"R1"}`)}})
	path, body, _ := strings.Cut(request, " ")
	h := &trace.HTTP{Method: "PUT", URL: "http://a.test:8080" + path, Body: trace.Body(body)}
	t.Add(trace.Step{Parent: call.N, HTTP: h})
	return t
}

func learned(t *testing.T, s *suite.Suite, old, new string, sent *diff.Context) (lines []string) {
	recording, err := tape.Open(runOf(old), &s.Rules, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, rule := range Learn(s, recording, runOf(new), sent) {
		keys, item := rule.Keys()
		lines = append(lines, strings.Join(keys, ".")+": "+item)
	}
	return lines
}

func TestRulesForRequests(t *testing.T) {
	for _, row := range []struct{ why, old, new, want string }{
		{"a field", `/ {"a":[{"key":"k_a1b2c3"}]}`, `/ {"a":[{"key":"k_9f8e7d"}]}`, "tools.save.ignore: a.key"},
		{"a random number, whose decimals a mask would confuse with cents", `/ {"r":0.1119030821}`,
			`/ {"r":0.4097770638}`, "tools.save.ignore: r"},
		{"a query", "/?t=1900000000", "/?t=1900000001", "tools.save.ignore: t"},
		{"a short id, by its name", `/ {"id":17}`, `/ {"id":4}`, "tools.save.ignore: id"},
		{"a path", "/notes/a1b2c3d4", "/notes/9f8e7d6c", "tools.save.mask: /notes/([0-9a-f]{8})"},
		{"a text body", "/ <Ref>a1b2c3d4</Ref>", "/ <Ref>9f8e7d6c</Ref>", "tools.save.mask: <Ref>([0-9a-f]{8})"},
		{"part of a field that also has data", `/ {"k":"order-41-a1b2c3d4"}`, `/ {"k":"order-41-9f8e7d6c"}`,
			`tools.save.mask: order-\w+-([0-9a-f]{8})`},
		{"the clock, in the same second", `/ {"at":1932883200}`, `/ {"at":1932883200}`, "tools.save.ignore: at"},
		{"the model's argument of that name must still count", `/v1/a/7 {"ref":"a1b2c3"}`, `/v1/a/7 {"ref":"9f8e7d"}`,
			"services.PUT a.test/v1/a/*.ignore: ref"},
		{"an amount", `/ {"cents":1200}`, `/ {"cents":3400}`, ""},
		{"another of the listed orders", `/ {"order_id":"` + listed + `"}`, `/ {"order_id":"` + alsoListed + `"}`, ""},
		{"another redacted address", `/ {"to":"REDACTED-a1b2c3"}`, `/ {"to":"REDACTED-9f8e7d"}`, ""},
		{"bytes that are not text", "/ \xff1", "/ \xff2", ""},
	} {
		s := &suite.Suite{}
		if got := strings.Join(learned(t, s, row.old, row.new, nil), "\n"); got != row.want {
			t.Errorf("%s: got %q, want %q", row.why, got, row.want)
		}
		if again := learned(t, s, row.old, row.new, nil); again != nil {
			t.Errorf("%s: the rule did not settle it: %q", row.why, again)
		}
	}
}

func TestAHeaderThatATraceHoldsAsADigestIsIgnoredByName(t *testing.T) {
	s := &suite.Suite{}
	runs := []*trace.Trace{runOf("/"), runOf("/")}
	runs[0].Steps[2].HTTP.RequestHeader = map[string]string{"x-run": "REDACTED-a1b2c3"}
	runs[1].Steps[2].HTTP.RequestHeader = map[string]string{"x-run": "REDACTED-9f8e7d"}
	recording, err := tape.Open(runs[0], &s.Rules, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := Learn(s, recording, runs[1], nil); len(got) != 1 || got[0].Ignore != "x-run" {
		t.Errorf("got %+v", got)
	}
}

func TestAServiceThatHasARuleGetsTheItemThere(t *testing.T) {
	s := &suite.Suite{Rules: trace.Rules{Services: []trace.ServiceRule{{Name: "https://A.test", Host: "a.test"}}}}
	got := learned(t, s, `/ {"ref":"a1b2c3"}`, `/ {"ref":"9f8e7d"}`, nil)
	if !slices.Equal(got, []string{"services.https://A.test.ignore: ref"}) {
		t.Errorf("got %q", got)
	}
}

func TestMasksForWhatTheModelIsSent(t *testing.T) {
	s := &suite.Suite{}
	sent := &diff.Context{
		Instructions: diff.Text("Be brief.\nRun a1b2c3d4", "Be brief.\nRun 9f8e7d6c"),
		History:      diff.Text(`{"receipt": "aa11bb22cc"}`, `{"receipt": "33dd44ee55"}`),
	}
	want := []string{"mask: Run ([0-9a-f]{8})", `mask: "receipt": "([0-9a-f]{10})`}
	if got := learned(t, s, "/", "/", sent); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	sent.Instructions = nil
	if got := learned(t, s, "/", "/", sent); !slices.Equal(got, []string{"mask: ^([0-9a-f]{10})$"}) {
		t.Errorf("where the first mask did not help, the next is %q", got)
	}
}
