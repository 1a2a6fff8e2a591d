package scaffold

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A codingAgent is a ready-made program that works on a repository. What a team changes is the files that steer it.
type codingAgent struct {
	// program is the name of its command, and signs are the files by which a repository shows that it is used.
	program string
	signs   []string
	// arguments make it run one task without a terminal and without asking. Its own sandbox is off, since a take
	// has Retake's.
	arguments []string
	// launcher, if set, goes ahead of the program.
	launcher []string
	// env switches off its telemetry, update checks and downloads, which a replay would block, and makes it repeat
	// itself.
	env []Variable
	// masks match what it tells the model that differs between runs or machines.
	masks []string
	steps []string
}

const setUpNode = "uses: actions/setup-node@v6\nwith:\n  node-version: lts/*"

// codingAgents are in the order in which their signs are tried. Several read AGENTS.md, so that comes last.
var codingAgents = []codingAgent{
	{
		program: "gemini",
		signs:   []string{"GEMINI.md", ".gemini"},
		// Only a file can hold these settings.
		launcher: []string{
			"sh", "-c",
			`d=$GEMINI_CLI_HOME/.gemini; mkdir -p "$d" && echo "$GEMINI_SETTINGS" > "$d/settings.json" && ` +
				`exec "$0" "$@"`,
		},
		arguments: []string{
			"--model", "gemini-2.5-pro", "--approval-mode", "yolo", "--skip-trust", "--prompt", "{input}",
		},
		env: []Variable{
			{"GEMINI_CLI_HOME", "/tmp/retake-gemini"},
			{"GEMINI_SETTINGS", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, ` +
				`"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdateNotification": false}}`},
			{"GEMINI_CLI_NO_RELAUNCH", "true"},
			// It lists its skills in the order in which Node's threads find their files. One thread has one order.
			{"UV_THREADPOOL_SIZE", "1"},
		},
		masks: []string{
			`PGID: (\d+)`,
			`<location>(.+)/builtin/[^/]+/SKILL\.md`, // the folder in which it is installed
			`date is (.+) \(formatted`,               // in the user's language
		},
		steps: []string{setUpNode, "run: npm install --global @google/gemini-cli@0.72.0"},
	},
	{
		program:   "opencode",
		signs:     []string{"opencode.json", "opencode.jsonc", ".opencode"},
		arguments: []string{"run", "--model", "openai/gpt-5", "--title", "take", "{input}"},
		env: []Variable{
			{"OPENCODE_DISABLE_AUTOUPDATE", "true"},
			{"OPENCODE_DISABLE_MODELS_FETCH", "true"},
			{"OPENCODE_DISABLE_DEFAULT_PLUGINS", "true"},
			{"OPENCODE_DISABLE_LSP_DOWNLOAD", "true"},
			// It installs its plugin package in the background wherever that is missing, and has no switch for this.
			// Only that package's scope loses its registry, so npm and npx still work in the agent's shell.
			{"npm_config_@opencode-ai:registry", "none:"},
		},
		masks: []string{`OS: \w+, Shell: (\w+)`},
		steps: []string{setUpNode, "run: npm install --global opencode-ai@1.19.5"},
	},
	{
		program:   "mini",
		arguments: []string{"--model", "openai/gpt-5", "--yolo", "--exit-immediately", "--task", "{input}"},
		env: []Variable{
			{"MSWEA_CONFIGURED", "true"},
			{"MSWEA_COST_TRACKING", "ignore_errors"},
			{"LITELLM_LOCAL_MODEL_COST_MAP", "true"},
		},
		masks: []string{`^(?:Linux|Darwin) \S+ .+`},
		steps: []string{"run: pipx install mini-swe-agent==2.4.6"},
	},
	{
		program: "codex",
		signs:   []string{".codex", "AGENTS.md"},
		arguments: []string{
			"exec", "--model", "gpt-5", "--sandbox", "danger-full-access", "--skip-git-repo-check", "--ephemeral",
			"--ignore-user-config", "--disable", "plugins", "--disable", "apps",
			"--disable", "api_key_model_discovery",
			"--config", "analytics.enabled=false", "--config", "check_for_update_on_startup=false",
			// The built-in provider tries a WebSocket first, which cannot be replayed, and stamps each message.
			"--config", "model_provider=http",
			"--config", `model_providers.http={name="http", env_key="OPENAI_API_KEY"}`,
			"{input}",
		},
		masks: []string{`Chunk ID: (\w+)`, `Wall time: ([\d.]+)`, `<timezone>([^<]+)`, `<shell>(\w+)`},
		steps: []string{setUpNode, "run: npm install --global @openai/codex@0.177.3"},
	},
}

// codingAgentFor returns the known agent that a command starts, if it does. A command that is only the program's
// name gets the usual arguments.
func codingAgentFor(command []string) (Agent, bool) {
	name := strings.TrimSuffix(path.Base(strings.ReplaceAll(command[0], `\`, "/")), ".exe")
	i := slices.IndexFunc(codingAgents, func(known codingAgent) bool { return known.program == name })
	if i < 0 {
		return Agent{}, false
	}
	known := codingAgents[i]
	if len(command) == 1 {
		command = slices.Concat(known.launcher, command, known.arguments)
	}
	takesInput := slices.ContainsFunc(command, func(word string) bool { return strings.Contains(word, "{input}") })
	return Agent{Command: command, NoStdin: takesInput, Env: known.env, Masks: known.masks, Steps: known.steps}, true
}

// steeredCodingAgent returns the first known agent of which the repository holds a sign, if there is one.
func steeredCodingAgent(dir fs.FS) []Guess {
	for _, known := range codingAgents {
		for _, sign := range known.signs {
			if has(dir, sign) {
				agent, _ := codingAgentFor([]string{known.program})
				signs := []string{"reads " + sign, "is all that was found"}
				what := known.program + ", steered by " + sign
				return []Guess{{Agent: agent, What: what, Confidence: Low, signs: signs}}
			}
		}
	}
	return nil
}
