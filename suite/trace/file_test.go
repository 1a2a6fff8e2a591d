//go:build unix

package trace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFile(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Lstat(path)
	must(t, err)
	if string(data) != content || info.Mode() != mode {
		t.Errorf("%s holds %q with mode %v, want %q with %v", path, data, info.Mode(), content, mode)
	}
}

func TestReplaceFileFollowsTheUmaskThenKeepsPermissions(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	path := filepath.Join(t.TempDir(), "new", "folder", "t.jsonl")
	must(t, ReplaceFile(path, []byte("one")))
	wantFile(t, path, "one", 0o600)
	must(t, os.Chmod(path, 0o664))
	must(t, ReplaceFile(path, []byte("two")))
	wantFile(t, path, "two", 0o664)
}

func TestReplaceFileWritesThroughALinkEvenToNoFileYet(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	t.Chdir(t.TempDir())
	must(t, errors.Join(os.Mkdir("traces", 0o755), os.Symlink("../kept.jsonl", "traces/t.jsonl"), os.Symlink("loop", "loop")))
	for _, content := range []string{"one", "two"} {
		must(t, ReplaceFile("traces/t.jsonl", []byte(content)))
		wantFile(t, "kept.jsonl", content, 0o644)
	}
	for path, want := range map[string]string{"loop": "too many levels of symbolic links", "traces": "is a directory"} {
		if err := ReplaceFile(path, nil); err == nil || err.Error() != "cannot write "+path+": "+want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAFailedWriteLeavesTheOldFileAndNoOther(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "t.jsonl")
	must(t, os.WriteFile(path, []byte("old"), 0o600))
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	err := ReplaceFile(path, make([]byte, 2<<20))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if !errors.Is(err, syscall.EFBIG) || strings.Contains(err.Error(), ".tmp") {
		t.Errorf("got %v", err)
	}
	wantFile(t, path, "old", 0o600)
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
}

func TestReadTextRefusesAFilePastItsLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "big")
	if _, err := ReadText(path, 1<<20); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	must(t, os.WriteFile(path, make([]byte, 1<<20+1), 0o600))
	if _, err := ReadText(path, 1<<20); err == nil || !strings.HasSuffix(err.Error(), "larger than the limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}
