package action

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/store"
	"github.com/retake/retake/suite/trace"
)

// Wherever a push is killed, a fresh clone can fetch all that the lock file lists, and no trace is harmed.
func TestStorePushSurvivesAKill(t *testing.T) {
	const kills, traces = 50, 6
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, binary := t.TempDir(), retakeBinary(t)
	manifest := fmt.Appendf(nil, "store: '%s'\ncases:\n  - baseline: traces/*.jsonl\n", t.TempDir())
	must(os.WriteFile(filepath.Join(dir, suite.FileName), manifest, 0o644))
	path := func(i int) string { return filepath.Join(dir, "traces", fmt.Sprintf("%d.jsonl", i)) }
	start := func(round int) *exec.Cmd {
		for i := range traces {
			must(trace.Write(path(i), &trace.Trace{Source: "record", Input: []string{strings.Repeat(fmt.Sprintln(round, i), 500)}}, nil))
		}
		cmd := exec.Command(binary, "store", "push")
		cmd.Dir = dir
		must(cmd.Start())
		return cmd
	}
	first := start(0)
	began := time.Now()
	must(first.Wait())
	span, random, cut := time.Since(began), rand.New(rand.NewPCG(1, 2)), 0
	for round := 1; round <= kills; round++ {
		cmd := start(round)
		time.Sleep(time.Duration(random.Int64N(int64(span) + 1))) // this picks the point of the kill; any outcome must pass
		_ = cmd.Process.Kill()
		if cmd.Wait() != nil {
			cut++
		}
		if cmd.ProcessState.ExitCode() == status.Usage {
			t.Fatalf("push %d was refused because of an earlier kill", round)
		}
		clone := t.TempDir()
		lock, err := os.ReadFile(filepath.Join(dir, suite.LockName))
		must(err)
		must(os.WriteFile(filepath.Join(clone, suite.LockName), lock, 0o644))
		must(os.WriteFile(filepath.Join(clone, suite.FileName), manifest, 0o644))
		s, err := suite.Load(filepath.Join(clone, suite.FileName))
		must(err)
		fetched, err := store.Fetch(t.Context(), s, s.Cases, false)
		if err != nil || len(fetched) != traces {
			t.Fatalf("after kill %d a clone fetched %d of %d traces: %v", round, len(fetched), traces, err)
		}
		for i := range traces {
			_, err := trace.Read(path(i))
			must(err)
		}
	}
	if err := start(kills + 1).Wait(); err != nil {
		t.Errorf("a push after the kills failed: %v", err)
	}
	t.Logf("%d of %d pushes were cut short", cut, kills)
}
