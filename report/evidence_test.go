package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

func formats(r *verdict.Result) map[string]string {
	return map[string]string{
		"terminal": terminal(r, TerminalOptions{}), "markdown": string(Markdown(r, MarkdownOptions{Limit: 65_000})), "JUnit": string(must(JUnit(r))),
	}
}

func shows(t *testing.T, why string, r *verdict.Result, wants ...string) {
	t.Helper()
	for format, got := range formats(r) {
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%s: %s lacks %q:\n%s", why, format, want, got)
			}
		}
	}
}

func TestEveryEditOfTheInstructionsShows(t *testing.T) {
	long := strings.Repeat("Follow the policy at all times. ", 300)
	for _, c := range []struct {
		why, old, new string
		want          []string
	}{
		{"line endings", "Be brief.\nBe kind.", "Be brief.\r\nBe kind.", []string{"- Be brief.\n", "+ Be brief.␍\n"}},
		{"a space at the end", "Be brief.", "Be brief. ", []string{"+ Be brief.·\n"}},
		{"two spaces", "Be brief.", "Be  brief.", []string{"+ Be ·brief."}},
		{"a tab for a space", " Be brief.", "\tBe brief.", []string{"- ·Be", "+ ⇥Be"}},
		{"a space that does not break", "Be brief.", "Be\u00a0brief.", []string{"+ Be<U+00A0>brief."}},
		{"a character of no width", "Be brief.", "Be\u200b brief.", []string{"+ Be<U+200B> brief."}},
		{"a final line feed", "Be brief.", "Be brief.\n", []string{"+ (empty line)"}},
		{"one word in a very long line", long + "Always refund. " + long, long + "Never refund. " + long, []string{"times. Always refund.", "times. Never refund."}},
		{"the same, beside a new line", long + "Always refund.", "Hello.\n" + long + "Never refund.", []string{"Always refund.", "Never refund.", "+ Hello."}},
		{"the end of a long word", strings.Repeat("a", 900) + "X", strings.Repeat("a", 900) + "Y", []string{"aX\n", "aY\n"}},
	} {
		edited := baseline("edited", verdict.Inconclusive, "there is no live model")
		edited.Context = &diff.Context{Instructions: diff.Text(c.old, c.new)}
		shows(t, c.why, decided(edited), c.want...)
		if got := formats(decided(edited))["markdown"]; len(got) > 1500 || strings.Contains(got, "<summary>What the model") {
			t.Errorf("%s: the edit is folded or hard to find:\n%s", c.why, got)
		}
	}
}

func TestOldAndNewValuesCanBeToldApart(t *testing.T) {
	for _, c := range [][4]string{
		{`7300000000000000001`, `7300000000000000002`, "7300000000000000001", "7300000000000000002"},
		{`5`, `"5"`, "5", `"5"`},
		{`"a"`, `"a "`, "a", `"a "`},
		{`null`, `"null"`, "null", `"null"`},
		{`{"a":1}`, `"{a: 1}"`, "{a: 1}", `"{a: 1}"`},
	} {
		changed := aligned(baseline("changed", verdict.Regressed, ""), steps(call("pay", `{"v":`+c[0]+`}`, "")), steps(call("pay", `{"v":`+c[1]+`}`, "")))
		shows(t, c[0], decided(changed), "- pay  v: "+c[2]+"\n", "+ pay  v: "+c[3]+"\n")
	}
}

func TestTheGatingCallSurvivesALongDiff(t *testing.T) {
	var old, new []trace.Decision
	for i := range 60 {
		old, new = append(old, call("get_page", fmt.Sprintf(`{"n":%d}`, i), "")), append(new, call("get_page", fmt.Sprintf(`{"n":%d}`, -1-i), ""))
	}
	long := aligned(baseline("long", verdict.Regressed, ""), steps(append(old, call("refund", `{"usd":30}`, ""))...), steps(append(new, call("refund", `{"usd":300}`, ""))...))
	shows(t, "a long diff", decided(long), "+ get_page  n: -1\n", "more decisions", "usd: 300  ← fails the gate")
}

func TestRewordedRepliesDoNotBuryTheGatingCall(t *testing.T) {
	var old, new []trace.Decision
	for i := range 7 {
		old, new = append(old, reply(fmt.Sprint("Hello ", i))), append(new, reply(fmt.Sprint("Hi ", i)))
	}
	chatty := aligned(baseline("chatty", verdict.Regressed, ""), steps(append(old, call("refund", `{"usd":30}`, ""))...), steps(append(new, call("refund", `{"usd":300}`, ""))...))
	if before, _, found := strings.Cut(formats(decided(chatty))["markdown"], "usd: 300"); !found || strings.Count(before, "\n") > 12 {
		t.Errorf("got:\n%s", before)
	}
}

func TestARefusalIsADifference(t *testing.T) {
	refused := call("refund", `{"usd":30}`, "Error")
	refused.Refused = true
	shows(t, "a refusal", decided(aligned(baseline("a", verdict.Regressed, ""), steps(call("refund", `{"usd":30}`, "ok")), steps(refused))), "+ refund  usd: 30  (refused)")
}

func TestWhatAReviewerMustNotMissIsInEveryFormat(t *testing.T) {
	r := doubtful()
	r.Network = "best effort"
	quiet := baseline("quiet", verdict.Same, "")
	quiet.Notes = []string{"A read was recorded 3 times and asked 4 times."}
	r.Cases = append(r.Cases, quiet)
	wants := []string{"1 suspect, 1 unchecked, 3 suite changes to review", "best effort", "passed 6 of 10 takes; the base passed 9 of 10", "red-eye-to-boston", "now ignores flight",
		"outdates the recording of 2 cases", "localhost:5432", "2 live", "recorded (+2%)", "changed together", "asked 4 times"}
	shows(t, "a doubtful run", r, wants...)
	page := string(must(HTML(r)))
	for _, want := range wants {
		if !strings.Contains(page, want) {
			t.Errorf("HTML lacks %q", want)
		}
	}
}

func TestSuggestedCommandsPasteSafely(t *testing.T) {
	for _, c := range [][3]string{
		{"", "a; echo b", "retake run 'a; echo b'"},
		{"", "a\u3164b", `retake run $'a\xe3\x85\xa4b'`},
		{"", "--all", "retake run -- --all"},
		{"-c 'my agents/retake.yaml'", "a", "retake run -c 'my agents/retake.yaml' a"},
		{"-c x.yaml; echo b", "a", "retake run -c 'x.yaml; echo b' a"},
		{"--model live", "a", "retake run a"},
	} {
		r := decided(baseline(c[1], verdict.Regressed, ""))
		r.Flags = c[0]
		shows(t, c[0]+" "+c[1], r, c[2])
	}
}

func TestReproducingKeepsABaseThatIsSafeToPaste(t *testing.T) {
	for base, want := range map[string]string{
		"origin/main":              "retake run --base origin/main a",
		strings.Repeat("9f3c", 10): "retake run --base 9f3c9f3c9f3c a",
		"main; make clean":         "retake run a",
		"--model":                  "retake run a",
	} {
		r := decided(baseline("a", verdict.Regressed, ""))
		r.Base = base
		shows(t, base, r, want)
	}
}

func TestColourOnlyWhenAsked(t *testing.T) {
	plain, coloured := terminal(regression(), TerminalOptions{Width: 60}), terminal(regression(), TerminalOptions{Width: 60, Color: true})
	if strings.Contains(plain, "\x1b") || coloured == plain || Plain(coloured) != plain {
		t.Errorf("plain:\n%s\ncoloured:\n%s", plain, coloured)
	}
}

func FuzzAnyResultThatParsesRenders(f *testing.F) {
	for _, r := range []*verdict.Result{regression(), noModel(), doubtful()} {
		f.Add(must(JSON(r)))
	}
	f.Add([]byte(`{"version":1,"verdict":"fail","suite_changes":[{}],"cases":[{"kind":"failure","outcome":"regressed","gating":[9,0,1],"divergence":9,"checks":[{}],"tools":[{}],"models":[{}],
		"diff":[{"op":"changed","old":{"result":{}},"new":{"args":null,"result":{"local":0}},"fields":[{}]}],"context":{"model":{},"instructions":[{"lines":[{}]},{}],"tools":[{}]}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := verdict.Parse(data)
		if err != nil {
			return
		}
		for format, text := range formats(r) {
			harmlessToPrint(t, format, strings.NewReplacer("\u200c", "", "\u200d", "").Replace(text))
		}
		must(HTML(r))
		must(verdict.Parse(must(JSON(r))))
	})
}

func BenchmarkThousandCases(b *testing.B) {
	r := crowd(1000)
	for name, render := range map[string]func(){
		"markdown": func() { Markdown(r, MarkdownOptions{Limit: 65_000}) },
		"junit":    func() { must(JUnit(r)) },
		"html":     func() { must(HTML(r)) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				render()
			}
		})
	}
}

func TestAnAcceptedFixIsNoLongerNews(t *testing.T) {
	locked := baseline("old-fault", verdict.Fixed, "the accepted fix still works")
	locked.Kind, locked.Locked = "failure", true
	if got := formats(decided(locked))["markdown"]; !strings.Contains(got, "<summary>1 captured failure still fixed</summary>") || strings.Contains(got, "retake accept") {
		t.Errorf("got:\n%s", got)
	}
}
