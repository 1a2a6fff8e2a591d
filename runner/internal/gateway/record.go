package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A failure is a model request that got no answer while recording. It is
// forgotten if the agent sends it again and is answered: that is one decision.
type failure struct {
	conversation *wire.Conversation
	message      string
}

var errNoModel = errors.New("no live model")

// forward sends a request on as the agent wrote it, but with the real key.
func (s *Session) forward(r *request) (*http.Response, error) {
	header, target := live.Forwarded(r.Header), r.URL.String()
	if r.Header.Get("Accept-Encoding") == "identity" {
		header.Set("Accept-Encoding", "identity") // AWS's clients sign it
	}
	if r.direct {
		for name, upstream := range s.Live.Upstreams {
			target = strings.ReplaceAll(target, DummyKey(name), upstream.Key)
			for _, values := range header {
				values[0] = strings.ReplaceAll(values[0], DummyKey(name), upstream.Key)
			}
		}
	}
	if r.provider != nil {
		upstream, set := s.Live.Upstreams[r.provider.Name]
		if !r.direct && (!set || upstream.URL == "" && r.provider.DefaultURL == "") {
			missing := live.NoModel(r.provider)
			s.Stop(verdict.Problem{Reason: missing.Reason, Next: missing.Next})
			return nil, errNoModel
		}
		if !r.direct || upstream.URL != "" {
			target = r.provider.URL(cmp.Or(upstream.URL, r.provider.DefaultURL), r.path)
			r.provider.Authorize(header, upstream.Key)
		}
	}
	out, err := http.NewRequestWithContext(r.Context(), r.Method, target, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if out.Header = header; header["User-Agent"] == nil {
		header["User-Agent"] = nil // Go would add its own
	}
	return s.Live.Transport.RoundTrip(out)
}

// recordModel returns what sends the answer, or nil if there is none. It is called with the lock held.
func (s *Session) recordModel(w http.ResponseWriter, r *request, x *wire.Exchange, relay *live.Relay) func() {
	if !s.admit() {
		return nil
	}
	p, started := x.Conversation.Protocol, time.Now()
	var status int
	var header http.Header
	var body []byte
	var err error
	s.outside(func() { status, header, body, err = s.exchange(r, p, relay) })
	failed := func(message string) { s.failures = append(s.failures, failure{x.Conversation, message}) }
	if err != nil {
		if failed(err.Error()); s.ended() || relay.Started() {
			return nil
		}
		return func() {
			respond(w, http.StatusBadGateway, "application/json", p.Refusal(http.StatusBadGateway, "retake: "+err.Error()))
		}
	}
	send := func() {
		for name, values := range live.Forwarded(header) {
			w.Header()[name] = values
		}
		w.Header().Del("Content-Encoding")
		respond(w, status, "", body)
	}
	if relay.Started() {
		send = relay.Finish
	}
	var m trace.Model
	if r.direct {
		m.Host = r.URL.Host
	}
	if status/100 == 2 {
		reply, err := live.Parse(p, header, body)
		if err != nil {
			failed(err.Error())
			return send
		}
		m.Answer, m.Served = reply.Answer, reply.Served
	} else {
		refusal := wire.ReadFailure(status, header, body)
		if refusal.Retry || refusal.Denied || status/100 != 4 {
			failed(fmt.Sprintf("HTTP %d: %s", status, refusal.Message))
			return send
		}
		if m.Status, m.Answer = status, body; trace.Valid(body) != nil {
			m.Answer = p.Refusal(status, refusal.Message)
		}
	}
	s.failures = slices.DeleteFunc(s.failures, func(f failure) bool { return f.conversation.Equal(x.Conversation) })
	if steps, _, err := s.log.Close(x, m); err != nil {
		failed(err.Error())
	} else {
		steps[0].Millis = time.Since(started).Milliseconds()
	}
	return send
}

func (s *Session) exchange(r *request, p *wire.Protocol, relay *live.Relay) (int, http.Header, []byte, error) {
	silence := time.AfterFunc(s.Live.Stall, func() {
		s.Stop(verdict.Problem{Reason: fmt.Sprintf("the model sent nothing for %s", s.Live.Stall), Next: "record it again, or raise timeout"})
	})
	defer silence.Stop()
	defer time.AfterFunc(s.Live.Longest, func() {
		s.Stop(verdict.Problem{Reason: fmt.Sprintf("the model's answer had not ended after %s", s.Live.Longest), Next: "record it again, or raise timeout"})
	}).Stop()
	response, err := s.forward(r)
	if err != nil {
		return 0, nil, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		relay = nil
	}
	body, err := relay.Read(p, response, func() { silence.Reset(s.Live.Stall) })
	return response.StatusCode, response.Header, body, err
}

// recordHTTP passes a request to its service, and the response back as it
// arrives. The step is already in the trace, and only this call writes to it.
func (s *Session) recordHTTP(w http.ResponseWriter, r *request, step *trace.Step) {
	h, started := step.HTTP, time.Now()
	defer func() { step.Millis = time.Since(started).Milliseconds() }()
	response, err := s.forward(r)
	if errors.Is(err, errNoModel) {
		s.refuse(w, nil)
		return
	} else if err != nil {
		h.Error = err.Error()
		panic(http.ErrAbortHandler) // as close as a proxy comes to "could not connect"
	}
	defer response.Body.Close()
	s.Redactor.LearnHeader(response.Header)
	body := io.Reader(response.Body)
	if response.Header.Get("Content-Encoding") != "" {
		var plain []byte
		plain, err = live.ReadBody(response.Body, response.ContentLength, response.Header)
		body = bytes.NewReader(plain)
		response.Header.Del("Content-Encoding")
		response.Header.Del("Content-Length")
	}
	header := live.Forwarded(response.Header)
	for name, values := range header {
		w.Header()[name] = values
	}
	if length := response.Header["Content-Length"]; length != nil {
		if w.Header()["Content-Length"] = length; r.Method == http.MethodHead {
			header["Content-Length"] = length // no body will tell it
		}
	}
	keepUntyped(w)
	if h.Status, h.Header = response.StatusCode, header; h.Provider != "" {
		h.Header = http.Header{"Content-Type": header["Content-Type"]} // the rest names the account
	}
	delete(h.Header, "Date")
	w.WriteHeader(response.StatusCode)
	if err == nil {
		h.Response, err = passOn(w, body)
	}
	// An agent may well stop reading; the trace then holds what it saw.
	if err != nil && r.Context().Err() == nil {
		s.Stop(verdict.Problem{Reason: fmt.Sprintf("the response to %s %s could not be recorded: %v", h.Method, h.URL, err), Next: "record it again"})
		panic(http.ErrAbortHandler)
	}
}

// passOn copies a body to the agent, flushing as it goes, and returns it.
func passOn(w http.ResponseWriter, body io.Reader) ([]byte, error) {
	var all []byte
	chunk := make([]byte, 32<<10)
	for {
		_ = http.NewResponseController(w).Flush()
		n, err := body.Read(chunk)
		if all = append(all, chunk[:n]...); len(all) > live.MaxBody {
			return nil, live.ErrTooLarge
		}
		_, _ = w.Write(chunk[:n]) // an agent that has gone away ends the request's context
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
	}
}

// finishRecording turns a model's failure that the agent did not get past into a problem.
func (s *Session) finishRecording() {
	s.markWrapped()
	message := ""
	for _, step := range s.log.Trace.Steps {
		if m := step.Model; m != nil {
			if message = ""; m.Status != 0 {
				message = fmt.Sprintf("HTTP %d: %s", m.Status, wire.ReadFailure(m.Status, nil, m.Answer).Message)
			}
		} else if h := step.HTTP; h != nil && h.Undecoded != "" {
			if message = h.Error; h.Status >= http.StatusBadRequest {
				message = fmt.Sprintf("HTTP %d: %s", h.Status, wire.ReadFailure(h.Status, nil, h.Response).Message)
			}
		}
	}
	if len(s.failures) > 0 {
		message = s.failures[len(s.failures)-1].message
	}
	if message != "" && (!s.ended() || s.log.Trace.End.Fault == trace.Crashed) {
		s.problem(verdict.Problem{Reason: "a model request failed: " + message, Next: "record it again once the provider answers"})
	}
}
