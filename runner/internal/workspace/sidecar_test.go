package workspace

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/retake/retake/suite"
)

// roles are the programs that the test binary can play.
var roles = map[string]func(args []string) error{
	// counter answers each line with the number of lines that its file holds by then.
	"counter": func(args []string) error {
		listener, err := net.Listen(args[0], args[1])
		for err == nil {
			var conn net.Conn
			if conn, err = listener.Accept(); err != nil {
				break
			}
			data, _ := os.ReadFile("data/lines")
			line, _ := io.ReadAll(conn)
			data = append(data, line...)
			fmt.Fprint(conn, strings.Count(string(data), "\n"))
			err = errors.Join(os.WriteFile("data/lines", data, 0o644), conn.Close())
		}
		return err
	},
	// send sends its further arguments as lines, and prints the answer or the error.
	"send": func(args []string) error {
		conn, err := net.Dial(args[0], args[1])
		if err != nil {
			fmt.Print("refused")
			return nil //nolint:nilerr // the output says so
		}
		for _, line := range args[2:] {
			fmt.Fprintln(conn, line)
		}
		_ = conn.(interface{ CloseWrite() error }).CloseWrite()
		_, _ = io.Copy(os.Stdout, conn)
		return nil
	},
	"get": func(args []string) error {
		response, err := http.Get(args[0])
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.Copy(os.Stdout, response.Body)
		return err
	},
}

func role(args ...string) []string {
	self, _ := os.Executable()
	return append([]string{self}, args...)
}

// outsideServer counts the connections to a server that is no take's.
func outsideServer(t *testing.T, network, address string) (net.Addr, *atomic.Int32) {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	reached := new(atomic.Int32)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			reached.Add(1)
			_, _ = io.Copy(io.Discard, conn)
			fmt.Fprint(conn, "outside")
			conn.Close()
		}
	}()
	return listener.Addr(), reached
}

func TestEachTakeHasItsOwnSidecar(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{".", "fixture"} {
		p := newProject(t, true, map[string]string{"fixture/old": "", "old": ""})
		p.live = true // even a recording must not reach the real server on the sidecar's port
		address, reached := outsideServer(t, "tcp", "127.0.0.1:0")
		port := address.(*net.TCPAddr).Port
		p.Sidecars = []suite.Sidecar{{
			Name: "counter", Port: port, Command: role("counter", "tcp", address.String()),
			Setup: []string{"sh", "-ec", "test $(id -u) != 0; rm old; mkdir -m 700 data; echo seed > data/lines"},
			Ready: []string{"sh", "-c", `test "$("$@")" = 1`, "-", role()[0], "send", "tcp", address.String()},
		}}
		c := p.prepare()
		takes := []*Take{p.open(c, folder), p.open(c, folder)}
		for _, take := range takes {
			if err := take.StartSidecars(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		for i, take := range takes {
			lines := []string{"a", "b"}[:i+1]
			want := strconv.Itoa(1 + len(lines))
			same(t, "the agent's answer", p.play(take, role(append([]string{"send", "tcp", address.String()}, lines...)...)...), want)
			states, err := take.State(t.Context(), []suite.State{
				{Name: "count", Command: role("send", "tcp", address.String())},
				{Name: "setup", Command: []string{"sh", "-c", "stat -c %a data; test ! -e old"}},
			})
			same(t, "the state", fmt.Sprint(states, err, take.SidecarFailure()), "[{count "+want+"} {setup 700}] <nil> <nil>")
			same(t, "the sidecar's files are not the agent's", p.summary(take), "")
		}
		if reached.Load() > 0 || len(p.events) > 0 {
			t.Errorf("%d connections left the takes, with the events %v", reached.Load(), p.events)
		}
		same(t, "the checkout", p.shell("git status --porcelain"), "")
	}
}

func TestASidecarThatFailsIsNamedWithItsLog(t *testing.T) {
	t.Parallel()
	p := newProject(t, true, nil)
	complain := []string{"sh", "-c", "echo no data folder; exit 3"}
	for _, row := range []struct {
		sidecar suite.Sidecar
		timeout time.Duration
		want    string
	}{
		{suite.Sidecar{Command: complain}, time.Minute, "did not start: it exited with status 3|no data folder"},
		{suite.Sidecar{Command: []string{"no-such-server"}}, time.Minute, `did not start: command "no-such-server" is not in`},
		{suite.Sidecar{Command: []string{"sleep", "60"}}, time.Second, "was not ready within 1s: nothing listens on port 5432"},
		{suite.Sidecar{Command: complain, Setup: complain}, time.Minute, "could not be set up: exit status 3|no data folder"},
	} {
		row.sidecar.Name = "db"
		row.sidecar.Port = 5432
		p.Sidecars = []suite.Sidecar{row.sidecar}
		p.Timeout = row.timeout
		c := p.prepare()
		take, err := c.Open(t.Context(), p.spec(c), Place{Folder: "."})
		if err == nil {
			err = take.StartSidecars(t.Context())
			take.Close()
		}
		failure, ok := errors.AsType[*Failure](err)
		if !ok || !strings.HasPrefix(failure.Reason+"|"+failure.Log, `the sidecar "db" `+row.want) {
			t.Errorf("got %v, want %s", err, row.want)
		}
	}
}

func TestNoSidecarOutlivesItsTake(t *testing.T) {
	t.Parallel()
	p := newProject(t, true, nil)
	seconds := fmt.Sprint(1e6+os.Getpid(), ".5")
	daemon := "setsid sleep " + seconds + " & touch up; trap '' TERM; sleep " + seconds
	p.Sidecars = []suite.Sidecar{{Name: "d", Command: []string{"sh", "-c", daemon}, Ready: []string{"test", "-e", "up"}}}
	running := func() (n int) {
		files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, file := range files {
			if line, _ := os.ReadFile(file); strings.Contains(string(line), seconds) {
				n++
			}
		}
		return n
	}
	c := p.prepare()
	take, err := c.Open(t.Context(), p.spec(c), Place{Folder: "."})
	if err != nil {
		t.Fatal(err)
	}
	err = take.StartSidecars(t.Context())
	during := running()
	take.Close()
	if after := running(); err != nil || during < 2 || after != 0 {
		t.Errorf("%d processes during the take and %d after it, %v", during, after, err)
	}
}

func TestSidecarsAreRefusedWithoutTheSeal(t *testing.T) {
	p := newProject(t, false, nil)
	p.Sidecars = []suite.Sidecar{{Name: "db", Command: []string{"true"}, Port: 1}}
	c := p.prepare()
	if _, err := c.Open(t.Context(), p.spec(c), Place{Folder: "."}); err == nil || !strings.Contains(err.Error(), "seal") {
		t.Errorf("got %v", err)
	}
}

func TestAUnixSocketOutsideIsLiveOnlyInARecording(t *testing.T) {
	t.Parallel()
	p := newProject(t, true, map[string]string{"data/lines": ""})
	dir, err := os.MkdirTemp("", "sock") // a socket's path is short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	socket := filepath.Join(dir, "s")
	_, reached := outsideServer(t, "unix", socket)
	p.shell("ln -s " + socket + " link")
	c := p.prepare()

	same(t, "a replay", p.play(p.open(c, "."), role("send", "unix", "link")...), "refused")
	p.live = true
	take := p.open(c, ".")
	same(t, "a recording", p.play(take, role("send", "unix", socket)...), "outside")
	_, out, _ := take.Run(t.Context(), role("send", "unix", socket), nil)
	same(t, "a check after it", out, "refused")

	p.Sidecars = []suite.Sidecar{{
		Name: "own", Command: append([]string{"sh", "-c", `rm "$3"; exec "$0" "$@"`}, role("counter", "unix", socket)...),
		Ready: []string{"sh", "-c", `test "$("$@")" = 0`, "-", role()[0], "send", "unix", socket},
	}}
	take = p.open(p.prepare(), ".")
	if err := take.StartSidecars(t.Context()); err != nil {
		t.Fatal(err)
	}
	same(t, "a sidecar's socket at the same path", p.play(take, role("send", "unix", socket, "a")...), "1")

	const why = "a Unix socket outside the workspace"
	same(t, "events", fmt.Sprint(p.events), fmt.Sprintf("[{%[1]s 0 false %[2]s} {%[1]s 0 true %[2]s}]", socket, why))
	if reached.Load() != 1 || !exists(socket) {
		t.Errorf("the server outside was reached %d times; its socket exists: %v", reached.Load(), exists(socket))
	}
}

func TestACheckHasStdinAndNoNetwork(t *testing.T) {
	eachMode(t, nil, func(t *testing.T, p *project) {
		take := p.open(p.prepare(), ".")
		same(t, "the agent", p.play(take, role("get", "http://shop.test/")...), "served")
		if code, out, err := take.Run(t.Context(), role("get", "http://shop.test/"), nil); code != 1 || err != nil {
			t.Errorf("a check's request gave %d, %q, %v", code, out, err)
		}
		code, out, err := take.Run(t.Context(), []string{"sh", "-c", "cat; exit 4"}, []byte("given"))
		same(t, "a check", fmt.Sprint(code, " ", out, " ", err), "4 given <nil>")
		_, err = take.State(t.Context(), []suite.State{{Name: "rows", Command: []string{"sh", "-c", "yes | head -c 2000000"}}})
		if err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
			t.Errorf("a large state gave %v", err)
		}
	})
}
