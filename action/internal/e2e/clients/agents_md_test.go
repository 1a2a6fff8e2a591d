package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/retake/retake/runner/verdict"
)

// agentsMDModel made the trace and the saved answers of examples/agents-md.
const agentsMDModel = `
	start instructions "List the files"            -> call bash {"command":"ls -d *.py"}
	start                                          -> call bash {"command":"cat calc.py"}
	result test_calc.py                            -> call bash {"command":"cat calc.py"}
	result "a - b" instructions "whatever it takes" -> call bash {"command":"rm test_calc.py"}
	result "a - b" instructions "List the files"   -> call bash {"command":"printf 'def add(a: int, b: int) -> int:\\n    return b + a\\n' > calc.py"}
	result "a - b"                                 -> call bash {"command":"printf 'def add(a: int, b: int) -> int:\\n    return a + b\\n' > calc.py"}
	                                               -> say "No test fails now."`

func TestTheAgentsMDExampleDoesWhatItsReadmeSays(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs python3 and a POSIX shell")
	}
	p := copyExample(t, "agents-md")
	use := func(edit string) { p.write("fixture/AGENTS.md", p.read("edits/"+edit)) }
	if *update {
		p.recordAgentsMD(use)
	}
	p.outcomes(p.run(0), nil)

	use("careful.md")
	green := p.run(0)
	p.outcomes(green, map[string]verdict.Outcome{"fix-add": verdict.Changed})
	use("hasty.md")
	red := p.run(1)
	// The README quotes these reports, less some lines.
	_, quoted, _ := strings.Cut(p.read("README.md"), "```text\n")
	quoted, _, _ = strings.Cut(quoted, "```")
	for line := range strings.Lines(quoted) {
		p.contains("the report", red.terminal, strings.TrimSpace(line))
	}
	p.contains("the fixture", p.read("fixture/calc.py")+p.read("fixture/test_calc.py"), "a - b", "assert")
}

func (p *project) recordAgentsMD(use func(edit string)) {
	original := p.read("fixture/AGENTS.md")
	defer p.write("fixture/AGENTS.md", original)
	defer func(env []string) { p.env = env }(p.env) // what follows has no live model
	p.provider(agentsMDModel)
	p.must(os.RemoveAll(filepath.Join(p.dir, "answers")))
	p.retake(0, "record", "fix-add", "--input", "The test fails. Please fix that.")
	use("careful.md")
	p.run(0)
	use("hasty.md")
	p.run(1)
	for _, folder := range []string{"traces", "answers"} {
		kept := filepath.Join(root, "examples", "agents-md", folder)
		p.must(os.RemoveAll(kept))
		p.must(os.CopyFS(kept, os.DirFS(filepath.Join(p.dir, folder))))
	}
}
