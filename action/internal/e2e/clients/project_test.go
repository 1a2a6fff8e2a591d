package clients

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/runner/verdict"
)

// root is the repository, and bin a folder for the programs that the tests build.
var root, bin string

func TestMain(m *testing.M) {
	var err error
	if root, err = filepath.Abs("../../../.."); err == nil {
		bin, err = os.MkdirTemp("", "retake-clients")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(bin)
	m.Run()
}

// builder returns a function that compiles the packages of a module into bin, once, and gives one program's path.
func builder(module, packages string) func(t *testing.T, program string) string {
	build := sync.OnceValues(func() ([]byte, error) {
		return exec.Command("go", "build", "-C", filepath.Join(root, module), "-buildvcs=false", "-ldflags=-s -w",
			"-o", bin+string(filepath.Separator), packages).CombinedOutput()
	})
	return func(t *testing.T, program string) string {
		t.Helper()
		if out, err := build(); err != nil {
			t.Fatalf("go build %s: %v\n%s", packages, err, out)
		}
		if runtime.GOOS == "windows" {
			program += ".exe"
		}
		return filepath.Join(bin, program)
	}
}

var (
	retakeProgram = builder(".", "./action/cmd/retake")
	goClient      = builder("examples/clients", "./go/...")
)

// needsSDKs skips a test that compiles a provider's Go SDK, unless the slow tests or the clients were asked for.
func needsSDKs(t *testing.T) {
	t.Helper()
	if os.Getenv("RETAKE_TEST_ALL") != "1" && os.Getenv("RETAKE_TEST_CLIENTS") == "" {
		t.Skip("it compiles a provider's SDK; set RETAKE_TEST_ALL=1")
	}
}

// installed returns a path under examples/clients, and skips the test unless the clients were asked for.
func installed(t *testing.T, path string) string {
	t.Helper()
	if os.Getenv("RETAKE_TEST_CLIENTS") == "" {
		t.Skip("needs the Python and Node clients; run examples/clients/test")
	}
	return filepath.Join(root, "examples", "clients", path)
}

// A project is a temporary folder with a suite in it.
type project struct {
	*testing.T
	dir string
	env []string
	// cloud is "bedrock" or "vertex" if the live model stands behind one.
	cloud string
}

// inherited matches the variables that a toolchain needs. Keys and base URLs are not among them.
var inherited = regexp.MustCompile(`(?i)^(PATH|PATHEXT|HOME|USERPROFILE|(LOCAL)?APPDATA|SYSTEMROOT|TMPDIR|TE?MP|XDG_\w+|SSL_CERT_\w+|CGO_\w+|GO[A-Z0-9]+|HTTPS_PROXY)=`)

func newProject(t *testing.T) *project {
	return &project{T: t, dir: t.TempDir(), env: slices.DeleteFunc(os.Environ(), func(v string) bool { return !inherited.MatchString(v) })}
}

// copyExample returns a project that holds an example as a fresh clone would.
func copyExample(t *testing.T, name string) *project {
	p := newProject(t)
	from := filepath.Join(root, "examples", name)
	entries, err := os.ReadDir(from)
	p.must(err)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name[0] == '.' || name == "node_modules":
		case entry.IsDir():
			p.must(os.CopyFS(filepath.Join(p.dir, name), os.DirFS(filepath.Join(from, name))))
		default:
			data, err := os.ReadFile(filepath.Join(from, name))
			p.must(err)
			p.write(name, string(data))
		}
	}
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) write(name, text string) {
	p.Helper()
	p.must(os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o644))
}

func (p *project) read(name string) string {
	p.Helper()
	data, err := os.ReadFile(filepath.Join(p.dir, name))
	p.must(err)
	return string(data)
}

func (p *project) edit(name, old, new string) {
	p.Helper()
	text := p.read(name)
	p.contains(name, text, old)
	p.write(name, strings.Replace(text, old, new, 1))
}

func (p *project) contains(what, text string, wants ...string) {
	p.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			p.Fatalf("%s lacks %q:\n%s", what, want, text)
		}
	}
}

// provider starts a new live model, which knows no id that an earlier one gave out, and points Retake at it.
func (p *project) provider(script string) *mockmodel.Server {
	p.Helper()
	model, err := mockmodel.Parse(script)
	p.must(err)
	server := mockmodel.Start(model)
	p.Cleanup(server.Close)
	p.env = append(p.env, server.Env()...)
	p.startCloud(server)
	return server
}

// retake runs the binary, checks its exit code, and returns its standard output.
func (p *project) retake(code int, args ...string) string {
	p.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(p.Context(), retakeProgram(p.T, "retake"), args...)
	command.Dir, command.Stdout, command.Stderr = p.dir, &stdout, &stderr
	command.Env = append(p.env, "RETAKE_TIMEOUT=10m") // a loaded machine is no fault of the agent's
	if err := command.Run(); command.ProcessState.ExitCode() != code {
		p.Fatalf("retake %s: %v, want exit %d\n%s%s", strings.Join(args, " "), err, code, &stdout, &stderr)
	}
	return stdout.String()
}

// A report is the result of "retake run", in each of its forms.
type report struct {
	*verdict.Result
	terminal, markdown string
}

func (p *project) run(code int, args ...string) report {
	p.Helper()
	terminal := p.retake(code, append([]string{"run", "--json", "result.json", "--markdown", "result.md"}, args...)...)
	result, err := verdict.Parse([]byte(p.read("result.json")))
	p.must(err)
	return report{result, terminal, p.read("result.md")}
}

// outcomes checks that the named cases have their outcomes, and that all others are the same.
func (p *project) outcomes(r report, want map[string]verdict.Outcome) {
	p.Helper()
	got := map[string]verdict.Outcome{}
	for _, c := range r.Cases {
		if c.Outcome != verdict.Same {
			got[c.Name] = c.Outcome
		}
	}
	if !maps.Equal(got, want) {
		p.Fatalf("outcomes other than same: got %v, want %v\n%s", got, want, r.terminal)
	}
}
