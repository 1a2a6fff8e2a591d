package importer

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func corpusFile(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("RETAKE_CORPUS")
	if dir == "" {
		t.Skip("set RETAKE_CORPUS to a folder of real exports")
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// callsOf lists the calls; mark is added to one that has no result.
func callsOf(t *trace.Trace, mark string) string {
	var names []string
	for _, s := range t.Steps {
		if c := s.Call; c != nil && c.Provider {
			names = append(names, "builtin:"+c.Tool)
		} else if c != nil {
			names = append(names, c.Tool+pick(c.Result == nil, mark, ""))
		}
	}
	return pick(names == nil, "none", strings.Join(names, ", "))
}

func TestRealCassettesAndHARGiveTheListedCalls(t *testing.T) {
	listed := regexp.MustCompile(`(?m)^((?:cassettes|exports/har)/\S+)\t.*(?:calls|records): ([^\]]*)\]$`).FindAllStringSubmatch(corpusFile(t, "SOURCES.tsv"), -1)
	if len(listed) != 50 {
		t.Fatalf("SOURCES.tsv lists %d cassettes and HAR files, want 50", len(listed))
	}
	for _, row := range listed {
		t.Run(row[1], func(t *testing.T) {
			text := corpusFile(t, row[1])
			if row[2] == "none" {
				if runs := all(text, Options{}); len(runs) != 1 || runs[0].Err == nil || !strings.Contains(runs[0].Err.Error(), "only failed model requests") {
					t.Fatalf("want a refusal, got %+v", runs)
				}
				return
			}
			got := one(t, text)
			t.Log(outline(got))
			if calls, want := callsOf(got, ""), strings.ReplaceAll(row[2], "_call", ""); strings.ReplaceAll(calls, "_call", "") != want {
				t.Errorf("calls: %s\nwant: %s", calls, want)
			}
		})
	}
}

// The calls were read off each file's messages. A "?" marks one whose result the file does not hold.
func TestRealExportsGiveTheirCallsOnce(t *testing.T) {
	for name, want := range map[string]struct {
		calls          string
		answers, inner int
		incomplete     string
	}{
		"atif/nemo-example-02.json":             {"calculator__add", 2, 0, ""},
		"atif/openhands-hello-world.json":       {"str_replace_editor, finish?", 2, 0, ""},
		"atif/terminus2-linear-history.json":    {"none", 3, 0, "trajectory.cont-1.json"},
		"langfuse/langgraph-python.json":        {"Web-Search", 2, 0, ""},
		"langfuse/microsoft-agent.json":         {"get_weather", 2, 0, ""},
		"langfuse/openai-agents.json":           {"get_weather", 2, 0, ""},
		"langfuse/pydantic-ai-tools.json":       {"get_pun_suggestion, get_dad_joke_suggestion, get_one_liner_suggestion, final_result?", 4, 0, ""},
		"langsmith/genres-revenue.jsonl":        {"execute_sql_query, get_database_schema, execute_sql_query", 4, 0, ""},
		"langsmith/top-customers.jsonl":         {"get_database_schema, execute_sql_query, execute_sql_query", 3, 0, ""},
		"openinference/flat-claude-agent.json":  {"Agent, Agent, Bash, Bash, Agent, Bash", 0, 0, "no model request"},
		"openinference/flat-openai-agents.json": {"ask_math_specialist, multiply_numbers, divide_numbers, divide_numbers", 5, 3, ""},
		"openinference/otlp-smolagents.json":    {"web_search?, final_answer?", 6, 0, ""},
		"otel-genai/flat-openai-agents.json":    {"ask_research_specialist, lookup_stock_price, ask_math_specialist, multiply_numbers, multiply_numbers", 8, 5, ""},
		"otel-genai/flat-pydantic-ai.json":      {"get_weather", 2, 0, ""},
		"otel-genai/jaeger-adk-helm.json":       {"helm_list_releases", 2, 0, ""},
		"otel-genai/otlp-vs-copilot-1.jsonl":    {"get_file, apply_patch, run_build", 0, 0, "no model request"},
		"otel-genai/otlp-vs-copilot-4.jsonl":    {"apply_patch, run_build, file_search", 0, 0, "no model request"},
		"otel-genai/tempo-batches-adk.json":     {"helm_list_releases", 2, 0, ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := one(t, corpusFile(t, "exports/"+name))
			t.Log(outline(got))
			answers, _ := got.Usage()
			inner := len(slices.DeleteFunc(slices.Clone(got.Steps), func(s *trace.Step) bool { return s.Model == nil || s.Parent == 0 }))
			if calls := callsOf(got, "?"); calls != want.calls || answers != want.answers || inner != want.inner {
				t.Errorf("got %q, %d answers, %d of sub-agents; want %+v", calls, answers, inner, want)
			}
			incomplete := slices.ContainsFunc(got.Lacks, func(g trace.Gap) bool {
				return g.What == trace.LacksText && strings.Contains(g.Detail, want.incomplete)
			})
			if incomplete != (want.incomplete != "") {
				t.Errorf("gaps: %+v; want one of text with %q", got.Lacks, want.incomplete)
			}
		})
	}
}

func TestRealTrajectoriesLackNoResult(t *testing.T) {
	runs := all(corpusFile(t, "trajectories/tau-airline-gpt-4o.json"), Options{})
	if len(runs) != 100 {
		t.Fatalf("%d runs, want 100", len(runs))
	}
	for _, run := range runs {
		if run.Err != nil || strings.Contains(callsOf(run.Trace, "?"), "?") || run.Trace.End.Fault != "" {
			t.Errorf("%s: %+v", run.Where, run)
		}
	}
}
