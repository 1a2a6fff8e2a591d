package suite

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/retake/retake/suite/internal/yamlread"
	"github.com/retake/retake/suite/trace"
)

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func calling(tools ...string) *trace.Trace {
	t := &trace.Trace{}
	for _, tool := range tools {
		t.Add(trace.Step{Call: &trace.Call{Tool: tool}})
	}
	return t
}

var wrongFlight = DraftNever(trace.Decision{Kind: trace.KindCall, Tool: "book", Args: trace.JSON(`{"flight":"DL88"}`)})

func addBaseline(e *Editor) error { return e.AddCase(NewCase{Kind: Baseline, Trace: "t/new.jsonl"}) }

func addFailure(e *Editor) error {
	return e.AddCase(NewCase{Kind: Failure, Trace: "t/new.jsonl", Note: "wrong: flight", Expect: []Draft{wrongFlight}})
}

func proposePay(e *Editor) error {
	e.ProposeEffects(calling("pay"))
	return nil
}

func setAgent(e *Editor) error { return e.SetAgent([]string{"python3", "agent.py", "{input}"}) }

func lockNew(e *Editor) error {
	return e.Lock(&Case{Name: "new", Trace: "t/new.jsonl"}, "t/new.fixed.jsonl")
}

// In before and after, « and » enclose what an edit adds, and ‹ and › what it removes.
var edits = []struct {
	why  string
	edit func(*Editor) error
	text string
}{
	{"empty file", addBaseline, "«cases:\n  - baseline: t/new.jsonl\n»"},
	{"only comments, no last break", addBaseline, "# mine«\ncases:\n  - baseline: t/new.jsonl\n»"},
	{"empty key", addBaseline, "cases:  # mine\n«  - baseline: t/new.jsonl\n»\n# tools\ntools:\n"},
	{"empty list", addBaseline, "cases:‹ []› # mine\n«  - baseline: t/new.jsonl\n»jobs: 1\n"},
	{"tilde", addBaseline, "cases:‹ ~›«\n  - baseline: t/new.jsonl\n»"},
	{"comments stay with what follows", addBaseline, "cases:\n  - baseline: a # one\n    # about a\n«  - baseline: t/new.jsonl\n»\n# jobs\njobs: 1\n"},
	{"no indent", addFailure, "cases:\n- baseline: a\n«- failure: t/new.jsonl\n  note: \"wrong: flight\"\n  expect:\n  - never: book\n    with: {flight: DL88}\n»jobs: 1\n"},
	{"wide indent", addBaseline, "cases:\n    -   baseline: a\n«    -   baseline: t/new.jsonl\n»...\n"},
	{"indented root", addBaseline, "---\n  jobs: 1\n«  cases:\n    - baseline: t/new.jsonl\n»"},
	{"block scalar with a hash", addBaseline, "cases:\n  - baseline: a\n    note: |\n      x\n\n      # y\n«  - baseline: t/new.jsonl\n»jobs: 1\n"},
	{"bracket at the margin", addBaseline, "cases:\n  - {baseline: a,\n  }\n«  - baseline: t/new.jsonl\n»"},
	{"flow", addBaseline, "cases: [{baseline: ø, note: 'a]'}, {baseline: it's}«, {baseline: t/new.jsonl}»] # ]\n"},
	{"flow by lines", addBaseline, "cases: [\n  {baseline: a}«,» # it's [a\n«  {baseline: t/new.jsonl}\n»]\n"},
	{"flow with a trailing comma", addBaseline, "cases: [\n  {baseline: a},\n«  {baseline: t/new.jsonl},\n»]\n"},
	{"flow root", addBaseline, `{"jobs":1«, cases: [{baseline: t/new.jsonl}]»}`},
	{"flow root, empty key", addBaseline, `{cases: «[{baseline: t/new.jsonl}]»}`},
	{"covered by a glob", addBaseline, "cases:\n  - baseline: t/*.jsonl\n"},
	{"covered by a line", addBaseline, "cases:\n  - failure: .\\t\\new.jsonl\n"},
	{"a failure leaves the baseline glob", addFailure, "cases:\n  - {baseline: t/*.jsonl, takes: 2}\n«  - failure: t/new.jsonl\n    note: \"wrong: flight\"\n    expect:\n      - never: book\n        with: {flight: DL88}\n»"},
	{"a baseline turns failure", addFailure, "cases:\n  - ‹baseline›«failure»: t/new.jsonl # mine\n    note: ‹old›«\"wrong: flight\"» # n\n    expect:\n      - says: hi\n«      - never: book\n        with: {flight: DL88}\n»"},
	{"first tool", proposePay, "agent:\n    command: a\ntools:‹ {}›\n«    pay: {effect: write}  # proposed: its name suggests that it writes\n»"},
	{"tool in flow", proposePay, "tools: {a: {}«,\n  pay: {effect: write}  # proposed: its name suggests that it writes\n  »}\n"},
	{"declared tool", proposePay, "tools:\n  pay:\n"},
	{"agent", setAgent, "agent:\n  build: make\n«  command: [python3, agent.py, \"{input}\"]\n»"},
	{"agent is kept", setAgent, "agent: {prompt: p.md}\n"},
	{"lock", lockNew, "cases:\n  - failure: t/new.jsonl\n    expect:\n    - says: a\n«    fixed: t/new.fixed.jsonl\n»  - baseline: b\n"},
	{"lock again", lockNew, "cases: [{failure: t/new.jsonl, fixed: ‹'old'›«t/new.fixed.jsonl»}]\n"},
	{"lock under a glob keeps its settings", lockNew, "cases:\n  - failure: t/*.jsonl\n    expect: [{says: 010}] # mine\n    takes: 3\n«  - failure: t/new.jsonl\n    fixed: t/new.fixed.jsonl\n    takes: 3\n    expect: [{says: \"010\"}]\n»"},
}

// sides returns the text before and after the marked edit.
func sides(marked string) (before, after string) {
	without := func(s, open, shut string) string {
		for strings.Contains(s, open) {
			s = s[:strings.Index(s, open)] + s[strings.Index(s, shut)+len(shut):]
		}
		return strings.NewReplacer("«", "", "»", "", "‹", "", "›", "").Replace(s)
	}
	return without(marked, "«", "»"), without(marked, "‹", "›")
}

func TestEditsKeepEveryOtherByte(t *testing.T) {
	utf16 := func(s string) string {
		out, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return out
	}
	savings := map[string]func(string) string{
		"clean": func(s string) string { return s },
		"CRLF":  func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":   func(s string) string { return "\ufeff" + s }, "UTF-16": utf16,
	}
	for _, test := range edits {
		for saving, save := range savings {
			before, after := sides(test.text)
			if saving != "clean" && !strings.Contains(before, "\n") {
				continue
			}
			t.Run(test.why+"/"+saving, func(t *testing.T) {
				folder(t, save(before), "t/new.jsonl")
				for _, round := range []string{"edited", "edited twice"} {
					if err := Edit(FileName, test.edit); err != nil {
						t.Fatal(err)
					}
					equal(t, round, contents(t, FileName), save(after))
				}
			})
		}
	}
}

func TestEditCreatesTheManifest(t *testing.T) {
	t.Chdir(t.TempDir())
	err := Edit("sub/retake.yaml", func(e *Editor) error { return errors.Join(addBaseline(e), setAgent(e), proposePay(e), addBaseline(e)) })
	equal(t, "error", err, nil)
	equal(t, "manifest", contents(t, "sub/retake.yaml"), `version: 1
agent:
  command: [python3, agent.py, "{input}"]
tools:
  pay: {effect: write}  # proposed: its name suggests that it writes
cases:
  - baseline: t/new.jsonl
`)
}

func TestAFailedEditLeavesTheFile(t *testing.T) {
	for _, test := range []struct {
		text string
		edit func(*Editor) error
		want string
	}{
		{"jobs: x\n", addBaseline, "retake.yaml:1:7: jobs must be"},
		{"x-all: &all [{baseline: a}]\ncases: *all\n", addBaseline, "add this by hand:\ncases:\n  - baseline: t/new.jsonl"},
		{"x-all: &all {tools: {a: {}}}\n<<: *all\n", proposePay, "add this by hand"},
		{"cases: [{baseline: t/new.jsonl}]", lockNew, "is not listed as a failure"},
		{"cases: [{baseline: a}]", func(e *Editor) error { return e.AddCase(NewCase{Kind: Baseline, Trace: "b", Name: "../c"}) }, "is left as it was"},
		{"", func(e *Editor) error { return errors.Join(setAgent(e), errors.New("no")) }, "no"},
	} {
		folder(t, test.text)
		wantError(t, Edit(FileName, test.edit), test.want)
		equal(t, "manifest", contents(t, FileName), test.text)
	}
}

func TestEditsAtOnceAllLand(t *testing.T) {
	folder(t, "")
	var all sync.WaitGroup
	for i := range 12 {
		all.Go(func() {
			if err := Edit(FileName, func(e *Editor) error { return e.AddCase(NewCase{Kind: Baseline, Trace: fmt.Sprint("t", i)}) }); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	equal(t, "cases", strings.Count(contents(t, FileName), "- baseline"), 12)
}

func TestProposedEffectsErrTowardWrite(t *testing.T) {
	want := map[trace.Effect][]string{
		trace.EffectRead: {"crm.lookup", "getOrder", "get_booking", "list_posts", "mcp__shop__get_refund", "offered_get", "shop_stock", "web_search"},
		trace.EffectWrite: {
			"book_search_result", "check_in", "delete_hinted", "get_or_create_user", "get_ticket", "mark_read", "run_query", "search_and_book", "shopping_list",
		},
		trace.EffectNone: {"think"},
	}
	tr := calling(slices.DeleteFunc(slices.Concat(want["read"], want["write"], want["none"]), func(s string) bool { return s == "offered_get" })...)
	tr.Add(trace.Step{Model: &trace.Model{Protocol: protocolName(), Request: trace.Request{
		Tools: trace.JSON(`[{"type":"function","function":{"name":"offered_get","parameters":{}}}]`),
	}}})
	tr.Add(trace.Step{Call: &trace.Call{Tool: "code_interpreter", Provider: true}})
	tr.Add(trace.Step{Parent: 1, RPC: &trace.RPC{Method: trace.ToolsCall, Params: trace.JSON(`{"name":"inner"}`)}})
	tr.Add(trace.Step{RPC: &trace.RPC{Method: "tools/list", Result: trace.JSON(`{"tools":[{"name":"stock","annotations":{"readOnlyHint":true}},
		{"name":"delete_hinted","annotations":{"readOnlyHint":true}},{"name":"get_ticket","annotations":{"readOnlyHint":false}}]}`)}})
	folder(t, "")
	var added []string
	if err := Edit(FileName, func(e *Editor) error { added = e.ProposeEffects(tr); return nil }); err != nil {
		t.Fatal(err)
	}
	s, err := Load(FileName)
	if err != nil {
		t.Fatal(err)
	}
	got := map[trace.Effect][]string{}
	for _, tool := range added {
		got[s.Rules.Tools[tool].Effect] = append(got[s.Rules.Tools[tool].Effect], tool)
	}
	equal(t, "effects", got, want)
}

// Whatever a model or a user wrote, the manifest says just that, and the draft matches its own decision.
func FuzzEditQuotes(f *testing.F) {
	for _, text := range []string{
		"a: b", "# c", "- d", "*e", "&f", "!g", "<<", "null", "~", "yes", "1.10", "010", "2027-03-02", "{input}", "$min", "$$x", "x-y", "'\"\\", "a\nb: c\r\n",
		"\x00\x1b[31m\x7f", "\u2028\u0085\ufeff", "\xff", "雪 ☃", " pad ", "? q", "---", "a,b]", strings.Repeat("long ", 300),
	} {
		f.Add(text, `{"n":7300000000000000001,"f":1.10,"l":[null,true,{"input":null}],"e":{}}`, false)
		f.Add(text, `"{\"id\":"`, true)
	}
	f.Fuzz(func(t *testing.T, text, value string, inFlow bool) {
		text = strings.ToValidUTF8(text, "\uFFFD")
		if trace.Valid([]byte(value)) != nil || strings.Count(value, "[")+strings.Count(value, "{") > yamlread.MaxDepth-10 || strings.TrimSpace(text) == "" {
			t.Skip()
		}
		folder(t, map[bool]string{true: "{}"}[inFlow])
		calls := []trace.JSON{trace.Canonical(fmt.Appendf(nil, `{%s:%[1]s,"v":%s}`, trace.String("k"+text), value)), trace.Canonical(trace.JSON(value))}
		drafts := []Draft{DraftNever(trace.Decision{Kind: trace.KindReply, Text: text})}
		calls = append(calls, fmt.Appendf(nil, `{%s:%[1]s}`, trace.String(text)))
		for _, args := range calls {
			drafts = append(drafts, DraftNever(trace.Decision{Kind: trace.KindCall, Tool: text, Args: args}))
		}
		if err := Edit(FileName, func(e *Editor) error {
			e.ProposeEffects(calling(text))
			return errors.Join(e.SetAgent([]string{text}), e.AddCase(NewCase{Kind: Failure, Trace: "a", Note: text, Expect: drafts}))
		}); err != nil {
			t.Fatal(err)
		}
		s, err := Load(FileName)
		if err != nil {
			t.Fatal(err)
		}
		c := s.Cases[0]
		if s.Rules.Tools[text].Effect == "" || s.Agent.Command[0] != text || c.Note != text || !c.Expect[0].NeverSays.Find(text) {
			t.Errorf("%q was not kept in\n%s", text, contents(t, FileName))
		}
		for i, args := range calls {
			if never := c.Expect[i+1].Never; !never.Match(text, args) {
				t.Errorf("%v does not match %q %s", never, text, args)
			}
		}
	})
}

// On any valid manifest an edit is either made, or refused with the file untouched.
func FuzzEdit(f *testing.F) {
	for _, test := range edits {
		before, _ := sides(test.text)
		f.Add(before)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if reachesOut(text) {
			t.Skip()
		}
		folder(t, text)
		err := Edit(FileName, func(e *Editor) error {
			if err := errors.Join(setAgent(e), proposePay(e), addFailure(e)); err != nil {
				return err
			}
			return lockNew(e)
		})
		if err != nil {
			equal(t, "manifest", contents(t, FileName), text)
			return
		}
		s, err := Load(FileName)
		if err != nil {
			t.Fatal(err)
		}
		_, declared := s.Rules.Tools["pay"]
		if !declared || !slices.ContainsFunc(s.Cases, func(c *Case) bool { return c.Fixed == "t/new.fixed.jsonl" && len(c.Expect) > 0 }) {
			t.Errorf("the edit is missing from\n%s", contents(t, FileName))
		}
	})
}

// reachesOut keeps a fuzzer's globs from walking the disk outside the test's folder.
func reachesOut(text string) bool {
	return slices.ContainsFunc(readManifest(&yamlread.Reader{}, []byte(strings.ReplaceAll(text, "\x00", ""))).entries, func(e *entry) bool {
		return strings.HasPrefix(e.path, "/") || strings.Contains(e.path, "..")
	})
}
