package player

import (
	"bytes"
	"io"

	"github.com/retake/retake/suite/trace"
)

// An echo shows a program's output a line at a time, redacted.
type echo struct {
	to       io.Writer
	redactor *trace.Redactor
	pending  []byte
}

func (e *echo) Write(p []byte) (int, error) {
	e.pending = append(e.pending, p...)
	end := 0
	if i := bytes.LastIndexAny(p, "\r\n"); i >= 0 {
		end = len(e.pending) - len(p) + i + 1
	}
	// A key that spans lines is recognised only whole.
	begin := bytes.LastIndex(e.pending[:end], []byte("-----BEGIN "))
	if begin >= 0 && !bytes.Contains(e.pending[begin:end], []byte("-----END ")) {
		end = bytes.LastIndexByte(e.pending[:begin], '\n') + 1
	}
	// A very long line is shown up to its last word, and a very long word as it is.
	if len(e.pending)-end > keptOutput {
		end = bytes.LastIndexAny(e.pending, " \n") + 1
	}
	if len(e.pending)-end > keptOutput {
		end = len(e.pending)
	}
	e.show(end)
	return len(p), nil
}

// flush shows a last line that has no end, such as a chat loop's prompt, and ends it.
func (e *echo) flush() {
	if len(e.pending) > 0 {
		e.pending = append(e.pending, '\n')
	}
	e.show(len(e.pending))
}

func (e *echo) show(end int) {
	if end == 0 {
		return
	}
	// A closed terminal must not cost the recording.
	_, _ = io.WriteString(e.to, e.redactor.Text(string(e.pending[:end])))
	e.pending = append(e.pending[:0], e.pending[end:]...)
}
