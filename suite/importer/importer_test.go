package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retake/retake/suite/trace"
)

func all(text string, o Options) []Run { return slices.Collect(Read("in", strings.NewReader(text), o)) }

// one returns a source's only trace, as it reads back from its file.
func one(t *testing.T, text string) *trace.Trace {
	t.Helper()
	runs := all(text, Options{})
	if len(runs) != 1 || runs[0].Err != nil {
		t.Fatalf("want one good run, got %+v", runs)
	}
	return stored(t, runs[0].Trace)
}

func stored(t *testing.T, tr *trace.Trace) *trace.Trace {
	t.Helper()
	data, err := trace.Encode(tr, nil)
	if err != nil {
		t.Fatal(err)
	}
	if tr, err = trace.Decode("stored", data); err != nil {
		t.Fatal(err)
	}
	return tr
}

// outline is a trace in a line per step and gap.
func outline(t *trace.Trace) string {
	lines := []string{"input: " + strings.Join(t.Input, " | ")}
	for _, s := range t.Steps {
		line := fmt.Sprintf("%d turn %d thread %d", s.N, s.Turn, s.Thread)
		if s.Parent != 0 {
			line += fmt.Sprintf(" in %d", s.Parent)
		}
		switch {
		case s.Model != nil && s.Model.Status != 0:
			line += fmt.Sprintf(": refused %d", s.Model.Status)
		case s.Model != nil:
			line += strings.TrimSuffix(fmt.Sprintf(": model, %d messages: %s", len(s.Model.Request.Messages), s.Model.Text), ": ")
		case s.Call != nil:
			if line += fmt.Sprintf(": %s %s", s.Call.Tool, trace.Canonical(s.Call.Args)); s.Call.Result != nil {
				line += pick(s.Call.Result.Error, " -> error ", " -> ") + s.Call.Result.Text()
			}
		case s.HTTP != nil:
			line += strings.TrimSpace(fmt.Sprintf(": %s %s %d %s", s.HTTP.Method, s.HTTP.URL, s.HTTP.Status, s.HTTP.Provider))
		case s.RPC != nil:
			line += fmt.Sprintf(": rpc %s %s", s.RPC.Method, s.RPC.Params)
		}
		lines = append(lines, line)
	}
	for _, g := range t.Lacks {
		line := "lacks " + string(g.What)
		if g.Step != 0 {
			line += fmt.Sprintf(" at %d", g.Step)
		}
		lines = append(lines, strings.TrimSuffix(line+": "+g.Detail, ": "))
	}
	return strings.Join(lines, "\n")
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.Split(strings.TrimPrefix(want, "\n"), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("(-want +got)\n%s\ngot:\n%s", diff, got)
	}
}

func pick(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
