package importer

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// fuzzFormat checks that every run is an error or a trace which reads back, with a gap for each missing result.
func fuzzFormat(f *testing.F, format string) {
	for name := range fixtures {
		if strings.HasPrefix(name, format) {
			f.Add(fixture(f, name))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, run := range all(text, Options{Format: format}) {
			if (run.Err == nil) == (run.Trace == nil) {
				t.Fatalf("a run must have a trace or an error: %+v", run)
			}
			if run.Err != nil {
				continue
			}
			got := stored(t, run.Trace)
			for _, s := range got.Steps {
				if !isRecording(format) && s.Call != nil && !s.Call.Provider && s.Call.Result == nil && !strings.Contains(text, "output_tools") && got.Gap(trace.LacksResult, s.N) == nil {
					t.Errorf("step %d has neither a result nor a gap", s.N)
				}
			}
		}
	})
}

func FuzzATIF(f *testing.F)       { fuzzFormat(f, "atif") }
func FuzzADK(f *testing.F)        { fuzzFormat(f, "adk") }
func FuzzADKEval(f *testing.F)    { fuzzFormat(f, "adk-eval") }
func FuzzClaudeCode(f *testing.F) { fuzzFormat(f, "claude-code") }
func FuzzCodex(f *testing.F)      { fuzzFormat(f, "codex") }
func FuzzCursor(f *testing.F)     { fuzzFormat(f, "cursor") }
func FuzzGeminiCLI(f *testing.F)  { fuzzFormat(f, "gemini-cli") }
func FuzzInspect(f *testing.F)    { fuzzFormat(f, "inspect") }
func FuzzMLflow(f *testing.F)     { fuzzFormat(f, "mlflow") }
func FuzzNock(f *testing.F)       { fuzzFormat(f, "nock") }
func FuzzOpenCode(f *testing.F)   { fuzzFormat(f, "opencode") }
func FuzzOpenHands(f *testing.F)  { fuzzFormat(f, "openhands") }
func FuzzPi(f *testing.F)         { fuzzFormat(f, "pi") }
func FuzzSWEAgent(f *testing.F)   { fuzzFormat(f, "swe-agent") }
func FuzzHAR(f *testing.F)        { fuzzFormat(f, "har") }
func FuzzLangfuse(f *testing.F)   { fuzzFormat(f, "langfuse") }
func FuzzLangSmith(f *testing.F)  { fuzzFormat(f, "langsmith") }
func FuzzMessages(f *testing.F)   { fuzzFormat(f, "messages") }
func FuzzOTel(f *testing.F)       { fuzzFormat(f, "otel") }
func FuzzVCR(f *testing.F)        { fuzzFormat(f, "vcr") }

// valuesIn lists where each value within v starts and ends. v itself stands at start.
func valuesIn(v gjson.Result, start int) [][2]int {
	var values [][2]int
	if v.Type != gjson.JSON {
		return nil
	}
	for _, inner := range gjson.Parse(v.Raw).ForEach {
		at := start + inner.Index
		values = append(append(values, [2]int{at, at + len(inner.Raw)}), valuesIn(inner, at)...)
	}
	return values
}

func TestAValueOfTheWrongTypeGivesAnErrorOrATraceThatReadsBack(t *testing.T) {
	if os.Getenv("RETAKE_TEST_ALL") != "1" {
		t.Skip("set RETAKE_TEST_ALL=1 to try every value of every fixture")
	}
	for name := range fixtures {
		text := fixture(t, name)
		if strings.HasSuffix(name, ".yaml") {
			continue
		}
		for n, at := range valuesIn(gjson.Parse("["+text+"]"), -1) {
			wrong := []string{"null", "[]", "{}", "-1", `""`, "[{}]", "[null]"}
			for _, value := range []string{wrong[n%len(wrong)], wrong[(n+3)%len(wrong)]} {
				for _, run := range all(text[:at[0]]+value+text[at[1]:], Options{}) {
					if run.Err == nil {
						stored(t, run.Trace)
					}
				}
			}
		}
	}
}
