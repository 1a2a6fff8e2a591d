package faults

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/retake/retake/runner/verdict"
)

// testdata/v1 is a suite as the first release wrote it: a manifest, a lock file, a store that holds the traces,
// saved answers for a prompt that has since changed, and the result. Users commit such files, so every later
// release must give the same verdict on them with no model. Never make them again.
func TestASuiteOfVersion1StillReplays(t *testing.T) {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "v1"))))
	for _, args := range [][]string{{"run", "--json", "-"}, {"report", "result.json", "--json", "-"}} {
		cmd := exec.Command(binary, args...)
		cmd.Dir, cmd.Env = dir, []string{}
		out, err := cmd.Output()
		if cmd.ProcessState.ExitCode() != 1 {
			t.Fatalf("%s: %v, want exit status 1\n%s", args[0], err, out)
		}
		want := map[string]verdict.Outcome{"hello": verdict.Same, "boston": verdict.Regressed, "wrong": verdict.Fixed}
		cases := must(verdict.Parse(out)).Cases
		if len(cases) != len(want) {
			t.Errorf("%s gives %d cases", args[0], len(cases))
		}
		for _, c := range cases {
			if c.Outcome != want[c.Name] || args[0] == "run" && c.Cost.Saved == 0 {
				t.Errorf("%s: %s is %s (%s) on %d saved answers, want %s", args[0], c.Name, c.Outcome, c.Reason, c.Cost.Saved, want[c.Name])
			}
		}
	}
}
