package github

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/action/internal/github/githubtest"
)

var update = flag.Bool("update", false, "rewrite the workflows in examples that init writes")

const root = "../../.."

func TestTheExampleWorkflowsAreTheOnesThatInitWrites(t *testing.T) {
	for name, want := range map[string][]byte{"retake.yml": Workflow(WorkflowOptions{}), "retake-accept.yml": AcceptWorkflow} {
		path := filepath.Join(root, "examples/workflows", name)
		if *update {
			must(t, os.WriteFile(path, want, 0o644))
		}
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date (%v); run this test with -update", path, err)
		}
	}
}

var unusual = WorkflowOptions{
	Manifest: "agents/help desk: #2/retake.yaml", Branch: "1.10",
	Setup: []string{"uses: actions/setup-python@v6\nwith:\n  python-version: '3.13'\n", "run: pip install ."},
}

func TestWorkflowKeepsUnusualNamesAndSetupSteps(t *testing.T) {
	var workflow struct {
		On struct {
			Push struct{ Branches []any }
		}
		Jobs map[string]struct {
			Steps []struct {
				Run  string
				With map[string]any
			}
		}
	}
	must(t, yaml.Unmarshal(Workflow(unusual), &workflow))
	steps := workflow.Jobs["retake"].Steps
	if workflow.On.Push.Branches[0] != "1.10" || steps[1].With["python-version"] != "3.13" || steps[2].Run != "pip install ." ||
		steps[3].With["path"] != "agents/help desk: #2/.retake/answers" || steps[6].With["suite"] != unusual.Manifest {
		t.Errorf("the workflow is:\n%s", Workflow(unusual))
	}
}

func TestWorkflowsPassActionlint(t *testing.T) {
	githubtest.Need(t, "actionlint")
	files := []string{filepath.Join(t.TempDir(), "unusual.yml")}
	must(t, os.WriteFile(files[0], Workflow(unusual), 0o644))
	for _, pattern := range []string{".github/workflows/*.yml", "examples/workflows/retake*.yml"} {
		found, _ := filepath.Glob(filepath.Join(root, pattern))
		if len(found) == 0 {
			t.Errorf("no file matches %s", pattern)
		}
		files = append(files, found...)
	}
	if out, err := exec.Command("actionlint", files...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
