package sandbox

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// systemSockets are where the C library looks, unasked, for name services and the system log.
// A program does not mean to call them, and does without them.
var systemSockets = []string{"/run/nscd/", "/var/run/nscd/", "/run/systemd/", "/run/dbus/", "/var/lib/sss/", "/dev/log"}

// unixPath returns the path of the Unix socket that the call names, as its thread would resolve it.
// It is empty for any other address. An abstract socket belongs to the network namespace, and has no path.
func (c *call) unixPath() string {
	raw := c.readAddress(make([]byte, unix.SizeofSockaddrUnix))
	if len(raw) < 3 || binary.NativeEndian.Uint16(raw) != unix.AF_UNIX || raw[2] == 0 {
		return ""
	}
	name, _, _ := bytes.Cut(raw[2:], []byte{0})
	path := string(name)
	if !filepath.IsAbs(path) {
		dir, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", c.thread)) // the thread may have been killed
		path = dir + "/" + path
	}
	if whole, ok := c.resolve(path); ok {
		return whole
	}
	if dir, ok := c.resolve(filepath.Dir(path)); ok {
		return filepath.Join(dir, filepath.Base(path))
	}
	return filepath.Clean(path)
}

// resolve follows the links of an absolute path in the file system that the call's thread sees.
func (c *call) resolve(path string) (string, bool) {
	root, err := openFolder(fmt.Sprintf("/proc/%d/root", c.thread))
	if err != nil {
		return "", false
	}
	defer unix.Close(root)
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT}
	fd, err := unix.Openat2(root, path, how)
	if err != nil {
		return "", false
	}
	defer unix.Close(fd)
	resolved, err := os.Readlink(descriptorPath(fd))
	return resolved, err == nil
}

// carryOutUnix returns the outcome of a bind or a connect that names a Unix socket, in a View.
func (s *seal) carryOutUnix(notify int, c *call, path string) error {
	s.mu.Lock()
	if c.number == unix.SYS_BIND {
		s.sockets[path] = true
	}
	own := s.sockets[path]
	s.mu.Unlock()
	if own || !isOutsideService(path) {
		return errProceed
	}
	if s.disconnected || !s.router.agentStarted.Load() {
		return unix.ECONNREFUSED
	}
	live := s.router.spec.Open
	s.router.report(destination{host: path}, live, whyUnixSocket)
	if !live {
		return unix.ECONNREFUSED
	}
	// The View may hide the socket, so this process connects in the program's place.
	socket, err := c.socket(notify)
	if err != nil {
		return errProceed
	}
	defer unix.Close(socket)
	return unix.Connect(socket, &unix.SockaddrUnix{Name: path})
}

// isOutsideService reports whether path is a socket in this process's own file system, and not one of the system's.
func isOutsideService(path string) bool {
	if slices.ContainsFunc(systemSockets, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}
