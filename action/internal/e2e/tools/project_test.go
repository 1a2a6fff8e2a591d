//go:build linux

package tools

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// programs are what this test binary is when its first argument says so.
var programs = map[string]func(args []string){
	"agent": agentProgram, "cassette-agent": cassetteAgentProgram, "client": clientProgram, "confine": confineProgram,
	"mcp-agent": mcpAgentProgram, "mcp-server": mcpServerProgram, "wrapped-agent": wrappedAgentProgram,
	"service-agent": serviceAgentProgram,
	"table-agent":   tableAgentProgram,
}

// bin holds retake, and a copy of this binary that any user can run.
var bin string

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && programs[os.Args[1]] != nil {
		log.SetFlags(0)
		programs[os.Args[1]](os.Args[2:])
		return
	}
	bin = must(os.MkdirTemp("", "retake-tools-"))
	defer os.RemoveAll(bin)
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

var build = sync.OnceValue(func() error {
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", bin, "../../../cmd/retake").CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return errors.Join(os.Chmod(bin, 0o755), exec.Command("install", must(os.Executable()), self()).Run())
})

func self() string { return filepath.Join(bin, "self") }

// A project is a folder with a suite, a live model and a shop.
type project struct {
	*testing.T
	dir   string
	env   []string
	model *mockmodel.Server
	shop  *shop
	// attributes and launcher say how retake is started.
	attributes *syscall.SysProcAttr
	launcher   []string
	// printed is all that retake has printed.
	printed bytes.Buffer
}

func newProject(t *testing.T, script string, command ...string) *project {
	t.Helper()
	if os.Getenv("RETAKE_TEST_ALL") != "1" {
		t.Skip("it records and replays a tool's traffic, which is slow; set RETAKE_TEST_ALL=1")
	}
	t.Parallel()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	p := &project{T: t, dir: must(os.MkdirTemp(bin, "project-")), shop: newShop(t)}
	p.check(os.CopyFS(p.dir, os.DirFS("testdata")))
	for _, name := range []string{"PATH", "GORACE", "HOME", "NODE_PATH", "PYTHONPATH"} {
		p.env = append(p.env, name+"="+os.Getenv(name))
	}
	p.write("shop.pem", string(p.shop.certificate))
	p.env = append(p.env, "RETAKE_TIMEOUT=2m", "HTTP_PROXY="+p.shop.URL, "HTTPS_PROXY="+p.shop.URL, "SSL_CERT_FILE="+p.path("shop.pem"), "LOCAL="+p.shop.URL)
	p.model = mockmodel.Start(p.parse(script))
	t.Cleanup(p.model.Close)
	p.manifest(command, "")
	return p
}

var sealable = sync.OnceValue(func() bool {
	return (&exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", ":"}, SysProcAttr: &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET, AmbientCaps: []uintptr{12},
	}}).Run() == nil && !bytes.HasPrefix(readOr("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"), []byte("1"))
})

func readOr(path string) []byte {
	data, _ := os.ReadFile(path)
	return data
}

// sealed makes the project's runs demand the seal.
func (p *project) sealed() *project {
	p.Helper()
	if !sealable() {
		p.Fatal("this machine has no user namespaces")
	}
	p.env = append(p.env, "RETAKE_ISOLATION=required")
	return p
}

func (p *project) unsealed() *project {
	p.env = append(p.env, "RETAKE_ISOLATION=off")
	return p
}

// needs marks a test that uses another program, which the command tries.
func (p *project) needs(argv ...string) {
	p.Helper()
	if out, err := p.command(append([]string{"/usr/bin/env"}, argv...)).CombinedOutput(); err != nil {
		p.Fatalf("needs %q: %v\n%s", argv, err, out)
	}
}

func (p *project) parse(script string) mockmodel.Model {
	model, err := mockmodel.Parse(strings.NewReplacer("$LOCAL", p.shop.URL, "$DIR", p.dir, "say {result}", `say "{result}"`).Replace(script))
	p.check(err)
	return model
}

func (p *project) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, text string) {
	p.check(os.WriteFile(p.path(name), []byte(text), 0o644))
}

func (p *project) read(name string) string { return string(readOr(p.path(name))) }

func (p *project) manifest(command []string, rest string) {
	var words []string
	for _, word := range command {
		words = append(words, string(trace.String(word)))
	}
	p.write("retake.yaml", fmt.Sprintf("version: 1\nagent:\n  command: [%s]\n%s", strings.Join(words, ", "), rest))
}

func (p *project) add(lines string) { p.write("retake.yaml", p.read("retake.yaml")+lines+"\n") }

func (p *project) edit(old, new string) {
	p.Helper()
	p.contains(p.read("retake.yaml"), old)
	p.write("retake.yaml", strings.Replace(p.read("retake.yaml"), old, new, 1))
}

func (p *project) contains(text string, wants ...string) {
	p.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			p.Fatalf("%q is not in:\n%s", want, text)
		}
	}
}

func (p *project) command(argv []string, env ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.dir, slices.Concat(p.env, env), p.attributes
	return cmd
}

// retake runs the binary with more variables, checks its exit code, and returns what it printed.
func (p *project) retake(code int, env []string, args ...string) string {
	p.Helper()
	cmd := p.command(slices.Concat(p.launcher, []string{filepath.Join(bin, "retake")}, args), env...)
	out, err := cmd.CombinedOutput()
	if p.printed.Write(out); cmd.ProcessState.ExitCode() != code {
		p.Fatalf("%s retake %s: %v, want exit %d\n%s\n%.6000s", env, args, err, code, out, p.read("traces/case.jsonl"))
	}
	return string(out)
}

func (p *project) record(env ...string) string {
	p.Helper()
	return p.retake(0, append(p.model.Env(), env...), "record", "case", "--input", "Go")
}

// A replay is what "retake run" said of the project's case.
type replay struct {
	verdict.Case
	network, terminal string
}

// replay runs the case with no model, unless env names one. It checks the outcome, and that the shop heard nothing.
func (p *project) replay(want verdict.Outcome, env ...string) replay {
	p.Helper()
	before := p.shop.heard()
	r := p.run(want, env...)
	if after := p.shop.heard(); len(after) > len(before) {
		p.Fatalf("a replay reached the shop: %q", after[len(before):])
	}
	return r
}

func (p *project) run(want verdict.Outcome, env ...string) replay {
	p.Helper()
	code := map[verdict.Outcome]int{verdict.Regressed: 1, verdict.Inconclusive: 3}[want]
	out := p.retake(code, env, "run", "--json", "out.json", "--markdown", "out.md", "--junit", "out.xml", "--html", "out.html")
	result, err := verdict.Parse([]byte(p.read("out.json")))
	if p.check(err); result.Cases[0].Outcome != want {
		p.Fatalf("%s: the outcome is %s, want %s\n%s\n%.6000s", env, result.Cases[0].Outcome, want, out, p.read("traces/case.jsonl"))
	}
	return replay{result.Cases[0], result.Network, out}
}

// accounts checks how each tool was handled, as "tool: handling xN".
func (p *project) accounts(r replay, want ...string) {
	p.Helper()
	var got []string
	for _, use := range r.Tools {
		got = append(got, fmt.Sprintf("%s: %s x%d", use.Tool, use.Handling, use.Calls))
	}
	if !slices.Equal(got, want) {
		p.Fatalf("tools: got %q, want %q", got, want)
	}
}

// quiet checks that a replay had nothing to remark on.
func (p *project) quiet(r replay) {
	p.Helper()
	if r.Notes != nil {
		p.Fatalf("notes: %q", r.Notes)
	}
}

// hides checks that nothing which retake wrote or printed holds the text.
func (p *project) hides(secret string) {
	p.Helper()
	if strings.Contains(p.printed.String(), secret) {
		p.Errorf("%q was printed:\n%s", secret, &p.printed)
	}
	p.check(filepath.WalkDir(p.dir, func(path string, entry fs.DirEntry, err error) error {
		data := readOr(path)
		if at := bytes.Index(data, []byte(secret)); at >= 0 {
			p.Errorf("%s holds %q: %s", path, secret, data[max(0, at-80):min(len(data), at+80)])
		}
		return err
	}))
}

func (p *project) trace() *trace.Trace {
	t, err := trace.Read(p.path("traces/case.jsonl"))
	p.check(err)
	return t
}
