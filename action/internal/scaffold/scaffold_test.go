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

// likeliest returns the first guess, or none.
func likeliest(dir fstest.MapFS) Guess { return append(Find(dir), Guess{})[0] }

func TestPrograms(t *testing.T) {
	const script = "import openai\nif __name__ == '__main__': main()"
	for _, row := range []struct {
		why         string
		files       map[string]string
		want, setup string
	}{
		{"no model client, no guess", map[string]string{"main.py": "if __name__ == '__main__': pass"}, "", ""},
		{"a bare script", map[string]string{"shop.py": "from anthropic import Anthropic", "requirements.txt": ""}, "python3 shop.py", "requirements.txt"},
		{"the program beats the module with the client",
			map[string]string{"llm.py": "import openai", "main.py": `if __name__ == "__main__": pass`}, "python3 main.py", "setup-python"},
		{"tests and dependencies are no agent",
			map[string]string{"test_agent.py": script, ".venv/agent.py": script, "node_modules/agent.js": "openai"}, "", ""},
		{"a package under uv", map[string]string{"src/shop/__init__.py": "", "src/shop/agent.py": script, "uv.lock": ""},
			"uv run --no-sync python -m shop.agent", "uv sync"},
		{"a program that reads arguments", map[string]string{"agent.py": script + "\nsys.argv[1]"}, "python3 agent.py {input}", ""},
		{"one that also reads stdin", map[string]string{"agent.py": script + "\nsys.argv or sys.stdin"}, "python3 agent.py", ""},
		{"TypeScript", map[string]string{"src/index.ts": "import '@ai-sdk/openai'", "package.json": `{"devDependencies":{"tsx":"4"}}`, "package-lock.json": ""},
			"node --import tsx src/index.ts", "npm ci"},
		{"Go is built first", map[string]string{"cmd/agent/main.go": "func main() {}", "llm/llm.go": "openai-go", "cmd/migrate/main.go": "func main() {}"},
			"go build -o .retake/agent.exe ./cmd/agent .retake/agent.exe", "setup-go"},
	} {
		dir := fstest.MapFS{}
		for name, text := range row.files {
			dir[name] = &fstest.MapFile{Data: []byte(text)}
		}
		agent := likeliest(dir)
		if got := strings.Join(slices.Concat(agent.Build, agent.Command), " "); got != row.want || !strings.Contains(strings.Join(agent.Steps, "\n"), row.setup) {
			t.Errorf("%s: got %q with %q, want %q with %q", row.why, got, agent.Steps, row.want, row.setup)
		}
	}
}

func TestManifestLoadsWithItsCommandIntact(t *testing.T) {
	for _, command := range [][]string{nil, {"python3", "my agent.py", "{input}", "a, b", "#1", "null", "007", "two\nlines", `C:\x`, strings.Repeat("long ", 60)}} {
		path := filepath.Join(t.TempDir(), "retake.yaml")
		if err := os.WriteFile(path, Manifest(Agent{Build: command, Command: command}), 0o644); err != nil {
			t.Fatal(err)
		}
		s, err := suite.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(s.Agent.Command, command) || !slices.Equal(s.Agent.Build, command) {
			t.Errorf("got %q and %q, want %q", s.Agent.Command, s.Agent.Build, command)
		}
	}
}
