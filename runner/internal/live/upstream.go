package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/retake/retake/runner/internal/cloud"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// An Upstream is where a provider's live model is. URL is empty for its own service.
type Upstream struct {
	URL, Key string
	// Bearer says that Key is a bearer token, whatever header the provider has for keys.
	Bearer bool
}

// DummyKey is the key that an agent gets for a provider, in place of the real one.
func DummyKey(provider string) string { return wire.DummyKey + "-" + provider }

// Upstream returns where a provider's live model is, and reports whether there is
// one. A cloud needs no setting, since its credentials are looked for on demand.
func (c *Client) Upstream(provider *wire.Provider) (Upstream, bool) {
	upstream, set := c.Upstreams[provider.Name]
	return upstream, provider.Cloud() || (set && upstream.reaches(provider))
}

func (u Upstream) reaches(provider *wire.Provider) bool {
	return u.URL != "" || provider.DefaultURL != "" || provider.Cloud()
}

// An Outgoing is a request on its way to a provider.
type Outgoing struct {
	Provider *wire.Provider
	Upstream Upstream
	// Path is below the base URL. Host is the one that the agent named, or "" if it used the base URL.
	Method, Path, Host string
	// Header holds the agent's credentials, which get replaced.
	Header http.Header
	Body   []byte
}

var errBadURL = errors.New("its base URL is not valid")

// Request returns o with its whole URL and the real credentials. The error is
// cloud.ErrMissing if the provider is a cloud for which there are none.
func (c *Client) Request(ctx context.Context, o Outgoing) (*http.Request, error) {
	base := cmp.Or(o.Upstream.URL, o.Provider.DefaultURL)
	var signIn func(*http.Request) error
	switch o.Provider {
	case cloud.Bedrock:
		region := c.Cloud.Region(o.Header, o.Host)
		base = cmp.Or(base, cloud.BedrockURL(region))
		signIn = func(r *http.Request) error { return c.Cloud.Sign(r, o.Body, "bedrock", region) }
	case cloud.Vertex:
		signIn = c.Cloud.AuthorizeGoogle
		// Google's clients take the Gemini API's variables for a key to Vertex AI too.
		if gemini := wire.ProviderNamed("gemini").Name; o.Header.Get("X-Goog-Api-Key") == DummyKey(gemini) {
			o.Upstream.Key = cmp.Or(o.Upstream.Key, c.Upstreams[gemini].Key)
		}
		if o.Upstream.Key == "" || o.Upstream.Bearer {
			o.Path = c.Cloud.InProject(o.Path)
		}
		base = cmp.Or(base, cloud.VertexURL(o.Path))
	}
	r, err := http.NewRequestWithContext(ctx, o.Method, o.Provider.URL(base, o.Path), bytes.NewReader(o.Body))
	if err != nil {
		return nil, errBadURL
	}
	r.Header = o.Header
	own := o.ownToken()
	switch {
	case o.Upstream.Key == "" && signIn != nil:
		o.Provider.Authorize(r.Header, "")
		return r, signIn(r)
	case o.Upstream.Bearer, o.Upstream.Key == "" && own != "":
		o.Provider.Authorize(r.Header, "")
		r.Header.Set("Authorization", "Bearer "+cmp.Or(o.Upstream.Key, own))
	default:
		o.Provider.Authorize(r.Header, o.Upstream.Key)
	}
	return r, nil
}

// ownToken returns a bearer token that the agent got by itself, as from Microsoft
// Entra, and sent to the base URL. One for another host must not go to that URL.
func (o Outgoing) ownToken() string {
	token, isBearer := strings.CutPrefix(o.Header.Get("Authorization"), "Bearer ")
	if !isBearer || o.Host != "" || strings.Contains(token, wire.DummyKey) {
		return ""
	}
	return token
}

// ByBaseURL returns the protocol's own provider, to be asked only if a base URL is
// set. It is for a request that was meant for some other server of that protocol.
func ByBaseURL(p *wire.Protocol) *wire.Provider {
	provider := *wire.ProviderNamed(p.Provider)
	if provider.Cloud() {
		return wire.ProviderNamed(p.Provider)
	}
	provider.DefaultURL = ""
	provider.KeyVars = nil
	return &provider
}

// Route says whom to ask a question that no agent sent, and at what path. That is
// the named provider, if there is one. Else it is whoever served recorded, which
// may be nil, unless the question is for another maker's model or protocol.
func (c *Client) Route(q *Question, named string, recorded *trace.Model) {
	q.Provider = cmp.Or(wire.ProviderNamed(named), wire.ProviderNamed(q.Protocol.Provider))
	if recorded != nil {
		server := ServerOf(recorded)
		if named == "" && sameMaker(q, recorded) {
			q.Provider = server
		}
		samePlace := q.Provider == server && q.Protocol.Name == recorded.Protocol
		if samePlace && strings.HasPrefix(recorded.Path, "/") {
			q.Transport.Path = recorded.Path
			q.Host = recorded.Host
			return
		}
	}
	place := ""
	if q.Provider == cloud.Vertex {
		place = c.Cloud.VertexPlace()
	}
	q.Transport.Path = q.Provider.Path(q.Protocol, place)
}

// ServerOf returns the provider that served a recorded request.
func ServerOf(m *trace.Model) *wire.Provider {
	if known := cmp.Or(wire.ProviderNamed(m.Provider), wire.ProviderAt(m.Host)); known != nil {
		return known
	}
	protocol, _ := wire.Lookup(m.Protocol) // the recording has been opened
	if m.Host != "" {
		return ByBaseURL(protocol)
	}
	return wire.ProviderNamed(protocol.Provider)
}

func sameMaker(q *Question, recorded *trace.Model) bool {
	protocol, _ := wire.Lookup(recorded.Protocol) // the recording has been opened
	family := wire.ProtocolFor(q.Request.Model)
	sameFamily := family == nil || family == wire.ProtocolFor(recorded.Request.Model)
	return sameFamily && q.Protocol.Provider == protocol.Provider
}

// Stamp notes on m where its question went, unless that is the protocol's own provider.
func (q *Question) Stamp(m *trace.Model) {
	m.Host = q.Host
	if q.Provider == nil || (q.Provider.Name == q.Protocol.Provider && !q.Provider.Cloud()) {
		return
	}
	m.Provider = q.Provider.Name
	// Of a query, only Azure's version is needed again. Another part may be a key.
	path, query, _ := strings.Cut(q.Transport.Path, "?")
	values, _ := url.ParseQuery(query) // it returns the pairs that are well-formed
	m.Path = path
	if version := values.Get("api-version"); version != "" {
		m.Path += "?api-version=" + url.QueryEscape(version)
	}
}
