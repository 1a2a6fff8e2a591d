package verdict_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/retake/retake/runner/verdict"
)

var sampleCases = map[string]verdict.Case{
	"same":         {Kind: "baseline", Outcome: verdict.Same},
	"touched":      {Kind: "baseline", Outcome: verdict.Changed, Touched: true},
	"unchecked":    {Kind: "baseline", Outcome: verdict.Changed, Touched: true, Unchecked: true},
	"chat":         {Kind: "baseline", Outcome: verdict.Changed, Unchecked: true},
	"suspect":      {Kind: "baseline", Outcome: verdict.Changed, Touched: true, Suspect: true},
	"regressed":    {Kind: "baseline", Outcome: verdict.Regressed},
	"inconclusive": {Kind: "baseline", Outcome: verdict.Inconclusive},
	"fixed":        {Kind: "failure", Outcome: verdict.Fixed},
	"failing":      {Kind: "failure", Outcome: verdict.Failing},
	"required":     {Kind: "failure", Outcome: verdict.Failing, Required: true},
}

// sampleResult has three cases to a line of the manifest, as from globs.
func sampleResult(kinds ...string) *verdict.Result {
	r := &verdict.Result{Suite: "retake.yaml", Network: "sealed", Cases: []verdict.Case{}}
	for i, kind := range kinds {
		c := sampleCases[kind]
		c.Name, c.Line, c.Trace = fmt.Sprint("case", 99-i), 1+i/3, fmt.Sprint("traces/", i%3)
		r.Cases = append(r.Cases, c)
	}
	r.Decide()
	return r
}

func TestVerdictAndHeadline(t *testing.T) {
	for _, c := range []struct {
		cases    string
		exit     int
		headline string
	}{
		{"", 3, "could not judge this change"},
		{"same touched fixed failing", 0, "no regressions"},
		{"inconclusive regressed regressed", 1, "2 regressions, could not judge 1 case"},
		{"same required", 1, "1 required fix missing"},
		{"same inconclusive", 3, "could not judge 1 case"},
		{"same unchecked", 3, "could not judge this change, 1 unchecked"},
		{"suspect unchecked", 0, "no regressions, 1 suspect, 1 unchecked"},
		{"chat chat", 3, "could not judge this change, 2 unchecked"},
	} {
		r := sampleResult(strings.Fields(c.cases)...)
		if got := r.Summary().Headline; r.ExitCode() != c.exit || got != c.headline {
			t.Errorf("%q: got %d, %q; want %d, %q", c.cases, r.ExitCode(), got, c.exit, c.headline)
		}
		if explained := strings.Contains(c.cases, "inconclusive"); c.exit == 3 && (r.Reason == "") != explained {
			t.Errorf("%q: the reason is %q", c.cases, r.Reason)
		}
	}
}

func TestAnInterruptedRunNeverPasses(t *testing.T) {
	for kind, want := range map[string]int{"same": 3, "regressed": 1} {
		r := sampleResult(kind)
		r.Interrupted = true
		if r.Decide(); r.ExitCode() != want {
			t.Errorf("%s: got exit %d, want %d", kind, r.ExitCode(), want)
		}
	}
}

func splitResult(r *verdict.Result, count int, shardOf func(i int) int) []*verdict.Result {
	var shards []*verdict.Result
	for index := 1; index <= count; index++ {
		shard := *r
		shard.Cases, shard.Shard = nil, &verdict.Shard{Index: index, Count: count, Of: "a1"}
		shards = append(shards, &shard)
	}
	for i, c := range r.Cases {
		shard := shards[shardOf(i)]
		shard.Cases = append(shard.Cases, c)
	}
	for _, shard := range shards {
		shard.Decide()
	}
	return shards
}

func TestMergedShardsEqualTheWholeRun(t *testing.T) {
	kinds := rapid.SampledFrom(strings.Fields("same touched unchecked chat suspect regressed inconclusive fixed failing required"))
	rapid.Check(t, func(t *rapid.T) {
		want := sampleResult(rapid.SliceOfN(kinds, 0, 8).Draw(t, "cases")...)
		want.Warnings, want.SuiteChanges = []string{"One."}, []verdict.SuiteChange{{Kind: "removed", Case: "old"}}
		count := rapid.IntRange(1, 4).Draw(t, "count")
		var parsed []*verdict.Result
		for _, shard := range splitResult(want, count, func(int) int { return rapid.IntRange(0, count-1).Draw(t, "shard") }) {
			data, _ := json.Marshal(shard)
			r, err := verdict.Parse(data)
			if err != nil {
				t.Fatal(err)
			}
			parsed = append(parsed, r)
		}
		got, err := verdict.Merge(rapid.Permutation(parsed).Draw(t, "order"))
		if d := cmp.Diff(want, got); err != nil || d != "" {
			t.Fatal(err, d)
		}
	})
}

func TestMergeRefusesWhatIsNotOneRun(t *testing.T) {
	type shards = []*verdict.Result
	for want, spoil := range map[string]func(shards) shards{
		"shard 2/3 is missing":     func(s shards) shards { return slices.Delete(s, 1, 2) },
		"shard 3/3 is given twice": func(s shards) shards { return append(s, s[2]) },
		"its selection of cases":   func(s shards) shards { s[1].Shard.Of = "b2"; return s },
		"its number of shards":     func(s shards) shards { s[1].Shard.Count = 4; return s },
		"its commit":               func(s shards) shards { s[1].Commit = "abc"; return s },
		"its suite":                func(s shards) shards { s[1].Suite = "other.yaml"; return s },
		"its base":                 func(s shards) shards { s[1].Base = "main"; return s },
		"is a whole run":           func(s shards) shards { s[0].Shard = nil; return s },
		"and in shard 2":           func(s shards) shards { s[1].Cases = s[0].Cases; return s },
		"no result":                func(shards) shards { return nil },
	} {
		_, err := verdict.Merge(spoil(splitResult(sampleResult("same", "same", "same"), 3, func(i int) int { return i })))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestMergeKeepsTheWeakestSealAndAnInterruption(t *testing.T) {
	shards := splitResult(sampleResult("same", "same", "same"), 3, func(i int) int { return i })
	shards[0].Network, shards[1].Network, shards[1].Interrupted = "not used", "best effort", true
	if r, err := verdict.Merge(shards); err != nil || r.Network != "best effort" || r.Verdict != verdict.Undecided {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestParseRefusesWhatIsNoResult(t *testing.T) {
	withCase := func(fields string) string {
		return `{"version":1,"verdict":"pass","cases":[{"name":"a","kind":"baseline","outcome":"same",` + fields + `}]}`
	}
	for input, want := range map[string]string{
		``:                               "not valid JSON",
		`[]`:                             "not a Retake result",
		`{"type":"trace","version":1}`:   "not a Retake result",
		`{"version":2}`:                  "upgrade Retake",
		`{"version":1,"verdict":"fine"}`: `unknown verdict "fine"`,
		`{"version":1,"verdict":"pass"}`: `its cases give "inconclusive"`,
		`{"version":1,"verdict":"pass","shard":{"index":3,"count":2}}`:                  "no shard 3/2",
		`{"version":1,"verdict":"pass","cases":[{}` + strings.Repeat(",{}", 1e5) + `]}`: "limit of 100000 cases",
		strings.Repeat("[", 999):                       "levels deep",
		withCase(`"outcome":"regressed"`):              `its cases give "fail"`,
		withCase(`"outcome":"**ok**"`):                 "unknown outcome",
		withCase(`"diff":[{"op":"changed","old":{}}]`): "does not have the sides",
		withCase(`"gating":[-1]`):                      "has no line -1",
		withCase(`"base_takes":{"held":3,"of":2}`):     "3 of 2 takes",
		withCase(`"paired_takes":{"held":-1,"of":2}`):  "-1 of 2 takes",
		withCase(`"cost":{"requests":-1}`):             "out of range",
		withCase(`"notes":7`):                          "cannot be a JSON number",
	} {
		if _, err := verdict.Parse([]byte(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.90s: got %v, want an error with %q", input, err, want)
		}
	}
	if _, err := verdict.Parse([]byte("\xef\xbb\xbf" + withCase(`"later":true`) + "\r\n")); err != nil {
		t.Errorf("a byte order mark and an unknown field: %v", err)
	}
}

func TestAShellReadsAQuotedWordBack(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("bash is not installed")
	}
	texts := []string{"", "eu/refund-1", "two seats", "it's", "$HOME", "a;b", "`echo x`", "*", "~", "#a", "##[x]", "a\nb", "\x1b[31m'", `D:\tmp`, "雪", "!!", "a\u202eb"}
	script := `printf '%s\0'`
	for _, text := range texts {
		word := verdict.ShellWord(text)
		if strings.Contains(word, "##[") || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%q is not fit to print", word)
		}
		script += " " + word
	}
	cmd := exec.Command(bash)
	cmd.Stdin = strings.NewReader(script)
	out, err := cmd.Output()
	if d := cmp.Diff(strings.Join(texts, "\x00")+"\x00", string(out)); err != nil || d != "" {
		t.Error(err, d)
	}
}

func TestAStoppedTakeIsNoSaving(t *testing.T) {
	r := sampleResult("touched", "inconclusive", "same")
	r.Cases[0].Cost = verdict.Cost{Requests: 2, Take: verdict.Size{Tokens: 110}, Recording: verdict.Size{Tokens: 100}}
	r.Cases[1].Cost = verdict.Cost{Requests: 1, Take: verdict.Size{Tokens: 5}, Recording: verdict.Size{Tokens: 100}}
	r.Cases[2].Cost = verdict.Cost{Take: verdict.Size{Tokens: 70}} // its recording has no counts
	want := verdict.Cost{Requests: 3, Take: verdict.Size{Tokens: 110}, Recording: verdict.Size{Tokens: 100}}
	if got := r.Summary().Cost; got != want {
		t.Errorf("got %+v", got)
	}
}
