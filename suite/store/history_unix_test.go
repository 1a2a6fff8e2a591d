//go:build unix

package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAStalledGitEndsWithItsContext(t *testing.T) {
	dir := t.TempDir()
	// Like git's own fetch helper, the child outlives git and holds its pipes. It ends with the folder.
	const script = `#!/bin/sh
echo "$GIT_TERMINAL_PROMPT" >prompt.tmp
(mv prompt.tmp prompt; while [ -e prompt ]; do sleep 1; done) &
wait
`
	check(t, os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("GIT_TERMINAL_PROMPT", "1")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := git(ctx, dir, "log")
		ended <- err
	}()
	for limit := time.After(30 * time.Second); ; {
		select {
		case <-time.After(10 * time.Millisecond):
			if prompt, err := os.ReadFile(filepath.Join(dir, "prompt")); err == nil && ctx.Err() == nil {
				if cancel(); string(prompt) != "0\n" {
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
