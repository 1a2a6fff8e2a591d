// Package httpio reads and writes the HTTP messages that pass between an agent, Retake and the far end.
package httpio

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/retake/retake/suite/trace"
)

// MaxBody bounds a request's or a response's body.
const MaxBody = 64 << 20

// ErrTooLarge is the error for a body of more than MaxBody bytes.
var ErrTooLarge = fmt.Errorf("the body is larger than the limit of %d MiB", MaxBody>>20)

// ReadBody reads a whole body, up to MaxBody, and undoes its content coding.
func ReadBody(body io.Reader, length int64, header http.Header) ([]byte, error) {
	raw, err := ReadRaw(new(bytes.Buffer), body, length)
	if err != nil {
		return nil, err
	}
	return Decode(header, raw)
}

// ReadRaw reads a whole body, up to MaxBody, into buffer.
func ReadRaw(buffer *bytes.Buffer, body io.Reader, length int64) ([]byte, error) {
	buffer.Reset()
	buffer.Grow(int(min(max(length, 0), MaxBody)) + bytes.MinRead)
	if _, err := buffer.ReadFrom(io.LimitReader(body, MaxBody+1)); err != nil {
		return nil, err
	}
	if buffer.Len() > MaxBody {
		return nil, ErrTooLarge
	}
	return buffer.Bytes(), nil
}

// ownHeaders concern one connection, and not the far end. Accept-Encoding is among them because the transport must
// choose the content coding in order to undo it.
var ownHeaders = []string{
	"Accept-Encoding", "Alt-Svc", "Connection", "Content-Length", "Expect", "Keep-Alive", "Proxy-Authenticate",
	"Proxy-Authorization", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// Forwarded returns a copy of the part of a header that is meant for the far end.
func Forwarded(header http.Header) http.Header {
	out := http.Header{}
	for name, values := range header {
		if !slices.Contains(ownHeaders, name) {
			out[name] = slices.Clone(values)
		}
	}
	return out
}

// PassHeader gives the agent the header of the far end's response.
func PassHeader(w http.ResponseWriter, header http.Header) {
	maps.Copy(w.Header(), Forwarded(header))
}

// Respond sends a whole response. An empty contentType leaves that header as it is.
func Respond(w http.ResponseWriter, status int, contentType string, body []byte) {
	if contentType != "" {
		w.Header().Set("Content-Type", contentType)
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // an agent that has gone away needs no answer
}

// RespondFinal sends a JSON error that no SDK retries.
func RespondFinal(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("X-Should-Retry", "false")
	Respond(w, status, "application/json", body)
}

// Refuse tells the agent, in a way that no SDK retries, why its request gets no answer.
func Refuse(w http.ResponseWriter, message string) {
	RespondFinal(w, http.StatusBadRequest, fmt.Appendf(nil, `{"error":{"message":%s}}`, trace.String(message)))
}

// Abort ends the handler and drops the connection. That is as close as a proxy comes to "could not connect", and the
// only way to take back a response that has begun.
func Abort() { panic(http.ErrAbortHandler) }

// Send writes part of a response at once. It reports no error, since an agent that has gone away ends the request's
// context.
func Send(w http.ResponseWriter, data []byte) {
	_, _ = w.Write(data)
	_ = http.NewResponseController(w).Flush()
}

// Stream copies a body to the agent as it arrives.
func Stream(w http.ResponseWriter, body io.Reader) error {
	_ = http.NewResponseController(w).Flush() // as in Send
	_, err := io.Copy(sender{w}, body)
	return err
}

type sender struct{ to http.ResponseWriter }

func (s sender) Write(data []byte) (int, error) {
	Send(s.to, data)
	return len(data), nil
}
