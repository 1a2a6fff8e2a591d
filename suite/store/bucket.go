// Package store keeps a suite's traces in a folder or a bucket, compressed and
// addressed by content, and decides what may be deleted there.
//
// Each suite has its own part of a store, named in its lock file:
//
//	SUITE/objects/DIGEST.gz  a trace
//	SUITE/left/DIGEST        written when the trace leaves the suite; its age is what retention counts
//	SUITE/open/DIGEST        present while the trace is of a failure that is not fixed
package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/retake/retake/suite"
)

// requestTimeout bounds one request with its retries, so that a stalled store cannot hang a run.
const requestTimeout = 10 * time.Minute

// A backend holds bytes by key. A key is a path with slashes.
type backend interface {
	// list returns the objects directly under a prefix that ends in a slash.
	list(ctx context.Context, prefix string) ([]*object, error)
	// get fails with errAbsent if there is no such key.
	get(ctx context.Context, key string) (io.ReadCloser, error)
	// put stores all of data, or leaves the key as it was.
	put(ctx context.Context, key string, data []byte) error
	// remove succeeds if there is no such key.
	remove(ctx context.Context, key string) error
}

// errAbsent says that the store lacks a key.
var errAbsent = errors.New("absent")

// An object is one entry in a listing.
type object struct {
	key      string
	size     int64
	modified time.Time
}

// A section is one kind of key in a suite's part of the store.
type section string

const (
	objects   section = "objects"
	leftMarks section = "left"
	openMarks section = "open"
)

// A bucket is one suite's part of a store.
type bucket struct {
	backend backend
	// name is the store's address, for errors.
	name string
	// prefix starts each of the suite's keys.
	prefix string
}

// open connects to the part of the suite's store that id names. Only create makes a folder that is absent.
func open(ctx context.Context, s *suite.Suite, id string, create bool) (*bucket, error) {
	b := &bucket{name: s.Store, prefix: id + "/"}
	address, err := url.Parse(s.Store)
	if err == nil && strings.HasPrefix(s.Store, "s3://") {
		b.name = "s3://" + address.Host + address.Path
		b.prefix = s3Prefix(address.Path) + b.prefix
		b.backend, err = openS3(ctx, address)
	} else {
		dir := s.Abs(folderPath(s.Store))
		b.backend, err = openFolder(dir, create)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf(`the folder %s does not exist; mount it, or correct "store" in %s`, dir, s.Path)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("store %s: %w", b.name, err)
	}
	return b, nil
}

// folderPath returns the path in an address that is a path or a file URL.
func folderPath(address string) string {
	u, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(address, "file://") {
		return address
	}
	if onDrive := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(onDrive) != "" {
		return onDrive // file:///C:/traces
	}
	return u.Path
}

func (b *bucket) key(in section, digest string) string {
	if in == objects {
		digest += ".gz"
	}
	return b.prefix + string(in) + "/" + digest
}

func (b *bucket) failed(doing string, err error) error {
	return fmt.Errorf("store %s: cannot %s: %w", b.name, doing, err)
}

// list returns what is in a section, by digest. Keys that Retake did not write are left out.
func (b *bucket) list(ctx context.Context, in section) (map[string]*object, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	prefix := b.prefix + string(in) + "/"
	all, err := b.backend.list(ctx, prefix)
	if err != nil {
		return nil, b.failed("list its contents", err)
	}
	found := map[string]*object{}
	for _, o := range all {
		digest := strings.TrimSuffix(strings.TrimPrefix(o.key, prefix), ".gz")
		if isDigest(digest) && o.key == b.key(in, digest) {
			found[digest] = o
		}
	}
	return found, nil
}

func isDigest(text string) bool {
	raw, err := hex.DecodeString(text)
	return err == nil && len(raw) == sha256.Size
}

func (b *bucket) write(ctx context.Context, in section, digest string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	key := b.key(in, digest)
	if err := b.backend.put(ctx, key, data); err != nil {
		return b.failed("write "+key, err)
	}
	return nil
}

func (b *bucket) remove(ctx context.Context, in section, digest string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	key := b.key(in, digest)
	if err := b.backend.remove(ctx, key); err != nil {
		return b.failed("delete "+key, err)
	}
	return nil
}

// read returns at most limit bytes. If there is no such key, the error wraps errAbsent.
func (b *bucket) read(ctx context.Context, in section, digest string, limit int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	key := b.key(in, digest)
	body, err := b.backend.get(ctx, key)
	if err != nil {
		return nil, b.failed("read "+key, err)
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, limit))
	if err != nil {
		return nil, b.failed("read "+key, err)
	}
	return data, nil
}
