package toolrules

import (
	"testing"

	"github.com/retake/retake/suite/trace"
)

func TestShellsAndEditorsWorkOnFiles(t *testing.T) {
	for _, row := range []struct {
		why  string
		tool Tool
		want trace.Effect
	}{
		{"Codex's shell", Tool{Name: "exec_command"}, trace.EffectFiles},
		{"an editor in camel case", Tool{Name: "MultiEdit"}, trace.EffectFiles},
		{"a vague name with a path", Tool{Name: "edit", Schema: trace.JSON(`{"properties":{"filePath":{}}}`)}, trace.EffectFiles},
		{"a vague name without one", Tool{Name: "edit", Calls: []trace.JSON{trace.JSON(`{"order":1}`)}}, trace.EffectWrite},
		{"an editor that calls a service", Tool{Name: "write_file", MayHaveWritten: true}, trace.EffectWrite},
		{"a reader of files is a read", Tool{Name: "read_file"}, trace.EffectRead},
	} {
		if got, _ := row.tool.Effect(nil); got != row.want {
			t.Errorf("%s: got %s, want %s", row.why, got, row.want)
		}
	}
}
