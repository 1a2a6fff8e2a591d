package scaffold

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/retake/retake/suite"
)

func TestPackageManagers(t *testing.T) {
	const (
		venv    = "python3 -m venv .venv && . .venv/bin/activate && "
		onPath  = venv + `echo "$VIRTUAL_ENV/bin" >>"$GITHUB_PATH" && `
		inAPI   = `sh -c cd api && exec "$0" "$@" `
		pnp     = "agent.js package.json yarn.lock .pnp.cjs"
		builds  = `{"scripts": {"build": "tsc", "start": "node dist/agent.js"}}`
		preload = `{"scripts": {"start": "node -r ts-node/register -r dotenv/config agent.ts"},
			"devDependencies": {"ts-node": "10"}}`
	)
	// steps leaves out the first, which installs the language.
	type lines struct{ Build, Command, Setup, Steps, Todo string }
	for _, row := range []struct {
		why string
		// files has the agent first. packageJSON is the text of each package.json.
		files, packageJSON string
		want               lines
	}{
		{why: "nothing to install", files: "agent.py", want: lines{Command: "python3 agent.py"}},
		{why: "pip installs into the job's Python", files: "agent.py requirements.txt", want: lines{
			Command: "python3 agent.py",
			Setup:   "sh -c " + venv + "pip install -r requirements.txt",
			Steps:   "run: pip install -r requirements.txt",
		}},
		{why: "uv keeps its environment in the project", files: "agent.py uv.lock", want: lines{
			Command: "uv run --no-sync python agent.py",
			Setup:   "uv sync --locked",
			Steps:   "run: pip install uv && uv sync --locked",
		}},
		{why: "Poetry would not find its environment from a workspace", files: "agent.py poetry.lock", want: lines{
			Command: "python3 agent.py",
			Setup:   "sh -c " + venv + "poetry install",
			Steps:   "run: pipx install poetry; run: " + onPath + "poetry install",
			Todo:    "activate the project's environment, or start Retake as: poetry run retake",
		}},
		{why: "an environment in the project is used", files: "agent.py pdm.lock .venv/bin/python", want: lines{
			Command: ".venv/bin/python agent.py",
			Setup:   "sh -c " + venv + "pdm install",
			Steps:   "run: pipx install pdm; run: " + venv + "pdm install",
		}},
		{why: "a package's own tool beats uv at the root", files: "api/agent.py api/Pipfile uv.lock", want: lines{
			Command: inAPI + "python3 agent.py",
			Setup:   "sh -c " + venv + "cd api && env -u PIPENV_ACTIVE pipenv install",
			Steps:   "run: pipx install pipenv; run: " + onPath + "cd api && env -u PIPENV_ACTIVE pipenv install",
			Todo:    "activate the project's environment, or start Retake as: pipenv run retake",
		}},
		{why: "pnpm builds", files: "agent.ts package.json pnpm-lock.yaml", packageJSON: builds, want: lines{
			Build:   "pnpm run build",
			Command: "node dist/agent.js",
			Setup:   "pnpm install --frozen-lockfile",
			Steps:   "run: npm install --global pnpm; run: pnpm install --frozen-lockfile",
		}},
		{why: "Plug'n'Play has no node_modules", files: pnp + " .yarn/cache/a.zip", want: lines{
			Command: "yarn node agent.js",
			Setup:   "yarn install",
			Steps:   "run: npm install --global corepack; run: yarn install",
		}},
		{why: "a workspace has no path to Yarn's global cache", files: pnp, want: lines{
			Command: "yarn node agent.js",
			Setup:   "yarn install",
			Steps:   "run: npm install --global corepack; run: yarn install",
			Todo:    "keep Yarn's packages in the project: yarn config set enableGlobalCache false && yarn install",
		}},
		{why: "Bun runs TypeScript itself", files: "agent.ts package.json bun.lock", want: lines{
			Command: "bun agent.ts",
			Setup:   "bun install --frozen-lockfile",
			Steps:   "uses: oven-sh/setup-bun@v2; run: bun install --frozen-lockfile",
		}},
		{why: "a script's preloads carry over", files: "agent.ts package.json", packageJSON: preload, want: lines{
			Command: "node --require ts-node/register/transpile-only -r dotenv/config agent.ts",
			Setup:   "npm install",
			Steps:   "run: npm install",
		}},
		{why: "the nearest lock", files: "api/agent.js api/package.json api/package-lock.json yarn.lock", want: lines{
			Command: inAPI + "node agent.js",
			Setup:   inAPI + "npm ci",
			Steps:   "run: cd api && npm ci",
		}},
	} {
		t.Run(row.why, func(t *testing.T) {
			dir := fstest.MapFS{}
			files := strings.Fields(row.files)
			for _, file := range files {
				dir[file] = &fstest.MapFile{}
				if strings.HasSuffix(file, "package.json") {
					dir[file].Data = []byte(row.packageJSON)
				}
			}
			dir[files[0]].Data = []byte("openai(process.stdin)")
			agent := likeliest(dir).Agent

			path := filepath.Join(t.TempDir(), "retake.yaml")
			if err := os.WriteFile(path, Manifest(agent), 0o644); err != nil {
				t.Fatal(err)
			}
			s, err := suite.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			got := lines{
				Build:   strings.Join(s.Agent.Build, " "),
				Command: strings.Join(s.Agent.Command, " "),
				Setup:   strings.Join(s.BaseSetup, " "),
				Steps:   strings.Join(agent.Steps[1:], "; "),
				Todo:    strings.Join(agent.Todo, "; "),
			}
			if diff := cmp.Diff(row.want, got); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
			named := ForCommand(dir, []string{"run", files[0]})
			if diff := cmp.Diff(agent.Setup, named.Setup); diff != "" {
				t.Errorf("a command that the user names gets another setup:\n%s", diff)
			}
		})
	}
}
