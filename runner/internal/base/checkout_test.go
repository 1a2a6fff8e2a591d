package base

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retake/retake/suite"
)

func TestTheEnvironmentThatSetupMadeIsTheActiveOne(t *testing.T) {
	home := &suite.Suite{Dir: t.TempDir(), Agent: suite.Agent{Env: map[string]string{"REGION": "eu"}}}
	if diff := cmp.Diff(map[string]string{"REGION": "eu"}, WithOwnPackages(home, "PATH", "job").Env); diff != "" {
		t.Errorf("with no .venv (-want +got)\n%s", diff)
	}

	venv := filepath.Join(home.Dir, ".venv")
	programs := filepath.Join(venv, "bin")
	if err := os.MkdirAll(programs, 0o755); err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"REGION":      "eu",
		"PATH":        programs + string(filepath.ListSeparator) + "job",
		"VIRTUAL_ENV": venv,
	}
	if diff := cmp.Diff(want, WithOwnPackages(home, "PATH", "job").Env); diff != "" {
		t.Errorf("with a .venv (-want +got)\n%s", diff)
	}
}
