// Package paths answers questions about the paths that a user gives and reads.
package paths

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Relative returns path as seen from the working directory, for people to read.
// It leaves path as it is if the relative form would lead elsewhere.
func Relative(path string) string {
	dir, err := os.Getwd()
	if err != nil {
		return path
	}
	rel, err := filepath.Rel(dir, path)
	if err != nil || leavesLink(dir, rel) {
		return path
	}
	return rel
}

// Unambiguous returns a spelling of path for which filepath.Abs names the file that the system would open.
func Unambiguous(path string) string {
	dir, err := os.Getwd()
	if err != nil || !leavesLink(dir, path) {
		return path
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return path
	}
	return filepath.Join(resolved, path)
}

// leavesLink reports whether path climbs out of a symbolic link in dir, the
// working directory. The system then finds another file than filepath.Abs names.
func leavesLink(dir, path string) bool {
	up := "."
	for part := range strings.SplitSeq(filepath.Clean(path), string(filepath.Separator)) {
		if part == ".." {
			up = filepath.Join(up, part)
		}
	}
	return up != "." && !Same(up, filepath.Join(dir, up))
}

// Exists reports whether anything is at path, a broken link included.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsFile reports whether path leads to something other than a folder.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// IsDir reports whether path leads to a folder.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Same reports whether two paths lead to one file.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// RepositoryRoot returns the root of the repository that holds the absolute
// folder dir, or dir itself outside one.
func RepositoryRoot(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		if Exists(filepath.Join(at, ".git")) {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}

// CheckWritable tries what replacing the file at path needs: a new file in its folder.
func CheckWritable(path string) error {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return CannotWrite(path, err)
	}
	if _, err := os.Stat(target); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return CannotWrite(path, err)
	}
	probe, err := os.CreateTemp(filepath.Dir(target), ".retake-*.tmp")
	if err != nil {
		return CannotWrite(path, err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// CannotWrite words err so that it names path, and no temporary file.
func CannotWrite(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
