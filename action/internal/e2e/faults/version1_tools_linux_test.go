package faults

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// testdata/v1-tools is a command's suite as the first release wrote it. Its trace holds an embedding, HTTP requests,
// and calls of MCP servers over HTTP and stdio. The prompt has changed since, so a replay needs the saved answers.
// Never make these files again, and never change what version1Agent sends.
func TestACommandsSuiteOfVersion1StillReplays(t *testing.T) {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "v1-tools"))))
	must(0, os.Symlink(self, filepath.Join(dir, "agent")))
	retake := func(args ...string) []byte {
		t.Helper()
		var stderr bytes.Buffer
		cmd := exec.Command(binary, args...)
		cmd.Dir = dir
		cmd.Env = []string{"GORACE=" + os.Getenv("GORACE")}
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("retake %s: %v\n%s", args[0], err, &stderr)
		}
		return out
	}

	if !bytes.Contains(retake("check"), []byte("Network: sealed")) {
		lacking(t, "this machine cannot seal the agent's network")
	}
	stored := must(verdict.Parse(retake("report", "result.json", "--json", "-"))).Cases[0]
	replayed := must(verdict.Parse(retake("run", "--json", "-"))).Cases[0]
	for source, c := range map[string]verdict.Case{"the stored result": stored, "the replay": replayed} {
		if c.Outcome != verdict.Changed || !c.Touched || c.Cost.Saved != 5 || c.Cost.Requests != 0 {
			t.Errorf("%s is %s (%s) at a cost of %+v", source, c.Outcome, c.Reason, c.Cost)
		}
	}
	for _, use := range []verdict.ToolUse{
		{Tool: "find_shelf", Handling: verdict.Replayed, Calls: 1},
		{Tool: "get_delivery_time", Handling: verdict.Replayed, Calls: 1},
		{Tool: "get_stock", Handling: verdict.OnTraffic, Calls: 1},
		{Tool: "place_order", Handling: verdict.OnTraffic, Calls: 1},
	} {
		if !slices.Contains(replayed.Tools, use) || !slices.Contains(stored.Tools, use) {
			t.Errorf("want %v in both %v and %v", use, replayed.Tools, stored.Tools)
		}
	}

	// The run fetched the trace from the store, by its digest in the lock file.
	recording := must(trace.Read(filepath.Join(dir, "traces", "restock.jsonl")))
	steps := string(must(json.Marshal(recording.Steps)))
	for _, part := range []string{"0.125", "shop.test/stock", "order-7", "aisle 12", "2 days"} {
		if !strings.Contains(steps, part) {
			t.Errorf("the trace has lost %q", part)
		}
	}
}
