package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// The order of the descriptors that buildSeal returns.
const (
	gatewayFD = iota
	captureFD
	dnsFD
	notifyFD
	firstWatchFD // one for each of watches, as far as the kernel has IPv6
)

const socketFlags = unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK

// buildSeal runs in a sealed keeper. It moves the calling thread into a new network namespace, furnishes that, and
// leaves the thread filtered and without capabilities. After an error the keeper exits, so nothing is closed here.
func buildSeal(mounts []string) ([]int, error) {
	if err := errors.Join(mountProc(), mountFiles(mounts)); err != nil {
		return nil, err
	}
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return nil, fmt.Errorf("make a network namespace: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return nil, fmt.Errorf("set up the loopback device: %w", err)
	}
	// Without this the agent could not bind port 80, even as root; that is all that is lost if it fails.
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	fds, err := openSockets()
	if err != nil {
		return nil, fmt.Errorf("open a socket: %w", err)
	}
	if err := dropCapabilities(); err != nil {
		return nil, fmt.Errorf("drop capabilities: %w", err)
	}
	if fds[notifyFD], err = installFilter(); err != nil {
		return nil, fmt.Errorf("install a seccomp filter: %w", err)
	}
	return fds, nil
}

// mountProc changes only the keeper's mount namespace: mounts made under a new user namespace never propagate out.
var mountProc = sync.OnceValue(func() error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	err := unix.Mount("proc", "/proc", "proc", flags, "")
	if err != nil && unix.Mount("proc", "/proc", "proc", flags|unix.MS_NOATIME, "") != nil { // atime must be as outside
		return fmt.Errorf("mount /proc: %w", err)
	}
	return nil
})

// mountFiles covers what is not covered yet. An earlier tree's cover is lost when the host replaces the file under it.
func mountFiles(mounts []string) error {
	for pair := range slices.Chunk(mounts, 2) {
		seen, err := os.Stat(pair[1])
		if err != nil {
			continue
		}
		if cover, err := os.Stat(pair[0]); err == nil && os.SameFile(cover, seen) {
			continue
		}
		if err := unix.Mount(pair[0], pair[1], "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("cover %s: %w", pair[1], err)
		}
	}
	return nil
}

// raiseLoopback brings lo up and makes every address local to it.
func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	const lo = 1 // its index in every new namespace
	device, own := attribute(unix.RTA_OIF, words(lo)), ownAddress.AsSlice()
	localRoute := func(family byte) []byte { // struct rtmsg
		return []byte{family, 0, 0, 0, unix.RT_TABLE_LOCAL, unix.RTPROT_BOOT, unix.RT_SCOPE_HOST, unix.RTN_LOCAL, 0, 0, 0, 0}
	}
	if err := netlink(fd, unix.RTM_SETLINK, 0, words(0, lo, unix.IFF_UP, unix.IFF_UP)); err != nil { // struct ifinfomsg
		return err
	}
	// With no address but 127.0.0.1, getaddrinfo would take the machine to have no IPv4.
	address := append([]byte{unix.AF_INET, 32, 0, unix.RT_SCOPE_UNIVERSE}, words(lo)...) // struct ifaddrmsg
	if err := netlink(fd, unix.RTM_NEWADDR, unix.NLM_F_CREATE, address, attribute(unix.IFA_LOCAL, own)); err != nil {
		return err
	}
	// This one only lets stray IPv6 packets be named, and the kernel may lack IPv6.
	_ = netlink(fd, unix.RTM_NEWROUTE, unix.NLM_F_CREATE, localRoute(unix.AF_INET6), device)
	return netlink(fd, unix.RTM_NEWROUTE, unix.NLM_F_CREATE, localRoute(unix.AF_INET), device, attribute(unix.RTA_PREFSRC, own))
}

// netlink sends one request and returns the kernel's verdict.
func netlink(fd int, kind, flags uint16, parts ...[]byte) error {
	body := slices.Concat(parts...)
	header := words(uint32(unix.SizeofNlMsghdr+len(body)), 0, 0, 0)
	binary.NativeEndian.PutUint16(header[4:], kind)
	binary.NativeEndian.PutUint16(header[6:], flags|unix.NLM_F_REQUEST|unix.NLM_F_ACK)
	if _, err := unix.Write(fd, append(header, body...)); err != nil {
		return err
	}
	answer := make([]byte, 512)
	if _, err := unix.Read(fd, answer); err != nil {
		return err
	}
	if code := int32(binary.NativeEndian.Uint32(answer[unix.SizeofNlMsghdr:])); code != 0 {
		return unix.Errno(-code)
	}
	return nil
}

// attribute makes a struct rtattr. The length of value must be a multiple of four.
func attribute(kind uint16, value []byte) []byte {
	header := binary.NativeEndian.AppendUint16(nil, uint16(unix.SizeofRtAttr+len(value)))
	return append(binary.NativeEndian.AppendUint16(header, kind), value...)
}

func words(values ...uint32) (out []byte) {
	for _, value := range values {
		out = binary.NativeEndian.AppendUint32(out, value)
	}
	return out
}

func openSockets() (fds []int, err error) {
	fds = make([]int, firstWatchFD)
	if fds[gatewayFD], err = listen(unix.AF_INET, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: gatewayPort}); err != nil {
		return nil, err
	}
	fds[captureFD], err = listen(unix.AF_INET6, &unix.SockaddrInet6{Port: capturePort}) // takes IPv4 too
	if errors.Is(err, unix.EAFNOSUPPORT) {
		fds[captureFD], err = listen(unix.AF_INET, &unix.SockaddrInet4{Port: capturePort})
	}
	if err != nil {
		return nil, err
	}
	if fds[dnsFD], err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|socketFlags, 0); err != nil {
		return nil, err
	}
	if err := errors.Join(
		unix.SetsockoptInt(fds[dnsFD], unix.IPPROTO_IP, unix.IP_PKTINFO, 1),
		unix.Bind(fds[dnsFD], &unix.SockaddrInet4{Port: dnsPort}),
	); err != nil {
		return nil, err
	}
	for _, w := range watches {
		fd, err := w.open()
		if errors.Is(err, unix.EAFNOSUPPORT) {
			break
		}
		if err != nil {
			return nil, err
		}
		fds = append(fds, fd)
	}
	return fds, nil
}

func listen(family int, address unix.Sockaddr) (int, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|socketFlags, 0)
	if err != nil {
		return 0, err
	}
	return fd, errors.Join(unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN))
}

// dropCapabilities leaves the calling thread with none, and with no way for a program that it starts to gain any.
func dropCapabilities() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // past the kernel's last
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData // emptying these empties the ambient set too
	return errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
	)
}
