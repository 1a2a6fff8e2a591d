//go:build unix

package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A keeper is this program, executed again to start, reap and kill one process tree at a time.
type keeper struct {
	process *exec.Cmd     // nil for the child of another keeper
	inbox   *net.UnixConn // the keeper exits when this closes
	kind    keeperKind
}

// keeperKind says in which namespaces a keeper runs.
type keeperKind string

const (
	plainKeeper  keeperKind = ""       // those of its parent
	sealedKeeper keeperKind = "sealed" // its own, as the same user
	nobodyKeeper keeperKind = "nobody" // its own, in which root appears as the user nobody
)

var keeperEnvironment = []string{"GOMAXPROCS=2"}

// errNoKeeper means that no agent was started, since no keeper took the job.
var errNoKeeper = errors.New("start a process")

func newKeeper(kind keeperKind, attributes syscall.SysProcAttr) (*keeper, error) {
	if !initialised {
		return nil, errors.New("sandbox: Init was not called first in main or TestMain")
	}
	self, err := executable()
	if err != nil {
		return nil, err
	}
	inbox, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	// In a session of its own, the keeper outlives a signal to Retake's process group.
	attributes.Setsid = true
	process := &exec.Cmd{
		Path: self, Args: []string{keeperName}, Env: keeperEnvironment,
		ExtraFiles: []*os.File{theirs}, SysProcAttr: &attributes,
	}
	if err := process.Start(); err != nil {
		inbox.Close()
		return nil, fmt.Errorf("%w: %w", errNoKeeper, err)
	}
	return &keeper{process, inbox, kind}, nil
}

// send gives the keeper copies of a tree's files. Once it returns, Retake may close its own.
func (k *keeper) send(files []*os.File) error {
	defer runtime.KeepAlive(files)
	var fds []int
	for _, file := range files {
		fds = append(fds, int(file.Fd())) // which also makes them block, as programs expect
	}
	receipt := []byte{0}
	_, _, err := k.inbox.WriteMsgUnix(receipt, unix.UnixRights(fds...), nil)
	if err == nil {
		_, err = k.inbox.Read(receipt)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errNoKeeper, err)
	}
	return nil
}

// dismiss ends a keeper whose tree has ended or has been told to.
func (k *keeper) dismiss() {
	k.inbox.Close()
	if k.process != nil {
		_ = k.process.Wait() // how it ended says nothing of the agent
	}
}

// Keepers holds helper processes between one tree and the next, since starting one costs more than the rest of a
// short take. A keeper comes back only once nothing of its tree is left, and a sealed tree always gets a new network.
// The zero value is ready, and nil holds none. It is safe for concurrent use.
type Keepers struct {
	mu     sync.Mutex
	idle   []*keeper
	closed bool
}

func (ks *Keepers) take(kind keeperKind) *keeper {
	if ks == nil {
		return nil
	}
	ks.mu.Lock()
	defer ks.mu.Unlock()
	for i, k := range ks.idle {
		if k.kind == kind {
			ks.idle = append(ks.idle[:i], ks.idle[i+1:]...)
			return k
		}
	}
	return nil
}

func (ks *Keepers) put(k *keeper) {
	if ks == nil {
		k.dismiss()
		return
	}
	ks.mu.Lock()
	defer ks.mu.Unlock()
	if ks.closed {
		k.dismiss()
		return
	}
	ks.idle = append(ks.idle, k)
}

// Close ends the idle keepers. One that is at work ends with its tree.
func (ks *Keepers) Close() {
	ks.mu.Lock()
	defer ks.mu.Unlock()
	var all sync.WaitGroup
	for _, k := range ks.idle {
		all.Go(k.dismiss)
	}
	all.Wait()
	ks.idle = nil
	ks.closed = true
}
