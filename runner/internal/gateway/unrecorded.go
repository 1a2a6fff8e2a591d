package gateway

import (
	"errors"
	"net/http"
	"strings"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/suite/wire"
)

// Unrecorded returns the handler for an MCP server's own requests while it is
// recorded, those to its gateway too. They go out with the real keys and leave no step.
func (s *Session) Unrecorded(prefix string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		r := &request{Request: in, provider: wire.ProviderAt(in.URL.Hostname()), path: in.URL.RequestURI(), direct: in.URL.IsAbs()}
		if !r.direct {
			rest, ours := strings.CutPrefix(r.path, prefix+"/")
			name, path, _ := strings.Cut(rest, "/")
			switch r.provider, r.path = wire.ProviderNamed(name), "/"+strings.TrimLeft(path, "/"); {
			case ours && rest == ShimPath:
				_ = http.NewResponseController(w).EnableFullDuplex() // the shim's request has no end to wait for
				w.Header().Set("Connection", "close")
				w.WriteHeader(http.StatusNoContent)
				return
			case !ours || r.provider == nil:
				http.NotFound(w, in)
				return
			}
		}
		var err error
		if r.body, err = live.ReadBody(in.Body, in.ContentLength, in.Header); err != nil {
			http.Error(w, "retake: "+err.Error(), http.StatusBadRequest)
			return
		}
		in.Header.Del("Content-Encoding")
		s.learnHeader(in.Header)
		response, err := s.forward(r)
		if errors.Is(err, errNoModel) {
			s.refuse(w, nil)
			return
		} else if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer response.Body.Close()
		for name, values := range live.Forwarded(response.Header) {
			w.Header()[name] = values
		}
		if w.WriteHeader(response.StatusCode); stream(w, response.Body) != nil {
			panic(http.ErrAbortHandler)
		}
	})
}
