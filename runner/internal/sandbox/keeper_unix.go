//go:build unix

package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	keeperName    = "retake-keeper"
	probeArgument = "retake-probe"
	controlFD     = 3
	statusFD      = 4
)

// After its orders, a keeper takes requests of one byte.
const (
	requestTerminate = 'T'
	requestSocket4   = '4'
	requestSocket6   = '6'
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

// orders tell a keeper what to run.
type orders struct {
	command
	sealed bool
	mounts []string // pairs: a file, and the path that it covers
}

// encode joins the strings with NUL, which none can hold, so that bytes that are not UTF-8 survive.
func (o orders) encode() []byte {
	fields := []string{strconv.FormatBool(o.sealed), o.path, o.dir}
	for _, list := range [][]string{o.argv, o.env, o.mounts} {
		fields = append(append(fields, strconv.Itoa(len(list))), list...)
	}
	return frame(strings.Join(fields, "\x00"))
}

func frame(text string) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(text))), text...)
}

func readOrders(control io.Reader) (orders, error) {
	header := make([]byte, 4)
	if _, err := io.ReadFull(control, header); err != nil {
		return orders{}, err
	}
	body := make([]byte, binary.BigEndian.Uint32(header))
	if _, err := io.ReadFull(control, body); err != nil {
		return orders{}, err
	}
	fields := strings.Split(string(body), "\x00")
	o := orders{sealed: fields[0] == "true", command: command{path: fields[1], dir: fields[2]}}
	fields = fields[3:]
	for _, list := range []*[]string{&o.argv, &o.env, &o.mounts} {
		n, err := strconv.Atoi(fields[0])
		if err != nil {
			return orders{}, err
		}
		*list, fields = fields[1:1+n], fields[1+n:]
	}
	return o, nil
}

// keep is the keeper's whole life.
func keep() {
	runtime.LockOSThread() // the agent inherits the capabilities and the filter of the thread that starts it
	unix.CloseOnExec(controlFD)
	unix.CloseOnExec(statusFD)
	withholdDescriptors()
	_ = unix.SetNonblock(controlFD, true) // so that a read holds no thread; it works either way
	control := os.NewFile(controlFD, "control")
	o, err := readOrders(control)
	if err != nil {
		return
	}
	fds, err := prepare(o)
	var agent int
	if err == nil {
		agent, err = startAgent(o)
	}
	if reply(err, fds...); err != nil {
		return
	}
	unix.Close(0) // a write to the agent's stdin must fail once the agent has closed it
	go obey(control, agent, o.sealed)

	code := -1
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if pid == agent {
			code = status.ExitStatus()
		}
		if pid == agent || err != nil && !errors.Is(err, unix.EINTR) {
			break
		}
	}
	if !o.sealed { // else the kernel does it, when the first process of the PID namespace exits
		_ = unix.Kill(-agent, unix.SIGKILL) // the group may be empty
		killOrphans()
	}
	_, _ = unix.Write(statusFD, []byte(strconv.Itoa(code))) // Retake may be gone
}

// withholdDescriptors keeps from the agent what the keeper inherited by accident: a socket of Retake's caller, or
// the uid_map of a parallel take, which package syscall opens without O_CLOEXEC.
func withholdDescriptors() {
	entries, _ := os.ReadDir("/dev/fd") // where it is missing they pass, as they would without Retake
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > statusFD {
			unix.CloseOnExec(fd)
		}
	}
}

func startAgent(c orders) (int, error) {
	pid, err := syscall.ForkExec(c.path, c.argv, &syscall.ProcAttr{
		Dir: c.dir, Env: c.env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	switch {
	case err == nil:
		return pid, nil
	case errors.Is(err, unix.ENOENT):
		return 0, fmt.Errorf("cannot run %s: its interpreter is missing; check its #! line, and that its lines do not end in CRLF", c.path)
	case errors.Is(err, unix.ENOEXEC):
		return 0, fmt.Errorf("cannot run %s: it is no program for this machine; give a script a #! line, or name its interpreter first", c.path)
	case errors.Is(err, unix.EACCES) && c.sealed && os.Geteuid() == 0:
		return 0, fmt.Errorf("cannot run %s in %s: sealed, root has no right to other users' files; run Retake as their owner", c.path, c.dir)
	case errors.Is(err, unix.E2BIG):
		return 0, fmt.Errorf("cannot run %s: its arguments or environment are too long; pass large input on stdin", c.path)
	}
	return 0, fmt.Errorf("cannot run %s: %w", c.path, err)
}

// reply answers Retake and closes fds. If Retake is gone, obey finds out.
func reply(err error, fds ...int) {
	var text string
	var rights []byte
	if err != nil {
		text = err.Error()
	} else if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	_ = unix.Sendmsg(controlFD, frame(text), rights, nil, 0)
	for _, fd := range fds {
		unix.Close(fd)
	}
}

// obey serves requests until the control socket closes, and then kills the agent, which ends keep.
func obey(control io.Reader, agent int, sealed bool) {
	everyone := -agent
	if sealed && os.Getpid() == 1 {
		everyone = -1 // the rest of the PID namespace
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
		case requestSocket4, requestSocket6:
			family := unix.AF_INET
			if request[0] == requestSocket6 {
				family = unix.AF_INET6
			}
			if fd, err := nonblockingSocket(family); err != nil {
				reply(err)
			} else {
				reply(nil, fd)
			}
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
