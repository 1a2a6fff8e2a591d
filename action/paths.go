package action

import (
	"os"
	"path/filepath"
	"strings"
)

// relative returns path as seen from the working directory, for people to read.
// It leaves path as it is where the relative form would lead elsewhere.
func relative(path string) string {
	if dir, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(dir, path); err == nil && !leavesLink(dir, rel) {
			return rel
		}
	}
	return path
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
	return up != "." && !sameFile(up, filepath.Join(dir, up))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// repositoryRoot returns the root of the repository that holds the absolute
// folder dir, or dir itself outside one.
func repositoryRoot(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		if exists(filepath.Join(at, ".git")) {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}
