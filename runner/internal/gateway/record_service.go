package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
)

// service passes a request to its service, and the response back as it arrives. Neither is altered.
func (m *recording) service(w http.ResponseWriter, r *request, h *trace.HTTP) {
	step := m.world.OpenRequest(h)
	if step == nil {
		httpio.Refuse(w, m.world.Refusal())
		return
	}
	// The step is in the trace already, and only this call writes to it.
	started := time.Now()
	answered := false
	defer func() {
		step.Millis = time.Since(started).Milliseconds()
		if !answered && r.Context().Err() != nil {
			h.GaveUpAfter = max(step.Millis, 1)
		}
		h.KeepEchoed()
		m.world.CloseRequest(h)
	}()
	got, err := m.forwardUnaltered(r)
	if err != nil {
		if !errors.Is(err, errNoModel) {
			h.Error = err.Error()
		}
		m.unreachable(w, err)
		return
	}
	defer got.Body.Close()
	keepHead(h, r, got, m.world.Redactor)
	raw, err := passOn(w, got)
	answered = err == nil
	if !answered && r.Context().Err() != nil {
		h.Response = httpio.DecodeStart(got.Header, raw) // an agent may well stop reading; the trace holds what it saw
		return
	}
	if answered {
		h.Response, err = httpio.Decode(got.Header, raw)
	}
	if err != nil {
		reason := fmt.Sprintf("the response to %s %s could not be recorded: %v", h.Method, h.URL, err)
		m.world.Stop(world.Unanswerable(reason, "record it again"))
		httpio.Abort()
	}
}

// keepHead fills in all of a response but its body, and learns the credentials in its header.
func keepHead(h *trace.HTTP, r *request, got *http.Response, redactor *trace.Redactor) {
	redactor.LearnHeader(got.Header)
	h.Status = got.StatusCode
	h.Header = keptHeader(h, got.Header)
	h.Gzip = gzipOf(r.Header, got.Header)
}

func gzipOf(request, response http.Header) trace.Gzip {
	switch {
	case !strings.EqualFold(response.Get("Content-Encoding"), "gzip"):
		return ""
	case httpio.AcceptsGzip(request):
		return trace.GzipOffered
	}
	return trace.GzipUnasked
}

// keptHeader returns what a trace keeps of the header of the response to h.
func keptHeader(h *trace.HTTP, header http.Header) http.Header {
	if h.Provider != "" {
		return http.Header{"Content-Type": header["Content-Type"]} // the rest names the account
	}
	kept := httpio.Forwarded(header)
	kept.Del("Date")
	kept.Del("Content-Encoding")
	if length := header["Content-Length"]; length != nil && h.Method == http.MethodHead {
		kept["Content-Length"] = length // no body will tell it
	}
	return kept
}

// passOn copies a response to the agent as it arrives, and returns its body.
func passOn(w http.ResponseWriter, got *http.Response) ([]byte, error) {
	httpio.PassHeader(w, got.Header)
	if length := got.Header["Content-Length"]; length != nil {
		w.Header()["Content-Length"] = length
	}
	keepUntyped(w)
	w.WriteHeader(got.StatusCode)
	var all bytes.Buffer
	err := httpio.Stream(w, io.TeeReader(io.LimitReader(got.Body, httpio.MaxBody+1), &all))
	if all.Len() > httpio.MaxBody {
		return nil, httpio.ErrTooLarge
	}
	return all.Bytes(), err
}
