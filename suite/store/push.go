package store

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/retake/retake/suite"
)

// PushOptions adjust Push.
type PushOptions struct {
	// Drop takes cases that a glob matches out of the suite, and their files
	// off the disk. A file that is merely absent stays in the suite.
	Drop []*suite.Case
	// Force uploads what the store already has, which repairs a damaged object,
	// and lets a local edit win over a version that the lock file gained since.
	Force bool
}

// Push uploads the suite's traces and then makes the lock file list exactly
// those. Wherever it is cut short, the lock file names nothing that the store lacks.
func Push(ctx context.Context, s *suite.Suite, o PushOptions) ([]Change, error) {
	c, err := holdCheckout(ctx, s)
	if err != nil {
		return nil, err
	}
	defer c.release()
	if err := s.Unmatched(); err != nil {
		return nil, err // a slip in a glob must not empty the lock file
	}
	local, err := c.digests(ctx, s.Cases)
	if err != nil {
		return nil, err
	}
	next, failing, err := c.plan(local, o)
	if err != nil {
		return nil, err
	}
	if c.lock.Suite == "" {
		// The name is saved first, so that a push that is cut short leaves nothing that prune cannot find.
		id := make([]byte, 8)
		_, _ = rand.Read(id) // it never fails
		c.lock.Suite = hex.EncodeToString(id)
		if err := c.lock.Write(s.LockPath()); err != nil {
			return nil, err
		}
	}
	b, err := open(ctx, s, c.lock.Suite, true)
	if err != nil {
		return nil, err
	}
	uploaded, lost, err := c.upload(ctx, b, local, next, o.Force)
	if err != nil {
		return nil, err
	}
	if err := c.mark(ctx, b, next, failing); err != nil {
		return nil, err
	}
	changes := compare(c.lock.Traces, next, uploaded)
	if err := c.commit(next, local); err != nil {
		return nil, err
	}
	errs := lost
	for _, dropped := range o.Drop {
		if local[dropped.Trace] != "" {
			errs = append(errs, os.Remove(s.Abs(dropped.Trace)))
		}
	}
	return changes, errors.Join(errs...)
}

// plan returns the digests that the lock file is to list, by path, and the paths of the open failures.
func (c *checkout) plan(local map[string]string, o PushOptions) (map[string]string, map[string]bool, error) {
	next := map[string]string{}
	failing := map[string]bool{}
	var errs []error
	for _, one := range c.Cases {
		if slices.Contains(o.Drop, one) {
			errs = append(errs, c.checkDrop(one, local[one.Trace]))
			continue
		}
		if one.Open() {
			failing[one.Trace] = true
		}
		for _, path := range one.Files() {
			have := local[path]
			locked := c.lock.Traces[path]
			edited := c.edited(path, have)
			lockMovedOn := locked != "" && locked != c.synced.Traces[path]
			switch {
			case locked != "" && !edited:
				next[path] = locked
			case edited && lockMovedOn && !o.Force:
				errs = append(errs, fmt.Errorf("%s differs from the version in %s, and was not made from it; "+
					`keep yours with "retake store push --force", or take that one with "retake store pull --force"`,
					path, c.lockName()))
			default:
				_, err := c.Read(one, path) // only a whole trace is stored
				errs = append(errs, err)
				next[path] = have
			}
		}
	}
	return next, failing, errors.Join(errs...)
}

// edited reports whether the local file, whose digest is have, holds something that was never pushed.
func (c *checkout) edited(path, have string) bool {
	return have != "" && have != c.lock.Traces[path] && have != c.synced.Traces[path]
}

func (c *checkout) checkDrop(one *suite.Case, have string) error {
	if !one.Globbed {
		return fmt.Errorf("%s:%d:%d: case %q has a line of its own; "+
			"remove that line, and drop the case if a glob still matches it", c.Path, one.Line, one.Column, one.Name)
	}
	if c.edited(one.Trace, have) {
		return fmt.Errorf("%s is not in the store as it is, so dropping it would lose it; "+
			"push it first, or delete it yourself", one.Trace)
	}
	return nil
}

// upload sends what the store lacks of next. It returns the paths that it sent,
// by digest, and an error for each trace that is neither here nor there.
func (c *checkout) upload(
	ctx context.Context, b *bucket, local, next map[string]string, force bool,
) (sent map[string]string, lost []error, err error) {
	stored, err := b.list(ctx, objects)
	if err != nil {
		return nil, nil, err
	}
	left, err := b.list(ctx, leftMarks)
	if err != nil {
		return nil, nil, err
	}
	sent = map[string]string{}
	for path, digest := range next {
		// A trace that comes back is sent again, since a prune may be about to delete it.
		comesBack := left[digest] != nil && c.lock.Traces[path] != digest
		if local[path] == digest && (force || stored[digest] == nil || comesBack) {
			sent[digest] = path
		}
	}
	var back []string
	for _, path := range sorted(next) {
		digest := next[path]
		if stored[digest] == nil && sent[digest] == "" {
			lost = append(lost, fmt.Errorf("%s is in %s, but neither here nor in the store %s; "+
				`run "retake store push" in a checkout that has it, or take it out of the suite`,
				path, c.lockName(), b.name))
		} else if left[digest] != nil {
			back = append(back, digest)
		}
	}
	err = each(ctx, back, func(ctx context.Context, digest string) error { return b.remove(ctx, leftMarks, digest) })
	if err != nil {
		return nil, nil, err
	}
	return sent, lost, each(ctx, sorted(sent), func(ctx context.Context, digest string) error {
		text, current, err := c.text(sent[digest])
		if err != nil {
			return err
		}
		if current != digest {
			return fmt.Errorf("%s changed during the push; push again", sent[digest])
		}
		return b.upload(ctx, digest, text)
	})
}

// mark notes in the store which traces leave the suite, and which are of open
// failures. A failure that is taken out of the suite stays open.
func (c *checkout) mark(ctx context.Context, b *bucket, next map[string]string, failing map[string]bool) error {
	marked, err := b.list(ctx, openMarks)
	if err != nil {
		return err
	}
	named := map[string]bool{}
	openPaths := map[string]string{}
	for path, digest := range next {
		named[digest] = true
		if failing[path] {
			openPaths[digest] = path
		}
	}
	type mark struct {
		in section
		// path is what the mark says, and empty to remove it.
		digest, path string
	}
	var marks []mark
	for digest := range named {
		isOpen := openPaths[digest] != ""
		isMarked := marked[digest] != nil
		if isOpen != isMarked {
			marks = append(marks, mark{openMarks, digest, openPaths[digest]})
		}
	}
	for path, digest := range c.lock.Traces {
		if named[digest] {
			continue
		}
		marks = append(marks, mark{leftMarks, digest, path})
		if next[path] != "" && marked[digest] != nil { // a newer recording took its place
			marks = append(marks, mark{openMarks, digest, ""})
		}
	}
	return each(ctx, marks, func(ctx context.Context, m mark) error {
		if m.path == "" {
			return b.remove(ctx, m.in, m.digest)
		}
		return b.write(ctx, m.in, m.digest, []byte(m.path))
	})
}

// compare lists how two versions of the lock file differ, and what was uploaded again.
func compare(old, next, uploaded map[string]string) (changes []Change) {
	for path, digest := range next {
		switch {
		case old[path] == "":
			changes = append(changes, Change{path, Added})
		case old[path] != digest:
			changes = append(changes, Change{path, Changed})
		case uploaded[digest] != "":
			changes = append(changes, Change{path, Uploaded})
		}
	}
	for path := range old {
		if next[path] == "" {
			changes = append(changes, Change{path, Removed})
		}
	}
	return byPath(changes)
}
