//go:build linux

package tools

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/retake/retake/runner/verdict"
)

func TestRecordProposesRulesForWhatIsNewOnEachRun(t *testing.T) {
	p := calling(t, "save_note").sealed()
	p.contains(p.record(), "It replays")
	if heard := p.shop.heard(); len(heard) != 1 {
		t.Errorf("the shop heard %q", heard)
	}
	p.contains(p.read("retake.yaml"), "meta.sent_at", "/notes/(", "Saved on (", "receipt (", "# proposed")
	p.replay(verdict.Same)
	p.contains(p.replay(verdict.Regressed, "TITLE=other").Reason, "body.title")

	manifest := p.read("retake.yaml")
	p.record()
	if again := p.read("retake.yaml"); again != manifest {
		t.Errorf("a second recording changed the manifest:\n%s", again)
	}
}

func TestRecordSaysAtOnceThatACaseDoesNotReplay(t *testing.T) {
	p := calling(t, "pay_any").sealed()
	p.contains(p.record(), `case "case" does not replay`, "POST http://shop.test/pay")
	if manifest := p.read("retake.yaml"); strings.Contains(manifest, "ignore") || strings.Contains(manifest, "mask") {
		t.Errorf("it proposed a rule for what is no id:\n%s", manifest)
	}
}

func TestRecordDoesNotRepeatAWriteThatNoRequestCarries(t *testing.T) {
	p := calling(t, "note_locally").sealed()
	notes := filepath.Join(t.TempDir(), "notes")
	p.record("NOTES=" + notes)
	if written := string(readOr(notes)); written != "note\n" {
		t.Errorf("the tool wrote %q", written)
	}
}

func TestRecordDoesNotReplayWhatReachedADatabaseOrWasNotSealed(t *testing.T) {
	p := newProject(t, "start -> call get_row {}\n-> say {result}", goAgent()...).sealed()
	p.contains(p.record("DATABASE="+p.shop.database), "not replayed to check it, since it reached a service")
	p.contains(p.record("RETAKE_ISOLATION=off"), "not replayed to check it, since the network is not sealed")
}
