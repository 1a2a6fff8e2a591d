package suite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/retake/retake/suite/trace"
)

// Scratch returns the folder for state that is never committed, and creates it.
func (s *Suite) Scratch() (string, error) {
	dir := filepath.Join(s.Dir, ".retake")
	ignore := filepath.Join(dir, ".gitignore")
	if _, err := os.Stat(ignore); err == nil {
		return dir, nil
	}
	return dir, trace.ReplaceFile(ignore, []byte("*\n"))
}

// Hold waits until no other process holds the named lock of this suite's
// folder, and takes it. The lock ends with the process at the latest.
func (s *Suite) Hold(ctx context.Context, name string) (release func(), err error) {
	const longestWait = 10 * time.Minute
	dir, err := s.Scratch()
	if err != nil {
		return nil, err
	}
	stillHeld := errors.New("another retake still holds it; let that end, and try again")
	ctx, cancel := context.WithTimeoutCause(ctx, longestWait, stillHeld)
	defer cancel()
	lock := flock.New(filepath.Join(dir, name+".flock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	return func() { _ = lock.Unlock() }, nil
}
