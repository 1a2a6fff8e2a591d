package runner

import (
	"bytes"
	"strings"
	"sync"
)

// A tail keeps the end of a program's output, however much it prints.
type tail struct {
	limit int

	mu   sync.Mutex
	data []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.data = append(t.data, p...); len(t.data) > 2*t.limit {
		t.data, t.cut = append(t.data[:0], t.data[len(t.data)-t.limit:]...), true
	}
	return len(p), nil
}

// String returns whole lines only, since half a secret would escape redaction.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	data := t.data
	if t.cut || len(data) > t.limit {
		_, data, _ = bytes.Cut(data[len(data)-t.limit:], []byte("\n"))
		data = append([]byte("…\n"), data...)
	}
	return strings.ToValidUTF8(strings.TrimRight(string(data), " \r\n"), "\uFFFD")
}
