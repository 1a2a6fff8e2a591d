package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

func sealedTake(t *testing.T) *take {
	t.Parallel()
	return newTake(t, true)
}

func TestAgentKeepsItsUserAndHasNoCapabilities(t *testing.T) {
	none := "0000000000000000"
	sealedTake(t).run(shell(`id -u; id -g; grep ^Cap /proc/$$/status | cut -f2`),
		fmt.Sprint(os.Geteuid()), fmt.Sprint(os.Getegid()), none, none, none, none, none)
}

func TestAgentGetsOnlyTheStandardDescriptors(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		stray, err := syscall.Open(os.DevNull, syscall.O_RDONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer syscall.Close(stray)
		k.run([]string{"ls", "/proc/self/fd"}, "0", "1", "2", "3") // the last is the listing's own
	})
}

func TestNamespaceHasItsOwnProcAndFixedGateway(t *testing.T) {
	k := sealedTake(t)
	k.run(shell(`tr '\0' '\n' </proc/1/cmdline; echo $GATEWAY`), keeperName, SealedGateway)
	equal(t, "SealedGateway", SealedGateway, "http://"+hostPort("127.0.0.1", gatewayPort))
}

func TestDaemonsEndWithTheMainProcess(t *testing.T) {
	needProgram(t, "setsid", "true")
	eachMode(t, func(t *testing.T, k *take) {
		k.Dir = t.TempDir()
		p, line := k.follow(t.Context(), shell(`mkfifo up; (env -i setsid sh -c 'sleep 600 & echo up >up; wait' &); cat up`))
		wantExit(t, p, 0)
		equal(t, "output", line()+" "+line(), "up EOF")
	})
}

func TestAgentsOwnServersAreLeftAlone(t *testing.T) {
	k := sealedTake(t)
	k.run(agent(
		"serve 127.0.0.1:0", "get http://127.0.0.1:$PORT", "get http://localhost:$PORT",
		"serve :80", "get http://localhost/", "get http://shop.test/", "serve-udp", "udp 127.0.0.1:$PORT wait",
	), "serving", "own server", "own server", "serving", "own server", "http://shop.test/", "serving", "own server")
	k.wantEvents()
}

func TestCapturedPortCanStillBeBound(t *testing.T) {
	sealedTake(t).run(agent("get http://localhost:8000/", "serve :8000", "get http://localhost:8000/"),
		"http://localhost:8000/", "serving", "own server")
}

func TestAgentCanWaitForItsOwnServer(t *testing.T) {
	steps := agent("touch 127.0.0.1:8000", "serve 127.0.0.1:8000", "touch 127.0.0.1:8000", "get http://localhost:8001/", "touch localhost:8002")
	k := sealedTake(t)
	k.Local = func(port int) bool { return port == 8001 }
	k.run(steps, "failed", "serving", "connected", "http://localhost:8001/", "failed")
	k.wantEvents(Event{"localhost", 8002, false, whyClosedPort})
}

func TestOpenRefusesAPortThatIsClosedOnTheHost(t *testing.T) {
	k := sealedTake(t)
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(socket)
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: ipv4Loopback.As4()}); err != nil { // ours, and not listening
		t.Fatal(err)
	}
	k.Open = true
	k.run(agent("touch "+localAddress(socket).String()), "failed")
	k.wantEvents()
}

func TestDialFailsUntilTheAgentListens(t *testing.T) {
	k := sealedTake(t)
	p := k.start(t.Context(), agent("hang"))
	if _, err := p.Dial(t.Context(), 8000); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("Dial returned %v", err)
	}
	p.Stop()
	k.wantEvents()
}

func TestUDPIsBlockedAndNamed(t *testing.T) {
	k := sealedTake(t)
	steps, lines := []string{"udp stats.test:8125", "udp 127.0.0.1:8126"}, []string{"sent", "sent"}
	events := []Event{{"stats.test", 8125, false, whyUDP}, {"localhost", 8126, false, whyUDP}}
	if conn, err := net.ListenPacket("udp6", "[::1]:0"); err == nil {
		conn.Close()
		steps, lines, events = append(steps, "udp [::1]:8127"), append(lines, "sent"), append(events, Event{"localhost", 8127, false, whyUDP})
	}
	k.run(agent(steps...), lines...)
	k.wantEvents(events...)
}

func TestFastOpenIsBlockedAndNamed(t *testing.T) {
	k := sealedTake(t)
	needProgram(t, python("")...)
	k.run(python(`import socket
try: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, ("db.test", 5432))
except ConnectionRefusedError: print("refused")`), "refused")
	k.wantEvents(Event{"db.test", 5432, false, whyUndiverted})
}

func TestClientWithItsOwnNameServerIsAnswered(t *testing.T) {
	k := sealedTake(t)
	k.run(agent("resolve a.test. 127.0.0.53:53", "resolve b.test. 127.0.0.53:53", "resolve a.test. 127.0.0.1:53"), "198.18.0.2", "198.18.0.3", "198.18.0.2")
	k.wantEvents()
}

func TestStrippedEnvironmentStillTrustsTheCA(t *testing.T) {
	k := sealedTake(t)
	needProgram(t, "curl", "--version")
	k.run([]string{"env", "-i", "curl", "-sS", "https://shop.test/"}, "https://shop.test/")
}

func TestServiceRecordsAreLookedUpOnlyWhenOpen(t *testing.T) {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		packet := make([]byte, 1500)
		n, from, _ := server.ReadFrom(packet)
		var m dnsmessage.Message
		if m.Unpack(packet[:n]) == nil {
			m.Response, m.Answers = true, []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: m.Questions[0].Name, Class: dnsmessage.ClassINET},
				Body:   &dnsmessage.SRVResource{Port: 27017, Target: dnsmessage.MustNewName("shard.db.test.")},
			}}
			packet, _ = m.Pack()
			_, _ = server.WriteTo(packet, from)
		}
	}()
	defer func(real *net.Resolver) { net.DefaultResolver = real }(net.DefaultResolver)
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", server.LocalAddr().String())
	}}
	k := newTake(t, true)
	k.run(agent("srv _mongodb._tcp.db.test."), "failed")
	k.Open = true
	k.run(agent("srv _mongodb._tcp.db.test."), "failed", "shard.db.test.:27017")
	k.wantEvents(Event{"_mongodb._tcp.db.test", 53, true, whyLookup})
}

func TestAddressesAreTracedBackToNames(t *testing.T) {
	table := newNameTable()
	table.hosts = func() map[netip.Addr][]string {
		return parseHosts("127.0.0.1 localhost App.test # mine\r\n\n192.0.2.5\tdb.test db\nnonsense here\n")
	}
	for _, test := range []struct{ address, used, want string }{
		{table.address("shop.test").String(), "other.test", "shop.test"},
		{"127.0.0.1", "app.test", "app.test"},
		{"::ffff:127.0.0.1", "other.test", "localhost"},
		{"192.0.2.5", "", "db.test"},
		{"192.0.2.5", "192.0.2.5", "192.0.2.5"},
		{"2001:db8::1", "", "2001:db8::1"},
	} {
		d := table.destination(netip.AddrPortFrom(netip.MustParseAddr(test.address), 80))
		equal(t, fmt.Sprint("the host of ", test), d.as(test.used).host, test.want)
	}
}

func TestLookupsBypassTheHostsResolverDaemons(t *testing.T) {
	equal(t, "nsswitch.conf", hostsFromDNS("passwd: sss\n hosts : files resolve [!UNAVAIL=return] dns\nrpc: db"), "passwd: sss\nrpc: db\nhosts: files dns\n")
	if _, err := os.Stat("/etc/resolv.conf"); err == nil {
		sealedTake(t).run([]string{"grep", "search", "/etc/resolv.conf"}, "search .")
	}
}

func TestAdviceNamesTheAppArmorFix(t *testing.T) {
	got := advice(func(name string) string {
		return map[string]string{"kernel.apparmor_restrict_unprivileged_userns": "1"}[name]
	})
	equal(t, "advice", got, `AppArmor restricts user namespaces here; run "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"`)
}

// A sealed process cannot seal another, which makes it a real machine without the seal.
func TestProbeSaysWhyItCannotSeal(t *testing.T) {
	k := sealedTake(t)
	k.run(agent("probe"), "failed")
	if !strings.HasPrefix(k.stderr.String(), "probe: cannot seal the network: ") {
		t.Errorf("Probe said: %s", &k.stderr)
	}
}

func TestEverythingHoldsForAnUnprivilegedUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run unprivileged")
	}
	if os.Getenv("RETAKE_TEST_ALL") != "1" {
		t.Skip("it runs the other tests again; set RETAKE_TEST_ALL=1")
	}
	sealedTake(t)
	dir, err := os.MkdirTemp("", "retake-nobody-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	const nobody = 65534
	binary := filepath.Join(dir, "sandbox.test")
	if err := errors.Join(os.Chown(dir, nobody, nobody), exec.Command("install", agent()[0], binary).Run()); err != nil {
		t.Fatal(err)
	}
	k := newTake(t, true)
	k.Argv, k.Dir = []string{"true"}, dir
	if _, err := Start(t.Context(), k.Spec); err == nil || !strings.Contains(err.Error(), "run Retake as their owner") {
		t.Errorf("root in another user's folder: %v", err)
	}
	cmd := exec.Command(binary, "-test.v", "-test.skip=RealClients|Greeting")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + dir, "GOCOVERDIR=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	if !strings.Contains(string(output), "--- PASS: TestAgentKeepsItsUserAndHasNoCapabilities") {
		missing(t, "an unprivileged user cannot seal here")
	}
}

func TestNoDescriptorOrGoroutineLeaks(t *testing.T) {
	db, site := newService(t, pong), newService(t, web)
	takes := func() {
		for _, seal := range []bool{true, false} {
			k := newTake(t, seal)
			k.Open = true
			p := k.start(t.Context(), agent("get https://a.test/", "get $GATEWAY", "say "+db.address, "touch "+db.address,
				"get http://"+site.address, "upgrade "+site.address+" websocket", "distrust https://b.test/", "child"))
			wantExit(t, p, 0)
			k.Argv = []string{"/etc/passwd"}
			if _, err := Start(t.Context(), k.Spec); err == nil {
				t.Error("a text file was started")
			}
		}
	}
	count := func() (descriptors, goroutines int) {
		entries, _ := os.ReadDir("/proc/self/fd")
		return len(entries), runtime.NumGoroutine()
	}
	takes()
	descriptors, goroutines := count()
	for range 5 {
		takes()
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) { // the mocks close their ends late
		d, g := count()
		if d <= descriptors && g <= goroutines {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("descriptors went from %d to %d, goroutines from %d to %d", descriptors, d, goroutines, g)
		}
	}
}

// BenchmarkTake compares a take with the same program in a bare network namespace.
func BenchmarkTake(b *testing.B) {
	for _, program := range [][]string{{"true"}, python("pass"), node("0")} {
		needProgram(b, program...)
		b.Run(program[0]+"/namespace", func(b *testing.B) {
			newTake(b, true)
			for b.Loop() {
				cmd := exec.Command(program[0], program[1:]...)
				cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
				cmd.SysProcAttr = &syscall.SysProcAttr{
					Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
					UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
				}
				if err := cmd.Run(); err != nil {
					b.Fatal(err)
				}
			}
		})
		for _, mode := range []string{"sealed", "unsealed"} {
			b.Run(program[0]+"/"+mode, func(b *testing.B) {
				k := newTake(b, mode == "sealed")
				for b.Loop() {
					k.run(program)
				}
			})
		}
	}
}
