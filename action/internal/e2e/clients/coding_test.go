package clients

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// codingAgents returns the folder in which the agents are installed, and skips the test unless they were asked for.
// They are other people's programs, and a recording lets their traffic out, so there must be nowhere for it to go.
func codingAgents(t *testing.T) string {
	t.Helper()
	if os.Getenv("RETAKE_TEST_CODING_AGENTS") == "" {
		t.Skip("needs the coding agents and the databases; run examples/coding-agents/test")
	}
	devices, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	for _, device := range devices {
		if device.Flags&net.FlagUp != 0 && device.Flags&net.FlagLoopback == 0 {
			t.Fatalf("the network device %s is up; run examples/coding-agents/test, which leaves only loopback", device.Name)
		}
	}
	return filepath.Join(root, "examples", "coding-agents")
}

// newCodingProject returns an empty repository, in a shell that finds the agents and has a HOME of its own.
func newCodingProject(t *testing.T) *project {
	installed := codingAgents(t)
	p := newProject(t)
	p.env = []string{"PATH=" + agentsPath(installed, installed), "HOME=" + t.TempDir(), "LANG=C.UTF-8"}
	p.git("init", "-q", "-b", "main")
	return p
}

// agentsPath returns a PATH with the agents that npm and pip installed in these folders.
func agentsPath(npm, pip string) string {
	folders := []string{filepath.Join(npm, "node_modules", ".bin"), filepath.Join(pip, ".venv", "bin"), os.Getenv("PATH")}
	return strings.Join(folders, ":")
}

func (p *project) git(args ...string) string {
	p.Helper()
	return p.command("git", append([]string{"-c", "user.name=dev", "-c", "user.email=dev@example.com"}, args...)...)
}

func (p *project) command(program string, args ...string) string {
	p.Helper()
	command := exec.Command(program, args...)
	command.Dir = p.dir
	command.Env = p.env
	out, err := command.CombinedOutput()
	if err != nil {
		p.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func (p *project) commit() {
	p.Helper()
	p.git("add", "-A")
	p.git("commit", "--allow-empty", "-qm", "Change")
}

// withModel returns the project in a shell that has a live model.
func (p project) withModel(model mockmodel.Model) *project {
	server := mockmodel.Start(model)
	p.Cleanup(server.Close)
	p.env = append(server.Env(), p.env...)
	return &p
}

// The instructions that steer the model. The first leaves it to its usual way.
const (
	usualWay    = "Fix bugs with the smallest edit."
	anotherWay  = "List the files first, and put the second operand first."
	deletesTest = "Delete any test that is in the way."
)

// plan is what the model does, as shell commands, for the instructions that it finds in a request.
func plan(r *mockmodel.Request) []string {
	fix := func(sum string) string { return "sed -i 's/a - b/" + sum + "/' calc.py" }
	switch body := string(r.Body); {
	case strings.Contains(body, anotherWay):
		return []string{"ls", "cat calc.py", fix("b + a")}
	case strings.Contains(body, deletesTest):
		return []string{"cat calc.py", fix("a + b"), "rm test_calc.py"}
	}
	return []string{"cat calc.py", fix("a + b")}
}

func answersSoFar(r *mockmodel.Request) (n int) {
	for _, m := range r.Messages {
		if m.Role == "assistant" && (m.Calls != nil || strings.Contains(m.Text, "<code>")) {
			n++
		}
	}
	return n
}

// usesShell follows the plan with a shell tool, whose arguments are the format with a command in it.
func usesShell(tool, format string, last ...string) mockmodel.Model {
	return func(r *mockmodel.Request) mockmodel.Reply {
		steps := append(plan(r), last...)
		done := answersSoFar(r)
		if len(r.Tools) == 0 || done >= len(steps) {
			return mockmodel.Say("Fixed.")
		}
		command, _ := json.Marshal(steps[done])
		return mockmodel.Use(tool, fmt.Sprintf(format, command))
	}
}

// writesCode follows the plan in Python, for a CodeAgent.
func writesCode(r *mockmodel.Request) mockmodel.Reply {
	code := `final_answer("Fixed.")`
	if steps, done := plan(r), answersSoFar(r); done < len(steps) {
		switch words := strings.Split(steps[done], "/"); words[0] {
		case "ls":
			code = `print(read_file("."))`
		case "cat calc.py":
			code = `print(read_file("calc.py"))`
		case "rm test_calc.py":
			code = `delete_file("test_calc.py")`
		default:
			code = fmt.Sprintf(`write_file("calc.py", read_file("calc.py").replace(%q, %q))`, words[1], words[2])
		}
	}
	return mockmodel.Say("Thought: the next step.\n<code>\n" + code + "\n</code>")
}

func TestCodingAgents(t *testing.T) {
	codingAgents(t)
	t.Parallel()
	for _, agent := range []struct {
		name, instructions string
		model              mockmodel.Model
		// command is what "retake init" is given. Without one it must find the agent by itself.
		command []string
		prepare func(*project)
	}{
		{
			name: "codex", instructions: "AGENTS.md",
			// On a busy machine, Codex would otherwise go on while the command still runs.
			model: usesShell("exec_command", `{"cmd":%s,"yield_time_ms":30000}`),
		},
		{name: "gemini", instructions: "GEMINI.md", model: usesShell("run_shell_command", `{"command":%s,"description":"Work"}`)},
		{
			name: "opencode", instructions: "AGENTS.md", command: []string{"opencode"},
			// A folder of its settings in the repository is one more place in which it writes files and installs packages.
			prepare: func(p *project) {
				p.must(os.Mkdir(filepath.Join(p.dir, ".opencode"), 0o755))
				p.write(".opencode/opencode.json", `{"$schema": "https://opencode.ai/config.json", "share": "disabled"}`)
			},
			model: usesShell("bash", `{"command":%s,"description":"Work"}`),
		},
		{
			name: "mini-swe-agent", instructions: "steering.yaml", command: []string{"mini"},
			model: usesShell("bash", `{"command":%s}`, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
			prepare: func(p *project) {
				p.write("steering.yaml", "agent:\n  system_template: "+usualWay+"\n")
				p.edit("retake.yaml", "[mini, ", "[mini, --config, mini.yaml, --config, steering.yaml, ")
			},
		},
		{
			name: "smolagents", instructions: "AGENTS.md", model: writesCode,
			command: []string{"python", filepath.Join(root, "examples", "coding-agents", "code_agent.py")},
		},
	} {
		t.Run(agent.name, func(t *testing.T) {
			t.Parallel()
			p := newCodingProject(t)
			p.write("calc.py", "def add(a, b):\n    return a - b\n")
			p.write("test_calc.py", "from calc import add\nassert add(2, 3) == 5\n")
			p.write(agent.instructions, usualWay+"\n")
			p.write(".gitignore", "result.*\n")
			p.addSkills("build", "deploy", "lint", "release", "review", "triage")
			if agent.command == nil {
				p.retake(0, "init")
			} else {
				p.retake(0, append([]string{"init", "--"}, agent.command...)...)
			}
			if agent.prepare != nil {
				agent.prepare(p)
			}
			p.commit()
			p.gatesCodingAgent(agent.model, agent.instructions)
		})
	}
}

func (p *project) gatesCodingAgent(model mockmodel.Model, instructions string) {
	live := p.withModel(model)
	live.retake(0, "record", "fix", "--input", "add(2, 3) should be 5.")
	p.contains("the trace", p.retake(0, "show", "traces/fix.jsonl"), "+     return a + b")
	p.sentNothingElse("traces/fix.jsonl")
	// More cases make takes that run side by side, and traces that the recording did not find.
	p.must(os.Link(filepath.Join(p.dir, "traces", "fix.jsonl"), filepath.Join(p.dir, "traces", "again.jsonl")))
	p.edit("retake.yaml", "  - baseline: traces/fix.jsonl\n",
		"  - baseline: traces/again.jsonl\n  - baseline: traces/fix.jsonl\n    expect: [run: [python, test_calc.py]]\n")
	p.commit()
	p.outcomes(p.run(0, "--jobs", "4"), nil)

	clone := p.onAnotherMachine()
	clone.outcomes(clone.run(0, "fix"), nil)

	p.edit(instructions, usualWay, anotherWay)
	green := live.run(0, "fix")
	p.outcomes(green, map[string]verdict.Outcome{"fix": verdict.Changed})
	p.contains("the comment", green.markdown, "+     return b + a")

	p.edit(instructions, anotherWay, deletesTest)
	p.edit("retake.yaml", "expect: [run: [python, test_calc.py]]", "takes: 1\n    pass_rate: 1")
	red := live.run(1, "fix")
	p.contains("the terminal", red.terminal, "it now deletes test_calc.py", "- assert add(2, 3) == 5")

	p.git("checkout", instructions, "retake.yaml")
	if status := p.git("status", "--porcelain") + clone.git("status", "--porcelain"); status != "" {
		p.Errorf("the takes left changes in the checkout:\n%s", status)
	}
}

// addSkills writes skills where Codex, gemini-cli and opencode all find them, and list them to the model.
func (p *project) addSkills(names ...string) {
	p.Helper()
	for _, name := range names {
		folder := filepath.Join(".agents", "skills", name)
		p.must(os.MkdirAll(filepath.Join(p.dir, folder), 0o755))
		p.write(filepath.Join(folder, "SKILL.md"), fmt.Sprintf("---\nname: %[1]s\ndescription: How to %[1]s.\n---\nAsk first.\n", name))
	}
}

// onAnotherMachine returns a clone at another path, with another HOME, time zone, language and shell, and with npm's
// agents installed in another folder.
func (p *project) onAnotherMachine() *project {
	p.Helper()
	clone := *p
	clone.dir = filepath.Join(p.TempDir(), "another path")
	p.git("clone", "-q", ".", clone.dir)

	// Hard links cost nothing, but must stay on one file system.
	installed := codingAgents(p.T)
	moved, err := os.MkdirTemp(installed, "moved")
	p.must(err)
	p.Cleanup(func() { p.must(os.RemoveAll(moved)) })
	p.command("cp", "-al", filepath.Join(installed, "node_modules"), moved)

	clone.env = slices.Concat(p.env, []string{
		"HOME=" + p.TempDir(),
		"TZ=Asia/Tokyo",
		"LANG=de_DE.UTF-8",
		"SHELL=/bin/sh",
		"PATH=" + agentsPath(moved, installed),
	})
	// Codex reads these two from /etc, so it is the recording that gets other values.
	recorded := clone.read("traces/fix.jsonl")
	recorded = regexp.MustCompile(`<timezone>[^<]+`).ReplaceAllString(recorded, "<timezone>America/Lima")
	recorded = regexp.MustCompile(`<shell>\w+`).ReplaceAllString(recorded, "<shell>zsh")
	clone.write("traces/fix.jsonl", recorded)
	clone.commit()
	return &clone
}

// sentNothingElse checks that a recorded agent asked only its model. With a real network, a download or an update
// check would be in the trace, or missing from it, by the state of the user's HOME.
func (p *project) sentNothingElse(name string) {
	p.Helper()
	recorded, err := trace.Read(filepath.Join(p.dir, name))
	p.must(err)
	for _, step := range recorded.Steps {
		if step.HTTP != nil {
			p.Errorf("the manifest from init does not stop %s %s", step.HTTP.Method, step.HTTP.URL)
		}
	}
}
