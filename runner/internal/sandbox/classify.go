package sandbox

import (
	"bytes"
	"regexp"
	"sync"
)

// maxRequestLine bounds what is read to tell HTTP from the rest.
const maxRequestLine = 64 << 10

type protocol int

const (
	undecided protocol = iota
	plainHTTP
	clientHello
	otherProtocol
)

var (
	requestLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[A-Za-z_-]{1,24} [^\x00-\x20]+ HTTP/1\.[01]\r?\n`)
	})
	requestLineStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[A-Za-z_-]{0,24}( [^\x00-\x20]*( [HTP/1.0]{0,8}\r?)?)?$`)
	})
)

// classify tells a protocol from the first bytes that its client sent.
func classify(start []byte) protocol {
	switch {
	case bytes.HasPrefix(start, []byte{0x16, 0x03}):
		return clientHello
	case requestLine().Match(start):
		return plainHTTP
	case string(start) == "\x16":
		return undecided
	case !requestLineStart().Match(start):
		return otherProtocol
	case len(start) > maxRequestLine:
		return plainHTTP
	}
	return undecided
}
