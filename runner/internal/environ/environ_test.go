package environ

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/suite/wire"
)

func TestWhatAnAgentGetsOfAVariable(t *testing.T) {
	const (
		key      = "made-up-model-key-0001"
		personal = "made-up-personal-token-1"
		dummy    = wire.DummyKey
	)
	own := "ghs_" + strings.Repeat("madeUp", 6)
	job := []string{"GITHUB_ACTIONS=true", "INPUT_GITHUB_TOKEN=" + personal}
	basic := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + personal))
	upstreams := map[string]live.Upstream{"openai": {Key: key}, "anthropic": {Key: "none"}}
	for _, row := range []struct {
		why               string
		others            []string
		name, value, want string
	}{
		{"a key under another name", nil, "LLM", key, live.DummyKey("openai")},
		{"a key inside a header", nil, "HEADERS", "Authorization: Bearer " + key, "Authorization: Bearer " + live.DummyKey("openai")},
		{"a provider's key that is not the one in use", []string{"GEMINI_API_KEY=made-up-gemini-key-01"},
			"GOOGLE_API_KEY", "made-up-gemini-key-02", live.DummyKey("gemini")},
		{"a short key in a secret's variable", nil, "MY_KEY", "none", live.DummyKey("anthropic")},
		{"a word that happens to be a short key", nil, "COLOR", "none", "none"},
		{"the action's token under another name", job, "REGISTRY_AUTH", personal, dummy},
		{"the token in a URL", job, "INDEX", "https://x:" + personal + "@pkg.test", "https://x:" + dummy + "@pkg.test"},
		{"the token as git sends it", job, "GIT_CONFIG_VALUE_0", "Authorization: Basic " + basic, "Authorization: Basic " + dummy},
		{"the job's own token, where the action has another", job, "AUTH", own, dummy},
		{"a developer's token, which a recording may need", nil, "GH_TOKEN", personal, personal},
		{"the agent's own secret", job, "SHOP_TOKEN", "made-up-shop-token-0001", "made-up-shop-token-0001"},
	} {
		env := ForAgent(append([]string{row.name + "=" + row.value}, row.others...), upstreams)
		if got := env[row.name]; got != row.want {
			t.Errorf("%s: got %q, want %q", row.why, got, row.want)
		}
	}
}
