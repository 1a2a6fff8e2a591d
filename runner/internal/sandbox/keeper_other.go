//go:build unix && !linux

package sandbox

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func executable() (string, error) { return os.Executable() }

func rawSocketPair() ([2]int, error) {
	syscall.ForkLock.RLock() // no process may start before the descriptors are marked
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	return fds, err
}

func startInnerKeeper() (int, error) { return 0, errors.ErrUnsupported }

// These systems hand orphans to init, so the keeper can end no more than the agent's process group.
func prepare(orders) ([]int, error) { return nil, nil }
func killOrphans()                  {}
