package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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
	c, err := holdCheckout(ctx, s)
	if err != nil {
		return nil, err
	}
	defer c.release()
	if c.lock.Suite == "" {
		return nil, fmt.Errorf("%s is missing, so nothing is known to be this suite's; "+
			`run "retake store push", or restore the file from git`, c.lockName())
	}
	p := &pruner{checkout: c, PruneOptions: o}
	p.history, err = readHistory(ctx, s.Dir, o.Now.Add(-s.Retention))
	if err != nil {
		return nil, err
	}
	if p.shallow && o.Delete {
		return nil, errors.New("this clone is shallow, so it cannot tell which traces other branches name; " +
			`run "git fetch --unshallow", or check out with "fetch-depth: 0"`)
	}
	p.bucket, err = open(ctx, s, c.lock.Suite, false)
	if err != nil {
		return nil, err
	}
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
	bucket *bucket
	// listed is what the store holds, by section and digest.
	listed map[section]map[string]*object
	// closed holds the digests of the failures that Close names.
	closed map[string]bool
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
	p.listed = map[section]map[string]*object{}
	for _, in := range []section{objects, leftMarks, openMarks} {
		p.listed[in], err = p.bucket.list(ctx, in)
		if err != nil {
			return nil, err
		}
	}
	var list []*Leftover
	for digest, object := range p.listed[objects] {
		if !named[digest] {
			list = append(list, &Leftover{Digest: digest, Size: object.size})
		}
	}
	err = each(ctx, list, p.readPath)
	slices.SortFunc(list, func(a, b *Leftover) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Digest, b.Digest))
	})
	return list, err
}

// readPath takes a leftover's path from its marks, if it has any.
func (p *pruner) readPath(ctx context.Context, l *Leftover) error {
	const longestPath = 4096
	for _, in := range []section{leftMarks, openMarks} {
		if l.Path != "" || p.listed[in][l.Digest] == nil {
			continue
		}
		path, err := p.bucket.read(ctx, in, l.Digest, longestPath)
		if err != nil && !errors.Is(err, errAbsent) {
			return err
		}
		l.Path = string(path)
	}
	return nil
}

// findClosed notes the open failures that Close names.
func (p *pruner) findClosed(leftovers []*Leftover) error {
	const shortestDigest = 8
	p.closed = map[string]bool{}
	for _, name := range p.Close {
		found := false
		for _, l := range leftovers {
			isOpen := p.listed[openMarks][l.Digest] != nil
			namedByDigest := len(name) >= shortestDigest && strings.HasPrefix(l.Digest, name)
			if isOpen && (name == l.Path || namedByDigest) {
				p.closed[l.Digest] = true
				found = true
			}
		}
		if !found {
			return fmt.Errorf(`%q is no open failure that left the suite; "retake store prune" lists those`, name)
		}
	}
	return nil
}

// reasonToKeep returns why a leftover stays, or "" if it may be deleted.
func (p *pruner) reasonToKeep(digest string) string {
	mark := p.listed[leftMarks][digest]
	switch {
	case p.holders[digest] != "":
		return p.holders[digest] + " names it"
	case p.listed[openMarks][digest] != nil && !p.closed[digest]:
		return "its failure is still open"
	case p.Retention == 0:
		return `the manifest sets no "retention"`
	case mark == nil && p.Delete:
		return "its retention starts now"
	case mark == nil:
		return "its retention starts with the next --delete"
	}
	// Each of these may be when the trace left the suite. The latest keeps it longest.
	dates := []time.Time{mark.modified, p.listed[objects][digest].modified, p.touched[digest]}
	left := slices.MaxFunc(dates, time.Time.Compare)
	if until := left.Add(p.Retention); p.Now.Before(until) {
		return "its retention ends " + until.UTC().Format("2006-01-02 15:04 MST")
	}
	return ""
}

// apply deletes a leftover that is past its retention, and brings the marks of any other up to date.
func (p *pruner) apply(ctx context.Context, l *Leftover) error {
	b := p.bucket
	mark := p.listed[leftMarks][l.Digest]
	onBranch := p.holders[l.Digest] != ""
	if p.closed[l.Digest] {
		if err := b.remove(ctx, openMarks, l.Digest); err != nil {
			return err
		}
	}
	switch {
	case onBranch && mark == nil:
		return nil
	case onBranch, mark == nil:
		// Its retention starts now: a branch still has it, or no push saw it go.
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
