//go:build linux

package tools

import (
	"strings"
	"testing"

	"github.com/retake/retake/runner/verdict"
)

// The server writes a file when it starts, and the call to it names the workspace's path.
func TestAnMCPServersFilesAreNoneOfTheTakes(t *testing.T) {
	t.Parallel()
	const script = `
		start -> call depot_order {"sku":"/tmp/workspace/K1"}
		      -> say {result}`
	for name, isolate := range map[string]func(*project) *project{"sealed": (*project).sealed, "unsealed": (*project).unsealed} {
		t.Run(name, func(t *testing.T) {
			p := isolate(newProject(t, script, goMCP(shimmed()...)...))
			p.add("workspace: .")
			p.record()
			if files := p.trace().Workspace.Files; files != nil || exists(p.path("started")) {
				t.Errorf("the server's file is in the checkout, or among the run's changes: %v", files)
			}
			recorded := p.read("traces/case.jsonl")
			p.contains(recorded, "ordered /tmp/workspace/K1")
			if strings.Contains(recorded, "retake-workspace-") {
				t.Errorf("the trace names a copy's own path:\n%s", recorded)
			}
			p.quiet(p.replayWithoutServer(verdict.Same))
		})
	}
}
