package sandbox

import (
	"bytes"
	"strings"
	"sync"
)

// A Tail keeps the end of a program's output, however much it prints. It is safe for concurrent use.
type Tail struct {
	limit int

	mu      sync.Mutex
	data    []byte
	written int
}

// NewTail returns a Tail that keeps up to limit bytes.
func NewTail(limit int) *Tail { return &Tail{limit: limit} }

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += len(p)
	t.data = append(t.data, p...)
	if len(t.data) > 2*t.limit {
		t.data = append(t.data[:0], t.data[len(t.data)-t.limit:]...)
	}
	return len(p), nil
}

// Written counts the bytes that were written, kept or not.
func (t *Tail) Written() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written
}

// String returns whole lines only, since half a secret would escape redaction.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	data := t.data
	if t.written > t.limit {
		_, data, _ = bytes.Cut(data[len(data)-t.limit:], []byte("\n"))
		data = append([]byte("…\n"), data...)
	}
	return strings.ToValidUTF8(strings.TrimRight(string(data), " \r\n"), "\uFFFD")
}
