package records

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"

	"github.com/retake/retake/suite/trace"
)

// A packed source may unpack to freeInflated bytes, plus maxInflation times its own size.
const (
	maxInflation = 500
	freeInflated = 64 << 20
)

const bufferSize = 64 << 10

var errInflated = fmt.Errorf(
	"it unpacks to more than %d times its size; unpack it yourself if that is right", maxInflation)

// Unpacked returns the bytes of a source, without gzip if it has that.
func Unpacked(in io.Reader) (*bufio.Reader, error) {
	packed := &counter{Reader: in}
	raw := bufio.NewReaderSize(packed, bufferSize)
	if magic, _ := raw.Peek(2); string(magic) != "\x1f\x8b" {
		return raw, nil
	}
	unpacked, err := gzip.NewReader(raw)
	if err != nil {
		return nil, fmt.Errorf("the gzip header is damaged: %w", err)
	}
	return bufio.NewReaderSize(&counter{Reader: unpacked, packed: packed}, bufferSize), nil
}

// Text returns bytes as UTF-8.
func Text(in io.Reader) *bufio.Reader { return bufio.NewReaderSize(trace.TextReader(in), bufferSize) }

// A counter counts what it reads, and stops what outgrows its packed form.
// It repeats an error, since a look ahead would otherwise swallow it.
type counter struct {
	io.Reader
	total  int64
	packed *counter
	err    error
}

func (c *counter) Read(p []byte) (n int, err error) {
	if c.packed != nil && c.total > freeInflated+maxInflation*c.packed.total {
		return 0, errInflated
	}
	if c.err == nil {
		n, c.err = c.Reader.Read(p)
		c.total += int64(n)
	}
	return n, c.err
}
