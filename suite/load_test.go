package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/retake/retake/suite/trace"
)

// folder makes a manifest and empty files in a new working directory.
func folder(t testing.TB, manifest string, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	put(t, FileName, manifest)
	for _, file := range files {
		put(t, file, "")
	}
}

func put(t testing.TB, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func mustLoad(t testing.TB, manifest string, files ...string) *Suite {
	t.Helper()
	folder(t, manifest, files...)
	s, err := Load(FileName)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func TestEveryKeyReachesTheSuite(t *testing.T) {
	s := mustLoad(t, `version: 1
agent:
  command: [python3, agent.py, {input}]
  build: go build -o "bin/my agent" .
  env: {Shop_Region: north}
  server: {port: 8080, ready: /up, request: {method: put, path: /chat, headers: {X-Team: a}, body: {text: {input}}}}
services:
  post API.shop.test:8443/orders/*: {effect: read, ignore: nonce, match: nearest}
  "*.cdn.test":
tools: {pay: {effect: write, ignore: [key], result: computed, unsealed: allow}}
tool_errors: ^Error
allow: [localhost:5432]
mask: 'req-\d+'
redact: {patterns: ['acct-\d+'], fields: [ssn], keep: [token], email: yes, phone: true, card: true}
answers: .\answers\
drift: allow
setup: npm ci
judge: {model: m, protocol: `+protocolName()+`}
same_facts: true
store: s3://bucket/x
retention: 1w2d
max_age: 90d
compare: exact
takes: 3
pass_rate: .8
required: true
model: recorded
jobs: 010
timeout: 1m30s
max_tokens: 100_000
explain: false
openai_base_url: http://llm.test/v1
cases:
  - {baseline: a.jsonl, takes: 5}
  - failure: b.jsonl
    name: wrong flight
    fixed: b.fixed.jsonl
    note: booked DL88
    link: https://bugs.test/7
    stubs: [{tool: pay, with: {eur: 9}, result: {id: 7300000000000000001}}, {tool: "*", error: down}]
`)
	equal(t, "agent", s.Agent, Agent{
		Line: 3, Command: []string{"python3", "agent.py", "{input}"}, Build: []string{"go", "build", "-o", "bin/my agent", "."},
		Env: map[string]string{"Shop_Region": "north"},
		Server: &Server{
			Port: 8080, Ready: "/up", Method: "PUT", Path: "/chat",
			Headers: map[string]string{"X-Team": "a"}, Body: trace.JSON(`{"text":"{input}"}`),
		},
	})
	equal(t, "services", s.Rules.Services, []trace.ServiceRule{
		{
			Name: "post API.shop.test:8443/orders/*", Method: "POST", Host: "api.shop.test:8443", Path: "/orders/*",
			Effect: "read", Ignore: []string{"nonce"}, Nearest: true,
		},
		{Name: "*.cdn.test", Host: "*.cdn.test"},
	})
	equal(t, "tools", s.Rules.Tools, map[string]trace.ToolRule{"pay": {Effect: "write", Ignore: []string{"key"}, Result: "computed", Unsealed: true}})
	equal(t, "the rest", fmt.Sprint(s.Rules.Errors, s.Allow, s.Masks, s.Redaction, s.Answers, s.AllowDrift, s.BaseSetup, s.Judge.Model, " ", s.Store),
		`^Error [localhost:5432] [req-\d+] {[acct-\d+] [ssn] [token] true true true}answerstrue [npm ci]m s3://bucket/x`)
	equal(t, "periods", []time.Duration{s.Retention, s.MaxAge}, []time.Duration{9 * 24 * time.Hour, 90 * 24 * time.Hour})
	equal(t, "settings", s.Settings, map[string]any{
		"model": "recorded", "jobs": 10, "timeout": "1m30s", "max_tokens": 100000, "explain": false, "openai_base_url": "http://llm.test/v1",
	})
	stubs := s.Cases[1].Stubs
	equal(t, "stubs", []trace.Result{stubs[0].Result, stubs[1].Result}, []trace.Result{
		{Content: trace.JSON(`{"id":7300000000000000001}`), From: trace.FromStub},
		{Content: trace.JSON(`"down"`), Error: true, From: trace.FromStub},
	})
	equal(t, "stub", stubs[0].String(), "pay with eur: 9")
	s.Cases[1].Stubs = nil
	equal(t, "cases", s.Cases, []*Case{
		{Name: "a", Kind: Baseline, Trace: "a.jsonl", Line: 34, Column: 5, Compare: CompareExact, Takes: 5, PassRate: 0.8, Expect: []Expectation{{Line: 19, SameFacts: true}}},
		{
			Name: "wrong flight", Kind: Failure, Trace: "b.jsonl", Fixed: "b.fixed.jsonl", Line: 35, Column: 5, Compare: CompareExact,
			Required: true, Takes: 3, PassRate: 0.8, Note: "booked DL88", Link: "https://bugs.test/7",
		},
	})
}

func protocolName() string { return protocolShape().Schema()["enum"].([]string)[0] }

func TestKeysKeepCaseAndDotsAndEmptyEntriesSurvive(t *testing.T) {
	s := mustLoad(t, "tools:\n  getOrder: {effect: read}\n  getorder: {effect: none}\n  crm.lookup: {effect: read}\n  ping: {}\n  pong:\n  404: {}\n")
	equal(t, "tools", s.Rules.Tools, map[string]trace.ToolRule{
		"getOrder": {Effect: "read"}, "getorder": {Effect: "none"}, "crm.lookup": {Effect: "read"}, "ping": {}, "pong": {}, "404": {},
	})
}

func TestScalarsStayAsWritten(t *testing.T) {
	const values = `{a: 1.10, b: 010, c: 2027-03-02, d: yes, e: 7300000000000000001, f: +4712, g: "5", h: True, i: null, j: .5, k: 12:30, l: 0x1F, m: !!str 7}`
	s := mustLoad(t, "agent: {model: 4.10, params: "+values+"}\ncandidates: {c: {command: x, env: "+values+"}}")
	equal(t, "model", s.Agent.Model, "4.10")
	equal(t, "params", string(s.Agent.Params),
		`{"a":1.10,"b":"010","c":"2027-03-02","d":"yes","e":7300000000000000001,"f":"+4712","g":"5","h":true,"i":null,"j":0.5,"k":"12:30","l":"0x1F","m":"7"}`)
	equal(t, "env", fmt.Sprint(s.Candidates[0].Env), "map[a:1.10 b:010 c:2027-03-02 d:yes e:7300000000000000001 f:+4712 g:5 h:True i:null j:.5 k:12:30 l:0x1F m:7]")
}

func TestCandidatesOverrideTheAgentKeyByKey(t *testing.T) {
	s := mustLoad(t, "agent: {command: a, env: {A: 1, B: 2}}\ncandidates:\n  z: {env: {B: 3}}\n  same:\n  p: {prompt: p.md}\n")
	env := map[string]string{"A": "1", "B": "2"}
	equal(t, "over a command", s.Candidates, []Agent{
		{Name: "z", Line: 3, Command: []string{"a"}, Env: map[string]string{"A": "1", "B": "3"}},
		{Name: "same", Line: 4, Command: []string{"a"}, Env: env},
		{Name: "p", Line: 5, Prompt: "p.md", Env: env},
	})
	s = mustLoad(t, "agent: {prompt: a.md, model: m, params: {seed: 1, top_p: 1}}\ncandidates: {b: {params: {seed: null}}, c: {command: c}}")
	equal(t, "over a prompt", s.Candidates, []Agent{
		{Name: "b", Line: 2, Prompt: "a.md", Model: "m", Params: trace.JSON(`{"top_p":1,"seed":null}`)},
		{Name: "c", Line: 2, Command: []string{"c"}},
	})
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	s := mustLoad(t, "x-read: &read {effect: read, match: nearest}\nx-key: &key {ignore: key, effect: none}\ntools:\n  a: *read\n  b: {match: exact, <<: [*read, *key]}\n")
	equal(t, "tools", s.Rules.Tools, map[string]trace.ToolRule{"a": {Effect: "read", Nearest: true}, "b": {Effect: "read", Ignore: []string{"key"}}})
}

func TestCommandLineIsSplitLikeAShells(t *testing.T) {
	for line, want := range map[string][]string{
		`  python3   agent.py `:             {"python3", "agent.py"},
		`a "b c" 'd "e"' f\ g "" x"y"`:      {"a", "b c", `d "e"`, "f g", "", "xy"},
		`.venv\Scripts\python.exe "a\"b"`:   {`.venv\Scripts\python.exe`, `a"b`},
		`sh -c 'a | b $C' --x={input} \$HI`: {"sh", "-c", "a | b $C", "--x={input}", "$HI"},
		"a \\\n  b\n":                       {"a", "b"},
	} {
		got, err := SplitWords(line)
		if err != nil {
			t.Errorf("%s: %v", line, err)
		}
		equal(t, line, got, want)
	}
}

func TestErrorsSayWhereWhatAndWhatIsValid(t *testing.T) {
	expect := func(e string) string { return "cases:\n  - failure: a.jsonl\n    expect:\n      - " + e }
	for _, test := range []struct{ manifest, want string }{
		{"tools:\n  a: {effect: reed}", `2:15: unknown effect "reed"; use write, read, none or files`},
		{"agnet: {}", `1:1: unknown key "agnet" in the manifest (did you mean "agent"?); use version, agent,`},
		{"tools: {a: {efect: }}", `1:13: unknown key "efect" in a tool's rule (did you mean "effect"?)`},
		{"timeout: 30", `1:10: timeout must be a duration with a unit, such as 30s, 5m, 12h, 90d or 2w, not "30"`},
		{"retention: 0d", `1:12: retention must be a duration`},
		{"jobs: 1.9", `1:7: jobs must be a whole number from 1, not "1.9"`},
		{"takes: 0", `1:8: takes must be a whole number from 1, not "0"`},
		{"pass_rate: 80", `1:12: pass_rate must be a number above 0 and up to 1`},
		{"min_judged: 50", `1:13: min_judged must be a number from 0 to 1, such as 0.5, not "50"`},
		{"min_judged: NaN", `1:13: min_judged must be a number from 0 to 1`},
		{"max_growth: 0.5", `1:13: max_growth must be a number from 1, such as 3, not "0.5"`},
		{"max_growth: Inf", `1:13: max_growth must be a number from 1`},
		{"skip: [header]", `1:8: unknown gate "header"; use headers, consent, order, prose, refusal, reply, delivery, secrets, judge, added_turns, files or state`},
		{"cases: [{baseline: a, skip: true}]", `1:29: unknown gate "true"; use headers,`},
		{"tools: {a: {skip: reply}}", `1:19: unknown gate for a tool "reply"; use headers, consent, order, prose or refusal`},
		{"tools: {a: {text: {body: 1}}}", `1:19: text must be text, not a mapping`},
		{"tools: {a: {was: [b]}}", `1:18: was must be text, not a list`},
		{"tools: {a: {was: a}}", `1:18: "was" gives the tool's own name`},
		{"tools: {a: {was: c}, b: {was: c}}", `1:31: "c" is already renamed to "a"`},
		{"model: gpt-4o", `1:8: unknown model "gpt-4o"; use auto, recorded or live`},
		{"version: 2\nnovelty: 1", `1:10: this release reads manifests of version 1, not 2`},
		{"jobs: 1\njobs: 2", `2:1: "jobs" is already set on line 1`},
		{"jobs: 1\n---\njobs: 2", `2:1: a second YAML document starts here`},
		{"- a", `1:1: the manifest must be a mapping, not a list`},
		{"jobs: 1\nmask: [a, b\ntakes: 2\n", `2:1: not valid YAML: did not find expected ',' or ']'`},
		{"jobs: 1\nagent:\n  command: a\n  env: {}\n build: b\n", `5:2: not valid YAML`},
		{"agent:\n\tcommand: a", `2:2: not valid YAML: found character that cannot start any token in "command: a"; indent with spaces`},
		{"version:\u00a01\nagent:\n", `2:1: not valid YAML: mapping values are not allowed in this context in "agent:"; line 1 has a no-break space`},
		{"```yaml\njobs: 1\n```", "1:1: not valid YAML: found character that cannot start any token in \"```yaml\"; remove the code fence"},
		{"cases: {baseline: a}", `1:8: cases must be a list, not a mapping`},
		{"cases:\n  - baseline: *.jsonl\n", `2:3: not valid YAML`},
		{"jobs: 1\nmask: *nowhere\ntakes: 1", `2:1: not valid YAML: unknown anchor 'nowhere'`},
		{`cases: [{baseline: "traces\new.jsonl"}]`, `1:20: the path "traces\new.jsonl" holds a control character`},
		{`setup: "C:\Users\x"`, `1:1: not valid YAML: did not find expected hexdecimal number in "setup: \"C:\\Users\\x\""; put text that holds a backslash`},
		{"mask: [a, *b]", `1:1: not valid YAML: unknown anchor 'b' referenced in "mask: [a, *b]"; put quotes around text that starts with *`},
		{"jobs: 1\nmask: caf\xe9\n", `2:1: not valid YAML: incomplete UTF-8 octet sequence in "mask: caf\xe9"; save the file as UTF-8`},
		{"mask: '(?=a)'", `1:7: "(?=a)" is not a regular expression`},
		{"mask: !regex a", `1:7: unknown tag "!regex"`},
		{"allow: db.test", `1:8: allow must be host:port`},
		{"store: gs://b", `1:8: store must be a folder, file:///FOLDER or s3://BUCKET/PREFIX`},
		{"services: {'a.test?x=1': }", `1:12: "a.test?x=1" does not name a service`},
		{"agent: {command: a && b}", `1:18: the command "a && b" needs a shell for its "&"`},
		{"agent: {command: a $HOME}", `1:18: the command "a $HOME" needs a shell for its "$"`},
		{"agent: {command: A=1 b}", `1:18: the command "A=1 b" starts with a variable`},
		{`agent: {command: a "b}`, `1:18: the command "a \"b" has a quote that is not closed`},
		{"agent: {command: []}", `1:18: the command names no program`},
		{"agent: {command: a, prompt: b}", `1:21: "prompt" is for a prompt agent`},
		{"agent: {command: a}\ncandidates: {big: {model: m}}", `2:20: "model" is for a prompt agent`},
		{"agent: {prompt: a, env: {A: b}}", `1:20: "env" has no effect without a command`},
		{"cases: [a.jsonl]", `1:9: a case must be a mapping, not "a.jsonl"; use the keys baseline, failure,`},
		{"cases: [{baseline: a, failure: b}]", `1:9: a case needs either "baseline" or "failure"`},
		{"cases: [{baseline: a, fixed: b}]", `1:23: "fixed" goes with "failure"`},
		{"cases: [{baseline: '*.jsonl', name: b}]", `1:31: "name" is for one trace`},
		{"cases: [{baseline: 'a[.jsonl'}]", `1:9: cannot expand "a[.jsonl"`},
		{"cases: [{baseline: a, name: ../b}]", `1:29: name must be a name`},
		{"cases:\n- baseline: a.jsonl\n- failure: ./a.jsonl", `3:3: the case on line 2 is also named "a"`},
		{"cases: [{baseline: a, stubs: [{tool: x}]}]", `1:31: a stub needs either "result" or "error"`},
		{expect("with: {a: 1}"), `4:9: the expectation expects nothing; give it calls, never,`},
		{expect("calls:"), `4:15: calls must be text, not an empty value`},
		{expect("says: ' '"), `4:15: says must be text`},
		{expect("says: {regex: a}"), `4:16: unknown key "regex" in a phrase (did you mean "$regex"?)`},
		{expect("{calls: a, says: b}"), `4:20: "calls" and "says" are two expectations`},
		{expect("{never: a, times: 2}"), `4:20: "times" goes with "calls", not with "never"`},
		{expect("{says: a, with: {}}"), `4:19: "with" goes with "calls" or "never"`},
		{expect("{calls: a, times: {min: 0}}"), `4:20: these "times" allow any number of calls`},
		{expect("{calls: a, times: {min: 3, max: 2}}"), `4:27: min 3 is above max 2`},
		{expect("{calls: a, before: {with: {}}}"), `4:28: "tool" is missing`},
		{expect("{calls: a, with: b}"), `4:26: with must be a mapping of arguments`},
		{expect("{calls: a, with: {n: {$gt: 1}}}"), `4:31: unknown matcher "$gt" (an argument of that name is written "$$gt"); use $exact,`},
		{expect("{calls: a, with: {n: {$min: 2, $max: 1}}}"), `4:30: $min 2 is above $max 1`},
		{expect("{calls: a, with: {n: {$min: x}}}"), `4:37: $min must be a number, not "x"`},
		{expect("{calls: a, with: {n: {$min: 1, $regex: a}}}"), `4:40: $min and $regex cannot be combined`},
		{expect("{calls: a, with: {n: {$min: 1, b: 2}}}"), `4:40: the argument "b" stands beside a matcher`},
		{expect("{calls: a, with: {n: {$one_of: []}}}"), `4:40: the matcher needs at least one value`},
	} {
		t.Run(test.want, func(t *testing.T) {
			folder(t, test.manifest)
			_, err := Load(FileName)
			if err == nil || !strings.HasPrefix(err.Error(), "retake.yaml:"+test.want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAllErrorsComeAtOnceInOrder(t *testing.T) {
	folder(t, "cases:\n- baseline: a\n- baseline: a\n- {failure: b, takes: x}\njobs: x\nx-a: &a {effect: x}\ntools: {a: *a, b: *a}\n")
	_, err := Load(FileName)
	equal(t, "lines", regexp.MustCompile(`(?m)^retake.yaml:\d+`).FindAllString(fmt.Sprint(err), -1),
		[]string{"retake.yaml:3", "retake.yaml:4", "retake.yaml:5", "retake.yaml:6"})
}

func TestLimits(t *testing.T) {
	bomb := "x-0: &a0 [a]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("x-%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for want, manifest := range map[string]string{
		"larger than the limit of 4 MiB":    strings.Repeat("# comment\n", maxManifest/10+1),
		"limit of 100 levels":               "x-a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200),
		"an alias is inside its own anchor": "x-a: &a [*a]",
		"limit of 1000000 values":           bomb,
		"or 32 MiB":                         "x-a: &a " + strings.Repeat("a", 1<<20) + "\nmask: [" + strings.Repeat("*a, ", 40) + "]",
		"and 50 more errors":                "cases: [" + strings.Repeat("a, ", 150) + "]",
	} {
		folder(t, manifest)
		_, err := Load(FileName)
		wantError(t, err, want)
	}
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	const clean = "agent:\n  command: a\ncases:\n  - baseline: traces\\tromsø.jsonl\n    note: |\n      two\n      lines\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, windows, "\ufeff" + clean, little, big, clean + "\n\n---\n"} {
		equal(t, "cases", mustLoad(t, text).Cases, []*Case{
			{Name: "tromsø", Kind: Baseline, Trace: "traces/tromsø.jsonl", Line: 4, Column: 5, Compare: CompareWrites, Note: "two\nlines\n"},
		})
	}
}

func TestUTF16WithoutAMarkGetsAClearError(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.BigEndian, unicode.LittleEndian} {
		text, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String("agent:\n  command: a\n")
		folder(t, text)
		_, err := Load(FileName)
		wantError(t, err, "retake.yaml:1:1: ", "save the file as UTF-8")
	}
}

func TestFindLooksUpward(t *testing.T) {
	folder(t, "", "a/b/file")
	t.Chdir("a/b")
	found, err := Find(".")
	equal(t, "path", fmt.Sprint(found, err), fmt.Sprint(filepath.FromSlash("../../retake.yaml"), nil))
	if _, err = Find(t.TempDir()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want fs.ErrNotExist", err)
	}
	wantError(t, err, `run "retake init"`)
}

func TestScratchIgnoresItself(t *testing.T) {
	dir, err := mustLoad(t, "").Scratch()
	ignore, readErr := os.ReadFile(filepath.Join(dir, ".gitignore"))
	equal(t, ".gitignore", fmt.Sprint(string(ignore), err, readErr), "*\n<nil> <nil>")
}

func TestReadNamesTheCaseAndTheNextStep(t *testing.T) {
	s := mustLoad(t, "cases:\n  - baseline: traces/refund.jsonl\n  - {failure: empty.jsonl, fixed: gone.jsonl}", "empty.jsonl")
	_, err := s.Read(s.Cases[0], s.Cases[0].Trace)
	equal(t, "missing", fmt.Sprint(err), `retake.yaml:2:5: case "refund": traces/refund.jsonl is missing; run "retake record refund"`)
	_, err = s.Read(s.Cases[1], s.Cases[1].Fixed)
	wantError(t, err, `gone.jsonl is missing; restore it, or remove "fixed"`)
	_, err = s.Read(s.Cases[1], s.Cases[1].Trace)
	wantError(t, err, `retake.yaml:3:5: case "empty": empty.jsonl`)
}

func TestVersion1FilesStillLoad(t *testing.T) {
	s, err := Load("testdata/v1/retake.yaml")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "cases", names(s.Cases), []string{"boston", "wrong-flight"})
	equal(t, "expectations", fmt.Sprint(s.Cases[1].Expect),
		`[calls book_flight with flight: one of (UA212, B6416), seats: from 1 to 2 exactly 1 time never calls book_flight with flight: DL88 says /UA\d+/]`)
}
