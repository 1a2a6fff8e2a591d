package wire

import (
	"slices"
	"strings"
)

// DummyKey is the key that an agent gets. The real one stays in the gateway.
const DummyKey = "retake-dummy-key"

// AgentEnv returns the variables that point an agent's clients at the gateway,
// and switch their telemetry off. An empty value means that the variable is unset.
func AgentEnv(gateway string) map[string]string {
	env := map[string]string{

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
		if pr.cloud {
			continue
		}
		for _, name := range pr.TokenVars {
			env[name] = ""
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

// An endpoint is a host, as in Provider or "" for the gateway itself, and the start of a path.
type endpoint struct{ host, path string }

// telemetry lists where clients report on themselves.
var telemetry = []endpoint{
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
	return slices.ContainsFunc(telemetry, func(e endpoint) bool {
		return hostIs(host, e.host) && strings.HasPrefix(path, e.path)
	})
}
