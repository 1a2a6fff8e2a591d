package wire

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

const (
	maxDecompressed = 128 << 20
	maxCodings      = 4
)

// Decompress undoes a Content-Encoding: gzip, deflate, br, zstd, or several of
// them. It refuses a body that grows past 128 MiB.
func Decompress(contentEncoding string, body []byte) ([]byte, error) {
	codings := strings.Split(strings.ToLower(contentEncoding), ",")
	if len(codings) > maxCodings {
		return nil, fmt.Errorf("the body has more than %d content encodings", maxCodings)
	}
	for _, coding := range slices.Backward(codings) {
		coding = strings.TrimSpace(coding)
		if coding == "" || coding == "identity" || len(body) == 0 {
			continue
		}
		r, err := decompressor(coding, body)
		if err == nil {
			body, err = io.ReadAll(io.LimitReader(r, maxDecompressed+1))
			_ = r.Close() // the read has reported any fault
		}
		if err != nil {
			return nil, fmt.Errorf("the body cannot be read as %q: %w", coding, err)
		}
		if len(body) > maxDecompressed {
			return nil, fmt.Errorf("the body is over %d MiB when decompressed", maxDecompressed>>20)
		}
	}
	return body, nil
}

func decompressor(coding string, body []byte) (io.ReadCloser, error) {
	switch coding {
	case "gzip", "x-gzip":
		return gzip.NewReader(bytes.NewReader(body))
	case "deflate": // it should have a zlib header, and often has none
		if r, err := zlib.NewReader(bytes.NewReader(body)); err == nil {
			return r, nil
		}
		return flate.NewReader(bytes.NewReader(body)), nil
	case "br":
		return io.NopCloser(brotli.NewReader(bytes.NewReader(body))), nil
	case "zstd":
		r, err := zstd.NewReader(bytes.NewReader(body),
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxDecompressed))
		if err != nil {
			return nil, err
		}
		return r.IOReadCloser(), nil
	}
	return nil, errors.New("the known encodings are gzip, deflate, br and zstd")
}
