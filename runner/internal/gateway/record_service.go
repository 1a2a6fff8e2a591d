package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/retake/retake/runner/internal/httpio"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
)

// service passes a request to its service, and the response back as it arrives.
func (m *recording) service(w http.ResponseWriter, r *request, h *trace.HTTP) {
	step := m.world.OpenRequest(h)
	if step == nil {
		httpio.Refuse(w, m.world.Refusal())
		return
	}
	// The step is in the trace already, and only this call writes to it.
	started := time.Now()
	defer func() {
		step.Millis = time.Since(started).Milliseconds()
		m.world.CloseRequest(h)
	}()
	got, err := m.forward(r)
	if err != nil {
		if !errors.Is(err, errNoModel) {
			h.Error = err.Error()
		}
		m.unreachable(w, err)
		return
	}
	defer got.Body.Close()
	m.world.Redactor.LearnHeader(got.Header)
	body, err := decoded(got)
	h.Status = got.StatusCode
	h.Header = keptHeader(h, got.Header)
	httpio.PassHeader(w, got.Header)
	if length := got.Header["Content-Length"]; length != nil {
		w.Header()["Content-Length"] = length
	}
	keepUntyped(w)
	w.WriteHeader(got.StatusCode)
	if err == nil {
		h.Response, err = passOn(w, body)
	}
	// An agent may well stop reading; the trace then holds what it saw.
	if err != nil && r.Context().Err() == nil {
		reason := fmt.Sprintf("the response to %s %s could not be recorded: %v", h.Method, h.URL, err)
		m.world.Stop(world.Unanswerable(reason, "record it again"))
		httpio.Abort()
	}
}

// decoded returns a response's body without its content coding, and makes its header say so.
func decoded(got *http.Response) (io.Reader, error) {
	if got.Header.Get("Content-Encoding") == "" {
		return got.Body, nil
	}
	plain, err := httpio.ReadBody(got.Body, got.ContentLength, got.Header)
	got.Header.Del("Content-Encoding")
	got.Header.Del("Content-Length")
	return bytes.NewReader(plain), err
}

// keptHeader returns what a trace keeps of the header of the response to h.
func keptHeader(h *trace.HTTP, header http.Header) http.Header {
	if h.Provider != "" {
		return http.Header{"Content-Type": header["Content-Type"]} // the rest names the account
	}
	kept := httpio.Forwarded(header)
	kept.Del("Date")
	if length := header["Content-Length"]; length != nil && h.Method == http.MethodHead {
		kept["Content-Length"] = length // no body will tell it
	}
	return kept
}

// passOn copies a body to the agent as it arrives, and returns it.
func passOn(w http.ResponseWriter, body io.Reader) ([]byte, error) {
	var all bytes.Buffer
	err := httpio.Stream(w, io.TeeReader(io.LimitReader(body, httpio.MaxBody+1), &all))
	if all.Len() > httpio.MaxBody {
		return nil, httpio.ErrTooLarge
	}
	return all.Bytes(), err
}
