package volatile

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

func TestRequestGetsTheRecordedValues(t *testing.T) {
	rules := Rules{
		Masks:   []*regexp.Regexp{regexp.MustCompile(`ticket (T-\d+)`)},
		Tracked: func(value string) bool { return strings.Contains("cut-off 2040-01-01T00:00:00Z", value) },
		Now:     time.Date(2032, 11, 30, 23, 0, 0, 0, time.UTC),
		Then:    time.Date(2031, 4, 2, 8, 0, 0, 0, time.UTC),
	}
	chat, _ := wire.Lookup("openai-chat")
	for _, row := range []struct {
		why            string
		role           wire.Role
		recorded, sent string
		// want is empty where it is the recorded text.
		want string
	}{
		{"the run's own date", wire.RoleSystem, "Today is 2031-04-02.", "Today is 2032-11-30.", ""},
		{"with its weekday", wire.RoleSystem, "It is Wednesday, April 2nd, 2031.", "It is Tuesday, November 30th, 2032.", ""},
		{"in a zone that is a day ahead", wire.RoleUser, "[2 Apr 2031] Hi", "[1 Dec 2032] Hi", ""},
		{"another day is deliberate", wire.RoleSystem, "Due 2031-04-02.", "Due 2033-01-15.", "Due 2033-01-15."},
		{"a recorded date that was not that day", wire.RoleSystem, "Due 2020-01-01.", "Due 2032-11-30.", "Due 2031-04-02."},
		{"a date that the change adds", wire.RoleSystem, "Be brief.", "Be brief. It is Tue, November 30th, 2032.", "Be brief. It is Wednesday, April 2, 2031."},
		{"one that was always there", wire.RoleSystem, "Due 2032-11-30.", "Due 2032-11-30. Be kind.", "Due 2032-11-30. Be kind."},
		{"a timestamp", wire.RoleSystem, "At 2031-04-02 08:00:00.123+02:00 go", "At 2035-01-01 09:10:11.456+01:00 go", ""},
		{"the form of date(1)", wire.RoleSystem, "Wed Apr  2 08:00:00 UTC 2031", "Tue Nov 30 23:00:00 UTC 2032", ""},
		{"a tracked timestamp", wire.RoleSystem, "By 2039-01-01T00:00:00Z", "By 2040-01-01T00:00:00Z", "By 2040-01-01T00:00:00Z"},
		{"on an edited line", wire.RoleSystem, "Now 2031-04-02T08:00Z. Be brief.", "Now 2032-11-30T23:00Z. Be kind.", "Now 2031-04-02T08:00Z. Be kind."},
		{"a user's id is data", wire.RoleUser, "Order 0b5e1c1a-9f0e-4c55-8a2b-3d6f7e8a9b01", "Order 7c9e6679-7425-40de-944b-e07fc1f90ae7", "Order 7c9e6679-7425-40de-944b-e07fc1f90ae7"},
		{"a mask's group", wire.RoleUser, "See ticket T-1.", "See ticket T-234.", ""},
		{"never what the model said", wire.RoleAssistant, "ticket T-1", "ticket T-2", "ticket T-2"},
	} {
		read := func(text string) *wire.Conversation {
			return chat.Read(trace.Request{Messages: chat.Encode(wire.Message{Role: row.role, Parts: []wire.Part{{Text: text}}})}, nil)
		}
		if row.want == "" {
			row.want = row.recorded
		}
		if got := rules.Request(read(row.sent), read(row.recorded)).Messages()[0].Text(); got != row.want {
			t.Errorf("%s: got %q, want %q", row.why, got, row.want)
		}
	}
}

func TestTrackedLeavesOutWhatRunsProduce(t *testing.T) {
	for _, inRepository := range []bool{false, true} {
		dir := t.TempDir()
		for name, text := range map[string]string{"prompt.md": "2031-01-01", "junit.xml": "2031-04-04T10:00:00Z", "traces/a.jsonl": "2031-02-02", "answers/a.json": "2031-03-03"} {
			if err := trace.ReplaceFile(filepath.Join(dir, name), []byte(text)); err != nil {
				t.Fatal(err)
			}
		}
		if inRepository {
			if err := exec.Command("git", "init", "-q", dir).Run(); err != nil {
				t.Skipf("git: %v", err)
			}
			if _, err := grep(dir, filepath.Join(dir, "answers")); err != nil {
				t.Fatalf("git grep: %v", err)
			}
			_ = os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("run.log\n"), 0o644)
			_ = os.WriteFile(filepath.Join(dir, "run.log"), []byte("2031-04-04"), 0o644)
		}
		tracked := Tracked(dir, filepath.Join(dir, "answers"))
		if !tracked("2031-01-01") || tracked("2031-02-02") || tracked("2031-03-03") || tracked("2031-04-04") {
			t.Errorf("in a repository: %v; want only the prompt's date", inRepository)
		}
	}
}
