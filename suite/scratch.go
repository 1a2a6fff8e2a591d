package suite

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/retake/retake/suite/trace"
)

// Scratch returns the folder for state that is never committed, and creates it. That
// is .retake beside the manifest or, in a checkout that is read-only, a folder elsewhere.
func (s *Suite) Scratch() (string, error) {
	dir := filepath.Join(s.Dir, ".retake")
	err := makeScratch(dir)
	if errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission) {
		return scratchElsewhere(s.Dir)
	}
	return dir, err
}

func makeScratch(dir string) error {
	ignore := filepath.Join(dir, ".gitignore")
	if _, err := os.Stat(ignore); err == nil {
		return nil
	}
	return trace.ReplaceFile(ignore, []byte("*\n"))
}

// temporaryScratch is made anew by each process, since another user could prepare a folder whose name is known.
var temporaryScratch = sync.OnceValues(func() (string, error) { return os.MkdirTemp("", "retake-scratch-") })

// scratchElsewhere returns a scratch folder in the user's cache or, if there is none, one that lasts for this run.
func scratchElsewhere(suiteDir string) (string, error) {
	name := fmt.Sprintf("%.8x", sha256.Sum256([]byte(suiteDir)))
	if cache, err := os.UserCacheDir(); err == nil {
		dir := filepath.Join(cache, "retake", name)
		if err := makeScratch(dir); err == nil {
			return dir, nil
		}
	}
	temporary, err := temporaryScratch()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(temporary, name)
	return dir, makeScratch(dir)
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
