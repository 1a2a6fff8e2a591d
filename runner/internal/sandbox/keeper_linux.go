package sandbox

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// executable names this program even if its file has since been replaced or removed.
func executable() (string, error) { return "/proc/self/exe", nil }

func rawSocketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// prepare readies the keeper to start the agent, and returns the descriptors that Retake needs.
func prepare(o orders) ([]int, error) {
	if o.sealed() {
		return prepareSealed(o)
	}
	// Orphans, daemons included, become the keeper's children. Without this the process group still ends.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	return nil, nil
}

// prepareSealed returns the storage of the View, if there is one, and then the descriptors of the seal.
func prepareSealed(o orders) ([]int, error) {
	// These mounts are the keeper's own, and last from one tree to the next.
	if err := errors.Join(mountProc(), mountFiles(o.covers)); err != nil {
		return nil, sealError(err)
	}
	var fds []int
	if len(o.view) > 0 {
		storage, err := buildView(o.view)
		if err != nil {
			return nil, err
		}
		fds = append(fds, storage)
	}
	sealFDs, err := buildSeal()
	if err != nil {
		return nil, sealError(err)
	}
	return append(fds, sealFDs...), nil
}

// killOrphans kills the keeper's children, then theirs as they are handed up, until none is left that it may kill.
func killOrphans() {
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if pid != 0 {
			continue
		}
		killed := false
		for _, child := range children() {
			if err := unix.Kill(child, unix.SIGKILL); err == nil {
				killed = true
			}
		}
		if !killed {
			return
		}
		_, _ = unix.Wait4(-1, nil, 0, nil) // the next round sees any error again
	}
}

func children() (pids []int) {
	entries, _ := os.ReadDir("/proc") // without /proc there are none to find
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && parentOf(pid) == os.Getpid() {
			pids = append(pids, pid)
		}
	}
	return pids
}
