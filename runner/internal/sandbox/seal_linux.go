package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	gatewayPort = 61173 // as in SealedGateway
	capturePort = 61174 // where diverted connections arrive
)

// A seal is the network of a tree in its own namespaces. The namespace has only a loopback device, so nothing
// leaves it whatever the tree does; the sockets that Retake holds inside it are what makes anything work.
type seal struct {
	router *router
	tree   *tree
	names  *nameTable
	stops  []func() // in the order in which disconnect calls them

	stopSupervisor func()
	calls          sync.RWMutex // held for reading while a system call is carried out
	disconnected   bool         // guarded by calls

	lookups  sync.WaitGroup // accepted connections that have yet to find their diversion
	mu       sync.Mutex
	own      map[ownPort]bool
	diverted map[connectionID]diversion
	sockets  map[string]bool // the Unix sockets that the tree has bound; nil without a View
}

// An ownPort is one that the tree has bound. Traffic to it on loopback is left alone.
type ownPort struct{ protocol, port int }

func startSealed(spec Spec, r *router) (*tree, network, error) {
	c, err := newCommand(spec, SealedGateway, "")
	if err != nil {
		return nil, nil, err
	}
	t, files, err := startSealedTree(orders{command: c, kind: sealedKeeper}, spec)
	if err != nil {
		return nil, nil, err
	}
	s := newSeal(r, t, c.bundle)
	if err := s.attach(files); err != nil {
		t.kill()
		_, _ = t.wait() // err says more
		s.drain()
		t.close()
		return nil, nil, err
	}
	return t, s, nil
}

func startSealedTree(o orders, spec Spec) (_ *tree, _ []*os.File, err error) {
	o.covers, err = covers(spec.CA, o.bundle)
	if err != nil {
		return nil, nil, err
	}
	t, files, err := startKept(o, spec, func() (*keeper, error) { return newKeeper(o.kind, namespacesOf(o.kind)) })
	if errors.Is(err, errNoKeeper) {
		err = sealError(err)
	}
	return t, files, err
}

// newSeal readies r for the tree's traffic. bundle holds the roots that the tree trusts.
func newSeal(r *router, t *tree, bundle string) *seal {
	r.bundle = bundle
	r.gateway = destination{host: "127.0.0.1", port: gatewayPort, gateway: true}
	return &seal{
		router: r, tree: t, names: newNameTable(), stopSupervisor: func() {},
		own: map[ownPort]bool{}, diverted: map[connectionID]diversion{},
	}
}

// namespacesOf starts a keeper in namespaces of its own, with the rights to furnish them.
func namespacesOf(kind keeperKind) syscall.SysProcAttr {
	const nobody = 65534
	user := syscall.SysProcIDMap{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}
	group := syscall.SysProcIDMap{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}
	if kind == nobodyKeeper {
		user.ContainerID = nobody
		group.ContainerID = nobody
	}
	return syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{user},
		GidMappings: []syscall.SysProcIDMap{group},
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP,
			// An overlay copies files with the rights of whoever mounted it.
			unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_FSETID,
		},
	}
}

var errTooManyFiles = errors.New(`too many open files; raise "ulimit -n" or lower --jobs`)

const attachFailed = "take over the agent's network: %w"

// attach serves the descriptors that buildSeal made, and takes them over whether or not it succeeds.
func (s *seal) attach(files []*os.File) error {
	if len(files) < firstWatchFD {
		for _, file := range files {
			file.Close()
		}
		return fmt.Errorf(attachFailed, errTooManyFiles)
	}
	s.stopSupervisor = s.supervise(files[notifyFD])
	s.stops = append(s.stops, readAll(files[dnsFD], s.answerQuery))
	for i, file := range files[firstWatchFD:] {
		s.stops = append(s.stops, readAll(file, s.watcher(watches[i])))
	}
	var failed error
	for i, accept := range []func(net.Conn){
		gatewayFD: func(conn net.Conn) { s.router.serve(s.router.newStream(conn, s.router.gateway)) },
		captureFD: s.acceptDiverted,
	} {
		listener, err := net.FileListener(files[i])
		files[i].Close()
		if err != nil {
			failed = fmt.Errorf(attachFailed, err)
			continue
		}
		s.stops = append(s.stops, acceptAll(listener.(*net.TCPListener), accept))
	}
	return failed
}

func (s *seal) drain() {
	s.stopSupervisor()
	s.disconnect()
}

// disconnect closes the sockets that serve the namespace, once they have handed over what is queued.
func (s *seal) disconnect() {
	s.calls.Lock()
	s.disconnected = true
	s.calls.Unlock()
	for _, stop := range s.stops {
		stop()
	}
	s.lookups.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, unclaimed := range s.diverted {
		if unclaimed.server != nil {
			unclaimed.server.Close()
		}
	}
}

// claim notes that the tree has bound a port.
func (s *seal) claim(port ownPort) {
	s.mu.Lock()
	s.own[port] = true
	s.mu.Unlock()
	if port.protocol == unix.IPPROTO_TCP {
		s.router.markKnown(destination{host: "localhost", port: port.port})
	}
}

func (s *seal) owns(port ownPort) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.own[port]
}

// readAll calls read whenever file is readable. The returned function also reads what is still queued, and closes
// the file.
func readAll(file *os.File, read func(fd int)) (stop func()) {
	raw, _ := file.SyscallConn() // fails only for a nil file
	readQueued := func(fd uintptr) {
		for pollNow(fd)&unix.POLLIN != 0 {
			read(int(fd))
		}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			err := raw.Read(func(fd uintptr) bool {
				readQueued(fd)
				return false
			})
			if errors.Is(err, os.ErrDeadlineExceeded) {
				return
			}
			// The runtime saw a passing POLLERR (see pollNow), and refuses to wait until the next event.
			_ = raw.Control(readQueued)
			time.Sleep(time.Millisecond)
		}
	}()
	return func() {
		_ = file.SetReadDeadline(longAgo)
		<-done
		_ = raw.Control(readQueued)
		file.Close()
	}
}
