package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A Change is what happened to one trace, or what is amiss with it.
type Change struct {
	// Path is the trace's path from the manifest.
	Path   string
	Action Action
}

// Action is the kind of a Change, as a word to print.
type Action string

// What a push, a pull or a fetch does.
const (
	Added    Action = "added"    // to the lock file and the store
	Changed  Action = "changed"  // the lock file names a new version
	Uploaded Action = "uploaded" // again, under the digest that it had
	Removed  Action = "removed"  // from the lock file; the store keeps it
	Fetched  Action = "fetched"  // it was not on the disk
	Updated  Action = "updated"  // the disk had a version that the lock file has since left behind
	Replaced Action = "replaced" // the disk had an edit, and force threw it away
	Differs  Action = "differs"  // the disk has an edit that is not pushed, and it was left alone
	Unlisted Action = "unlisted" // the disk has it and the lock file does not
)

// A checkout is the local side of a store, held against other processes.
type checkout struct {
	*suite.Suite
	lock *suite.Lock
	// synced holds the digest that each file had when it was last pushed or
	// fetched. It tells an edit from a copy that the lock file has moved on from.
	synced     *suite.Lock
	syncedPath string
	release    func()
}

// holdCheckout takes the suite's store lock, and reads the lock file. The caller calls release.
func holdCheckout(ctx context.Context, s *suite.Suite) (*checkout, error) {
	if s.Store == "" {
		return nil, fmt.Errorf(`%s names no store, so its traces live in git; `+
			`add "store: FOLDER" or "store: s3://BUCKET"`, s.Path)
	}
	scratch, err := s.Scratch()
	if err != nil {
		return nil, err
	}
	c := &checkout{Suite: s, syncedPath: filepath.Join(scratch, filepath.Base(s.LockPath())+".synced")}
	c.release, err = s.Hold(ctx, "store")
	if err != nil {
		return nil, err
	}
	if err := c.readLocks(); err != nil {
		c.release()
		return nil, err
	}
	return c, nil
}

func (c *checkout) readLocks() (err error) {
	c.lock, err = suite.ReadLock(c.LockPath())
	if err != nil {
		return err
	}
	c.synced, err = suite.ReadLock(c.syncedPath)
	if err != nil || c.synced.Suite != c.lock.Suite {
		// Without this record every difference counts as an edit, which loses nothing.
		c.synced = &suite.Lock{Traces: map[string]string{}}
	}
	if pending, err := suite.ReadLock(c.pendingPath()); err == nil && pending.Suite != "" {
		return errors.Join(c.remember(pending.Traces), os.Remove(c.pendingPath()))
	}
	return nil
}

// pendingPath names the file in which a push notes what it is about to remember.
// If the push is killed after it wrote the lock file, the next command finishes the job.
func (c *checkout) pendingPath() string { return c.syncedPath + ".next" }

// commit makes the lock file list next, and remembers the local files that are in it.
func (c *checkout) commit(next, local map[string]string) error {
	if maps.Equal(c.lock.Traces, next) {
		return c.remember(local)
	}
	pending := &suite.Lock{Suite: c.lock.Suite, Traces: maps.Clone(next)}
	maps.DeleteFunc(pending.Traces, func(path, digest string) bool { return local[path] != digest })
	if err := pending.Write(c.pendingPath()); err != nil {
		return err
	}
	c.lock.Traces = next
	if err := c.lock.Write(c.LockPath()); err != nil {
		return err
	}
	if err := c.remember(local); err != nil {
		return err
	}
	return os.Remove(c.pendingPath())
}

func (c *checkout) lockName() string { return filepath.Base(c.LockPath()) }

// remember records the files that now equal what the lock file names.
func (c *checkout) remember(local map[string]string) error {
	before := maps.Clone(c.synced.Traces)
	for path, digest := range local {
		if digest != "" && digest == c.lock.Traces[path] {
			c.synced.Traces[path] = digest
		}
	}
	if maps.Equal(before, c.synced.Traces) {
		return nil
	}
	c.synced.Suite = c.lock.Suite
	return c.synced.Write(c.syncedPath)
}

// text returns a trace as it is stored, and its digest; both are empty for a
// missing file. An encoding or line endings that git or an editor changed do not count.
func (c *checkout) text(path string) (text []byte, digest string, err error) {
	text, err = trace.ReadText(c.Abs(path), maxTrace)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	for bytes.Contains(text, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text, fmt.Sprintf("%x", sha256.Sum256(text)), nil
}

// digests returns the digest of each file of the cases; that of a missing one is empty.
func (c *checkout) digests(ctx context.Context, cases []*suite.Case) (map[string]string, error) {
	local := map[string]string{}
	for _, one := range cases {
		for _, path := range one.Files() {
			local[path] = ""
		}
	}
	var mu sync.Mutex
	return local, each(ctx, sorted(local), func(_ context.Context, path string) error {
		_, digest, err := c.text(path)
		mu.Lock()
		defer mu.Unlock()
		local[path] = digest
		return err
	})
}

// workers is how many traces move at once.
const workers = 8

func sorted[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// each calls f for the items, several at once, until one fails.
func each[T any](ctx context.Context, items []T, f func(context.Context, T) error) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for _, item := range items {
		if inner.Err() != nil {
			break
		}
		group.Go(func() error { return f(inner, item) })
	}
	err := group.Wait()
	return cmp.Or(ctx.Err(), err)
}
