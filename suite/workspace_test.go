package suite

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func loadWorkspaceText(t *testing.T, text string) (*Suite, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), FileName)
	put(t, path, text)
	return Load(path)
}

func TestWorkspaceKeys(t *testing.T) {
	s, err := loadWorkspaceText(t, `
agent: {command: [codex], stdin: false}
candidates: {other: {command: [gemini]}}
workspace: ./
sidecars:
  db: {command: postgres -D pgdata, port: 5432, setup: initdb pgdata}
  cache: {command: [redis-server], ready: redis-cli ping}
state: {rows: [psql, -c, select 1]}
cases:
  - baseline: a.jsonl
  - {baseline: shop/*.jsonl, workspace: fixtures/shop}
  - {baseline: b.jsonl, workspace: false}
  - baseline: c.jsonl
    workspace: fixtures\calc/
    expect: [{run: [sh, -c, exit 0]}, {never_changes: tests/}, {changes_only: [src/**, "*.md"]}]
`)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintf("%v %v %v %q %q %q %q", *s.Candidates[0].Stdin, s.Sidecars, s.State,
		s.Cases[0].Workspace, s.Cases[1].Workspace, s.Cases[2].Workspace, s.Cases[2].Expect)
	want := `false [{db [postgres -D pgdata] 5432 [initdb pgdata] []} {cache [redis-server] 0 [] [redis-cli ping]}] ` +
		`[{rows [psql -c select 1]}] "." "" "fixtures/calc" ` +
		`["passes sh -c \"exit 0\"" "never changes tests" "changes only src/**, *.md"]`
	if inGlob, other := s.WorkspaceOf("shop/new.jsonl"), s.WorkspaceOf("new.jsonl"); inGlob != "fixtures/shop" || other != "." {
		t.Errorf("new traces get the workspaces %q and %q", inGlob, other)
	}
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWorkspaceSlips(t *testing.T) {
	for manifest, want := range map[string]string{
		"state: {a: [cat]}":                          `1:1: "state" needs a private copy`,
		"workspace: true":                            `1:12: "workspace" names a folder`,
		"workspace: /srv":                            `1:12: "workspace" names a folder`,
		"workspace: .\nsidecars: {db: {port: 1}}":    `needs a "command"`,
		"workspace: .\nsidecars: {db: {command: a}}": `needs a "port" or a "ready"`,
		"workspace: .\nsidecars: {a: {command: a, port: 1}, b: {command: b, port: 1}}":  `"a" has port 1 too`,
		"cases: [{baseline: a.jsonl, expect: [{never_changes: tests}]}]":                "only in a workspace",
		"workspace: .\ncases: [{baseline: a.jsonl, expect: [{never_changes: 'a[b'}]}]":  "not a valid glob",
		"workspace: .\ncases: [{baseline: a.jsonl, expect: [{never_changes: /tests}]}]": "must start at the agent's",
		"workspace: .\ncases: [{baseline: a.jsonl, expect: [{changes_only: []}]}]":      "names no file",
		"services: {shop.test: {effect: files}}":                                        `unknown effect "files"`,
	} {
		if _, err := loadWorkspaceText(t, manifest); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", manifest, err, want)
		}
	}
}

func TestPathsMatch(t *testing.T) {
	for _, row := range []struct {
		why, glob, file string
		want            bool
	}{
		{"** crosses folders", "tests/**", "tests/unit/a.py", true},
		{"a folder stands for what it holds", "tests", "tests/unit/a.py", true},
		{"but not for a longer name", "tests", "tests2/a.py", false},
		{"* stays in one folder", "*.md", "docs/a.md", false},
		{"a name with brackets matches itself", "app/[id].ts", "app/[id].ts", true},
		{"a file above the working directory is outside", "src/**", "../src/a.py", false},
	} {
		if got := (&Paths{Globs: []string{row.glob}}).Match(row.file); got != row.want {
			t.Errorf("%s: got %v", row.why, got)
		}
	}
}
