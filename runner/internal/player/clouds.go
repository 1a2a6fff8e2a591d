package player

import (
	"slices"
	"strings"

	"github.com/retake/retake/runner/internal/cloud"
	"github.com/retake/retake/runner/internal/environ"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// cloudSwitches are the variables with which agents and their clients are told to use a cloud's models.
var cloudSwitches = map[*wire.Provider][]string{
	cloud.Bedrock: {"CLAUDE_CODE_USE_BEDROCK"},
	cloud.Vertex:  append([]string{"CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_PROJECT_ID"}, googleSwitches...),
}

var googleSwitches = []string{"GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE"}

func anyIsOn(env environ.Map, switches []string) bool {
	return slices.ContainsFunc(switches, func(name string) bool {
		return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(env[name]))
	})
}

// A cloudUse says that an agent asks a cloud's models.
type cloudUse struct {
	provider *wire.Provider
	// host and path are those of a recorded request. With no host, the agent uses the base URL.
	host, path string
}

// configuredClouds returns the clouds that an agent's settings name. Any other
// stays as it is, since the agent's tools may need its credentials.
func (p *Player) configuredClouds(a *Agent) []cloudUse {
	env := p.Environment(a.Agent)

	var uses []cloudUse
	for provider, switches := range cloudSwitches {
		_, set := p.Live.Upstreams[provider.Name]
		if set || a.Provider == provider.Name || anyIsOn(env, switches) {
			uses = append(uses, cloudUse{provider: provider})
		}
	}
	return uses
}

// recordedClouds returns the clouds that served a recording, as it reached them.
func recordedClouds(models []*trace.Step) []cloudUse {
	var uses []cloudUse
	for _, step := range models {
		provider := live.ServerOf(step.Model)
		if provider.Cloud() && !slices.ContainsFunc(uses, func(u cloudUse) bool { return u.provider == provider }) {
			uses = append(uses, cloudUse{provider, step.Model.Host, step.Model.Path})
		}
	}
	return uses
}

// standInForClouds gives the agent dummy credentials for its clouds, and points
// their clients at the gateway. The manifest's own variables stand.
func (p *Player) standInForClouds(c *command, env environ.Map, base string) {
	for _, use := range c.clouds {
		baseURL := base + "/" + use.provider.Name
		if use.provider == cloud.Bedrock {
			p.Live.Cloud.DummyAWS(env, use.host)
		} else if file, err := p.Live.Cloud.DummyGoogleFile(p.isolation.scratch.Path, baseURL); err == nil {
			p.Live.Cloud.DummyGoogle(env, file, use.path)
		} else {
			c.journal.Stop(world.Unanswerable(err.Error(), "free some space, or set TMPDIR"))
		}
		for name, value := range c.Env {
			if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "GOOGLE_APPLICATION_") {
				env[name] = c.fill(value)
			}
		}
		if use.host == "" {
			for _, name := range use.provider.URLVars {
				env[name] = baseURL
			}
			if use.provider == cloud.Vertex {
				pointGoogleClients(env, baseURL+cloud.VertexSuffix)
			}
		}
	}
}

// pointGoogleClients gives them Vertex AI's base URL. The one for Python reads the
// Gemini API's variable if only the environment tells it to use Vertex AI.
func pointGoogleClients(env environ.Map, baseURL string) {
	env["GOOGLE_VERTEX_BASE_URL"] = baseURL
	if anyIsOn(env, googleSwitches) {
		env["GOOGLE_GEMINI_BASE_URL"] = baseURL
	}
}
