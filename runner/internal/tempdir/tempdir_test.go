package tempdir

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const holderVariable = "TEMPDIR_TEST_HOLD_IN"

// TestMain can play another process, which makes a folder, prints its path, and keeps it until its input ends.
func TestMain(m *testing.M) {
	parent := os.Getenv(holderVariable)
	if parent == "" {
		os.Exit(m.Run())
	}
	d, err := Make(parent, "test")
	if err != nil {
		panic(err)
	}
	fmt.Println(d.Path)
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = d.Remove()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// startHolder returns the folder of another process, and a function that kills that process.
func startHolder(t *testing.T, parent string) (folder string, kill func()) {
	t.Helper()
	holder := exec.Command(os.Args[0])
	holder.Env = append(os.Environ(), holderVariable+"="+parent)
	_, err := holder.StdinPipe()
	must(t, err)
	out, err := holder.StdoutPipe()
	must(t, err)
	must(t, holder.Start())
	kill = func() {
		_ = holder.Process.Kill()
		_ = holder.Wait()
	}
	t.Cleanup(kill)
	line, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(line), kill
}

func TestALaterProcessRemovesOnlyTheFolderOfAKilledOne(t *testing.T) {
	parent := t.TempDir()
	killed, kill := startHolder(t, parent)
	running, _ := startHolder(t, parent)
	must(t, os.MkdirAll(filepath.Join(killed, "read-only", "inner"), 0o755))
	must(t, os.Chmod(filepath.Join(killed, "read-only"), 0o500))
	outside := t.TempDir()
	must(t, os.WriteFile(filepath.Join(outside, "kept"), nil, 0o644))
	_ = os.Symlink(outside, filepath.Join(killed, "link")) // Windows may refuse
	kill()

	d, err := Make(parent, "test")
	must(t, err)
	must(t, d.Remove())
	left, err := filepath.Glob(filepath.Join(parent, "*"))
	must(t, err)
	if len(left) != 2 || left[0] != running {
		t.Errorf("got %q, want only %s and its lock", left, running)
	}
	if !exists(filepath.Join(outside, "kept")) {
		t.Error("the removal followed a link")
	}
}

func TestSweepLeavesWhatMayBeInUse(t *testing.T) {
	for _, row := range []struct{ why, folder, file string }{
		{"a folder without a lock is an older Retake's, or one for the user", "retake-base-1", "other"},
		{"a lock without a folder may be about to be taken", "other", "retake-base-1" + lockSuffix},
		{"another program's names mean something else", "job-1", "job-1" + lockSuffix},
	} {
		parent := t.TempDir()
		folder := filepath.Join(parent, row.folder)
		file := filepath.Join(parent, row.file)
		must(t, os.Mkdir(folder, 0o700))
		must(t, os.WriteFile(file, nil, 0o600))
		sweep(parent)
		if !exists(folder) || !exists(file) {
			t.Errorf("%s, but it was removed", row.why)
		}
	}
}

func TestSweepLeavesAnotherUsersFolder(t *testing.T) {
	parent := t.TempDir()
	folder, kill := startHolder(t, parent)
	kill()
	if err := os.Chown(folder, os.Geteuid()+1, -1); err != nil {
		t.Skip("only root can give a folder away")
	}
	sweep(parent)
	if !exists(folder) {
		t.Error("it was removed")
	}
}
