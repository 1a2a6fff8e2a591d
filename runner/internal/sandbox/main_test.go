package sandbox

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	testCA *CA
	// The tests share their keepers, as the takes of a run do.
	testKeepers = &Keepers{}
	canSeal     = sync.OnceValue(func() error { return Probe(testCA, nil) })
)

func TestMain(m *testing.M) {
	Init()
	if len(os.Args) > 1 && os.Args[1] == agentArgument {
		runAgent(os.Args[2:])
		os.Exit(0)
	}
	var err error
	if testCA, err = NewCA(); err != nil {
		panic(err)
	}
	defer testCA.Close()
	defer testKeepers.Close()
	m.Run()
}

// missing skips a test that this machine cannot run, unless RETAKE_TEST_ALL demands every test.
func missing(t testing.TB, what any) {
	t.Helper()
	if os.Getenv("RETAKE_TEST_ALL") == "1" {
		t.Fatal(what)
	}
	t.Skip(what)
}

func needProgram(t testing.TB, argv ...string) {
	t.Helper()
	if err := exec.Command(argv[0], argv[1:]...).Run(); err != nil {
		missing(t, fmt.Sprintf("needs %q: %v", argv, err))
	}
}

// A take is one sandboxed process, and what it was seen to do.
type take struct {
	Spec
	t              testing.TB
	env            []string
	stdout, stderr bytes.Buffer

	mu       sync.Mutex
	events   []Event
	requests []string
}

func newTake(t testing.TB, seal bool) *take {
	t.Helper()
	if seal && canSeal() != nil {
		missing(t, canSeal())
	}
	k := &take{t: t, env: []string{"GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir()}}
	for _, name := range []string{"PATH", "NODE_PATH", "PYTHONPATH"} {
		k.env = append(k.env, name+"="+os.Getenv(name))
	}
	k.Spec = Spec{
		Seal: seal, CA: testCA, Keepers: testKeepers, Stdout: &k.stdout, Stderr: &k.stderr,
		Env: func(gateway string) []string { return append(k.env, "GATEWAY="+gateway) },
		Gateway: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, "gateway ", r.URL)
		}),
		Traffic: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			k.mu.Lock()
			k.requests = append(k.requests, strings.TrimSpace(fmt.Sprintf("%s %s %s %s", r.Proto, r.Method, r.URL, body)))
			k.mu.Unlock()
			fmt.Fprint(w, r.URL, r.Header.Get("Proxy-Authorization"), r.Header.Get("Upgrade"))
		}),
		Event: func(e Event) {
			k.mu.Lock()
			defer k.mu.Unlock()
			k.events = append(k.events, e)
		},
	}
	return k
}

// eachMode runs test sealed and unsealed.
func eachMode(t *testing.T, test func(t *testing.T, k *take)) {
	t.Parallel()
	for _, mode := range []string{"sealed", "unsealed"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			test(t, newTake(t, mode == "sealed"))
		})
	}
}

func agent(steps ...string) []string {
	self, _ := os.Executable()
	return append([]string{self, agentArgument}, steps...)
}

func (k *take) start(ctx context.Context, argv []string) *Process {
	k.t.Helper()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	k.Argv = argv
	p, err := Start(ctx, k.Spec)
	if err != nil {
		cancel()
		k.t.Fatal(err)
	}
	k.t.Cleanup(func() {
		cancel()
		p.Stop()
	})
	return p
}

// follow starts argv and returns a function that waits for its next line.
func (k *take) follow(ctx context.Context, argv []string) (*Process, func() string) {
	k.t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		k.t.Fatal(err)
	}
	k.t.Cleanup(func() { reader.Close() })
	defer writer.Close()
	k.Stdout = writer
	return k.start(ctx, argv), lineReader(k.t, reader)
}

// lineReader returns "EOF" once no process holds the pipe any more.
func lineReader(t testing.TB, pipe *os.File) func() string {
	_ = pipe.SetReadDeadline(time.Now().Add(time.Minute)) // not on Windows
	lines := bufio.NewReader(pipe)
	return func() string {
		t.Helper()
		line, err := lines.ReadString('\n')
		if err != nil {
			return err.Error()
		}
		return strings.TrimSpace(line)
	}
}

// run runs argv to a clean exit and checks the lines that it printed.
func (k *take) run(argv []string, want ...string) {
	k.t.Helper()
	code, err := k.start(context.Background(), argv).Wait()
	got := strings.TrimSpace(strings.ReplaceAll(k.stdout.String(), "\r", ""))
	if code != 0 || err != nil || got != strings.Join(want, "\n") {
		k.t.Errorf("exit code %d, error %v, output:\n%s\nwant:\n%s\nstderr:\n%s", code, err, got, strings.Join(want, "\n"), &k.stderr)
	}
}

func (k *take) wantEvents(want ...Event) {
	k.t.Helper()
	order := func(a, b Event) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }
	slices.SortFunc(k.events, order)
	if slices.SortFunc(want, order); !slices.Equal(k.events, want) {
		k.t.Errorf("events %+v, want %+v", k.events, want)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// A service is a mock on the host's loopback.
type service struct {
	address string
	port    int
	hits    atomic.Int32
}

func newService(t testing.TB, serve func(net.Conn)) *service {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	s := &service{address: listener.Addr().String(), port: listener.Addr().(*net.TCPAddr).Port}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.hits.Add(1)
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return s
}

func pong(conn net.Conn) {
	if line, _ := bufio.NewReader(conn).ReadString('\n'); line == "PING\r\n" {
		fmt.Fprintln(conn, "PONG")
	}
}

func greet(conn net.Conn) { fmt.Fprintln(conn, "220 hello") }

// web answers "live", or accepts an Upgrade and plays pong.
func web(conn net.Conn) {
	request, err := http.ReadRequest(bufio.NewReader(conn))
	switch {
	case err != nil:
	case request.Header.Get("Upgrade") == "":
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nlive", request.Header.Get("Proxy-Authorization"))
	default:
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		pong(conn)
	}
}
