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
	// DefaultURL is empty where every customer has their own.
	DefaultURL string

	// hosts are its host names; one that starts with a dot is a suffix.
	hosts []string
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
	// aliasOnly says that a served revision is no model id there.
	aliasOnly bool
	// direct says that agents are not pointed at the gateway for it, since they sign their requests.
	direct bool
}

var providers = []*Provider{
	{
		Name: "openai", KeyVars: []string{"OPENAI_API_KEY"}, URLVars: []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"},
		DefaultURL: "https://api.openai.com/v1", hosts: []string{"api.openai.com", ".api.openai.com"}, root: "/v1", rootInBase: true, exactBase: true,
	},
	{
		Name: "azure", KeyVars: []string{"AZURE_OPENAI_API_KEY", "AZURE_API_KEY"}, URLVars: []string{"AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"},
		hosts: []string{".openai.azure.com", ".services.ai.azure.com"}, root: "/openai/v1", roots: []string{"/openai", "/models", "/anthropic", "/api"},
		keyHeader: "Api-Key", aliasOnly: true,
	},
	{
		Name: "anthropic", KeyVars: []string{"ANTHROPIC_API_KEY"}, URLVars: []string{"ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"},
		DefaultURL: "https://api.anthropic.com", hosts: []string{"api.anthropic.com"}, root: "/v1", keyHeader: "X-Api-Key",
	},
	{
		Name: "gemini", KeyVars: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"}, URLVars: []string{"GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"},
		DefaultURL: "https://generativelanguage.googleapis.com", hosts: []string{"generativelanguage.googleapis.com"},
		root: "/v1beta", roots: []string{"/v1", "/v1alpha", "/v1beta1", "/upload", "/download"}, versioned: true, keyHeader: "X-Goog-Api-Key",
	},
	{
		Name: "openrouter", KeyVars: []string{"OPENROUTER_API_KEY"}, URLVars: []string{"OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"},
		DefaultURL: "https://openrouter.ai/api/v1", hosts: []string{"openrouter.ai"}, root: "/api/v1", rootInBase: true,
	},
	{
		Name: "groq", KeyVars: []string{"GROQ_API_KEY"}, URLVars: []string{"GROQ_BASE_URL", "GROQ_API_BASE"},
		DefaultURL: "https://api.groq.com", hosts: []string{"api.groq.com"}, root: "/openai/v1",
	},
	{
		Name: "mistral", KeyVars: []string{"MISTRAL_API_KEY"}, URLVars: []string{"MISTRAL_BASE_URL", "MISTRAL_API_BASE"},
		DefaultURL: "https://api.mistral.ai/v1", hosts: []string{"api.mistral.ai"}, root: "/v1", rootInBase: true,
	},
	{
		Name: "deepseek", KeyVars: []string{"DEEPSEEK_API_KEY"}, URLVars: []string{"DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE"},
		DefaultURL: "https://api.deepseek.com", hosts: []string{"api.deepseek.com"}, root: "/v1", roots: []string{"/beta", "/anthropic", "/user"},
	},
	{
		Name: "ollama", KeyVars: []string{"OLLAMA_API_KEY"}, URLVars: []string{"OLLAMA_BASE_URL", "OLLAMA_API_BASE"},
		DefaultURL: "https://ollama.com", hosts: []string{"ollama.com"}, root: "/v1", roots: []string{"/api"},
	},
	{
		Name: "bedrock", KeyVars: []string{"AWS_BEARER_TOKEN_BEDROCK"}, URLVars: []string{"AWS_ENDPOINT_URL_BEDROCK_RUNTIME"},
		aliasOnly: true, direct: true,
	},
}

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
	return host == pattern || strings.HasPrefix(pattern, ".") && strings.HasSuffix(host, pattern)
}

// DummyKey is the key that an agent gets. The real one stays in the gateway.
const DummyKey = "retake-dummy-key"

// AgentEnv returns the variables that point an agent's clients at the gateway,
// and switch their telemetry off. An empty value means that the variable is unset.
func AgentEnv(gateway string) map[string]string {
	env := map[string]string{
		"ANTHROPIC_AUTH_TOKEN":  "",
		"AZURE_OPENAI_AD_TOKEN": "",
		// Python's module-level client will not choose between an OpenAI key and an Azure key.
		"OPENAI_API_TYPE": "openai",

		"OPENAI_AGENTS_DISABLE_TRACING":            "1",
		"LANGSMITH_TRACING":                        "",
		"LANGSMITH_TRACING_V2":                     "",
		"LANGCHAIN_TRACING":                        "",
		"LANGCHAIN_TRACING_V2":                     "",
		"LITELLM_LOCAL_MODEL_COST_MAP":             "True",
		"LOGFIRE_SEND_TO_LOGFIRE":                  "false",
		"CREWAI_DISABLE_TELEMETRY":                 "true",
		"ANONYMIZED_TELEMETRY":                     "false",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
		"DO_NOT_TRACK":                             "1",
	}
	for _, pr := range providers {
		if pr.direct {
			continue
		}
		base := strings.TrimSuffix(gateway, "/") + "/" + pr.Name
		if pr.rootInBase {
			base += pr.root
		}
		for _, name := range pr.URLVars {
			env[name] = base
		}
		for _, name := range pr.KeyVars {
			env[name] = DummyKey
		}
	}
	return env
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
	if err != nil {
		return base + path // whoever sends the request reports the bad URL
	}
	under := func(root string) bool { return path == root || strings.HasPrefix(path, root+"/") }
	// site is the base without the root of an API, and root is where the base has the main one.
	site, root := base, pr.root
	for _, r := range slices.Concat([]string{pr.root, "/v1"}, pr.roots) {
		if strings.HasSuffix(strings.TrimRight(u.Path, "/"), r) {
			if site = strings.TrimSuffix(base, r); strings.HasPrefix(r, "/v1") || r == "/beta" {
				root = r
			}
			break
		}
	}
	switch {
	case pr.versioned && under(pr.root), !under(pr.root) && slices.ContainsFunc(pr.roots, under):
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

// Authorize replaces the agent's credentials with key, which may be empty, and
// adds the headers that the provider requires.
func (pr *Provider) Authorize(h http.Header, key string) {
	// Gemini's OpenAI-compatible API wants a bearer token, as its client sent one.
	bearer := pr.keyHeader == "" || pr.Name == "gemini" && h.Get("Authorization") != "" && h.Get(pr.keyHeader) == ""
	for _, name := range []string{"Authorization", "Proxy-Authorization", "Api-Key", "X-Api-Key", "X-Goog-Api-Key", "X-Amz-Security-Token", "Cookie"} {
		h.Del(name)
	}
	switch {
	case key == "":
	case bearer:
		h.Set("Authorization", "Bearer "+key)
	default:
		h.Set(pr.keyHeader, key)
	}
	if pr.Name == "anthropic" && h.Get("Anthropic-Version") == "" {
		h.Set("Anthropic-Version", "2023-06-01")
	}
}

// Pins reports whether the provider accepts a served revision as a model id.
func (pr *Provider) Pins() bool { return !pr.aliasOnly }

// Pin returns the id to ask for: served where that is a revision of requested,
// and else requested, since a file name or a router's choice is no model id.
func Pin(requested, served string) string {
	served = strings.TrimPrefix(served, "models/")
	stem := strings.TrimSuffix(requested, "-latest")
	if strings.HasPrefix(stem, "claude-") {
		stem = strings.TrimSuffix(stem, "-0") // claude-sonnet-4-0 is claude-sonnet-4-20250514
	}
	if strings.HasPrefix(stem, "gemini-") && stem != requested {
		stem = "gemini" // gemini-flash-latest is gemini-2.5-flash
	}
	if requested == "" || strings.HasPrefix(served, stem+"-") && !strings.HasSuffix(served, ".gguf") {
		return served
	}
	return requested
}

// ServedBy returns the served model where a header names it, as Azure's does.
func ServedBy(h http.Header) string { return strings.TrimSpace(h.Get("X-Ms-Served-Model")) }

// telemetry lists where clients report on themselves: a host, as in Provider,
// or "" for the gateway itself, and the start of a path.
var telemetry = [][2]string{
	{"", "/v1/traces/ingest"},
	{"api.openai.com", "/v1/traces/ingest"},
	{"api.anthropic.com", "/api/event_logging"},
	{"statsig.anthropic.com", "/"},
	{".smith.langchain.com", "/runs/multipart"},
	{".smith.langchain.com", "/runs/batch"},
	{".smith.langchain.com", "/info"},
	{".smith.langchain.com", "/otel"},
	{".langfuse.com", "/api/public/ingestion"},
	{".langfuse.com", "/api/public/otel"},
	{".pydantic.dev", "/v1/traces"},
	{".pydantic.dev", "/v1/metrics"},
	{".pydantic.dev", "/v1/logs"},
	{"telemetry.crewai.com", "/"},
}

// Telemetry reports whether a request is a client's known side traffic.
func Telemetry(host, path string) bool {
	host = hostName(host)
	return slices.ContainsFunc(telemetry, func(t [2]string) bool {
		return hostIs(host, t[0]) && strings.HasPrefix(path, t[1])
	})
}

// ProtocolFor returns the protocol of a model's maker, or nil for an unknown family.
func ProtocolFor(model string) *Protocol {
	for _, p := range protocols() {
		if slices.ContainsFunc(p.families, func(family string) bool { return strings.HasPrefix(model+"-", family+"-") }) {
			return p
		}
	}
	return nil
}
