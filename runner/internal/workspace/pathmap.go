package workspace

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"golang.org/x/text/transform"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A pathMap keeps the path of a take's copy, which is new each time, out of the trace and away from the model.
// Requests name the shown path in its place. Responses name the actual one, so that a recorded absolute path leads
// into the copy.
type pathMap struct{ actual, shown string }

// shownPaths puts the shown path into text that the take's programs wrote.
func (t *Take) shownPaths(text string) string {
	if t.paths.actual == "" {
		return text
	}
	return strings.ReplaceAll(text, t.paths.actual, t.paths.shown)
}

// inJSON spells a path as it stands in a JSON string, which differs on Windows.
func inJSON(path string) []byte { return bytes.Trim(trace.String(path), `"`) }

func (m pathMap) hide(data []byte) []byte {
	return bytes.ReplaceAll(data, inJSON(m.actual), inJSON(m.shown))
}

func (m pathMap) reveal(data []byte) []byte {
	return bytes.ReplaceAll(data, inJSON(m.shown), inJSON(m.actual))
}

// largestMapped is the most of a request that is read ahead. A larger body passes as it is.
const largestMapped = 64 << 20

// jsonLines is the type of a stream that can be mapped as it flows, such as what "retake mcp" sends.
const jsonLines = "application/jsonl"

func (m pathMap) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		protocol := wire.Route(r.Method, r.URL.Path)
		var body []byte
		switch {
		case protocol != nil || r.ContentLength > 0: // a body of unknown length may be a stream without an end
			body = m.mapRequest(r)
		case r.Header.Get("Content-Type") == jsonLines:
			r.Body = readCloser{transform.NewReader(r.Body, replaceInJSON(m.actual, m.shown)), r.Body}
		}
		if protocol == nil {
			next.ServeHTTP(&revealer{ResponseWriter: w, paths: m}, r)
			return
		}
		// A stream may split the path between two events, so a model's answer is held until it is whole.
		r.Header.Del("Accept-Encoding")
		held := &heldResponse{header: w.Header(), status: http.StatusOK}
		next.ServeHTTP(held, r)
		answer := m.mapAnswer(protocol, r, body, held)
		w.Header().Del("Content-Length")
		w.WriteHeader(held.status)
		_, _ = w.Write(answer) // the agent may be gone
	})
}

type readCloser struct {
	io.Reader
	io.Closer
}

// mapRequest replaces the request's body, and returns the new one.
func (m pathMap) mapRequest(r *http.Request) []byte {
	sent, err := io.ReadAll(io.LimitReader(r.Body, largestMapped))
	r.Body = readCloser{io.MultiReader(bytes.NewReader(sent), r.Body), r.Body}
	if err != nil || len(sent) == largestMapped {
		return nil
	}
	plain, err := wire.Decompress(r.Header.Get("Content-Encoding"), sent)
	if err != nil || !bytes.Contains(plain, inJSON(m.actual)) {
		return plain
	}
	mapped := m.hide(plain)
	r.Body = io.NopCloser(bytes.NewReader(mapped))
	r.ContentLength = int64(len(mapped))
	r.Header.Del("Content-Length")
	r.Header.Del("Content-Encoding")
	return mapped
}

// mapAnswer returns a model's response, served anew if it names the shown path.
func (m pathMap) mapAnswer(protocol *wire.Protocol, r *http.Request, request []byte, held *heldResponse) []byte {
	response := held.body.Bytes()
	answer, err := protocol.Assemble(held.header.Get("Content-Type"), response)
	if err != nil || !bytes.Contains(answer, inJSON(m.shown)) {
		return response
	}
	_, transport, err := protocol.ParseRequest(r.URL.RequestURI(), request)
	if err != nil {
		return m.reveal(response)
	}
	contentType, mapped := protocol.Serve(m.reveal(answer), transport)
	held.header.Set("Content-Type", contentType)
	return mapped
}

// A heldResponse keeps what a handler writes.
type heldResponse struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (h *heldResponse) Header() http.Header         { return h.header }
func (h *heldResponse) WriteHeader(status int)      { h.status = status }
func (h *heldResponse) Write(p []byte) (int, error) { return h.body.Write(p) }
func (*heldResponse) Flush()                        {}

// A revealer maps the path in each piece of a response as it is written.
type revealer struct {
	http.ResponseWriter
	paths pathMap
}

func (r *revealer) WriteHeader(status int) {
	if r.mayHoldPath() {
		r.Header().Del("Content-Length")
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *revealer) Write(p []byte) (int, error) {
	if !r.mayHoldPath() {
		return r.ResponseWriter.Write(p)
	}
	r.Header().Del("Content-Length")
	_, err := r.ResponseWriter.Write(r.paths.reveal(p))
	return len(p), err
}

// mayHoldPath reports whether the response is text, in which a path of another length does no harm.
func (r *revealer) mayHoldPath() bool {
	kind := r.Header().Get("Content-Type")
	return strings.HasPrefix(kind, "text/") || strings.Contains(kind, "json")
}

func (r *revealer) Flush() { _ = http.NewResponseController(r.ResponseWriter).Flush() }

// Unwrap lets http.ResponseController reach the connection.
func (r *revealer) Unwrap() http.ResponseWriter { return r.ResponseWriter }
