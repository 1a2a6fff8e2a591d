package sandbox

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A connectionID tells the diverted connections apart, as both their ends see them.
type connectionID struct {
	client netip.AddrPort
	server netip.Addr
}

// A diversion is a connection on its way to the capture port.
type diversion struct {
	to     destination
	server net.Conn // the real other end, where it was needed to answer the connect call
}

// supervise answers the tree's filtered system calls until the returned function is called.
func (s *seal) supervise(file *os.File) (stop func()) {
	var answering sync.WaitGroup
	raw, _ := file.SyscallConn() // fails only for a nil file
	stopReading := readAll(file, func(notify int) {
		if c, err := receiveCall(notify); err == nil {
			answering.Go(func() {
				// Control keeps the descriptor open meanwhile. Once it is closed, nobody is left to answer.
				_ = raw.Control(func(fd uintptr) { c.answer(int(fd), s.carryOut(int(fd), c)) })
			})
		}
	})
	return func() {
		stopReading()
		answering.Wait()
	}
}

// carryOut returns the outcome of a call. What it cannot make sense of is left to the kernel, and if that opens a
// connection, a watcher names it.
func (s *seal) carryOut(notify int, c *call) error {
	s.calls.RLock()
	defer s.calls.RUnlock()
	if s.sockets != nil && c.number != unix.SYS_LISTEN {
		if path := c.unixPath(); path != "" {
			return s.carryOutUnix(notify, c, path)
		}
	}
	if s.disconnected {
		return errProceed
	}
	var target netip.AddrPort
	if c.number != unix.SYS_LISTEN {
		target = c.target()
		if !target.IsValid() {
			return errProceed
		}
	}
	socket, err := c.socket(notify)
	if err != nil {
		return errProceed
	}
	defer unix.Close(socket)
	switch c.number {
	case unix.SYS_CONNECT:
		return s.connect(socket, target)
	case unix.SYS_BIND:
		if target.Port() != 0 {
			s.claim(ownPort{protocolOf(socket), int(target.Port())})
			return errProceed
		}
		return s.claimAfter(socket, unix.Bind(socket, socketAddress(target)))
	default:
		if !localAddress(socket).IsValid() {
			return errProceed
		}
		return s.claimAfter(socket, unix.Listen(socket, int(int32(c.address)))) // the second argument is the backlog
	}
}

// claimAfter notes the port that the kernel chose in a call that Retake made for the tree.
func (s *seal) claimAfter(socket int, outcome error) error {
	if outcome == nil {
		s.claim(ownPort{protocolOf(socket), int(localAddress(socket).Port())})
	}
	return outcome
}

func protocolOf(socket int) int {
	if kind, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE); kind == unix.SOCK_STREAM {
		return unix.IPPROTO_TCP
	}
	return unix.IPPROTO_UDP
}

// connect connects a fresh TCP socket to the capture port in place of target, unless target is in the namespace.
func (s *seal) connect(socket int, target netip.AddrPort) error {
	info, err := unix.GetsockoptTCPInfo(socket, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil || info.State != unix.BPF_TCP_CLOSE || target.Port() == 0 {
		return errProceed
	}
	d := diversion{to: s.names.destination(target)}
	if isLocal(target.Addr()) {
		if d.to.port == gatewayPort || s.owns(ownPort{unix.IPPROTO_TCP, d.to.port}) {
			return errProceed
		}
		d.server, err = s.tryLocal(d.to)
		if err != nil {
			return err
		}
	}

	via := captureAddress(target.Addr())
	s.mu.Lock() // acceptDiverted must not look before the entry is there
	defer s.mu.Unlock()
	err = unix.Connect(socket, socketAddress(netip.AddrPortFrom(via, capturePort)))
	if err == nil || errors.Is(err, unix.EINPROGRESS) {
		s.diverted[connectionID{localAddress(socket), via.Unmap()}] = d
	} else if d.server != nil {
		d.server.Close()
	}
	return err
}

// tryLocal refuses a connection to a loopback port outside the take on which nothing would answer: programs try a
// local port to learn whether a server is up. It returns the connection to a real server, if it made one.
func (s *seal) tryLocal(to destination) (net.Conn, error) {
	r := s.router
	if _, allowed := r.allowed(to); allowed || r.spec.Open {
		server, err := to.dial(r.ctx)
		if err != nil {
			return nil, unix.ECONNREFUSED
		}
		return server, nil
	}
	if r.spec.Local != nil && !r.spec.Local(to.port) {
		r.reportLater(to, false, whyClosedPort)
		return nil, unix.ECONNREFUSED
	}
	return nil, nil
}

// captureAddress is the address at which a connection to target reaches the capture port. Every IPv4 address is
// local, so the peer's address stays what the client asked for.
func captureAddress(target netip.Addr) netip.Addr {
	switch {
	case !target.Unmap().Is4():
		return netip.IPv6Loopback()
	case !target.Unmap().IsUnspecified():
		return target
	case target.Is4():
		return ipv4Loopback
	}
	return netip.AddrFrom16(ipv4Loopback.As16())
}

// acceptDiverted routes a connection that arrived at the capture port to where it was meant to go.
func (s *seal) acceptDiverted(conn net.Conn) {
	client := conn.RemoteAddr().(*net.TCPAddr).AddrPort()
	server := conn.LocalAddr().(*net.TCPAddr).AddrPort()
	id := connectionID{netip.AddrPortFrom(client.Addr().Unmap(), client.Port()), server.Addr().Unmap()}
	// The lookup may have to wait for a connect that needs room in the listener's queue.
	s.lookups.Add(1)
	s.router.spawn(func() {
		s.mu.Lock()
		d, ok := s.diverted[id]
		delete(s.diverted, id)
		s.mu.Unlock()
		s.lookups.Done()
		if !ok {
			d.to = s.names.destination(server)
		}
		s.router.route(s.router.newStream(conn, d.to), d.server)
	})
}
