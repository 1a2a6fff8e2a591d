package wire

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

func TestURLNeitherDoublesNorLosesTheVersion(t *testing.T) {
	for _, row := range [][4]string{
		{"openai", "", "/v1/chat/completions", "https://api.openai.com/v1/chat/completions"},
		{"openai", "https://api.openai.com/", "/responses", "https://api.openai.com/v1/responses"},
		{"openai", "http://llm.test/v1/", "/chat/completions", "http://llm.test/v1/chat/completions"},
		{"openai", "http://llm.test/v1", "/v1/v1/models", "http://llm.test/v1/models"},
		{"openai", "http://llm.test/v1beta/openai", "/v1/chat/completions", "http://llm.test/v1beta/openai/chat/completions"},
		{"openai", "http://llm.test/api/v4?tenant=a", "/v1/files?limit=1", "http://llm.test/api/v4/files?tenant=a&limit=1"},
		{"openai", "http://llm.test", "/v1/chat/completions", "http://llm.test/chat/completions"},
		{"anthropic", "", "/messages", "https://api.anthropic.com/v1/messages"},
		{"anthropic", "http://llm.test/v1", "/v1/messages?beta=true", "http://llm.test/v1/messages?beta=true"},
		{"anthropic", "http://llm.test/api", "/v1/messages", "http://llm.test/api/v1/messages"},
		{"gemini", "http://llm.test", "/v1/models/m:generateContent?key=secret", "http://llm.test/v1/models/m:generateContent"},
		{"gemini", "http://llm.test/v1", "/v1beta/models/m:streamGenerateContent?key=secret&alt=sse", "http://llm.test/v1beta/models/m:streamGenerateContent?alt=sse"},
		{"gemini", "http://llm.test/v1beta", "/models/m:generateContent", "http://llm.test/v1beta/models/m:generateContent"},
		{"azure", "https://a.test/", "/openai/deployments/d/chat/completions?api-version=1", "https://a.test/openai/deployments/d/chat/completions?api-version=1"},
		{"azure", "https://a.test/openai/v1", "/openai/responses?api-version=1", "https://a.test/openai/responses?api-version=1"},
		{"azure", "https://a.test/openai", "/chat/completions", "https://a.test/openai/v1/chat/completions"},
		{"azure", "https://a.test", "/deployments/d/chat/completions", "https://a.test/openai/deployments/d/chat/completions"},
		{"openrouter", "", "/api/v1/chat/completions", "https://openrouter.ai/api/v1/chat/completions"},
		{"openrouter", "http://llm.test/v1", "/api/v1/chat/completions", "http://llm.test/v1/chat/completions"},
		{"groq", "", "/chat/completions", "https://api.groq.com/openai/v1/chat/completions"},
		{"groq", "https://api.groq.com/openai/v1", "/openai/v1/chat/completions", "https://api.groq.com/openai/v1/chat/completions"},
		{"mistral", "", "/v1/v1/chat/completions", "https://api.mistral.ai/v1/chat/completions"},
		{"deepseek", "", "/beta/chat/completions", "https://api.deepseek.com/beta/chat/completions"},
		{"ollama", "http://llm.test/v1", "/api/tags", "http://llm.test/api/tags"},
		{"ollama", "http://llm.test/api", "/chat/completions", "http://llm.test/v1/chat/completions"},
		{"bedrock", "http://llm.test", "/model/m/converse", "http://llm.test/model/m/converse"},
		{"vertex", "http://llm.test/v1", "/v1beta1/projects/p", "http://llm.test/v1beta1/projects/p"},
		{"vertex", "http://llm.test", "/projects/p", "http://llm.test/v1/projects/p"},
	} {
		want(t, fmt.Sprint(row[:3]), ProviderNamed(row[0]).URL(row[1], row[2]), row[3])
	}
}

func TestAgentEnvLeadsBackToEachProvider(t *testing.T) {
	env := AgentEnv("http://gateway.test/case/")
	want(t, "OpenAI", env["OPENAI_BASE_URL"]+" "+env["OPENAI_API_BASE"], "http://gateway.test/case/openai/v1 http://gateway.test/case/openai/v1")
	want(t, "Anthropic", env["ANTHROPIC_BASE_URL"], "http://gateway.test/case/anthropic")
	for _, pr := range Providers() {
		want(t, pr.Name+" has a dummy key", env[pr.KeyVars[0]] == DummyKey, pr.Name != "bedrock" && pr.Name != "vertex")
	}
	for host, name := range map[string]string{"API.openai.com:443": "openai", "shop.openai.azure.com": "azure", "api.openai.com.evil.test": "", "notopenrouter.ai": ""} {
		want(t, host, ProviderAt(host), ProviderNamed(name))
	}
}

func TestAuthorizeLeavesOnlyTheRealKey(t *testing.T) {
	for name, wanted := range map[string]string{
		"openai":    "map[Accept:[x] Authorization:[Bearer real]]",
		"azure":     "map[Accept:[x] Api-Key:[real]]",
		"anthropic": "map[Accept:[x] Anthropic-Version:[2023-06-01] X-Api-Key:[real]]",
		"gemini":    "map[Accept:[x] X-Goog-Api-Key:[real]]",
	} {
		h := http.Header{"Accept": {"x"}, "Authorization": {"a"}, "Api-Key": {"a"}, "X-Api-Key": {"a"}, "X-Goog-Api-Key": {"a"}}
		ProviderNamed(name).Authorize(h, "real")
		want(t, name, fmt.Sprint(h), wanted)
	}
	h := http.Header{"Authorization": {"Bearer " + DummyKey}}
	ProviderNamed("gemini").Authorize(h, "real")
	want(t, "Gemini's compatible API", fmt.Sprint(h), "map[Authorization:[Bearer real]]")
	ProviderNamed("ollama").Authorize(h, "")
	want(t, "no key", len(h), 0)
}

func TestPin(t *testing.T) {
	for _, row := range [][3]string{
		{"gpt-4o", "gpt-4o-2024-08-06", "gpt-4o-2024-08-06"},
		{"claude-3-5-haiku-latest", "claude-3-5-haiku-20241022", "claude-3-5-haiku-20241022"},
		{"claude-sonnet-4-0", "claude-sonnet-4-20250514", "claude-sonnet-4-20250514"},
		{"gemini-flash-latest", "models/gemini-2.5-flash", "gemini-2.5-flash"},
		{"openrouter/auto", "openai/gpt-4o", "openrouter/auto"},
		{"qwen", "qwen-0.5b.gguf", "qwen"},
		{"gpt-4o", "", "gpt-4o"},
		{"", "gpt-4o-2024-08-06", "gpt-4o-2024-08-06"},
	} {
		want(t, row[0], Pin(row[0], row[1]), row[2])
	}
	want(t, "Azure and OpenAI", [2]bool{ProviderNamed("azure").Pins(), ProviderNamed("openai").Pins()}, [2]bool{false, true})
	want(t, "header", ServedBy(http.Header{"X-Ms-Served-Model": {"gpt-5-2025"}}), "gpt-5-2025")
}

func TestProtocolFor(t *testing.T) {
	for model, p := range map[string]*Protocol{"claude-opus-5": &anthropic, "gemini-3-pro": &gemini, "gpt-5": &chat, "o3": &chat, "o3x": nil, "llama3": nil} {
		want(t, model, ProtocolFor(model), p)
	}
}

func TestTelemetryIsToldFromAToolsTraffic(t *testing.T) {
	want(t, "the Agents SDK's traces", Telemetry("api.openai.com:443", "/v1/traces/ingest"), true)
	want(t, "LangSmith's runs", Telemetry("eu.api.smith.langchain.com", "/runs/multipart"), true)
	want(t, "a prompt pulled from LangSmith", Telemetry("api.smith.langchain.com", "/commits/me/prompt"), false)
	want(t, "a service", Telemetry("shop.test", "/runs/batch"), false)
}

func TestReadFailure(t *testing.T) {
	for _, row := range []struct {
		status int
		header http.Header
		body   string
		want   Failure
	}{
		{429, http.Header{"Retry-After": {"20"}}, `{"error":{"message":"slow\ndown"}}`, Failure{Message: "slow down", Retry: true, After: 20 * time.Second}},
		{429, http.Header{"Retry-After": {"20"}, "Retry-After-Ms": {"1.5"}}, ``, Failure{Message: "429 Too Many Requests", Retry: true, After: 1500 * time.Microsecond}},
		{429, nil, `[{"error":{"message":"m","details":[{},{"retryDelay":"7s"}]}}]`, Failure{Message: "m", Retry: true, After: 7 * time.Second}},
		{429, nil, `{"error":{"message":"m","code":"insufficient_quota"}}`, Failure{Message: "m", Denied: true}},
		{400, nil, `{"error":{"message":"m","details":[{"reason":"API_KEY_INVALID"}]}}`, Failure{Message: "m", Denied: true}},
		{401, nil, `{"message":"m"}`, Failure{Message: "m", Denied: true}},
		{404, nil, `{"error":{"message":"m","code":"model_not_found"}}`, Failure{Message: "m", Retired: true}},
		{404, nil, `{"type":"error","error":{"type":"not_found_error","message":"model: claude-2"}}`, Failure{Message: "model: claude-2", Retired: true}},
		{404, nil, `404 page not found`, Failure{Message: "404 page not found"}},
		{400, nil, `{"error":{"message":"m","code":"previous_response_not_found"}}`, Failure{Message: "m", State: true}},
		{400, nil, `{"error":{"message":"Invalid signature in thinking block"}}`, Failure{Message: "Invalid signature in thinking block", State: true}},
		{400, nil, `{"error":"too long"}`, Failure{Message: "too long"}},
		{502, nil, `<h1>Bad</h1>`, Failure{Message: "<h1>Bad</h1>", Retry: true}},
		{500, http.Header{"X-Should-Retry": {"false"}}, `{"detail":"m"}`, Failure{Message: "m"}},
		{200, nil, sse(`{"error":{"type":"overloaded_error","message":"m"}}`), Failure{Message: "m", Retry: true}},
		{200, nil, `{"error":{"code":402,"message":"m"}}`, Failure{Message: "m", Denied: true}},
		{200, nil, sse(`{"choices":[{"delta":{"content":"insufficient_quota`), Failure{Message: "the answer is cut or cannot be read", Retry: true}},
	} {
		want(t, row.body, ReadFailure(row.status, row.header, []byte(row.body)), row.want)
	}
	each(t, func(t *testing.T, f fixture) {
		want(t, "our own refusal", ReadFailure(400, nil, f.Refusal(400, "not recorded")), Failure{Message: "not recorded"})
	})
}

func compressed(t testing.TB, coding string, body []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "Deflate": // without zlib's header
		w, _ = flate.NewWriter(&out, flate.BestSpeed)
	case "br":
		w = brotli.NewWriter(&out)
	default:
		w, _ = zstd.NewWriter(&out, zstd.WithEncoderLevel(zstd.SpeedFastest))
	}
	_, err := w.Write(body)
	want(t, "errors", [2]error{err, w.Close()}, [2]error{})
	return out.Bytes()
}

func TestDecompress(t *testing.T) {
	text := []byte(load(t, &chat).answer)
	for _, codings := range []string{"gzip", "deflate", "Deflate", "br", "zstd", "gzip, br"} {
		body := text
		for coding := range strings.SplitSeq(codings, ", ") {
			body = compressed(t, coding, body)
		}
		plain, err := Decompress(codings, body)
		want(t, codings, fmt.Sprint(string(plain), err), fmt.Sprint(string(text), nil))
		_, err = Decompress(codings, body[:len(body)/2])
		wantError(t, err, "cannot be read")
		plain, err = Decompress(codings, nil)
		want(t, "an empty body", fmt.Sprint(len(plain), err), "0 <nil>")
	}
	_, err := Decompress("lzma", text)
	wantError(t, err, "known encodings")
	_, err = Decompress("zstd", bytes.Repeat(compressed(t, "zstd", make([]byte, 1<<20)), 129))
	wantError(t, err, "over 128 MiB")
}
