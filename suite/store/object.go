package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
)

const maxTrace = 512 << 20 // bytes, decompressed

// upload stores a trace under its digest.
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
		return badObject(fmt.Sprintf("%s: the object %s in the store %s is %s; "+
			"run %q in a checkout that has the trace, or restore the object from a backup",
			path, b.key(objects, digest), b.name, fault, command))
	}
	packed, err := b.read(ctx, objects, digest, maxTrace)
	switch {
	case errors.Is(err, errAbsent):
		return nil, bad("missing", "retake store push")
	case errors.Is(err, errDeniedOrAbsent):
		return nil, bad("missing, or may not be read (without s3:ListBucket, S3 says AccessDenied for both); "+
			"check the AWS credentials and what they may do", "retake store push")
	case err != nil:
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
	if err != nil {
		return 0, err
	}
	size, err = io.Copy(to, io.LimitReader(r, maxTrace+1))
	if size > maxTrace {
		return 0, fmt.Errorf("it expands past the limit of %d MiB", maxTrace>>20)
	}
	return size, err
}
