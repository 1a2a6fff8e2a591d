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
	stops  []func() // in the order in which drain calls them

	lookups  sync.WaitGroup // accepted connections that have yet to find their diversion
	mu       sync.Mutex
	own      map[ownPort]bool
	diverted map[connectionID]diversion
}

// An ownPort is one that the tree has bound. Traffic to it on loopback is left alone.
type ownPort struct{ protocol, port int }

func startSealed(spec Spec, r *router) (*tree, network, error) {
	c, err := newCommand(spec, SealedGateway, "")
	if err != nil {
		return nil, nil, err
	}
	mounts, err := covers(spec.CA, c.bundle)
	if err != nil {
		return nil, nil, err
	}
	t, files, err := startKept(orders{command: c, sealed: true, mounts: mounts}, spec, sealedKeeper())
	if errors.Is(err, errNoKeeper) {
		err = sealError(err)
	}
	if err != nil {
		return nil, nil, err
	}
	r.bundle = c.bundle
	r.gateway = destination{host: "127.0.0.1", port: gatewayPort, gateway: true}
	s := &seal{
		router: r, tree: t, names: newNameTable(),
		own: map[ownPort]bool{}, diverted: map[connectionID]diversion{},
	}
	if err := s.attach(files); err != nil {
		t.kill()
		_, _ = t.wait() // err says more
		s.drain()
		t.close()
		return nil, nil, fmt.Errorf("take over the agent's network: %w", err)
	}
	return t, s, nil
}

// sealedKeeper starts a keeper in namespaces of its own, as the same user, with the rights to furnish them.
func sealedKeeper() syscall.SysProcAttr {
	uid := os.Geteuid()
	gid := os.Getegid()
	return syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP,
		},
	}
}

// attach serves the descriptors that buildSeal made, and takes them over whether or not it succeeds.
func (s *seal) attach(files []*os.File) error {
	if len(files) < firstWatchFD {
		for _, file := range files {
			file.Close()
		}
		return errors.New("too many open files; raise \"ulimit -n\" or lower --jobs")
	}
	s.stops = append(s.stops, s.supervise(files[notifyFD]), readAll(files[dnsFD], s.answerQuery))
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
			failed = err
			continue
		}
		s.stops = append(s.stops, acceptAll(listener.(*net.TCPListener), accept))
	}
	return failed
}

func (s *seal) drain() {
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
