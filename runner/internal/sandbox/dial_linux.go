package sandbox

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// dial connects a socket that the keeper made inside the namespace. The filter does not apply to Retake.
func (s *seal) dial(ctx context.Context, port int) (net.Conn, error) {
	s.claim(ownPort{unix.IPPROTO_TCP, port})
	conn, err := s.dialAddress(ctx, requestSocket4, &unix.SockaddrInet4{Addr: ipv4Loopback.As4(), Port: port})
	if err == nil {
		return conn, nil
	}
	ipv6 := &unix.SockaddrInet6{Addr: netip.IPv6Loopback().As16(), Port: port}
	if conn, err := s.dialAddress(ctx, requestSocket6, ipv6); err == nil {
		return conn, nil
	}
	address := &net.TCPAddr{IP: ipv4Loopback.AsSlice(), Port: port}
	return nil, &net.OpError{Op: "dial", Net: "tcp", Addr: address, Err: err}
}

func (s *seal) dialAddress(ctx context.Context, request byte, address unix.Sockaddr) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	files, err := s.tree.ask([]byte{request})
	if err != nil {
		return nil, err
	}
	if len(files) != 1 {
		return nil, unix.EMFILE
	}
	socket := files[0]
	defer socket.Close()
	release := context.AfterFunc(ctx, func() { _ = socket.SetDeadline(longAgo) })
	defer release()
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	var outcome error
	finished := func(fd uintptr) bool {
		outcome = unix.Connect(int(fd), address) // called again, it reports how the attempt went
		return !errors.Is(outcome, unix.EINPROGRESS) && !errors.Is(outcome, unix.EALREADY)
	}
	if err := raw.Write(finished); err != nil {
		return nil, errors.Join(ctx.Err(), err)
	}
	if outcome != nil && !errors.Is(outcome, unix.EISCONN) {
		return nil, os.NewSyscallError("connect", outcome)
	}
	conn, err := net.FileConn(socket)
	if err == nil && conn.LocalAddr().String() == conn.RemoteAddr().String() {
		conn.Close() // the kernel chose the free port itself as the source, and connected the socket to itself
		return nil, os.NewSyscallError("connect", unix.ECONNREFUSED)
	}
	return conn, err
}
