// Package tempdir makes temporary folders that do not pile up: if a process is killed before it can remove its own,
// a later one does.
//
// Beside each folder is a file, which its maker locks before the folder exists and holds until it is gone. The system
// ends a lock with its process, so a folder whose lock is free has been abandoned.
package tempdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

const (
	prefix     = "retake-"
	lockSuffix = ".in-use"
)

// A Dir is a temporary folder. It is safe from other processes for as long as the value is kept.
type Dir struct {
	// Path is absolute.
	Path string
	lock *flock.Flock
}

// swept holds the parents that this process has cleared of abandoned folders.
var swept sync.Map

// Make makes a folder in parent, with its purpose in its name. The first call for a parent also removes the folders
// that were abandoned there.
func Make(parent, purpose string) (*Dir, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	_, wasSwept := swept.LoadOrStore(parent, true)
	if !wasSwept {
		sweep(parent)
	}
	file, err := os.CreateTemp(parent, prefix+purpose+"-*"+lockSuffix)
	if err != nil {
		return nil, err
	}
	_ = file.Close() // it is empty
	d := at(file.Name())
	if err := d.lock.Lock(); err != nil {
		// This file system has no locks. Without the file, no other process removes the folder.
		d.release()
	}
	if err := os.Mkdir(d.Path, 0o700); err != nil {
		d.release()
		return nil, err
	}
	return d, nil
}

// at returns the Dir that a lock file stands for, without locking it.
func at(lockFile string) *Dir {
	return &Dir{Path: strings.TrimSuffix(lockFile, lockSuffix), lock: flock.New(lockFile, flock.SetFlag(os.O_RDWR))}
}

// LockFile returns the path of the file beside the folder.
func (d *Dir) LockFile() string { return d.lock.Path() }

// Remove removes the folder. What it cannot remove is left for a later process. d may be nil.
func (d *Dir) Remove() error {
	if d == nil {
		return nil
	}
	if err := removeTree(d.Path); err != nil {
		_ = d.lock.Unlock()
		return err
	}
	d.release()
	return nil
}

// release gives up the lock, and removes its file.
func (d *Dir) release() {
	_ = d.lock.Unlock()
	_ = os.Remove(d.LockFile()) // an empty file that stays does no harm
}

// sweep removes the abandoned folders in parent that are this user's.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent) // what cannot be listed stays
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) || !strings.HasSuffix(entry.Name(), lockSuffix) {
			continue
		}
		d := at(filepath.Join(parent, entry.Name()))
		// While there is no folder, its maker may have yet to take the lock.
		if !isOwn(d.Path, fs.ModeDir) || !isOwn(d.LockFile(), 0) {
			continue
		}
		abandoned, _ := d.lock.TryLock() // in doubt, it is in use
		if abandoned {
			_ = d.Remove() // the next process tries again
		}
	}
}

// isOwn reports whether path is a file of that type, which belongs to this user.
func isOwn(path string, kind fs.FileMode) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == kind && belongsToUser(info)
}

// removeTree also removes folders that were made read-only. It follows no link.
func removeTree(dir string) error {
	if err := os.RemoveAll(dir); err == nil {
		return nil
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal fails too
		}
		return nil
	})
	return errors.Join(err, os.RemoveAll(dir))
}
