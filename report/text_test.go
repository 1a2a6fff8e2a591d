package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// awkward holds text that means something to markdown, XML, a terminal or the Actions log.
var awkward = []string{
	"@example-team", "#12", "GH-26", "owner/repo#26", "deadbeef", "|", "\n", "\r", "\r\n", " ", "  ", "\t", "`", "``", "```", strings.Repeat("`", 90),
	"</details>", "<b>", "<!--", "-->", `D:\tmp`, `\`, "*x*", "_x_", "~~x~~", "[x](https://x.test)", "![x](y)", "www.x.test", "a@x.test", "$x$", ":tada:",
	"# ", "> ", "- ", "1. ", "---", "===", "&amp;", `"`, `"retake `, ",", ".", "word", "\x1b[31m", "\x1b]0;x\a", "\x00", "\ufffe", "\xff", "\u009b", "\u202e",
	"\u2028", "\u200b", "]]>", "café", "::error::", ":", "##[", "#", "[warning]", "[^1]", "(", ")", "[!NOTE]",
}

func awkwardText() *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(awkward), 1, 6), func(parts []string) string { return strings.Join(parts, "") })
}

var workflowCommand = regexp.MustCompile(`(?m)^[\s\pZ]*::|##\[`)

type failer interface{ Fatalf(string, ...any) }

func harmlessToPrint(t failer, format, text string) {
	acts := func(r rune) bool {
		return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Cf, r) || r == '\u2028')
	}
	if i := strings.IndexFunc(text, acts); i >= 0 || !utf8.ValidString(text) {
		t.Fatalf("%s holds a character that acts: %.40q", format, text[max(0, i):])
	}
	if at := workflowCommand.FindStringIndex(text); at != nil {
		t.Fatalf("%s holds a workflow command: %.40q", format, text[at[0]:])
	}
}

func TestEveryFormatIsHarmlessToPrint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := awkwardText().Draw(t, "text")
		r := everywhere(text)
		r.Cases = r.Cases[:3]
		run := recording()
		run.Source, run.Input[0], run.End.Output, run.Steps[1].Call.Tool, run.Steps[1].Call.Result.Content = text, text, text, text, trace.String(text)
		var shown bytes.Buffer
		must(0, Show(&shown, run, nil, TerminalOptions{Width: 20}))
		for format, out := range map[string]string{
			"Plain": Plain(text), "the terminal": terminal(r, TerminalOptions{Width: 20}), "a difference": difference(r.Cases[0]), "a trace": shown.String(),
			"markdown": string(Markdown(r, MarkdownOptions{})), "JUnit": string(must(JUnit(r))), "JSON": string(must(JSON(r))), "HTML": string(must(HTML(r))),
			"a trace's JSON": string(must(ShowJSON(run))),
		} {
			harmlessToPrint(t, format, out)
		}
		must(0, xml.Unmarshal(must(JUnit(r)), new(junitFile)))
		var back verdict.Result
		if must(0, json.Unmarshal(must(JSON(r)), &back)); back.Cases[0].Name != strings.ToValidUTF8(text, "\ufffd") && utf8.ValidString(text) {
			t.Fatalf("JSON changed the name to %q", back.Cases[0].Name)
		}
	})
}

func TestPlainKeepsOrdinaryText(t *testing.T) {
	const text = "std::vector, 👩\u200d👩\u200d👧 ❤️\u200d🔥 and می\u200cخواهم\n\tnext"
	if got := Plain("\x1b[1;31m" + strings.Replace(text, "\n", "\x1b[0m\r\n", 1)); got != text {
		t.Errorf("got %q", got)
	}
}

// rendered is markdown as GitHub's parser reads it.
type rendered struct {
	// shape lists the elements other than code, and words is the text outside code.
	shape, words, code string
}

func render(cmark string, markdown []byte) rendered {
	cmd := exec.Command(cmark, "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough", "-e", "tasklist", "-e", "footnotes")
	cmd.Stdin = bytes.NewReader(markdown)
	var shape, words, code strings.Builder
	in := &words
	for tokens := html.NewTokenizer(bytes.NewReader(must(cmd.Output()))); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case token.Type == html.TextToken:
			in.WriteString(token.Data)
		case token.Data != "code":
			shape.WriteString(token.String())
		case token.Type == html.StartTagToken:
			in = &code
		default:
			in = &words
			code.WriteByte('\n')
			words.WriteByte(' ')
		}
	}
	return rendered{shape.String(), words.String(), code.String()}
}

func TestQuotedTextIsNotReadAsMarkdown(t *testing.T) {
	cmark := program(t, "cmark-gfm")
	want := render(cmark, Markdown(everywhere("word"), MarkdownOptions{})).shape
	means := regexp.MustCompile("[@#$`*<>\\\\|]|GH-26|deadbeef|:tada:")
	rapid.Check(t, func(t *rapid.T) {
		text := awkwardText().Draw(t, "text")
		if strings.TrimSpace(Plain(text)) == "" || len(text) > 140 {
			return // such text leaves out a block, or a command that is too long
		}
		got := render(cmark, Markdown(everywhere(text), MarkdownOptions{}))
		if got.shape != want {
			t.Fatalf("the structure changed: %s", cmp.Diff(strings.Split(want, "><"), strings.Split(got.shape, "><")))
		}
		if found := means.FindString(got.words); found != "" {
			t.Fatalf("%q stands outside code", found)
		}
	})
	got := render(cmark, Markdown(everywhere("@example-team see #12 | done\n``` </details> D:\\tmp"), MarkdownOptions{}))
	if !strings.Contains(got.code, "@example-team see #12 | done↵``` </details> D:\\tmp") {
		t.Errorf("the text does not show literally:\n%s", got.code)
	}
}

func TestACommentFitsAnyLimit(t *testing.T) {
	const more = "https://ci.test/runs/7"
	huge := everywhere(strings.Repeat("🎉 ```\n", 200))
	for _, r := range []*verdict.Result{crowd(1000), huge} {
		for _, limit := range []int{65_000, 3000, 400, 40} {
			got := string(Markdown(r, MarkdownOptions{Limit: limit, MoreURL: more}))
			head, _, _ := strings.Cut(got, "\n")
			switch {
			case len(got) > limit || !utf8.ValidString(got):
				t.Errorf("limit %d: got %d bytes", limit, len(got))
			case limit < 400:
			case !strings.Contains(head, r.Summary().Headline) || !strings.Contains(got, "did not fit. [See the full report]("+more+")"):
				t.Errorf("limit %d: the verdict or the link is missing:\n%s", limit, got)
			case strings.Count(got, "<details>") != strings.Count(got, "</details>") || len(regexp.MustCompile("(?m)^```+[a-z]*$").FindAllString(got, -1))%2 != 0:
				t.Errorf("limit %d: a block is left open:\n%s", limit, got)
			}
		}
	}
}

func TestLikeRegressionsComeFirstAsOneGroup(t *testing.T) {
	got := string(Markdown(crowd(1000), MarkdownOptions{Limit: 65_000}))
	if lines := strings.Split(got, "\n"); !strings.Contains(lines[2], "300 cases now skip `check_policy`") {
		t.Errorf("got %q", lines[:3])
	}
	if n := strings.Count(got, "has a free seat"); n != 1 {
		t.Errorf("the edit shows %d times", n)
	}
}

type junitFile struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Cases    []struct {
		Name    string  `xml:"name,attr"`
		Class   string  `xml:"classname,attr"`
		Failure *string `xml:"failure"`
		Error   *string `xml:"error"`
		Skipped *string `xml:"skipped"`
	} `xml:"testsuite>testcase"`
}

func readJUnit(r *verdict.Result) (file junitFile) {
	must(0, xml.Unmarshal(must(JUnit(r)), &file))
	return file
}

const illegalInXML = "\x1b[31m \x00 \ufffe \xff ]]> café"

func TestJUnitKeepsWhatXMLCanHold(t *testing.T) {
	if got := *readJUnit(everywhere(illegalInXML)).Cases[0].Failure; !strings.Contains(got, "]]> café") {
		t.Errorf("got %q", got)
	}
}

func TestJUnitOutcomes(t *testing.T) {
	failing, required := baseline("a (2)", verdict.Failing, ""), baseline("a", verdict.Failing, "")
	required.Required = true
	interrupted, pooled := decided(baseline("a", verdict.Same, "")), decided(baseline("a", verdict.Changed, ""))
	interrupted.Interrupted, pooled.Verdict = true, verdict.Fail
	interrupted.Decide()
	for want, r := range map[string]*verdict.Result{
		"eu/refund failure; us/refund; a (2) skipped; a failure; a (3) error": decided(
			baseline("eu/refund", verdict.Regressed, ""), baseline("us/refund", verdict.Fixed, ""), failing, required, baseline("a", verdict.Inconclusive, "")),
		"a; (the run as a whole) error":   interrupted,
		"a; (the run as a whole) failure": pooled,
		"(the run as a whole) error":      decided(),
	} {
		file := readJUnit(r)
		var tests []string
		for _, c := range file.Cases {
			if i := slices.IndexFunc([]*string{c.Failure, c.Error, c.Skipped}, func(s *string) bool { return s != nil }); i >= 0 {
				c.Name += " " + [...]string{"failure", "error", "skipped"}[i]
			}
			if tests = append(tests, c.Name); c.Class == "" {
				t.Errorf("%s has no class name", c.Name)
			}
		}
		got := strings.Join(tests, "; ")
		if got != want || file.Tests != len(tests) || file.Failures != strings.Count(want, "failure") || file.Errors != strings.Count(want, "error") {
			t.Errorf("got %q with totals %d, %d, %d; want %q", got, file.Tests, file.Failures, file.Errors, want)
		}
	}
}

func TestJUnitMeetsTheSchema(t *testing.T) {
	corpus := os.Getenv("RETAKE_CORPUS")
	if corpus == "" {
		t.Skip("RETAKE_CORPUS is not set")
	}
	xmllint := program(t, "xmllint")
	emptyShard := &verdict.Result{Shard: &verdict.Shard{Index: 2, Count: 2}, Verdict: verdict.Pass}
	for _, r := range []*verdict.Result{regression(), noModel(), doubtful(), decided(), emptyShard, everywhere(illegalInXML)} {
		cmd := exec.Command(xmllint, "--noout", "--nonet", "--schema", filepath.Join(corpus, "schemas", "junit-10.xsd"), "-")
		cmd.Stdin = bytes.NewReader(must(JUnit(r)))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	}
}
