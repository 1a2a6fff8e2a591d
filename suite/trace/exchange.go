package trace

import (
	"bytes"
	"maps"
	"slices"
	"strings"
)

// Gzip says why a service compressed a response. It is empty if it did not.
type Gzip string

// The reasons for compression.
const (
	GzipOffered Gzip = "offered" // the client accepted it
	GzipUnasked Gzip = "unasked" // as for a file that is stored so, which its reader expects to get so
)

// CopyResponse gives h the response of another exchange. The two then share it.
func (h *HTTP) CopyResponse(from *HTTP) {
	h.Status = from.Status
	h.Error = from.Error
	h.Header = from.Header
	h.Response = from.Response
	h.Gzip = from.Gzip
	h.JWTs = from.JWTs
	h.GaveUpAfter = from.GaveUpAfter
}

// namesRequest reports whether an incidental header holds an id that a service may repeat.
func namesRequest(name string) bool {
	return strings.HasSuffix(name, "id") || strings.Contains(name, "idempotency") || strings.HasSuffix(name, "nonce")
}

// KeepEchoed drops from Echoed the headers that the response does not repeat.
func (h *HTTP) KeepEchoed() {
	maps.DeleteFunc(h.Echoed, func(_, value string) bool {
		for _, values := range h.Header {
			if slices.Contains(values, value) {
				return false
			}
		}
		return len(value) < shortestWord || !bytes.Contains(h.Response, []byte(value))
	})
}

func (s scrubber) echoed(h *HTTP) map[string]string {
	echoed := maps.Clone(h.Echoed)
	for name, value := range echoed {
		echoed[name] = s.text(value)
	}
	return echoed
}
