package scaffold

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A language says how its programs show themselves, and how to start one.
type language struct {
	extensions []string
	// entry matches what only a program has. A script runs without it, unless needsEntry is set.
	entry      string
	needsEntry bool
	// arguments matches a program that reads its command line.
	arguments string
	agent     func(dir fs.FS, file string) Agent
}

var languages = []language{
	{
		extensions: []string{".py"},
		entry:      `__name__\s*==\s*['"]__main__['"]`,
		arguments:  `sys\.argv|argparse|typer|click\.argument`,
		agent:      python,
	},
	{
		extensions: []string{".js", ".mjs", ".cjs", ".ts", ".mts"},
		entry:      `process\.(argv|stdin)|^#!`,
		arguments:  `process\.argv`,
		agent:      node,
	},
	{
		extensions: []string{".go"},
		entry:      `(?m)^func main\(\)`,
		needsEntry: true,
		arguments:  `os\.Args|flag\.Args?\(`,
		agent:      golang,
	},
}

// languageOf returns nil for a file in no known language.
func languageOf(file string) *language {
	for i, l := range languages {
		if slices.Contains(l.extensions, path.Ext(file)) {
			return &languages[i]
		}
	}
	return nil
}

// A take has no network, so no command here may install anything as it starts.

func python(dir fs.FS, file string) Agent {
	program := []string{file}
	folder := path.Dir(file)
	inPackage := has(dir, folder+"/__init__.py") || path.Base(file) == "__main__.py"
	if folder != "." && inPackage {
		module := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(file, "src/"), ".py"), "/__main__")
		program = []string{"-m", strings.ReplaceAll(module, "/", ".")}
	}
	agent := Agent{
		Command: []string{"python3"},
		Steps:   []string{"uses: actions/setup-python@v6\nwith:\n  python-version: '3.x'"},
	}
	pip := func(what string) {
		agent.Steps = append(agent.Steps, "run: pip install "+what)
		agent.Setup = []string{"sh", "-c", "python3 -m venv .venv && .venv/bin/pip install " + what}
	}
	switch {
	case has(dir, "uv.lock"):
		agent.Command = []string{"uv", "run", "--no-sync", "python"}
		agent.Steps = append(agent.Steps, "run: pip install uv && uv sync --locked")
		agent.Setup = []string{"uv", "sync", "--locked"}
	case has(dir, "poetry.lock"):
		agent.Command = []string{"poetry", "run", "python"}
		agent.Steps = append(agent.Steps, "run: pipx install poetry && poetry install")
		agent.Setup = []string{"poetry", "install"}
	case has(dir, "requirements.txt"):
		pip("-r requirements.txt")
	case has(dir, "pyproject.toml"):
		pip(".")
	}
	agent.Command = append(agent.Command, program...)
	return agent
}

func node(dir fs.FS, file string) Agent {
	agent := Agent{
		Command: []string{"node", file},
		Steps:   []string{setUpNode},
	}
	if strings.HasSuffix(file, "ts") && strings.Contains(read(dir, "package.json"), `"tsx"`) {
		agent.Command = []string{"node", "--import", "tsx", file}
	}
	enable := ""
	switch {
	case has(dir, "pnpm-lock.yaml"):
		agent.Setup = []string{"npx", "--yes", "pnpm", "install", "--frozen-lockfile"}
	case has(dir, "yarn.lock"):
		enable = "corepack enable && "
		agent.Setup = []string{"yarn", "install"}
	case has(dir, "package-lock.json"):
		agent.Setup = []string{"npm", "ci"}
	case has(dir, "package.json"):
		agent.Setup = []string{"npm", "install"}
	default:
		return agent
	}
	agent.Steps = append(agent.Steps, "run: "+enable+strings.Join(agent.Setup, " "))
	return agent
}

func golang(_ fs.FS, file string) Agent {
	const binary = ".retake/agent.exe" // the suffix, which Windows needs, harms no other system
	return Agent{
		Build:   []string{"go", "build", "-o", binary, strings.TrimSuffix("./"+path.Dir(file), "/.")},
		Command: []string{binary},
		Steps:   []string{"uses: actions/setup-go@v6\nwith:\n  go-version: stable"},
	}
}
