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
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/gcerrors"

	"github.com/retake/retake/suite"
)

const (
	maxTrace = 512 << 20 // bytes, decompressed
	// requestTimeout bounds one request with its retries, so that a stalled store cannot hang a run.
	requestTimeout = 10 * time.Minute
	// workers is how many traces move at once.
	workers = 8
)

// A shelf is one kind of key in a suite's part of the store.
type shelf string

const (
	objects   shelf = "objects"
	leftMarks shelf = "left"
	openMarks shelf = "open"
)

// A bucket is one suite's part of a store.
type bucket struct {
	blobs *blob.Bucket
	// name is the store as the manifest has it, and prefix starts each of the suite's keys.
	name, prefix string
}

// open connects to the suite's store. Only create makes a folder that is absent.
func open(ctx context.Context, s *suite.Suite, id string, create bool) (*bucket, error) {
	b := &bucket{name: s.Store, prefix: id + "/"}
	dir := s.Store
	u, err := url.Parse(s.Store)
	switch {
	case strings.HasPrefix(s.Store, "s3://") && err == nil:
		b.name, b.prefix = "s3://"+u.Host+u.Path, strings.TrimPrefix(strings.Trim(u.Path, "/")+"/"+b.prefix, "/")
		if b.blobs, err = openS3(ctx, u); err != nil {
			return nil, fmt.Errorf("store %s: %w", b.name, err)
		}
		return b, nil
	case strings.HasPrefix(s.Store, "file://") && err == nil:
		if dir = u.Path; filepath.VolumeName(strings.TrimPrefix(dir, "/")) != "" {
			dir = dir[1:] // file:///C:/traces
		}
	}
	// A temporary file beside its target makes the write a rename, on any file system.
	b.blobs, err = fileblob.OpenBucket(s.Abs(dir), &fileblob.Options{CreateDir: create, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf(`store %s: the folder %s does not exist; mount it, or correct "store" in %s`, b.name, s.Abs(dir), s.Path)
	} else if err != nil {
		return nil, fmt.Errorf("store %s: %w", b.name, err)
	}
	return b, nil
}

func (b *bucket) close() { _ = b.blobs.Close() }

func (b *bucket) key(on shelf, digest string) string {
	if on == objects {
		digest += ".gz"
	}
	return b.prefix + string(on) + "/" + digest
}

func (b *bucket) failed(doing string, err error) error {
	return fmt.Errorf("store %s: cannot %s: %w", b.name, doing, explain(err))
}

// list returns what is on a shelf, by digest. Keys that Retake did not write are left out.
func (b *bucket) list(ctx context.Context, on shelf) (map[string]*blob.ListObject, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found := map[string]*blob.ListObject{}
	prefix := b.prefix + string(on) + "/"
	for all := b.blobs.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := all.Next(ctx)
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, b.failed("list its contents", err)
		}
		digest := strings.TrimSuffix(strings.TrimPrefix(object.Key, prefix), ".gz")
		if raw, err := hex.DecodeString(digest); err == nil && len(raw) == sha256.Size && object.Key == b.key(on, digest) {
			found[digest] = object
		}
	}
}

func (b *bucket) write(ctx context.Context, on shelf, digest string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var file *os.File // in a folder
	w, err := b.blobs.NewWriter(ctx, b.key(on, digest), &blob.WriterOptions{
		ContentType: "application/octet-stream",
		BeforeWrite: func(as func(any) bool) error { as(&file); return nil },
	})
	if err == nil {
		if _, err = w.Write(data); err == nil && file != nil {
			err = file.Sync()
		}
		if err != nil {
			cancel() // or Close would put the part that was written in place, as WriteAll does on a full disk
		}
		err = cmp.Or(err, w.Close())
	}
	if err != nil {
		return b.failed("write "+b.key(on, digest), err)
	}
	return nil
}

func (b *bucket) remove(ctx context.Context, on shelf, digest string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := b.blobs.Delete(ctx, b.key(on, digest)); err != nil && gcerrors.Code(err) != gcerrors.NotFound {
		return b.failed("delete "+b.key(on, digest), err)
	}
	return nil
}

// errAbsent is the error of read for a key that the store lacks.
var errAbsent = errors.New("absent")

// read returns at most limit bytes.
func (b *bucket) read(ctx context.Context, on shelf, digest string, limit int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	r, err := b.blobs.NewReader(ctx, b.key(on, digest), nil)
	if gcerrors.Code(err) == gcerrors.NotFound && !noBucket(err) {
		return nil, errAbsent
	} else if err != nil {
		return nil, b.failed("read "+b.key(on, digest), err)
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, limit))
	if err != nil {
		return nil, b.failed("read "+b.key(on, digest), err)
	}
	return data, nil
}

func (b *bucket) upload(ctx context.Context, digest string, text []byte) error {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(text)
	if err := errors.Join(err, w.Close()); err != nil {
		return err
	}
	return b.write(ctx, objects, digest, packed.Bytes())
}

// A badObject is a fault of one object, which is no reason to give up on the others.
type badObject string

func (e badObject) Error() string { return string(e) }

// download returns the trace with that digest, verified; path is for its errors.
func (b *bucket) download(ctx context.Context, path, digest string) ([]byte, error) {
	bad := func(fault, command string) error {
		return badObject(fmt.Sprintf("%s: the object %s in the store %s is %s; run %q in a checkout that has the trace, or restore the object from a backup",
			path, b.key(objects, digest), b.name, fault, command))
	}
	packed, err := b.read(ctx, objects, digest, maxTrace)
	if errors.Is(err, errAbsent) {
		return nil, bad("missing", "retake store push")
	} else if err != nil {
		return nil, err
	}
	// The first pass keeps nothing, so an object that is not the trace costs no memory.
	hash := sha256.New()
	size, err := unpack(hash, packed)
	if err == nil && hex.EncodeToString(hash.Sum(nil)) != digest {
		err = errors.New("its content has another digest")
	}
	if err != nil {
		return nil, bad("damaged ("+err.Error()+")", "retake store push --force")
	}
	text := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = unpack(text, packed)
	return text.Bytes(), err
}

func unpack(to io.Writer, packed []byte) (size int64, err error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		size, err = io.Copy(to, io.LimitReader(r, maxTrace+1))
	}
	if size > maxTrace {
		return 0, fmt.Errorf("it expands past the limit of %d MiB", maxTrace>>20)
	}
	return size, err
}
