package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// An exchange is an HTTP request with its response, as a cassette or a HAR file has it.
type exchange struct {
	method, url       string
	request, response httpMessage
	status            int
	start             time.Time
	duration          time.Duration

	// protocol is set for a model request, with what it asked and its answer or its failure.
	protocol  *wire.Protocol
	asked     trace.Request
	transport wire.Transport
	answer    trace.JSON
	failure   error
	// undecoded says why a request to a model's path is none.
	undecoded string
}

type httpMessage struct {
	header http.Header
	body   []byte
	// absent says that the source left the body out.
	absent bool
}

// decode undoes the content coding. Many recorders have done so already, and kept the header.
func (m *httpMessage) decode() error {
	coding := m.header.Get("Content-Encoding")
	if bytes.HasPrefix(m.body, []byte("\x1f\x8b")) && (coding != "" || strings.Contains(m.header.Get("Content-Type"), "json")) {
		coding = "gzip"
	} else if coding == "" || utf8.Valid(m.body) {
		return nil
	}
	body, err := wire.Decompress(coding, m.body)
	if err == nil {
		m.body = body
	} else if coding != "gzip" || !bytes.HasPrefix(m.body, []byte("\x1f\x8b")) {
		return nil
	}
	return err
}

// exchanges builds a run from its HTTP traffic.
func (b *builder) exchanges(all []exchange) error {
	if len(all) > maxRows {
		return fmt.Errorf("the run is past the limit of %d requests", maxRows)
	}
	b.trace.Traffic = trace.TrafficProxy
	lastAnswer, size := -1, 0
	var failure error
	for i := range all {
		x := &all[i]
		switch {
		case x.method == "" || x.url == "":
			return fmt.Errorf("request %d has no method or no URL", i+1)
		case x.status != 0 && (x.status < 100 || x.status > 999):
			return fmt.Errorf("request %d has the status %d, which HTTP does not have", i+1, x.status)
		}
		b.headers = append(b.headers, x.request.header, x.response.header, queryOf(x.url))
		if err := cmp.Or(x.request.decode(), x.response.decode()); err != nil {
			return fmt.Errorf("request %d: a body cannot be unpacked: %w", i+1, err)
		}
		if size += len(x.request.body) + len(x.response.body); size > maxRecord {
			return fmt.Errorf("its bodies unpack to more than the limit of %d MiB", maxRecord>>20)
		}
		if x.interpret(); x.answer != nil {
			lastAnswer = i
		}
		failure = cmp.Or(x.failure, failure)
	}
	if lastAnswer < 0 && failure != nil {
		return fmt.Errorf("it holds only failed model requests, so there is nothing to replay; the last: %w", failure)
	}
	for i := range all {
		var err error
		if x := &all[i]; x.protocol != nil {
			err = b.modelExchange(x, i+1, i < lastAnswer)
		} else {
			b.serviceExchange(x, i+1)
		}
		if err != nil {
			return fmt.Errorf("request %d: %w", i+1, err)
		}
	}
	if lastAnswer < 0 {
		return errors.New("it holds no model request that Retake can read, so there is nothing to replay")
	}
	// All traffic is here, so the agent stopped at the calls of a conversation's last answer.
	last := map[int]int{}
	for _, s := range slices.Backward(b.trace.Steps) {
		if s.Call != nil {
			b.final[s.N] = last[s.Thread] == 0
		} else if s.Model != nil {
			last[s.Thread] = s.N
		}
	}
	b.trace.Time = all[0].start
	return nil
}

// queryOf returns a URL's key as a header, so that it is learnt like one.
func queryOf(address string) http.Header {
	_, query, _ := strings.Cut(address, "?")
	values, _ := url.ParseQuery(query)
	return http.Header{"X-Api-Key": values["key"]}
}

// target splits the URL. Recorders put placeholders such as <API_BASE> in place of a host.
func (x *exchange) target() (host, path string) {
	if u, err := url.Parse(x.url); err == nil && u.Host != "" {
		return u.Hostname(), u.RequestURI()
	}
	_, rest, _ := strings.Cut(x.url, "://")
	_, path, _ = strings.Cut(cmp.Or(rest, x.url), "/")
	return "", "/" + path
}

// interpret finds out whether x is a model request, and how it ended.
func (x *exchange) interpret() {
	host, path := x.target()
	route, _, _ := strings.Cut(path, "?")
	p := wire.Route(x.method, route)
	if p == nil {
		return
	}
	var err error
	if x.asked, x.transport, err = p.ParseRequest(path, x.request.body); err != nil {
		x.undecoded = err.Error()
		return
	}
	if x.asked.Model == "" && wire.ProviderAt(host) == nil && !strings.HasSuffix(route, "/chat/completions") {
		return // a service's own /messages or /responses
	}
	x.asked = p.Significant(x.asked, x.request.header)
	switch x.protocol = p; {
	case x.status == 0:
		x.failure = errors.New("it got no response")
	case x.status >= 300:
		x.failure = fmt.Errorf("status %d: %s", x.status, wire.ReadFailure(x.status, x.response.header, x.response.body).Message)
	case len(x.response.body) == 0:
		x.failure = errors.New("the source did not keep the response's body")
	default:
		answer, err := p.Assemble(x.response.header.Get("Content-Type"), x.response.body)
		if err == nil {
			_, err = p.Answer(answer)
		}
		if x.failure = err; err == nil {
			x.answer = answer
		}
	}
}

// transient reports whether a client would simply try again.
func (x *exchange) transient() bool {
	return x.status == 0 || x.status == http.StatusRequestTimeout || x.status == http.StatusTooManyRequests || x.status >= 500 || x.status/100 == 3
}

// modelExchange logs request n; wentOn says that a later one was answered.
func (b *builder) modelExchange(x *exchange, n int, wentOn bool) error {
	if x.failure != nil && wentOn && x.transient() {
		return nil
	}
	open, err := b.open(x.protocol, x.asked, x.transport, fmt.Sprintf("request %d", n))
	if err != nil {
		return err
	}
	m := trace.Model{Answer: x.answer, Served: wire.ServedBy(x.response.header)}
	switch {
	case x.failure == nil:
	case !wentOn || len(x.response.body) == 0 && x.status < 300:
		b.lack(trace.LacksText, 0, fmt.Sprintf("request %d has no answer: %v", n, x.failure))
		return nil
	case x.status >= 400 && trace.Valid(x.response.body) == nil:
		m.Status, m.Answer = x.status, x.response.body
	default:
		m.Status = max(x.status, http.StatusBadRequest)
		m.Answer = x.protocol.Refusal(m.Status, x.failure.Error())
	}
	steps, err := b.close(open, m)
	if err != nil {
		return err
	}
	steps[0].Millis = x.duration.Milliseconds()
	for _, call := range steps[1:] {
		b.unanswered[call.N] = fmt.Sprintf("no request after request %d carries its result", n)
	}
	return nil
}

// serviceExchange keeps what is no model request: a tool's traffic, or another endpoint of a provider.
func (b *builder) serviceExchange(x *exchange, n int) {
	host, path := x.target()
	if route, _, _ := strings.Cut(path, "?"); wire.Telemetry(host, route) {
		return
	}
	h := &trace.HTTP{
		Method: x.method, URL: x.url, Type: x.request.header.Get("Content-Type"), Body: x.request.body,
		Status: x.status, Header: x.response.header.Clone(), Response: x.response.body,
	}
	for _, name := range []string{"Content-Encoding", "Content-Length", "Transfer-Encoding", "Connection", "Keep-Alive"} {
		delete(h.Header, name)
	}
	if x.status == 0 {
		h.Error = "the source holds no response"
	}
	if provider := wire.ProviderAt(host); provider != nil {
		h.Provider, h.URL, h.Undecoded = provider.Name, path, x.undecoded
	}
	if x.status/100 == 2 {
		b.log.Observe(x.method, path, x.request.body, x.response.body)
	}
	step := trace.Step{Turn: b.turn, Millis: x.duration.Milliseconds(), HTTP: h}
	if rpc, ok := mcpExchange(x); ok && rpc == nil {
		return
	} else if ok {
		step.HTTP, step.RPC = nil, rpc
	}
	if cause := b.log.Cause(x.url+" "+string(x.request.body), nil, suite.Sender(&trace.Rules{}, h)); cause != nil {
		step.Turn, step.Thread, step.Parent = cause.Turn, cause.Thread, cause.N
		b.log.Touch(cause.N)
	}
	if added := b.trace.Add(step); x.response.absent {
		b.lack(trace.LacksResult, added.N, fmt.Sprintf("the source did not keep the response's body for request %d", n))
	}
}

// mcpExchange reads an exchange with an MCP server. It returns no RPC for one
// that only keeps the session up.
func mcpExchange(x *exchange) (rpc *trace.RPC, ok bool) {
	request := gjson.ParseBytes(x.request.body)
	method := request.Get("method").Str
	session := x.request.header.Get("Mcp-Session-Id") != "" || x.request.header.Get("Mcp-Protocol-Version") != ""
	if trace.Valid(x.request.body) != nil || request.Get("jsonrpc").Str != "2.0" {
		return nil, session && len(x.request.body) == 0
	}
	if !session && method != "initialize" && !strings.HasPrefix(method, "tools/") && !strings.HasPrefix(method, "notifications/") {
		return nil, false
	}
	if method == "" || !request.Get("id").Exists() {
		return nil, true
	}
	server, _, _ := strings.Cut(x.url, "?")
	rpc = &trace.RPC{Via: trace.ViaMCP, Server: server, Method: method, Params: raw(request.Get("params"))}
	messages := []string{string(x.response.body)}
	for line := range strings.Lines(messages[0]) {
		if data, ok := strings.CutPrefix(line, "data:"); ok {
			messages = append(messages, data)
		}
	}
	for _, text := range messages {
		if trace.Valid([]byte(text)) != nil {
			continue
		}
		if m := gjson.Parse(text); m.Get("method").Exists() {
			rpc.Notices = append(rpc.Notices, trace.JSON(strings.TrimSpace(text)))
		} else if m.Get("id").Raw == request.Get("id").Raw {
			rpc.Result, rpc.Error = raw(m.Get("result")), raw(m.Get("error"))
		}
	}
	return rpc, rpc.Result != nil || rpc.Error != nil
}
