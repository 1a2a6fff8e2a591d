//go:build unix

package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func shell(script string) []string { return []string{"sh", "-c", script} }

func writeScripts(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"hello": "#!/bin/sh\necho \"$1\"; test -f hello\n", "crlf": "#!/bin/sh\r\n", "bare": "echo hello\n",
	} {
		// A shell writes them: a descriptor of ours could leak into a parallel fork and keep the file busy.
		if err := exec.Command("sh", "-c", `printf %s "$1" > "$0" && chmod +x "$0"`, filepath.Join(dir, name), text).Run(); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "notes"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestCommandIsFoundThroughDirAndTheChildsPath(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		k.Dir, k.env = writeScripts(t), []string{"PATH=/nowhere:."}
		k.run([]string{"./hello", "caf\xe9"}, "caf\xe9")
		k.run([]string{"hello", "again"}, "caf\xe9", "again")
	})
}

func TestBadCommandIsAClearError(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		dir := writeScripts(t)
		k.env = []string{"PATH=" + dir}
		for _, test := range []struct {
			argv      []string
			dir, want string
		}{
			{nil, dir, "the command is empty"},
			{[]string{"sh"}, dir, `command "sh" is not in the agent's PATH`},
			{[]string{"./gone"}, dir, "gone does not exist"},
			{[]string{"./notes"}, dir, "chmod +x"},
			{[]string{"crlf"}, dir, "CRLF"},
			{[]string{"bare"}, dir, "give a script a #! line"},
			{[]string{"hello", "a\x00"}, dir, "argument 1 holds a NUL"},
			{[]string{"hello", strings.Repeat("a", 4<<20)}, dir, "too long"},
			{[]string{"hello"}, dir + "/gone", "no such folder"},
		} {
			k.Argv, k.Dir = test.argv, test.dir
			if _, err := Start(t.Context(), k.Spec); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		}
	})
}

func TestStopIsPoliteFirst(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		p, line := k.follow(t.Context(), shell(`trap 'echo bye; exit 7' TERM; echo ready; while :; do sleep 1 & wait; done`))
		equal(t, "output", line(), "ready")
		p.tree.terminate() // Stop without its deadline, which a loaded machine could miss
		equal(t, "output", line(), "bye")
		wantExit(t, p, 7)
	})
}

func TestSignalToItsOwnGroupEndsOnlyTheAgent(t *testing.T) {
	eachMode(t, func(t *testing.T, k *take) {
		wantExit(t, k.start(t.Context(), shell("kill 0; sleep 60")), -1)
	})
}

func TestTreeEndsWhenRetakeIsKilled(t *testing.T) {
	const role = "SANDBOX_TEST_RETAKE"
	if mode := os.Getenv(role); mode != "" {
		k := newTake(t, mode == "sealed")
		k.Stdout = os.Stdout
		_, _ = k.start(t.Context(), agent("child", "hang")).Wait()
		return
	}
	eachMode(t, func(t *testing.T, _ *take) {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		retake := exec.Command(agent()[0], "-test.run=^TestTreeEndsWhenRetakeIsKilled$")
		retake.Env, retake.Stdout = append(os.Environ(), role+"="+filepath.Base(t.Name()), "TMPDIR="+t.TempDir()), writer
		if err := retake.Start(); err != nil {
			t.Fatal(err)
		}
		writer.Close()
		line := lineReader(t, reader)
		equal(t, "output", line(), "deaf")
		equal(t, "the error of Kill", retake.Process.Kill(), nil)
		_ = retake.Wait()
		equal(t, "output", line(), "EOF")
	})
}
