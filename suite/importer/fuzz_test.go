package importer

import (
	"bufio"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func mustOpen(t *testing.T, text string) *bufio.Reader {
	t.Helper()
	in, err := open(strings.NewReader(text))
	if err != nil {
		t.Skip(err)
	}
	return in
}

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
				if format != "vcr" && format != "har" && s.Call != nil && !s.Call.Provider && s.Call.Result == nil && !strings.Contains(text, "output_tools") && got.Gap(trace.LacksResult, s.N) == nil {
					t.Errorf("step %d has neither a result nor a gap", s.N)
				}
			}
		}
	})
}

func FuzzATIF(f *testing.F)      { fuzzFormat(f, "atif") }
func FuzzHAR(f *testing.F)       { fuzzFormat(f, "har") }
func FuzzLangfuse(f *testing.F)  { fuzzFormat(f, "langfuse") }
func FuzzLangSmith(f *testing.F) { fuzzFormat(f, "langsmith") }
func FuzzMessages(f *testing.F)  { fuzzFormat(f, "messages") }
func FuzzOTel(f *testing.F)      { fuzzFormat(f, "otel") }
func FuzzVCR(f *testing.F)       { fuzzFormat(f, "vcr") }

func FuzzRecords(f *testing.F) {
	f.Add("[{\"a\":\"\\\"]\"},\n[1],2]\n{\"b\":\r{}\n")
	f.Fuzz(func(t *testing.T, text string) {
		s := scanner{in: mustOpen(t, text), line: 1, limit: maxRecord}
		for r, ok := s.next(); ok; r, ok = s.next() {
			if r.err == nil && trace.Valid([]byte(r.text)) != nil {
				t.Errorf("%q passed for JSON", r.text)
			}
		}
	})
}

func FuzzYAML(f *testing.F) {
	f.Add("a: &a [1, 2.5, !!binary /w==, {b: ~}]\nc: *a\n")
	f.Fuzz(func(t *testing.T, text string) {
		if out, err := readYAML(strings.NewReader(text)); err == nil && trace.Valid([]byte(out)) != nil {
			t.Errorf("%q is no JSON", out)
		}
	})
}
