//go:build unix

package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// installGit puts a script in git's place.
func installGit(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestRun(t *testing.T) {
	for _, row := range []struct {
		why, script, out, err string
		timeout               time.Duration
	}{
		{why: "only the final line breaks go", script: `printf ' a\n\nb \r\n\n'`, out: " a\n\nb "},
		{why: "a warning is no failure", script: "echo warning >&2; echo ok", out: "ok"},
		{why: "hooks are off", script: `echo "$@"`, out: "-c core.hooksPath=/dev/null log"},
		{why: "the environment is the given one", script: `echo "$GIVEN,$HOME"`, out: "yes,"},
		{why: "a silent status 1 is an answer", script: "exit 1", err: ErrNotFound.Error()},
		{why: "another silent status is not", script: "exit 2", err: "exit status 2"},
		{why: "the first fatal line is the cause", script: `printf 'hint\nfatal: a\nfatal: b\n' >&2; exit 128`, err: "a"},
		{why: "or else the last line", script: `printf 'hint\nerror: a\n\n' >&2; exit 1`, err: "error: a"},
		{why: "a call ends", script: "while :; do :; done", timeout: time.Millisecond, err: "git did not finish in 1ms"},
	} {
		t.Run(row.why, func(t *testing.T) {
			installGit(t, "#!/bin/sh\n"+row.script+"\n")
			out, err := Repo{Env: []string{"GIVEN=yes"}, Timeout: row.timeout}.Run(t.Context(), "log")
			said := ""
			if err != nil {
				said = err.Error()
			}
			if out != row.out || said != row.err {
				t.Errorf("got %q and %q, want %q and %q", out, said, row.out, row.err)
			}
		})
	}
}

func TestOutputIsBounded(t *testing.T) {
	b := &boundedBuffer{limit: 4}
	for _, part := range []string{"abc", "def", "g"} {
		if n, err := b.Write([]byte(part)); n != len(part) || err != nil {
			t.Fatalf("writing %q: %d, %v", part, n, err)
		}
	}
	if b.kept.String() != "abcd" || !b.overflowed {
		t.Errorf("kept %q, overflowed %v", b.kept.String(), b.overflowed)
	}
}

func TestAStalledGitEndsWithItsContext(t *testing.T) {
	dir := t.TempDir()
	// Like git's own fetch helper, the child outlives git and holds its pipes. It ends with the folder.
	const script = `#!/bin/sh
echo "$GIT_TERMINAL_PROMPT" >prompt.tmp
(mv prompt.tmp prompt; while [ -e prompt ]; do sleep 1; done) &
wait
`
	installGit(t, script)
	t.Setenv("GIT_TERMINAL_PROMPT", "1")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := Repo{Dir: dir}.Run(ctx, "log")
		ended <- err
	}()
	for limit := time.After(30 * time.Second); ; {
		select {
		case <-time.After(10 * time.Millisecond):
			if prompt, err := os.ReadFile(filepath.Join(dir, "prompt")); err == nil && ctx.Err() == nil {
				cancel()
				if string(prompt) != "0\n" {
					t.Errorf("git may prompt: GIT_TERMINAL_PROMPT is %q", prompt)
				}
			}
		case err := <-ended:
			if !errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want the context's error", err)
			}
			return
		case <-limit:
			t.Fatal("git is still waited for")
		}
	}
}
