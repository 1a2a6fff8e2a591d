package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gocloud.dev/blob"

	"github.com/retake/retake/suite"
)

// PruneOptions adjust Prune.
type PruneOptions struct {
	// Delete lets Prune change the store. Without it, it only reads.
	Delete bool
	// Close lists open failures that left the suite for good, each by its
	// path or the start of its digest. Retention then applies to them.
	Close []string
	// Now is the time at which retention is judged.
	Now time.Time
}

// A Leftover is a stored trace that the suite no longer names.
type Leftover struct {
	Digest string
	// Path is where the suite had it. It is empty where that is not known.
	Path string
	// Size is in bytes, compressed.
	Size int64
	// Keep says why it stays. It is empty for one that is past its retention.
	Keep    string
	Deleted bool
}

// Prune lists the leftovers of the suite's own part of the store, sorted by
// path, and deletes those past their retention if it is told to. It keeps what
// a branch names, and the trace of a failure that was never fixed.
func Prune(ctx context.Context, s *suite.Suite, o PruneOptions) ([]*Leftover, error) {
	c, err := hold(ctx, s)
	if err != nil {
		return nil, err
	}
	defer c.release()
	if c.lock.Suite == "" {
		return nil, fmt.Errorf(`%s is missing, so nothing is known to be this suite's; run "retake store push", or restore the file from git`, c.lockName())
	}
	p := &pruner{checkout: c, PruneOptions: o}
	if p.history, err = readHistory(ctx, s.Dir, o.Now.Add(-s.Retention)); err != nil {
		return nil, err
	}
	if p.shallow && o.Delete {
		return nil, errors.New(`this clone is shallow, so it cannot tell which traces other branches name; run "git fetch --unshallow", or check out with "fetch-depth: 0"`)
	}
	if p.bucket, err = open(ctx, s, c.lock.Suite, false); err != nil {
		return nil, err
	}
	defer p.bucket.close()
	leftovers, err := p.leftovers(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.findClosed(leftovers); err != nil {
		return nil, err
	}
	for _, l := range leftovers {
		l.Keep = p.reasonToKeep(l.Digest)
	}
	if o.Delete {
		err = each(ctx, leftovers, p.apply)
	}
	return leftovers, err
}

type pruner struct {
	*checkout
	*history
	PruneOptions
	bucket  *bucket
	shelves map[shelf]map[string]*blob.ListObject
	closed  map[string]bool
}

func (p *pruner) leftovers(ctx context.Context) ([]*Leftover, error) {
	local, err := p.digests(ctx, p.Cases)
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, traces := range []map[string]string{local, p.lock.Traces} {
		for _, digest := range traces {
			named[digest] = true
		}
	}
	p.shelves = map[shelf]map[string]*blob.ListObject{}
	for _, on := range []shelf{objects, leftMarks, openMarks} {
		if p.shelves[on], err = p.bucket.list(ctx, on); err != nil {
			return nil, err
		}
	}
	var list []*Leftover
	for digest, object := range p.shelves[objects] {
		if !named[digest] {
			list = append(list, &Leftover{Digest: digest, Size: object.Size})
		}
	}
	err = each(ctx, list, func(ctx context.Context, l *Leftover) error {
		const longestPath = 4096
		for _, on := range []shelf{leftMarks, openMarks} {
			if l.Path == "" && p.shelves[on][l.Digest] != nil {
				path, err := p.bucket.read(ctx, on, l.Digest, longestPath)
				if l.Path = string(path); err != nil && !errors.Is(err, errAbsent) {
					return err
				}
			}
		}
		return nil
	})
	slices.SortFunc(list, func(a, b *Leftover) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Digest, b.Digest)) })
	return list, err
}

func (p *pruner) findClosed(leftovers []*Leftover) error {
	const shortestDigest = 8
	p.closed = map[string]bool{}
	for _, name := range p.Close {
		found := false
		for _, l := range leftovers {
			if p.shelves[openMarks][l.Digest] != nil && (name == l.Path || len(name) >= shortestDigest && strings.HasPrefix(l.Digest, name)) {
				p.closed[l.Digest], found = true, true
			}
		}
		if !found {
			return fmt.Errorf(`%q is no open failure that left the suite; "retake store prune" lists those`, name)
		}
	}
	return nil
}

// reasonToKeep dates a trace's leaving by the latest of the signs of it, so that a doubt keeps it longer.
func (p *pruner) reasonToKeep(digest string) string {
	mark := p.shelves[leftMarks][digest]
	switch {
	case p.holders[digest] != "":
		return p.holders[digest] + " names it"
	case p.shelves[openMarks][digest] != nil && !p.closed[digest]:
		return "its failure is still open"
	case p.Retention == 0:
		return `the manifest sets no "retention"`
	case mark == nil && p.Delete:
		return "its retention starts now"
	case mark == nil:
		return "its retention starts with the next --delete"
	}
	left := slices.MaxFunc([]time.Time{mark.ModTime, p.shelves[objects][digest].ModTime, p.touched[digest]}, time.Time.Compare)
	if until := left.Add(p.Retention); p.Now.Before(until) {
		return "its retention ends " + until.UTC().Format("2006-01-02 15:04 MST")
	}
	return ""
}

func (p *pruner) apply(ctx context.Context, l *Leftover) error {
	b, mark := p.bucket, p.shelves[leftMarks][l.Digest]
	if p.closed[l.Digest] {
		if err := b.remove(ctx, openMarks, l.Digest); err != nil {
			return err
		}
	}
	switch {
	case p.holders[l.Digest] != "" && mark == nil:
		return nil
	case p.holders[l.Digest] != "", mark == nil:
		// It has not left before now: a branch still has it, or no push saw it go.
		return b.write(ctx, leftMarks, l.Digest, []byte(l.Path))
	case l.Keep != "":
		return nil
	}
	// A push since the listing may have brought it back.
	if _, err := b.read(ctx, leftMarks, l.Digest, 0); errors.Is(err, errAbsent) {
		l.Keep = "it was pushed again"
		return nil
	} else if err != nil {
		return err
	}
	if err := b.remove(ctx, objects, l.Digest); err != nil {
		return err
	}
	l.Deleted = true
	return b.remove(ctx, leftMarks, l.Digest)
}
