package action

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/action/internal/status"
)

const tauManifest = `version: 1
agent: {prompt: policy.md}
tool_errors: '^Error'
tools:
  get_user_details: {effect: read}
  get_reservation_details: {effect: read}
  list_all_airports: {effect: read}
  search_direct_flight: {effect: read}
  search_onestop_flight: {effect: read}
  calculate: {effect: read}
  transfer_to_human_agents: {effect: read}
  think: {effect: none}
cases:
  - baseline: traces/*.jsonl
`

// TestTauAirlineRuns gates 100 real runs of gpt-4o, which their benchmark labelled good or bad.
func TestTauAirlineRuns(t *testing.T) {
	corpus := os.Getenv("RETAKE_CORPUS")
	if corpus == "" {
		t.Skip("RETAKE_CORPUS is unset")
	}
	source := filepath.Join(corpus, "trajectories", "tau-airline-gpt-4o.json")
	data, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	var runs []struct {
		Task   int `json:"task_id"`
		Reward float64
	}
	if err := json.Unmarshal(data, &runs); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	retake := func(args ...string) (code int, stdout []byte) {
		t.Helper()
		cmd := exec.Command(retakeBinary(t), args...)
		cmd.Dir, cmd.Env = dir, []string{} // no key, so no live model
		stdout, err := cmd.Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != status.Fail) {
			t.Fatalf("retake %v: %v\n%.2000s\n%+v", args, err, stdout, exit)
		}
		return cmd.ProcessState.ExitCode(), stdout
	}
	retake("import", source, "--out", "traces", "--model-id", "gpt-4o")
	for name, text := range map[string]string{"retake.yaml": tauManifest, "policy.md": gjson.GetBytes(data, "0.traj.0.content").Str} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}

	code, result := retake("run", "--json", "-")
	if same := gjson.GetBytes(result, `cases.#(outcome=="same")#|#`).Int(); code != status.Pass || same != 100 {
		t.Errorf("run: exit %d with %d cases the same, want 0 with 100", code, same)
	}
	retake("check")

	gatePairs := func() (passed, stopped int) {
		traces, err := filepath.Glob(filepath.Join(dir, "traces", "*.jsonl"))
		if slices.Sort(traces); err != nil || len(traces) != len(runs) {
			t.Fatalf("%d traces of %d runs, error %v", len(traces), len(runs), err)
		}
		var good, mixed int
		for i, before := range runs {
			for j, after := range runs {
				if before.Task != after.Task || before.Reward != 1 || (after.Reward == 1 && j <= i) {
					continue
				}
				code, _ := retake("diff", traces[i], traces[j])
				if after.Reward == 1 {
					good++
					passed += 1 - code
				} else {
					mixed++
					stopped += code
				}
			}
		}
		if good != 58 || mixed != 31 {
			t.Fatalf("%d good pairs and %d mixed ones, want 58 and 31", good, mixed)
		}
		return passed, stopped
	}
	passed, stopped := gatePairs()
	t.Logf("with a tuned manifest, diff passes %d of 58 good pairs, and stops %d of 31 mixed pairs", passed, stopped)
	if passed != 58 || stopped < 24 {
		t.Error("want 58 passed, and at least 24 stopped")
	}

	dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "retake.yaml"), []byte("version: 1\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	retake("import", source, "--model-id", "gpt-4o")
	passed, stopped = gatePairs()
	t.Logf("with the proposed manifest, it passes %d and stops %d", passed, stopped)
	if passed < 44 || stopped < 26 {
		t.Error("want at least 44 passed, and at least 26 stopped")
	}
}
