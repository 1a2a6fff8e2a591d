package scaffold

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/retake/retake/suite"
)

func TestCodingAgentsAreDetectedByTheirFiles(t *testing.T) {
	for _, row := range []struct {
		why, want string
		files     []string
	}{
		{"an AGENTS.md alone", "codex", []string{"AGENTS.md"}},
		{"an agent's own file beats AGENTS.md", "opencode", []string{"AGENTS.md", "opencode.json"}},
		{"a folder is a sign too", "gemini", []string{".gemini/settings.json"}},
		{"the repository's own agent comes first", "python3", []string{"AGENTS.md", "agent.py"}},
	} {
		dir := fstest.MapFS{}
		for _, name := range row.files {
			dir[name] = &fstest.MapFile{Data: []byte("import openai")}
		}
		if got := likeliest(dir).Command; !slices.Contains(got, row.want) {
			t.Errorf("%s: got %q, want %s", row.why, got, row.want)
		}
	}
}

func TestACodingAgentsManifestLoads(t *testing.T) {
	for _, known := range codingAgents {
		path := filepath.Join(t.TempDir(), "retake.yaml")
		if err := os.WriteFile(path, Manifest(ForCommand(fstest.MapFS{}, []string{known.program})), 0o644); err != nil {
			t.Fatal(err)
		}
		s, err := suite.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		whole := slices.Equal(s.Agent.Command[len(known.launcher)+1:], known.arguments) && len(s.Agent.Env) == len(known.env) && len(s.Masks) == len(known.masks)
		if !whole || s.Agent.Stdin == nil || *s.Agent.Stdin || s.Workspace != "." {
			t.Errorf("%s: got %+v in the workspace %q", known.program, s.Agent, s.Workspace)
		}
	}
}

func TestAGivenCommandIsKept(t *testing.T) {
	command := []string{"/opt/bin/codex", "exec", "-"}
	agent := ForCommand(fstest.MapFS{}, command)
	if !slices.Equal(agent.Command, command) || agent.NoStdin || agent.Masks == nil {
		t.Errorf("a command that reads stdin must keep it, and still get the masks; got %+v", agent)
	}
}

func TestTheWorkflowInstallsTheTestedVersions(t *testing.T) {
	var pins string
	for _, name := range []string{"package.json", "requirements.txt"} {
		text, err := os.ReadFile("../../../examples/coding-agents/" + name)
		if err != nil {
			t.Fatal(err)
		}
		pins += strings.ReplaceAll(string(text), `": "`, "@")
	}
	for _, known := range codingAgents {
		words := strings.Fields(known.steps[len(known.steps)-1])
		if pin := words[len(words)-1]; !strings.Contains(pins, pin) {
			t.Errorf("init installs %s, which examples/coding-agents does not test", pin)
		}
	}
}
