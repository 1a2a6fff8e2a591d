package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// Fetch brings the traces of the cases to what the lock file names, and
// verifies what it downloads. It leaves a file with an edit that is not pushed,
// unless force is set. If nothing is needed it does not touch the store. The
// changes, sorted by path, are what it did before any error.
func Fetch(ctx context.Context, s *suite.Suite, cases []*suite.Case, force bool) ([]Change, error) {
	c, err := holdCheckout(ctx, s)
	if err != nil {
		return nil, err
	}
	defer c.release()
	local, err := c.digests(ctx, cases)
	if err != nil {
		return nil, err
	}
	var changes, wanted []Change
	for _, path := range sorted(local) {
		have := local[path]
		want := c.lock.Traces[path]
		switch {
		case have == want:
		case want == "":
			changes = append(changes, Change{path, Unlisted})
		case have == "":
			wanted = append(wanted, Change{path, Fetched})
		case have == c.synced.Traces[path]:
			wanted = append(wanted, Change{path, Updated})
		case force:
			wanted = append(wanted, Change{path, Replaced})
		default:
			changes = append(changes, Change{path, Differs})
		}
	}
	done, err := c.download(ctx, wanted)
	for _, change := range done {
		local[change.Path] = c.lock.Traces[change.Path]
	}
	return byPath(append(changes, done...)), errors.Join(err, c.remember(local))
}

// download goes on past a bad object, so that one error names them all.
func (c *checkout) download(ctx context.Context, wanted []Change) (done []Change, err error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	b, err := open(ctx, c.Suite, c.lock.Suite, false)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var bad []error
	err = each(ctx, wanted, func(ctx context.Context, change Change) error {
		text, err := b.download(ctx, change.Path, c.lock.Traces[change.Path])
		if err == nil {
			err = trace.ReplaceFile(c.Abs(change.Path), text)
		}
		mu.Lock()
		defer mu.Unlock()
		if _, ok := errors.AsType[badObject](err); ok {
			bad = append(bad, err)
			return nil
		}
		if err == nil {
			done = append(done, change)
		}
		return err
	})
	slices.SortFunc(bad, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return done, errors.Join(append(bad, err)...)
}

func byPath(changes []Change) []Change {
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}
