package sandbox

import (
	"errors"
	"fmt"
	"os"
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
func buildSeal() ([]int, error) {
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
	fds[notifyFD], err = installFilter()
	if err != nil {
		return nil, fmt.Errorf("install a seccomp filter: %w", err)
	}
	return fds, nil
}

// mountProc changes only the keeper's mount namespace: mounts made under a new user namespace never propagate out.
var mountProc = sync.OnceValue(func() error {
	const flags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	err := unix.Mount("proc", "/proc", "proc", flags, "")
	if err == nil {
		return nil
	}
	// The kernel demands the atime setting of the /proc outside.
	if again := unix.Mount("proc", "/proc", "proc", flags|unix.MS_NOATIME, ""); again != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	return nil
})

func openSockets() (fds []int, err error) {
	fds = make([]int, firstWatchFD)
	fds[gatewayFD], err = listen(unix.AF_INET, &unix.SockaddrInet4{Addr: ipv4Loopback.As4(), Port: gatewayPort})
	if err != nil {
		return nil, err
	}
	fds[captureFD], err = listen(unix.AF_INET6, &unix.SockaddrInet6{Port: capturePort}) // takes IPv4 too
	if errors.Is(err, unix.EAFNOSUPPORT) {
		fds[captureFD], err = listen(unix.AF_INET, &unix.SockaddrInet4{Port: capturePort})
	}
	if err != nil {
		return nil, err
	}
	fds[dnsFD], err = unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|socketFlags, 0)
	if err != nil {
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
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) {
			break // past the kernel's last
		}
		if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData // emptying these empties the ambient set too
	return errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
	)
}
