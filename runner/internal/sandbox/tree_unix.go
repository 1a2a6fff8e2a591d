//go:build unix

package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A tree is an agent under its keeper: this program, executed again to start the agent, reap what it leaves and
// kill it all. The keeper does that as soon as its control socket closes, so it also works when Retake is killed.
type tree struct {
	keeper  *exec.Cmd
	control *net.UnixConn
	status  *os.File   // the keeper writes the agent's exit code here
	asking  sync.Mutex // pairs a request on control with its reply
}

var errNoKeeper = errors.New("start a process")

func startTree(c command, spec Spec) (*tree, error) {
	t, _, err := startKeeper(orders{command: c}, spec, &syscall.SysProcAttr{})
	return t, err
}

// startKeeper returns once the agent runs, with the descriptors that the keeper handed over.
func startKeeper(o orders, spec Spec, attributes *syscall.SysProcAttr) (*tree, []*os.File, error) {
	if !initialised {
		return nil, nil, errors.New("sandbox: Init was not called first in main or TestMain")
	}
	self, err := executable()
	if err != nil {
		return nil, nil, err
	}
	control, theirControl, err := socketPair()
	if err != nil {
		return nil, nil, err
	}
	status, theirStatus, err := os.Pipe()
	if err != nil {
		control.Close()
		theirControl.Close()
		return nil, nil, err
	}
	// In a session of its own, the keeper outlives a signal to Retake's process group.
	attributes.Setsid = true
	t := &tree{control: control, status: status, keeper: &exec.Cmd{
		Path: self, Args: []string{keeperName}, Env: []string{"GOMAXPROCS=1"},
		ExtraFiles: []*os.File{theirControl, theirStatus}, SysProcAttr: attributes,
	}}
	err = launch(t.keeper, spec)
	theirControl.Close()
	theirStatus.Close()
	if err != nil {
		t.close()
		return nil, nil, fmt.Errorf("%w: %w", errNoKeeper, err)
	}
	files, err := t.ask(o.encode())
	if err != nil {
		t.kill()
		_, _ = t.wait() // err says more
		t.close()
		return nil, nil, err
	}
	return t, files, nil
}

func socketPair() (*net.UnixConn, *os.File, error) {
	fds, err := rawSocketPair()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

// ask sends the keeper a request and reads the reply: the length of an error text, that text, and any descriptors.
func (t *tree) ask(request []byte) ([]*os.File, error) {
	t.asking.Lock()
	defer t.asking.Unlock()
	const gone = "the process that keeps the agent has ended: %w"
	if _, err := t.control.Write(request); err != nil {
		return nil, fmt.Errorf(gone, err)
	}
	header, rights := make([]byte, 4), make([]byte, unix.CmsgSpace(16*4))
	n, rightsLength, _, _, err := t.control.ReadMsgUnix(header, rights)
	if err == nil {
		_, err = io.ReadFull(t.control, header[n:])
	}
	if err != nil {
		return nil, fmt.Errorf(gone, err)
	}
	if text := make([]byte, binary.BigEndian.Uint32(header)); len(text) > 0 {
		if _, err := io.ReadFull(t.control, text); err != nil {
			return nil, fmt.Errorf(gone, err)
		}
		return nil, errors.New(string(text))
	}
	messages, err := unix.ParseSocketControlMessage(rights[:rightsLength])
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	var files []*os.File
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "sandbox"))
	}
	return files, err
}

// terminate and kill fail only when the keeper is gone already.
func (t *tree) terminate() { _, _ = t.control.Write([]byte{requestTerminate}) }
func (t *tree) kill()      { _ = t.control.CloseWrite() }

func (t *tree) wait() (int, error) {
	err := outputError(t.keeper.Wait())
	text, _ := io.ReadAll(t.status)
	code, unknown := strconv.Atoi(string(text))
	if unknown != nil { // the keeper itself was killed
		code = -1
	}
	return code, err
}

func (t *tree) close() {
	t.control.Close()
	t.status.Close()
}

// readable reports whether a read or an accept on conn would return at once.
func readable(conn syscall.Conn) (ready bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { ready = pollNow(fd)&unix.POLLIN != 0 }) // closed is not readable
	}
	return ready
}

// pollNow returns the state of fd. A seccomp descriptor shows POLLERR when a signal meets the poll.
func pollNow(fd uintptr) int16 {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	for range 100 {
		if _, err := unix.Poll(fds, 0); err == nil && fds[0].Revents != unix.POLLERR {
			break
		}
	}
	return fds[0].Revents
}
