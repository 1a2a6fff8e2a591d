//go:build unix

package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A tree is an agent under a keeper, which starts it, reaps what it leaves and kills it all. The keeper does that
// as soon as the control socket closes, so it also works when Retake is killed.
type tree struct {
	keepers *Keepers
	keeper  *keeper
	streams streams
	control *net.UnixConn
	status  *os.File
	asking  sync.Mutex // pairs a request on control with its reply
}

func startTree(c command, spec Spec) (*tree, error) {
	t, _, err := startKept(orders{command: c}, spec, func() (*keeper, error) {
		return newKeeper(plainKeeper, syscall.SysProcAttr{})
	})
	return t, err
}

// startKept returns once the agent runs, with the descriptors that its keeper handed over. It calls newKeeper
// if none is idle.
func startKept(o orders, spec Spec, newKeeper func() (*keeper, error)) (*tree, []*os.File, error) {
	if k := spec.Keepers.take(o.kind); k != nil {
		// It may have been killed while it waited.
		if t, files, err := k.begin(o, spec); !errors.Is(err, errNoKeeper) {
			return t, files, err
		}
	}
	k, err := newKeeper()
	if err != nil {
		return nil, nil, err
	}
	return k.begin(o, spec)
}

// begin has the keeper start a tree. After an error the keeper has exited.
func (k *keeper) begin(o orders, spec Spec) (*tree, []*os.File, error) {
	t := &tree{keepers: spec.Keepers, keeper: k}
	var files []*os.File
	err := t.connect(spec)
	if err == nil {
		files, err = t.ask(o.encode())
	}
	if err != nil {
		t.close()
		k.dismiss()
		return nil, nil, err
	}
	t.streams.start()
	return t, files, nil
}

// connect opens the tree's streams, control socket and status pipe, and sends the keeper its ends of them.
func (t *tree) connect(spec Spec) error {
	theirs := make([]*os.File, treeFDs)
	defer func() {
		for _, file := range theirs[controlFD:] {
			file.Close()
		}
	}()
	err := t.streams.open(spec)
	copy(theirs, t.streams.theirs[:])
	if err == nil {
		t.control, theirs[controlFD], err = socketPair()
	}
	if err == nil {
		t.status, theirs[statusFD], err = os.Pipe()
	}
	if err != nil {
		return err
	}
	return t.keeper.send(theirs)
}

func socketPair() (*net.UnixConn, *os.File, error) {
	fds, err := rawSocketPair()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "control")
	ours, err := unixConn(os.NewFile(uintptr(fds[0]), "control"))
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// unixConn turns a Unix socket's file into a connection, and closes the file.
func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

// ask sends the keeper a request and reads the reply: the length of an error text, that text, and any descriptors.
func (t *tree) ask(request []byte) ([]*os.File, error) {
	t.asking.Lock()
	defer t.asking.Unlock()
	const gone = "the process that keeps the agent has ended: %w"
	if _, err := t.control.Write(request); err != nil {
		return nil, fmt.Errorf(gone, err)
	}
	header := make([]byte, 4)
	rights := rightsSpace()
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
	fds, err := parseRights(rights[:rightsLength])
	var files []*os.File
	for _, fd := range fds {
		files = append(files, os.NewFile(uintptr(fd), "sandbox"))
	}
	return files, err
}

// terminate and kill fail only when the tree has ended already.
func (t *tree) terminate() { _, _ = t.control.Write([]byte{requestTerminate}) }
func (t *tree) kill()      { _ = t.control.CloseWrite() }

func (t *tree) wait() (int, error) {
	text, _ := io.ReadAll(t.status)
	code, unknown := strconv.Atoi(string(text))
	if unknown != nil { // the keeper itself was killed
		code = -1
		t.keeper.dismiss()
	} else {
		t.keepers.put(t.keeper)
	}
	return code, t.streams.wait()
}

func (t *tree) close() {
	if t.control != nil {
		t.control.Close()
	}
	t.status.Close()
	t.streams.close()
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
