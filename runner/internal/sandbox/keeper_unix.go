//go:build unix

package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	keeperName    = "retake-keeper"
	probeArgument = "retake-probe"
	// inboxFD is the socket on which a keeper is sent its next tree.
	inboxFD = 3
)

var initialised bool

// Init must be the first call in main and in TestMain. In a re-executed helper it never returns.
func Init() {
	if len(os.Args) == 1 && os.Args[0] == keeperName {
		keep()
		syscall.Exit(0) // os.Exit would run the hooks of a build with -race or -cover
	}
	if len(os.Args) == 2 && os.Args[0] == "/proc/self/exe" && os.Args[1] == probeArgument {
		syscall.Exit(probeFromInside())
	}
	initialised = true
}

// probeFromInside is the agent that Probe seals. It needs DNS and a diverted connection to work.
func probeFromInside() (exitCode int) {
	response, err := http.Get("http://probe.test/")
	if err != nil {
		fmt.Fprint(os.Stderr, err)
		return 1
	}
	response.Body.Close()
	return 0
}

// keep is a keeper's main function. It runs one process tree after another, until its inbox closes or a tree
// cannot be started.
func keep() {
	runtime.LockOSThread() // so that no tree gets the main thread, which cannot end
	unix.CloseOnExec(inboxFD)
	withholdDescriptors()
	kept := make(chan bool)
	for {
		fds := nextTree()
		if len(fds) != treeFDs {
			return
		}
		go func() {
			// The agent inherits this thread's network, capabilities and filter. They end with the thread.
			runtime.LockOSThread()
			kept <- keepTree(fds)
		}()
		if ok := <-kept; !ok {
			return
		}
	}
}

// nextTree waits for the descriptors of a tree. It returns nothing once Retake has closed the inbox, or is gone.
func nextTree() []int {
	rights := rightsSpace()
	for {
		_, n, _, _, err := unix.Recvmsg(inboxFD, make([]byte, 1), rights, 0)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		fds, _ := parseRights(rights[:n])
		for _, fd := range fds {
			unix.CloseOnExec(fd)
		}
		if len(fds) == treeFDs {
			_ = unix.Sendmsg(inboxFD, []byte{0}, nil, nil, 0) // the receipt; if Retake is gone, so are the orders
		}
		return fds
	}
}

// keepTree runs one tree to its end. After a failure the keeper exits, so nothing is closed then.
func keepTree(fds []int) (ok bool) {
	control := os.NewFile(uintptr(fds[controlFD]), "control")
	defer control.Close()
	o, err := readOrders(control)
	if err != nil {
		return false
	}
	theirs, err := prepare(o)
	var agent int
	if err == nil && !o.holdsOnly {
		agent, err = startAgent(o, fds)
	}
	reply(fds[controlFD], err, theirs...)
	if err != nil {
		return false
	}
	closeAll(fds[:controlFD]) // the agent's streams must end when the tree has closed them
	everyone := -agent
	if o.sealed() && os.Getpid() == 1 {
		everyone = -1 // the rest of the PID namespace
	}
	finish := func(code int) {
		_ = unix.Kill(everyone, unix.SIGKILL) // there may be nobody
		killOrphans()
		_, _ = unix.Write(fds[statusFD], []byte(strconv.Itoa(code))) // Retake may be gone
		unix.Close(fds[statusFD])
	}
	if o.holdsOnly {
		obey(control, everyone)
		finish(0)
		return true
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		finish(exitCode(agent))
		_ = unix.Shutdown(fds[controlFD], unix.SHUT_RDWR) // ends obey
	}()
	obey(control, everyone)
	<-ended
	return true
}

// exitCode waits for the agent, and reaps the orphans that end before it. A signal gives -1.
func exitCode(agent int) int {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case pid == agent:
			return status.ExitStatus()
		case err != nil && !errors.Is(err, unix.EINTR):
			return -1
		}
	}
}

// withholdDescriptors keeps from the agent what the keeper inherited by accident: a socket of Retake's caller, or
// the uid_map of a parallel take, which package syscall opens without O_CLOEXEC.
func withholdDescriptors() {
	entries, _ := os.ReadDir("/dev/fd") // where it is missing they pass, as they would without Retake
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > inboxFD {
			unix.CloseOnExec(fd)
		}
	}
}

func startAgent(o orders, fds []int) (int, error) {
	if o.path == "" {
		if err := o.find(); err != nil {
			return 0, err
		}
	}
	streams := []uintptr{uintptr(fds[stdinFD]), uintptr(fds[stdoutFD]), uintptr(fds[stderrFD])}
	pid, err := syscall.ForkExec(o.path, o.argv, &syscall.ProcAttr{
		Dir: o.dir, Env: o.env, Files: streams, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return 0, o.explain(err)
	}
	return pid, nil
}

// explain words the failure to start a program, with its likely fix.
func (o orders) explain(err error) error {
	var cause string
	switch {
	case errors.Is(err, unix.ENOENT):
		cause = "its interpreter is missing; check its #! line, and that its lines do not end in CRLF"
	case errors.Is(err, unix.ENOEXEC):
		cause = "it is no program for this machine; give a script a #! line, or name its interpreter first"
	case errors.Is(err, unix.E2BIG):
		cause = "its arguments or environment are too long; pass large input on stdin"
	case errors.Is(err, unix.EACCES) && o.sealed() && os.Geteuid() == 0:
		cause = "sealed, root has no right to other users' files; run Retake as their owner"
		return fmt.Errorf("cannot run %s in %s: %s", o.path, o.dir, cause)
	default:
		return fmt.Errorf("cannot run %s: %w", o.path, err)
	}
	return fmt.Errorf("cannot run %s: %s", o.path, cause)
}

// reply answers Retake and closes fds. If Retake is gone, obey finds out.
func reply(control int, err error, fds ...int) {
	var text string
	var rights []byte
	if err != nil {
		text = err.Error()
	} else if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	_ = unix.Sendmsg(control, frame(text), rights, nil, 0)
	closeAll(fds)
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

// obey serves requests until the control socket closes, and then kills everyone.
func obey(control *os.File, everyone int) {
	replyWith := func(fd int, err error) {
		if err != nil {
			reply(int(control.Fd()), err)
		} else {
			reply(int(control.Fd()), nil, fd)
		}
	}
	request := make([]byte, 1)
	for {
		if _, err := io.ReadFull(control, request); err != nil {
			_ = unix.Kill(everyone, unix.SIGKILL) // they may have exited
			return
		}
		switch request[0] {
		case requestTerminate:
			_ = unix.Kill(everyone, unix.SIGTERM)
		case requestSocket4:
			replyWith(nonblockingSocket(unix.AF_INET))
		case requestSocket6:
			replyWith(nonblockingSocket(unix.AF_INET6))
		case requestKeeper:
			replyWith(startInnerKeeper())
		}
	}
}

func nonblockingSocket(family int) (int, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	if err != nil {
		return 0, err
	}
	return fd, unix.SetNonblock(fd, true)
}
