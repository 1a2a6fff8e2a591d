package player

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
	t.data = append(t.data, p...)
	if len(t.data) > 2*t.limit {
		t.data = append(t.data[:0], t.data[len(t.data)-t.limit:]...)
		t.cut = true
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

func lastLines(text string, n int) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
