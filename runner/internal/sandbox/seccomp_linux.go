package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// installFilter makes the connect, bind and listen calls of this thread and of its descendants wait for an answer
// on the returned descriptor. The filter is a means of capture, not of containment: a call that escapes it is
// still inside the namespace.
func installFilter() (int, error) {
	arch, ok := map[string]uint32{
		"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64,
	}[runtime.GOARCH]
	if !ok {
		return 0, errors.New("there is none for " + runtime.GOARCH)
	}
	const (
		load  = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		equal = unix.BPF_JMP | unix.BPF_JEQ
		give  = unix.BPF_RET
	)
	filter := []unix.SockFilter{
		{Code: load, K: 4}, // seccomp_data.arch
		{Code: equal, K: arch, Jf: 5},
		{Code: load, K: 0}, // seccomp_data.nr
		{Code: equal, K: unix.SYS_CONNECT, Jt: 4},
		{Code: equal, K: unix.SYS_BIND, Jt: 3},
		{Code: equal, K: unix.SYS_LISTEN, Jt: 2},
		{Code: equal, K: unix.SYS_IO_URING_SETUP, Jt: 2},
		{Code: give, K: unix.SECCOMP_RET_ALLOW},
		{Code: give, K: unix.SECCOMP_RET_USER_NOTIF},
		// io_uring connects unseen. Its users fall back to plain calls, as they must under Docker.
		{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	install := func(flags uintptr) (uintptr, unix.Errno) {
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
			uintptr(unsafe.Pointer(&program)))
		return fd, errno
	}
	// From Linux 5.19 on, a signal need not interrupt a call that Retake has begun to answer.
	fd, errno := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL {
		fd, errno = install(0)
	}
	switch errno {
	case 0:
		return int(fd), unix.SetNonblock(int(fd), true)
	case unix.EBUSY:
		return 0, errors.New("another program already supervises this one's system calls")
	}
	return 0, errno
}

// A call is a system call that waits for its answer: struct seccomp_notif.
type call struct {
	id         uint64
	thread     uint32
	_          uint32
	number     int32
	_          uint32
	_          uint64
	fd         uint64
	address    uint64
	addressLen uint64
	_          [3]uint64
}

// errProceed answers a call by letting the kernel carry it out.
var errProceed = errors.New("proceed")

func ioctl(fd int, request uintptr, argument unsafe.Pointer) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument)); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}

// receiveCall blocks unless notify was just seen to be readable.
func receiveCall(notify int) (*call, error) {
	c := new(call)
	return c, ioctl(notify, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(c))
}

// answer ends the call with outcome: nil, an Errno or errProceed.
func (c *call) answer(notify int, outcome error) {
	response := struct { // struct seccomp_notif_resp
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id}
	if errno, ok := errors.AsType[unix.Errno](outcome); ok {
		response.errno = -int32(errno)
	} else if outcome != nil {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	_ = ioctl(notify, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // the caller may have been killed
}

// readAddress copies the call's address argument into buffer, and returns the part that it filled.
func (c *call) readAddress(buffer []byte) []byte {
	length := min(int(uint32(c.addressLen)), len(buffer))
	local := []unix.Iovec{{Base: &buffer[0]}}
	local[0].SetLen(length)
	remote := []unix.RemoteIovec{{Base: uintptr(c.address), Len: length}}
	n, err := unix.ProcessVMReadv(int(c.thread), local, remote, 0)
	if err != nil {
		return nil
	}
	return buffer[:n]
}

// target returns the call's address argument. It is invalid for anything but an IP address.
func (c *call) target() netip.AddrPort {
	raw := c.readAddress(make([]byte, unix.SizeofSockaddrInet6))
	if len(raw) < unix.SizeofSockaddrInet4 {
		return netip.AddrPort{}
	}
	const inet6WithoutScope = 24
	family := binary.NativeEndian.Uint16(raw)
	port := binary.BigEndian.Uint16(raw[2:])
	switch {
	case family == unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port)
	case family == unix.AF_INET6 && len(raw) >= inet6WithoutScope:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])), port)
	}
	return netip.AddrPort{}
}

// socket returns Retake's own descriptor for the socket that the call is about.
func (c *call) socket(notify int) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.thread))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "\nTgid:\t")
	text, _, _ := strings.Cut(rest, "\n")
	pid, err := strconv.Atoi(text)
	if err != nil {
		return 0, err
	}
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(process)
	// If the call still waits, its thread has not died and left the number to another process.
	if err := ioctl(notify, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)); err != nil {
		return 0, err
	}
	return unix.PidfdGetfd(process, int(int32(c.fd)), 0)
}

func socketAddress(a netip.AddrPort) unix.Sockaddr {
	if a.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}

// localAddress is invalid for a socket that is not an IP socket.
func localAddress(socket int) netip.AddrPort {
	switch address, _ := unix.Getsockname(socket); a := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr).Unmap(), uint16(a.Port))
	}
	return netip.AddrPort{}
}
