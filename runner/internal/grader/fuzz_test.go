package grader

import (
	"encoding/json"
	"testing"
)

// Whatever a judge says before its finding, the finding is what counts.
func FuzzReadFinding(f *testing.F) {
	f.Add("```json\n{\"met\": false}\n```", "it says {so}", true)
	f.Add(`{"met": {"met":`, `{"met": true}`, false)
	f.Fuzz(func(t *testing.T, remark, reason string, met bool) {
		readFinding(remark)
		finding, _ := json.Marshal(map[string]any{"met": met, "reason": reason})
		if got, _, ok := readFinding(remark + string(finding)); !ok || got != met {
			t.Errorf("read %v, %v from %s", got, ok, finding)
		}
	})
}
