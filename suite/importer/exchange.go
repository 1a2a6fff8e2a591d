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

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// bodyKeys hold an exchange in every recorder's file. Each exchange becomes a
// step, whatever its bodies hold, so the audit need not search them.
var bodyKeys = []string{"request", "response", "body"}

// An exchange is an HTTP request with its response, as a recorder's file has it.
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

// headersIn reads an object of headers, each with a value or a list of them.
func headersIn(v gjson.Result) http.Header {
	header := http.Header{}
	for name, values := range objectOnly(v).ForEach {
		for _, value := range values.Array() {
			header.Add(name.Str, value.String())
		}
	}
	return header
}

// decode undoes the content coding. Many recorders have done so already, and kept the header.
func (m *httpMessage) decode() error {
	coding := m.header.Get("Content-Encoding")
	saysJSON := strings.Contains(m.header.Get("Content-Type"), "json")
	gzipped := bytes.HasPrefix(m.body, []byte("\x1f\x8b")) && (coding != "" || saysJSON)
	if gzipped {
		coding = "gzip"
	} else if coding == "" || utf8.Valid(m.body) {
		return nil
	}
	body, err := wire.Decompress(coding, m.body)
	if err == nil {
		m.body = body
	}
	if !gzipped {
		return nil // binary data under a header that no longer holds
	}
	return err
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

func withoutQuery(address string) string {
	address, _, _ = strings.Cut(address, "?")
	return address
}

// keyInQuery returns the URL's key as a header, so that it is learnt like one.
func (x *exchange) keyInQuery() http.Header {
	_, query, _ := strings.Cut(x.url, "?")
	values, _ := url.ParseQuery(query)
	return http.Header{"X-Api-Key": values["key"]}
}

// interpret finds out whether x is a model request, and how it ended.
func (x *exchange) interpret() {
	host, path := x.target()
	route := withoutQuery(path)
	p := wire.Route(x.method, route)
	if p == nil {
		return
	}
	var err error
	x.asked, x.transport, err = p.ParseRequest(path, x.request.body)
	if err != nil {
		x.undecoded = err.Error()
		return
	}
	if x.asked.Model == "" && wire.ProviderAt(host) == nil && !strings.HasSuffix(route, "/chat/completions") {
		return // a service's own /messages or /responses
	}
	x.protocol = p
	x.asked = p.Significant(x.asked, x.request.header)
	x.answer, x.failure = x.readAnswer()
}

func (x *exchange) readAnswer() (trace.JSON, error) {
	switch {
	case x.status == 0:
		return nil, errors.New("it got no response")
	case x.status >= 300:
		failure := wire.ReadFailure(x.status, x.response.header, x.response.body)
		return nil, fmt.Errorf("status %d: %s", x.status, failure.Message)
	case len(x.response.body) == 0:
		return nil, errors.New("the source did not keep the response's body")
	}
	answer, err := x.protocol.Assemble(x.response.header.Get("Content-Type"), x.response.body)
	if err != nil {
		return nil, err
	}
	if _, err := x.protocol.Answer(answer); err != nil {
		return nil, err
	}
	return answer, nil
}

// transient reports whether a client would simply try again.
func (x *exchange) transient() bool {
	switch x.status {
	case 0, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	}
	return x.status >= 500 || x.status/100 == 3
}

// whyUnread says why an exchange that looks like a model's was not read as one. It is empty for any other.
func (x *exchange) whyUnread() string {
	if x.protocol != nil || x.undecoded != "" {
		return x.undecoded
	}
	_, path := x.target()
	path = withoutQuery(path)
	isBedrocks := strings.HasPrefix(path, "/model/") && strings.Contains(path, "/invoke")
	if isBedrocks || slices.ContainsFunc(jsonMessages(x.response.body), holdsAnswer) {
		return fmt.Sprintf("%s seems to be a model's, in a protocol that Retake does not know", path)
	}
	return ""
}
