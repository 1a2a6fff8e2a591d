package importer

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/internal/toolrules"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// exchanges builds a run from its HTTP traffic.
func (b *builder) exchanges(all []exchange) error {
	if err := b.prepareExchanges(all); err != nil {
		return err
	}
	lastAnswer := -1
	for i := range all {
		if all[i].answer != nil {
			lastAnswer = i
		}
	}
	if lastAnswer < 0 {
		return whyNoAnswer(all)
	}
	l := newRequestLog(b)
	for i := range all {
		x := &all[i]
		if x.protocol == nil {
			l.serviceExchange(x, i+1)
		} else if err := l.modelExchange(x, i+1, i < lastAnswer); err != nil {
			return fmt.Errorf("request %d: %w", i+1, err)
		}
	}
	l.finish()
	b.markLastCalls()
	b.trace.Traffic = trace.TrafficProxy
	b.trace.Time = all[0].start
	return nil
}

// prepareExchanges checks the exchanges, unpacks their bodies, and finds the model requests among them.
func (b *builder) prepareExchanges(all []exchange) error {
	if len(all) > maxRows {
		return fmt.Errorf("the run is past the limit of %d requests", maxRows)
	}
	size := 0
	for i := range all {
		x := &all[i]
		switch {
		case x.method == "" || x.url == "":
			return fmt.Errorf("request %d has no method or no URL", i+1)
		case x.status != 0 && (x.status < 100 || x.status > 999):
			return fmt.Errorf("request %d has the status %d, which HTTP does not have", i+1, x.status)
		}
		b.headers = append(b.headers, x.request.header, x.response.header, x.keyInQuery())
		if err := cmp.Or(x.request.decode(), x.response.decode()); err != nil {
			return fmt.Errorf("request %d: a body cannot be unpacked: %w", i+1, err)
		}
		size += len(x.request.body) + len(x.response.body)
		if size > maxRecord {
			return fmt.Errorf("its bodies unpack to more than the limit of %d MiB", maxRecord>>20)
		}
		x.interpret()
	}
	return nil
}

var (
	errNoModelRequest = errors.New("it holds no model request that Retake can read, so there is nothing to replay")
	errOnlyFailures   = errors.New("it holds only failed model requests, so there is nothing to replay")
)

func whyNoAnswer(all []exchange) error {
	for _, x := range slices.Backward(all) {
		if x.failure != nil {
			return fmt.Errorf("%w; the last: %w", errOnlyFailures, x.failure)
		}
	}
	for i, x := range all {
		if why := x.whyUnread(); why != "" {
			return fmt.Errorf("%w; request %d: %s", errNoModelRequest, i+1, why)
		}
	}
	return errNoModelRequest
}

// markLastCalls marks the calls of each conversation's last answer as final.
// All traffic is in the source, so the agent stopped there.
func (b *builder) markLastCalls() {
	goesOn := map[int]bool{}
	for _, s := range slices.Backward(b.trace.Steps) {
		if s.Call != nil {
			b.final[s.N] = !goesOn[s.Thread]
		} else if s.Model != nil {
			goesOn[s.Thread] = true
		}
	}
}

// modelExchange logs request n; wentOn says that a later one was answered.
func (l *requestLog) modelExchange(x *exchange, n int, wentOn bool) error {
	if x.failure != nil && wentOn && x.transient() {
		return nil
	}
	open, err := l.open(x.protocol, x.asked, x.transport, fmt.Sprintf("request %d", n))
	if err != nil {
		return err
	}
	m := trace.Model{Answer: x.answer, Served: wire.ServedBy(x.response.header)}
	bodyNotKept := len(x.response.body) == 0 && x.status < 300
	switch {
	case x.failure == nil:
	case !wentOn || bodyNotKept:
		l.lack(trace.LacksText, 0, fmt.Sprintf("request %d has no answer: %v", n, x.failure))
		return nil
	case x.status >= 400 && trace.Valid(x.response.body) == nil:
		m.Status = x.status
		m.Answer = x.response.body
	default:
		m.Status = max(x.status, http.StatusBadRequest)
		m.Answer = x.protocol.Refusal(m.Status, x.failure.Error())
	}
	steps, err := l.close(open, m)
	if err != nil {
		return err
	}
	steps[0].Millis = x.duration.Milliseconds()
	for _, call := range steps[1:] {
		l.unanswered[call.N] = fmt.Sprintf("no request after request %d carries its result", n)
	}
	return nil
}

// serviceExchange keeps what is no model request: a tool's traffic, or another endpoint of a provider.
func (l *requestLog) serviceExchange(x *exchange, n int) {
	host, path := x.target()
	if wire.Telemetry(host, withoutQuery(path)) {
		return
	}
	if x.status/100 == 2 {
		l.log.Observe(x.method, path, x.request.body, x.response.body)
	}
	h := x.asHTTP()
	step := trace.Step{Turn: l.turn, Millis: x.duration.Milliseconds()}
	switch rpc, isMCP := x.asMCP(); {
	case !isMCP:
		step.HTTP = h
	case rpc == nil:
		return
	default:
		step.RPC = rpc
	}
	if why := x.whyUnread(); why != "" && step.HTTP != nil {
		l.note("request %d is kept as plain HTTP, so its decisions are not judged: %s", n, why)
	}
	if cause := l.log.Cause(x.url+" "+string(x.request.body), nil, toolrules.Sender(&trace.Rules{}, h)); cause != nil {
		step.Turn = cause.Turn
		step.Thread = cause.Thread
		step.Parent = cause.N
		l.log.Touch(cause.N)
	}
	added := l.trace.Add(step)
	if x.response.absent {
		l.lack(trace.LacksResult, added.N, fmt.Sprintf("the source did not keep the response's body for request %d", n))
	}
}

// transportHeaders describe how a response travelled, which a replay does anew.
var transportHeaders = []string{"Content-Encoding", "Content-Length", "Transfer-Encoding", "Connection", "Keep-Alive"}

func (x *exchange) asHTTP() *trace.HTTP {
	h := &trace.HTTP{
		Method: x.method, URL: x.url, Type: x.request.header.Get("Content-Type"), Body: x.request.body,
		Status: x.status, Header: x.response.header.Clone(), Response: x.response.body,
	}
	for _, name := range transportHeaders {
		delete(h.Header, name)
	}
	if x.status == 0 {
		h.Error = "the source holds no response"
	}
	host, path := x.target()
	if provider := wire.ProviderAt(host); provider != nil {
		h.Provider = provider.Name
		h.URL = path
		h.Undecoded = x.undecoded
	}
	return h
}

// asMCP reads an exchange with an MCP server. It returns no RPC for one that only keeps the session up.
func (x *exchange) asMCP() (rpc *trace.RPC, isMCP bool) {
	request := gjson.ParseBytes(x.request.body)
	inSession := x.request.header.Get("Mcp-Session-Id") != "" || x.request.header.Get("Mcp-Protocol-Version") != ""
	if trace.Valid(x.request.body) != nil || request.Get("jsonrpc").Str != "2.0" {
		return nil, inSession && len(x.request.body) == 0
	}
	method := request.Get("method").Str
	ownMethod := method == "initialize" || strings.HasPrefix(method, "tools/") ||
		strings.HasPrefix(method, "notifications/")
	if !inSession && !ownMethod {
		return nil, false
	}
	if method == "" || !request.Get("id").Exists() {
		return nil, true
	}
	rpc = &trace.RPC{
		Via: trace.ViaMCP, Server: withoutQuery(x.url), Method: method, Params: rawjson.Of(request.Get("params")),
	}
	for _, m := range jsonMessages(x.response.body) {
		if m.Get("method").Exists() {
			rpc.Notices = append(rpc.Notices, rawjson.Of(m))
		} else if m.Get("id").Raw == request.Get("id").Raw {
			rpc.Result = rawjson.Of(m.Get("result"))
			rpc.Error = rawjson.Of(m.Get("error"))
		}
	}
	return rpc, rpc.Result != nil || rpc.Error != nil
}

// jsonMessages returns the one JSON value of a body, or those of its server-sent events.
func jsonMessages(body []byte) []gjson.Result {
	var messages []gjson.Result
	add := func(data []byte) {
		if trace.Valid(data) == nil {
			messages = append(messages, gjson.Parse(strings.TrimSpace(string(data))))
		}
	}
	add(body)
	// A recorder may have trimmed the blank line that ends the last event.
	_, _ = fmt.Fprintf(wire.Events(add), "%s\n\n", body)
	return messages
}
