package wire

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A Provider is a service that hosts models.
type Provider struct {
	Name string
	// KeyVars and URLVars are the variables that its clients read, the preferred one first.
	KeyVars, URLVars []string
	// TokenVars hold a bearer token, which serves in place of a key.
	TokenVars []string
	// DefaultURL is empty where every customer has their own.
	DefaultURL string

	// hosts are its host names. One that starts with a dot is a suffix, and in any other "*" stands for a region.
	hosts []string
	// paths has, by protocol, the paths that are not the protocol's usual one. The model in them gets replaced.
	paths map[string]string
	// root starts the paths of its API. roots start those of its other APIs.
	root  string
	roots []string
	// rootInBase says that clients expect root in the base URL.
	rootInBase bool
	// exactBase says that clients add nothing to a base URL, and compatible servers put the API anywhere.
	exactBase bool
	// versioned says that the client's version of the API beats the base URL's.
	versioned bool
	// keyHeader is empty for a bearer token.
	keyHeader string
	// bearerToo says that it has an OpenAI-compatible API as well, which wants a bearer token.
	bearerToo bool
	// required holds the headers that every request needs, with their values for a client that sent none.
	required map[string]string
	// aliasOnly says that a served revision is no model id there.
	aliasOnly bool
	// cloud says that its clients sign in with a cloud account, which their tools
	// may need too. An agent is pointed at the gateway for it only if it is known to use it.
	cloud bool
}

// Cloud reports whether the provider's clients sign in with a cloud account. AgentEnv leaves those alone.
func (pr *Provider) Cloud() bool { return pr.cloud }

// Providers lists the providers.
func Providers() []*Provider { return slices.Clone(providers) }

// ProviderNamed returns the provider of that name, or nil.
func ProviderNamed(name string) *Provider {
	for _, pr := range providers {
		if pr.Name == name {
			return pr
		}
	}
	return nil
}

// ProviderAt returns the provider at a host, which may have a port, or nil.
func ProviderAt(host string) *Provider {
	host = hostName(host)
	for _, pr := range providers {
		if slices.ContainsFunc(pr.hosts, func(h string) bool { return hostIs(host, h) }) {
			return pr
		}
	}
	return nil
}

func hostName(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

func hostIs(host, pattern string) bool {
	if strings.HasPrefix(pattern, ".") {
		return strings.HasSuffix(host, pattern)
	}
	if before, after, regional := strings.Cut(pattern, "*"); regional {
		return len(host) > len(pattern) && strings.HasPrefix(host, before) && strings.HasSuffix(host, after)
	}
	return host == pattern
}

// URL returns where to send a request for path, which may have a query. The
// base and the path may each hold the API's version or not. A key in the query is dropped.
func (pr *Provider) URL(base, path string) string {
	base, baseQuery, _ := strings.Cut(cmp.Or(base, pr.DefaultURL), "?")
	base = strings.TrimRight(base, "/")
	path, query, _ := strings.Cut(path, "?")
	pairs := slices.DeleteFunc(strings.Split(baseQuery+"&"+query, "&"), func(pair string) bool {
		return pair == "" || strings.HasPrefix(pair, "key=") || strings.HasPrefix(pair, "api-key=")
	})
	if len(pairs) > 0 {
		return pr.join(base, path) + "?" + strings.Join(pairs, "&")
	}
	return pr.join(base, path)
}

func (pr *Provider) join(base, path string) string {
	u, err := url.Parse(base)
	if err != nil || pr.root == "" {
		return base + path // whoever sends the request reports a bad URL
	}
	under := func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") }
	site, root := pr.cutRoot(base, u.Path)
	inOtherAPI := !under(pr.root) && slices.ContainsFunc(pr.roots, under)
	switch {
	case inOtherAPI, pr.versioned && under(pr.root):
		return site + path
	case under("/deployments"): // Azure's client, given a base URL that should have ended in /openai
		return site + "/openai" + path
	case pr.exactBase && site == base && ProviderAt(u.Host) != pr:
		root = ""
	}
	if under(pr.root) {
		path = path[len(pr.root):]
	}
	if under("/v1") && root != "" {
		path = path[len("/v1"):]
	}
	return site + root + path
}

// cutRoot returns a base URL, whose path is given, without the root of an API,
// and the root at which that site has the provider's main API.
func (pr *Provider) cutRoot(base, basePath string) (site, root string) {
	for _, candidate := range slices.Concat([]string{pr.root, "/v1"}, pr.roots) {
		if !strings.HasSuffix(strings.TrimRight(basePath, "/"), candidate) {
			continue
		}
		site = strings.TrimSuffix(base, candidate)
		if isVersion := strings.HasPrefix(candidate, "/v1") || candidate == "/beta"; isVersion {
			return site, candidate
		}
		return site, pr.root
	}
	return base, pr.root
}

// Authorize replaces the agent's credentials with key, which may be empty, and
// adds the headers that the provider requires.
func (pr *Provider) Authorize(h http.Header, key string) {
	sentBearer := h.Get("Authorization") != "" && h.Get(pr.keyHeader) == ""
	for _, name := range credentialHeaders {
		h.Del(name)
	}
	switch {
	case key == "":
	case pr.keyHeader == "", pr.bearerToo && sentBearer:
		h.Set("Authorization", "Bearer "+key)
	default:
		h.Set(pr.keyHeader, key)
	}
	for name, value := range pr.required {
		if h.Get(name) == "" {
			h.Set(name, value)
		}
	}
}

var credentialHeaders = []string{
	"Authorization", "Proxy-Authorization", "Api-Key", "X-Api-Key", "X-Goog-Api-Key", "X-Amz-Security-Token", "Cookie",
}

// Pins reports whether the provider accepts a served revision as a model id.
func (pr *Provider) Pins() bool { return !pr.aliasOnly }

// Path returns a path at which the provider takes requests in p, for a Transport
// that no agent chose. place is Vertex AI's "/projects/P/locations/L".
func (pr *Provider) Path(p *Protocol, place string) string {
	return strings.Replace(pr.paths[p.Name], "{place}", place, 1)
}
