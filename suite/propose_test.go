package suite

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

// proposing returns an edit that proposes rules for one call. A method makes the call send one request.
func proposing(tool, args, method string) func(*Editor) error {
	return func(e *Editor) error {
		t := &trace.Trace{}
		t.Add(trace.Step{Call: &trace.Call{Tool: tool, Args: trace.JSON(args), Result: &trace.Result{}}})
		if method != "" {
			t.Add(trace.Step{Parent: 1, HTTP: &trace.HTTP{Method: method, URL: "http://a.test/", Status: 200}})
		}
		e.ProposeRules(t)
		return nil
	}
}

func proposingItems(keys string, items ...string) func(*Editor) error {
	return func(e *Editor) error {
		_, err := e.ProposeItems(strings.Fields(keys), items, "it\nvaries")
		return err
	}
}

func proposeGrowth(e *Editor) error {
	_, err := e.ProposeValue([]string{"max_growth"}, "3", "cost")
	return err
}

func TestProposals(t *testing.T) {
	const (
		letter    = `{"to":"a@b.test","subject":"Your receipt","body":"We have refunded your order."}`
		question  = `{"q":"How long is the warranty?"}`
		writes    = "  # proposed: its name suggests that it writes"
		notCalled = "no call was recorded, so change it to read if it changes nothing"
		varies    = "  # proposed: it varies"
	)
	send := proposing("send", letter, "")
	ignoreKey := proposingItems("tools pay ignore", "key", "key")
	for _, row := range []struct {
		why  string
		edit func(*Editor) error
		// text is marked as in TestEditsKeepEveryOtherByte.
		text string
	}{
		{"a write's prose", send, "«tools:\n  send: {effect: write, text: [subject, body]}" + writes + "; subject is prose; body is prose\n»"},
		{"a read's prose", proposing("search", question, ""),
			"«tools:\n  search: {effect: read, match: nearest}  # proposed: its name suggests that it only reads; its query is prose\n»"},
		{"a first call completes the line", send,
			"tools:\n  send: {effect: write«, text: [subject, body]»}" + writes + "«; subject is prose; body is prose»\n"},
		{"what was taken out stays out", send, "tools:\n  send: {effect: write«, text: [body]»}" + writes + "; subject is prose«; body is prose»\n"},
		{"the user's line is left alone", send, "tools:\n  send: {effect: write}  # checked\n"},
		{"so is a line with an anchor", send, "tools:\n  send: &w {effect: write}" + writes + "\n  pay: *w\n"},
		{"match: exact stays", proposing("search", question, ""), "tools:\n  search: {effect: read, match: exact}  # proposed: x\n"},
		{"a first call shows a read", proposing("hilfe", question, "GET"),
			"tools:\n  hilfe: {effect: ‹write›«read, match: nearest»}  # proposed: ‹" + notCalled + "›«it sent only GET requests; its query is prose»\n"},
		{"an effect that the user changed stays", proposing("akte", "{}", "GET"), "tools:\n  akte: {effect: none}  # proposed: " + notCalled + "\n"},
		{"a POST makes it a write again", proposing("akte", "{}", "POST"),
			"tools:\n  akte: {effect: ‹read›«write»}  # proposed: ‹it sent only GET requests›«change it to read if it changes nothing»\n"},

		{"a value goes ahead of the lists", proposeGrowth, "agent:\n  command: a\n«max_growth: 3  # proposed: cost\n»\n# mine\ncases:\n"},
		{"a value that is set stays", proposeGrowth, "max_growth: 9\n"},
		{"a value in a flow root", proposeGrowth, "{jobs: 1«, max_growth: 3»}«  # proposed: cost»\n"},
		{"items for a manifest without tools", ignoreKey, "jobs: 1\n«tools:\n  pay: {ignore: [key]}" + varies + "\n»"},
		{"items for a new tool", ignoreKey, "tools:\n  a: {}\n«  pay: {ignore: [key]}" + varies + "\n»"},
		{"items under an empty key", ignoreKey, "tools:\n«  pay: {ignore: [key]}" + varies + "\n»"},
		{"items for an empty rule", ignoreKey, "tools:\n  pay:« {ignore: [key]}" + varies + "»\n"},
		{"items in a block rule", ignoreKey, "tools:\n  pay:\n    effect: write\n«    ignore: [key]" + varies + "\n»"},
		{"items in a block list", ignoreKey, "tools:\n  pay:\n    ignore:\n    - a\n«    - key" + varies + "\n»"},
		{"one value becomes a list", ignoreKey, "tools:\n  pay: {ignore: «[»a«, key]»} # mine«" + varies + "»\n"},
		{"a pattern is quoted", proposingItems("mask", `id-\d+`), "mask: [a«, \"id-\\\\d+\"»]«" + varies + "»\n"},
	} {
		for _, eol := range []string{"\n", "\r\n"} {
			before, after := sides(strings.ReplaceAll(row.text, "\n", eol))
			if before == "" && eol != "\n" {
				continue
			}
			t.Run(row.why, func(t *testing.T) {
				folder(t, before)
				for _, round := range []string{"edited", "edited twice"} {
					equal(t, "error", Edit(FileName, row.edit), nil)
					equal(t, round, contents(t, FileName), after)
				}
			})
		}
	}
}

func TestAProposalThroughAnAliasIsLeftToTheUser(t *testing.T) {
	folder(t, "x-w: &w {effect: write}\ntools: {pay: *w}\n")
	wantError(t, Edit(FileName, proposingItems("tools pay ignore", "key")), "by hand:\ntools:\n  pay: {ignore: [key]}")
}

func TestCompletingALineHidesNoOtherError(t *testing.T) {
	folder(t, "x-all: &all []\ncases: *all\ntools:\n  send: {effect: write}  # proposed: x\n")
	err := Edit(FileName, func(e *Editor) error {
		return errors.Join(addBaseline(e), proposing("send", `{"body":"We will call you back."}`, "")(e))
	})
	wantError(t, err, "add this by hand:\ncases:")
}

func TestGateKeys(t *testing.T) {
	s := mustLoad(t, `min_judged: 0
max_growth: 2.5
skip: judge
tools: {mail: {text: [body, to.note], was: send, skip: [order]}}
cases:
  - {baseline: "*.jsonl", skip: [reply]}
  - {baseline: "a*.jsonl", skip: [secrets, judge]}
`, "a.jsonl", "b.jsonl")
	equal(t, "limits", []float64{s.MinJudged, s.MaxGrowth}, []float64{0, 2.5})
	equal(t, "rule", s.Rules.Tools["mail"], trace.ToolRule{Text: []string{"body", "to.note"}, Was: "send", Skip: []trace.Gate{"order"}})
	equal(t, "cases", fmt.Sprint(s.Cases[0].Skip, s.Cases[1].Skip), "[judge reply] [judge reply secrets]")
	equal(t, "a case skips", []bool{s.Cases[0].Skips(trace.GateJudge), s.Cases[0].Skips(trace.GateSecrets)}, []bool{true, false})
	equal(t, "the rules skip",
		[]bool{s.Rules.Skips(trace.GateJudge, ""), s.Rules.Skips(trace.GateOrder, "mail"), s.Rules.Skips(trace.GateOrder, "pay")},
		[]bool{true, true, false})

	equal(t, "error", Edit(FileName, func(e *Editor) error { return e.AddCase(NewCase{Kind: Baseline, Trace: "a.jsonl", Note: "n"}) }), nil)
	s = mustLoad(t, contents(t, FileName), "a.jsonl", "b.jsonl")
	equal(t, "a line of its own keeps them", fmt.Sprint(s.Cases[1].Globbed, s.Cases[1].Skip), "false [judge reply secrets]")

	s = mustLoad(t, "")
	equal(t, "defaults", []float64{s.MinJudged, s.MaxGrowth}, []float64{0.5, 0})
}
