package intake

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func TestListProposesGrowthOnlyForANewSuite(t *testing.T) {
	const glob = "cases: [{baseline: '*.jsonl'}]\n"
	for _, row := range []struct {
		why, manifest string
		want          bool
	}{
		{"no cases", "version: 1\n", true},
		{"a glob that matches only the new trace", glob, true},
		{"the user's own limit", "max_growth: 9\n", false},
		{"an earlier case", "cases: [{baseline: old.jsonl}]\n", false},
		{"the only case, recorded again", "cases: [{baseline: new.jsonl}]\n", false},
		{"the same under a glob", glob + "tools: {get: {effect: read}}\n", false},
	} {
		dir := t.TempDir()
		manifest := filepath.Join(dir, "retake.yaml")
		written := Written{Path: filepath.Join(dir, "new.jsonl"), Trace: &trace.Trace{}}
		written.Trace.Add(trace.Step{Call: &trace.Call{Tool: "send", Args: trace.JSON(`{"body":"We will call you."}`)}})
		for path, text := range map[string]string{manifest: row.manifest, written.Path: ""} {
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		said := ""
		console := Console{Printf: func(format string, args ...any) { said += fmt.Sprintf(format, args...) }}
		if err := (Listing{}).List(t.Context(), console, manifest, []Written{written}); err != nil {
			t.Fatal(err)
		}
		text, err := os.ReadFile(manifest)
		if err != nil {
			t.Fatal(err)
		}
		proposed := strings.Contains(string(text), "max_growth: 3  # proposed")
		if proposed != row.want || strings.Contains(said, "max_growth") != row.want {
			t.Errorf("%s: it said %q, and the manifest is\n%s", row.why, said, text)
		}
		if !strings.Contains(said, "send (write, with prose in body)") {
			t.Errorf("%s: the proposed text is not mentioned in %q", row.why, said)
		}
	}
}
