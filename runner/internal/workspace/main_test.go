package workspace

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/suite/trace"
)

var (
	testCA      *sandbox.CA
	testKeepers = &sandbox.Keepers{}
	canSeal     = sync.OnceValue(func() error { return sandbox.Probe(testCA, testKeepers) })
)

func TestMain(m *testing.M) {
	sandbox.Init()
	if len(os.Args) > 2 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	var err error
	if testCA, err = sandbox.NewCA(); err != nil {
		panic(err)
	}
	defer testCA.Close()
	defer testKeepers.Close()
	m.Run()
}

// missing skips a test that this machine cannot run, unless RETAKE_TEST_ALL demands every test.
func missing(t *testing.T, what any) {
	t.Helper()
	if os.Getenv("RETAKE_TEST_ALL") == "1" {
		t.Fatal(what)
	}
	t.Skip(what)
}

// A project is a committed repository, with the settings of its takes.
type project struct {
	Config
	t      *testing.T
	home   string
	mu     sync.Mutex
	events []sandbox.Event
	// live is Spec.Open.
	live bool
}

func newProject(t *testing.T, sealed bool, files map[string]string) *project {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs git and a POSIX shell")
	}
	if sealed && canSeal() != nil {
		missing(t, canSeal())
	}
	p := &project{t: t, home: t.TempDir()}
	dir, err := realPath(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p.Config = Config{
		Dir: filepath.Join(dir, "a repo, with: marks"), Timeout: time.Minute, Sealed: sealed, CA: testCA, Keepers: testKeepers,
		Env: []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + p.home, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir(),
			"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
		},
	}
	p.write(files)
	p.shell("git init -q && git add -A && git commit -qm first --allow-empty")
	return p
}

func eachMode(t *testing.T, files map[string]string, test func(t *testing.T, p *project)) {
	t.Parallel()
	for _, mode := range []string{"view", "copy"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(t, newProject(t, mode == "view", files))
		})
	}
}

func (p *project) write(files map[string]string) {
	p.t.Helper()
	if err := os.MkdirAll(p.Dir, 0o755); err != nil {
		p.t.Fatal(err)
	}
	for name, text := range files {
		if err := trace.ReplaceFile(filepath.Join(p.Dir, name), []byte(text)); err != nil {
			p.t.Fatal(err)
		}
	}
}

// shell runs a script in the real checkout.
func (p *project) shell(script string) string {
	p.t.Helper()
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir = p.Dir
	cmd.Env = p.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (p *project) prepare() *Checkout {
	p.t.Helper()
	c, err := Prepare(p.t.Context(), p.Config)
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(c.Close)
	if p.Sealed && c.NoView != nil {
		missing(p.t, c.NoView)
	}
	return c
}

func (p *project) spec(c *Checkout) sandbox.Spec {
	spec := c.OfflineSpec()
	spec.Open = p.live
	spec.Traffic = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "served") })
	spec.Event = func(e sandbox.Event) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.events = append(p.events, e)
	}
	return spec
}

func (p *project) open(c *Checkout, folder string) *Take {
	p.t.Helper()
	take, err := c.Open(p.t.Context(), p.spec(c), Place{Folder: folder})
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(take.Close)
	return take
}

// play runs a command as the take's agent, and returns what it printed.
func (p *project) play(take *Take, argv ...string) string {
	p.t.Helper()
	output := sandbox.NewTail(1 << 20)
	process, err := take.StartAgent(p.t.Context(), sandbox.Program{
		Argv: take.AgentCommand(argv), Env: func(string) []string { return p.Env }, Stdout: output, Stderr: output,
	})
	if err != nil {
		p.t.Fatal(err)
	}
	if code, _ := process.Wait(); code != 0 {
		p.t.Fatalf("%q exited with status %d:\n%s", argv, code, output)
	}
	return output.String()
}

// script is play for one take of a shell script.
func (p *project) script(c *Checkout, folder, script string) (*Take, string) {
	p.t.Helper()
	take := p.open(c, folder)
	return take, p.play(take, "sh", "-ec", script)
}

// summary lists a take's changes as "op path".
func (p *project) summary(take *Take, recorded ...string) string {
	p.t.Helper()
	changes, err := take.Changes(p.t.Context(), recorded)
	if err != nil {
		p.t.Fatal(err)
	}
	var lines []string
	for _, c := range changes {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(c.Op, " ", c.Path, " ", c.Mode, " ", c.Content)), " "))
	}
	return strings.Join(lines, "; ")
}

func same(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}
