package scaffold

import (
	"io/fs"
	"path"
	"strings"
)

// A take has no network, so no command here may install anything as it starts.

func python(dir fs.FS, file string) Agent {
	program := []string{file}
	if folder := path.Dir(file); folder != "." && (has(dir, folder+"/__init__.py") || path.Base(file) == "__main__.py") {
		module := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(file, "src/"), ".py"), "/__main__")
		program = []string{"-m", strings.ReplaceAll(module, "/", ".")}
	}
	interpreter, setup := []string{"python3"}, []string{"uses: actions/setup-python@v6\nwith:\n  python-version: '3.x'"}
	switch {
	case has(dir, "uv.lock"):
		interpreter, setup = []string{"uv", "run", "--no-sync", "python"}, append(setup, "run: pip install uv && uv sync --locked")
	case has(dir, "poetry.lock"):
		interpreter, setup = []string{"poetry", "run", "python"}, append(setup, "run: pipx install poetry && poetry install")
	case has(dir, "requirements.txt"):
		setup = append(setup, "run: pip install -r requirements.txt")
	case has(dir, "pyproject.toml"):
		setup = append(setup, "run: pip install .")
	}
	return Agent{Command: append(interpreter, program...), Setup: setup}
}

func node(dir fs.FS, file string) Agent {
	agent := Agent{Command: []string{"node", file}, Setup: []string{"uses: actions/setup-node@v6\nwith:\n  node-version: lts/*"}}
	if strings.HasSuffix(file, "ts") && strings.Contains(read(dir, "package.json"), `"tsx"`) {
		agent.Command = []string{"node", "--import", "tsx", file}
	}
	switch {
	case has(dir, "pnpm-lock.yaml"):
		agent.Setup = append(agent.Setup, "run: npx --yes pnpm install --frozen-lockfile")
	case has(dir, "yarn.lock"):
		agent.Setup = append(agent.Setup, "run: corepack enable && yarn install")
	case has(dir, "package-lock.json"):
		agent.Setup = append(agent.Setup, "run: npm ci")
	case has(dir, "package.json"):
		agent.Setup = append(agent.Setup, "run: npm install")
	}
	return agent
}

func golang(_ fs.FS, file string) Agent {
	const binary = ".retake/agent.exe" // the suffix, which Windows needs, harms no other system
	return Agent{
		Build:   []string{"go", "build", "-o", binary, strings.TrimSuffix("./"+path.Dir(file), "/.")},
		Command: []string{binary},
		Setup:   []string{"uses: actions/setup-go@v6\nwith:\n  go-version: stable"},
	}
}
