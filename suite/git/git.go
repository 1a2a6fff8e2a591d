// Package git runs the git program, within a time limit and without a prompt.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	defaultTimeout = 30 * time.Second
	maxOutput      = 256 << 20
	maxDiagnostics = 1 << 20
)

// ErrNotFound says that git exited with status 1 and no message. That is how
// "grep", "rev-parse --verify --quiet" and other queries answer "there is none".
var ErrNotFound = errors.New("git found nothing")

// A Repo says where git runs, and for how long.
type Repo struct {
	// Dir is any folder in the repository.
	Dir string
	// Env is git's whole environment. If it is nil, git inherits this process's.
	Env []string
	// Timeout bounds each call; zero means 30 seconds. In a partial clone, any call may fetch.
	Timeout time.Duration
	// Input is what git reads on stdin.
	Input string
}

// Run returns what git prints, without the final line breaks. Git runs no hook
// and asks for no password. If it fails, the error is ErrNotFound, the cause of
// the context's end, or the reason that git gave.
func (r Repo) Run(ctx context.Context, args ...string) (string, error) {
	timeout := cmp.Or(r.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("git did not finish in %s", timeout))
	defer cancel()

	stdout := &boundedBuffer{limit: maxOutput}
	stderr := &boundedBuffer{limit: maxDiagnostics}
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.hooksPath=" + os.DevNull}, args...)...)
	cmd.Dir = r.Dir
	cmd.Env = r.Env
	cmd.Env = append(cmd.Environ(), "GIT_TERMINAL_PROMPT=0")
	if r.Input != "" {
		cmd.Stdin = strings.NewReader(r.Input)
	}
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.WaitDelay = time.Second // a filter or a fetch helper may outlive git and keep its pipes open

	err := cmd.Run()
	switch {
	case stdout.overflowed:
		return "", fmt.Errorf("git printed more than %d MiB", maxOutput>>20)
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return strings.TrimRight(stdout.kept.String(), "\r\n"), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	}
	if said := reason(stderr.kept.String()); said != "" {
		return "", errors.New(said)
	}
	if cmd.ProcessState.ExitCode() == 1 {
		return "", ErrNotFound
	}
	return "", err
}

// reason picks one line of git's diagnostics: the first fatal one, or else the last.
func reason(diagnostics string) string {
	var last string
	for line := range strings.Lines(strings.TrimSpace(diagnostics)) {
		last = strings.TrimSpace(line)
		if fatal, ok := strings.CutPrefix(last, "fatal: "); ok {
			return fatal
		}
	}
	return last
}

// A boundedBuffer keeps up to limit bytes, and discards the rest.
type boundedBuffer struct {
	kept       bytes.Buffer
	limit      int
	overflowed bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	room := b.limit - b.kept.Len()
	if len(p) > room {
		b.overflowed = true
	}
	b.kept.Write(p[:min(len(p), room)])
	return len(p), nil
}
