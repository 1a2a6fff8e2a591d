package wire

import "io"

// Events returns a writer that takes a stream of server-sent events, cut
// anywhere, and calls emit with the data of each. The data is valid only during the call.
func Events(emit func(data []byte)) io.Writer {
	return eventWriter{splitSSE(), func(e event) { emit(e.data) }}
}

type eventWriter struct {
	split splitter
	emit  func(event)
}

func (w eventWriter) Write(chunk []byte) (int, error) { return len(chunk), w.split(chunk, w.emit) }
