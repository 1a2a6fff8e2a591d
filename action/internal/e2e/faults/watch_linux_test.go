package faults

import (
	endian "encoding/binary"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// changes are what happens to the files in the folders that a checkout has.
type changes struct {
	events *os.File
	seen   int
}

func (p *project) watch() *changes {
	fd := must(unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK))
	must(0, fs.WalkDir(os.DirFS(p.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_, err = unix.InotifyAddWatch(fd, p.path(name), unix.IN_CREATE|unix.IN_MODIFY|unix.IN_MOVED_TO)
		}
		return err
	}))
	return &changes{events: os.NewFile(uintptr(fd), "inotify")}
}

// await returns at the nth change, or after the longest wait.
func (c *changes) await(n int, longest time.Duration) {
	must(0, c.events.SetReadDeadline(time.Now().Add(longest)))
	for buffer := make([]byte, 64<<10); c.seen < n; {
		size, err := c.events.Read(buffer)
		if err != nil {
			return
		}
		for at := 0; at < size; c.seen++ {
			at += unix.SizeofInotifyEvent + int(endian.NativeEndian.Uint32(buffer[at+12:]))
		}
	}
}

// count ends the watch, and returns the number of changes, or 1 for none.
func (c *changes) count() int {
	defer c.events.Close()
	c.await(always, 20*time.Millisecond)
	return max(1, c.seen)
}
