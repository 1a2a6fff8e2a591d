package faults

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/runner/verdict"
)

// patience ends a test that would hang. No test depends on how much of it is used.
const patience = 4 * time.Minute

var (
	testAll = os.Getenv("RETAKE_TEST_ALL") == "1"
	quiet   = log.New(io.Discard, "", 0)
)

// lacking skips a test that this machine cannot run, unless every test must.
func lacking(t *testing.T, why any) {
	t.Helper()
	if testAll {
		t.Fatal(why)
	}
	t.Skip(why)
}

func slow(t *testing.T) {
	t.Helper()
	if !testAll {
		t.Skip("this one is slow; set RETAKE_TEST_ALL=1")
	}
}

const manifest = `version: 1
agent:
  command: [%q, agent]
tools:
  search: {effect: read, result: computed}
  book: {unsealed: allow}
`

// flights books another flight for a prompt that says "fastest".
func flights(r *mockmodel.Request) mockmodel.Reply {
	switch results := r.Results(); {
	case len(results) == 0:
		return mockmodel.Use("search", `{"to":"BOS"}`)
	case results[0].Call.Name == "book":
		return mockmodel.Say("Booked.")
	case strings.Contains(r.Instructions, "fastest"):
		return mockmodel.Use("book", `{"flight":"DL88"}`)
	}
	return mockmodel.Use("book", `{"flight":"B6416"}`)
}

// A project is a checkout with an agent, a provider and a shop of its own.
type project struct {
	*testing.T
	// root holds dir, the checkout, and temp, Retake's temporary folder.
	root, dir, temp string
	env             []string
	model           *mockmodel.Server
	// provider leads to the model, unless front is set. asked counts its requests.
	provider http.Handler
	front    atomic.Pointer[http.HandlerFunc]
	asked    atomic.Int64
}

func newProject(t *testing.T) *project {
	slow(t)
	t.Parallel()
	p := &project{T: t, root: must(filepath.EvalSymlinks(t.TempDir())), model: mockmodel.Start(flights)}
	p.dir, p.temp = filepath.Join(p.root, "checkout"), filepath.Join(p.root, "temp")
	must(0, os.Mkdir(p.temp, 0o755))
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(p.model.URL)))
	proxy.FlushInterval, proxy.ErrorLog, p.provider = -1, quiet, proxy
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.asked.Add(1)
		// The server closes the body once the answer starts, and a proxy that is still reading it would break off.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if front := p.front.Load(); front != nil {
			(*front)(w, r)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"booking":1}`) }))
	for _, stop := range []func(){shop.Close, provider.Close, p.model.Close} {
		t.Cleanup(stop)
	}
	p.env = []string{
		"PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE"), "HOME=" + p.root, "TMPDIR=" + p.temp, "SHOP_URL=" + shop.URL,
		"OPENAI_BASE_URL=" + provider.URL + "/v1", "ANTHROPIC_BASE_URL=" + provider.URL,
	}
	p.write("prompt.md", "Book the cheapest.")
	p.write("retake.yaml", fmt.Sprintf(manifest, self))
	return p
}

// recorded returns a project with one baseline, boston.
func recorded(t *testing.T, env ...string) *project {
	p := newProject(t)
	p.set(env...)
	p.exits(0, "record", "boston", "--input", "To Boston")
	return p
}

func (p *project) set(env ...string)        { p.env = append(p.env, env...) }
func (p *project) path(name string) string  { return filepath.Join(p.dir, name) }
func (p *project) read(name string) string  { return string(must(os.ReadFile(p.path(name)))) }
func (p *project) serve(h http.HandlerFunc) { p.front.Store(&h) }
func (p *project) result() *verdict.Result  { return must(verdict.Parse([]byte(p.read("result.json")))) }
func (p *project) edit(name, old, new string) {
	p.write(name, strings.Replace(p.read(name), old, new, 1))
}

func (p *project) exists(name string) bool {
	_, err := os.Stat(p.path(name))
	return err == nil
}

func (p *project) write(name, text string) {
	must(0, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	must(0, os.WriteFile(p.path(name), []byte(text), 0o644))
}

// files returns the text of every file in the checkout.
func (p *project) files() map[string]string {
	files := map[string]string{}
	must(0, fs.WalkDir(os.DirFS(p.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = p.read(name)
		}
		return err
	}))
	return files
}

// A process is a program that runs in the checkout.
type process struct {
	*exec.Cmd
	p      *project
	output bytes.Buffer
	guard  *time.Timer
}

func (p *project) command(argv ...string) *process {
	c := &process{Cmd: exec.Command(argv[0], argv[1:]...), p: p}
	c.Dir, c.Env, c.Stdout, c.Stderr, c.WaitDelay = p.dir, slices.Clone(p.env), &c.output, &c.output, patience
	return c
}

func (p *project) retake(args ...string) *process {
	return p.command(append([]string{binary}, args...)...)
}

// capped is retake with 1.5 GiB of memory and a minute of processor time.
func (p *project) capped(args ...string) *process {
	return p.command(append([]string{"sh", "-c", `ulimit -d 1572864 && ulimit -t 60 && exec "$@"`, "sh", binary}, args...)...)
}

func (p *project) exits(code int, args ...string) string {
	p.Helper()
	return p.retake(args...).start().exits(code)
}

func (c *process) start() *process {
	must(0, c.Start())
	c.guard = time.AfterFunc(patience, func() { _ = c.Process.Kill() })
	c.p.Cleanup(func() { _ = c.Process.Kill() })
	return c
}

// wait returns the exit code, which is -1 after a kill.
func (c *process) wait() int {
	_ = c.Wait()
	c.guard.Stop()
	return c.ProcessState.ExitCode()
}

// exits waits for that exit code, and returns stdout and stderr.
func (c *process) exits(want int) string {
	c.p.Helper()
	if got := c.wait(); got != want {
		c.p.Fatalf("%q: exit code %d, want %d\n%.4000s", c.Args[1:], got, want, c.output.String())
	}
	return c.output.String()
}

func (p *project) says(text, pattern string) {
	p.Helper()
	if !regexp.MustCompile(pattern).MatchString(strings.Join(strings.Fields(text), " ")) {
		p.Errorf("no %q in:\n%.4000s", pattern, text)
	}
}

func (p *project) await(what string, done func() bool) {
	p.Helper()
	for end := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			p.Fatalf("still waiting for %s", what)
		}
	}
}

// running returns the processes that work below the project's root, all of which the test has started.
func (p *project) running() (pids []int) {
	for _, entry := range must(os.ReadDir("/proc")) {
		pid, _ := strconv.Atoi(entry.Name())
		if dir, _ := os.Readlink(filepath.Join("/proc", entry.Name(), "cwd")); pid > 0 && strings.HasPrefix(dir, p.root+"/") {
			pids = append(pids, pid)
		}
	}
	return pids
}

// leftNothing checks that no process and no temporary file has outlived Retake.
func (p *project) leftNothing() {
	p.Helper()
	for _, pid := range p.running() {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		p.Errorf("still running: %q", line)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	for _, entry := range must(os.ReadDir(p.temp)) {
		p.Errorf("left in the temporary folder: %s", entry.Name())
	}
	for name := range p.files() {
		if strings.HasSuffix(name, ".tmp") || strings.HasPrefix(name, ".git/worktrees") {
			p.Errorf("left in the checkout: %s", name)
		}
	}
}

var sealProblem = sync.OnceValue(func() string {
	dir := must(os.MkdirTemp("", "retake-seal-"))
	defer os.RemoveAll(dir)
	probe := exec.Command(binary, "record", "probe", "--isolation", "required", "--", "true")
	probe.Dir = dir
	if out, _ := probe.CombinedOutput(); bytes.Contains(out, []byte("cannot be sealed")) {
		return string(out)
	}
	return ""
})

// bothWays runs a test sealed and unsealed, each with a baseline that was recorded that way.
func bothWays(t *testing.T, name string, test func(*project)) {
	for way, isolation := range map[string]string{"sealed": "required", "unsealed": "off"} {
		t.Run(name+"/"+way, func(t *testing.T) {
			if way == "sealed" && sealProblem() != "" {
				lacking(t, sealProblem())
			}
			test(recorded(t, "RETAKE_ISOLATION="+isolation))
		})
	}
}
