package trace

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Trace returns a redacted copy of t. A value that one field shows to be a
// secret is replaced everywhere, so that the copy's steps still agree.
func (r *Redactor) Trace(t *Trace) *Trace {
	s := scrubber{Redactor: r.Clone(), learning: true}
	for _, step := range t.Steps {
		if step.HTTP != nil {
			s.LearnHeader(step.HTTP.Header)
		}
	}
	known := len(s.known)
	out := s.trace(t)
	if len(s.known) > known {
		s.learning = false
		out = s.trace(t)
	}
	return out
}

// HTTP returns a redacted copy of an exchange that the call caused; cause is
// nil where none did.
func (r *Redactor) HTTP(h *HTTP, cause *Call) *HTTP {
	return scrubber{Redactor: cmp.Or(r, builtIn())}.http(h, cause)
}

func (s scrubber) trace(t *Trace) *Trace {
	out := *t
	out.Origin = s.text(t.Origin)
	out.Input = nil
	out.Lacks = nil
	out.Steps = nil
	for _, turn := range t.Input {
		out.Input = append(out.Input, s.text(turn))
	}
	for _, gap := range t.Lacks {
		gap.Detail = s.text(gap.Detail)
		out.Lacks = append(out.Lacks, gap)
	}
	out.End.Detail = s.text(t.End.Detail)
	out.End.Output = s.text(t.End.Output)
	out.Workspace = s.workspace(t.Workspace)
	requests := requestScrubber{scrubber: s, parts: map[string]JSON{}, latest: map[int]scrubbedMessages{}}
	for _, step := range t.Steps {
		next := *step
		switch {
		case step.Model != nil:
			m := *step.Model
			m.Request = requests.request(step.Thread, m.Request)
			m.Answer = s.json(m.Answer)
			m.Text = s.text(m.Text)
			m.Host = s.text(m.Host)
			m.Path = s.text(m.Path)
			m.Served = s.byValue(m.Served)
			next.Model = &m
		case step.Call != nil:
			next.Call = s.call(*step.Call)
		case step.HTTP != nil:
			next.HTTP = s.http(step.HTTP, t.cause(step))
		case step.RPC != nil:
			next.RPC = s.rpc(*step.RPC)
		}
		out.Add(next)
	}
	return &out
}

// A requestScrubber redacts each repeated part of a run's requests once.
type requestScrubber struct {
	scrubber
	parts  map[string]JSON
	latest map[int]scrubbedMessages // by thread
}

type scrubbedMessages struct{ before, after []JSON }

func (s requestScrubber) part(raw JSON) JSON {
	done, ok := s.parts[string(raw)]
	if !ok {
		done = s.json(raw)
		s.parts[string(raw)] = done
	}
	return done
}

func (s requestScrubber) request(thread int, r Request) Request {
	last := s.latest[thread]
	kept := CommonPrefix(last.before, r.Messages)
	messages := last.after[:kept]
	if kept < len(last.after) {
		messages = slices.Clip(messages)
	}
	for _, message := range r.Messages[kept:] {
		messages = append(messages, s.part(message))
	}
	s.latest[thread] = scrubbedMessages{r.Messages, messages}
	return Request{s.byValue(r.Model), s.part(r.Params), s.part(r.Instructions), s.part(r.Tools), messages}
}

func (s scrubber) call(c Call) *Call {
	c.ID = s.text(c.ID)
	c.Tool = s.text(c.Tool)
	c.Args = s.json(c.Args)
	if c.Result != nil {
		result := *c.Result
		result.Content = s.json(result.Content)
		result.Local = s.json(result.Local)
		c.Result = &result
	}
	return &c
}

func (s scrubber) rpc(c RPC) *RPC {
	c.Server = s.text(c.Server)
	c.Params = s.json(c.Params)
	c.Result = s.json(c.Result)
	c.Error = s.json(c.Error)
	c.Method = s.text(c.Method)
	c.Header = s.json(c.Header)
	c.Notices = slices.Clone(c.Notices)
	c.Replies = slices.Clone(c.Replies)
	for _, list := range [][]JSON{c.Notices, c.Replies} {
		for i, message := range list {
			list[i] = s.json(message)
		}
	}
	return &c
}

func (s scrubber) http(h *HTTP, cause *Call) *HTTP {
	out := *h
	sent := s
	sent.toService = true
	if cause != nil {
		sent.modelArgs = string(cause.Args)
	}
	out.URL = sent.text(h.URL)
	out.Body = sent.body(h.Body)
	out.RequestHeader, out.Credentials = s.requestHeader(h)
	out.Error = s.text(h.Error)
	out.Response = s.body(s.elements(h.Response))
	out.JWTs = s.responseJWTs(h)
	out.Echoed = s.echoed(h)
	out.Undecoded = s.text(h.Undecoded)
	out.Type = s.byValue(h.Type)
	if h.Header != nil {
		out.Header = map[string][]string{}
	}
	for name, values := range h.Header {
		for _, value := range values {
			out.Header[name] = append(out.Header[name], s.header(name, value))
		}
	}
	return &out
}

func (s scrubber) header(name, value string) string {
	if field := fieldName(name); field == "setcookie" && !s.keep[field] {
		if cookie := sessionCookie(value); cookie != "" {
			pair, _, _ := strings.Cut(value, ";")
			label, _, _ := strings.Cut(pair, "=")
			value = label + "=" + credentialPlaceholder(cookie) + value[len(pair):]
		}
		return s.byShape(value)
	}
	return cmp.Or(s.field(name, value), s.text(value))
}

func (s scrubber) body(b Body) Body {
	switch {
	case len(b) == 0:
		return b
	case !utf8.Valid(b):
		// Only a known value and a form's own fields can be told in binary data.
		return Body(s.byValue(s.multipart(string(b))))
	}
	return Body(s.text(string(b)))
}
