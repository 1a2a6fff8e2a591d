package httpio

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"

	"github.com/retake/retake/suite/wire"
)

// Decode undoes the content coding of a whole body.
func Decode(header http.Header, body []byte) ([]byte, error) {
	coding := strings.Join(header.Values("Content-Encoding"), ",")
	// AWS's clients frame an upload in chunks, with signatures that are new on each run.
	if before, after, framed := strings.Cut(coding, "aws-chunked"); framed {
		var err error
		body, err = io.ReadAll(httputil.NewChunkedReader(bytes.NewReader(body)))
		if err != nil {
			return nil, err
		}
		coding = before + after
	}
	return wire.Decompress(coding, body)
}

// DecodeStart is Decode for a body that was cut short. It returns as much as can be read.
func DecodeStart(header http.Header, body []byte) []byte {
	if plain, err := Decode(header, body); err == nil {
		return plain
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil
	}
	plain, _ := io.ReadAll(io.LimitReader(unzipped, MaxBody)) // the error is the cut
	return plain
}

// AcceptsGzip reports whether a request offers that coding.
func AcceptsGzip(header http.Header) bool {
	return strings.Contains(strings.ToLower(header.Get("Accept-Encoding")), "gzip")
}

// Gzip compresses a body, for speed and not for size.
func Gzip(body []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.HuffmanOnly) // the level is valid
	_, _ = w.Write(body)                                // a buffer does not fail
	_ = w.Close()
	return out.Bytes()
}
