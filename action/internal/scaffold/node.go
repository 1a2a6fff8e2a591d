package scaffold

import (
	"path"
	"slices"
	"strings"

	"github.com/retake/retake/runner/verdict"
)

// A nodeTool is a package manager.
type nodeTool struct {
	// name is how the field packageManager names it, and locks are its lock files. Either shows that it is used.
	name  string
	locks []string
	// program starts it, and install follows that to install a project's packages.
	program, install []string
	// add is the line with which a user adds a package for development.
	add string
	// enable is the start of the workflow's install step.
	enable string
}

var nodeTools = []nodeTool{
	{
		name: "pnpm", locks: []string{"pnpm-lock.yaml"}, add: "pnpm add --save-dev",
		program: []string{"npx", "--yes", "pnpm"}, install: []string{"install", "--frozen-lockfile"},
	},
	{
		name: "yarn", locks: []string{"yarn.lock"}, add: "yarn add --dev", enable: "corepack enable && ",
		program: []string{"yarn"}, install: []string{"install"},
	},
	{
		name: "bun", locks: []string{"bun.lock", "bun.lockb"}, add: "bun add --dev",
		program: []string{"bun"}, install: []string{"install", "--frozen-lockfile"},
	},
	{
		name: "npm", locks: []string{"package-lock.json"}, add: "npm install --save-dev",
		program: []string{"npm"}, install: []string{"ci"},
	},
}

func (p *project) nodeHome(s *source) string { return p.nearest(s.folder(), "package.json") }

// nodeToolOf returns the package manager of a package, and the folder in which it installs: a workspace's root.
func (p *project) nodeToolOf(home string) (tool nodeTool, root string) {
	for _, tool := range nodeTools {
		root := p.nearest(home, tool.locks...)
		if slices.ContainsFunc(tool.locks, func(lock string) bool { return p.has(root, lock) }) {
			return tool, root
		}
	}
	named, _, _ := strings.Cut(p.packageJSON(home).Get("packageManager").Str, "@")
	tool = nodeTools[len(nodeTools)-1]
	if i := slices.IndexFunc(nodeTools, func(known nodeTool) bool { return known.name == named }); i >= 0 {
		tool = nodeTools[i]
	}
	tool.install = []string{"install"}
	return tool, home
}

// inNode returns the agent that runs a command in a package's folder. The command does not go through the package
// manager, which would look for updates in each take.
func (p *project) inNode(home string, command ...string) Agent {
	agent := Agent{Command: inFolder(home, command...), Steps: []string{setUpNode}}
	tool, root := p.nodeToolOf(home)
	if !p.has(home, "package.json") && !p.has(root, tool.locks[0]) {
		return agent
	}
	if tool.name == "bun" || command[0] == "bun" {
		agent.Steps = append(agent.Steps, "uses: oven-sh/setup-bun@v2")
	}
	install := slices.Concat(tool.program, tool.install)
	agent.Setup = inFolder(root, install...)
	agent.Steps = append(agent.Steps, runStep(root, tool.enable+strings.Join(install, " ")))
	return agent
}

// nodeBuild returns the command that runs a package's script "build", or nil if it has none.
func (p *project) nodeBuild(home string) []string {
	if !p.packageJSON(home).Get("scripts.build").Exists() {
		return nil
	}
	tool, _ := p.nodeToolOf(home)
	return inFolder(home, slices.Concat(tool.program, []string{"run", "build"})...)
}

// startNode runs a source as the script that declares it does, or else with what the package has for its language.
func (p *project) startNode(s *source) Agent {
	home := p.nodeHome(s)
	declared := p.scripts[s]
	file := below(home, s.file)
	runner, todo := p.nodeRunner(home, s)
	var build []string
	if declared.compiled != "" && p.nodeBuild(home) != nil {
		file = declared.compiled
		build = p.nodeBuild(home)
		runner, todo = p.nodeRunner(home, &source{file: file})
	}
	var steps []string
	for _, envFile := range declared.envFiles {
		if p.has(home, envFile) { // Node does not start without it, and git seldom has it
			runner = append(runner, "--env-file="+envFile)
			steps = append(steps, runStep(home, "touch "+verdict.ShellWord(envFile)))
		}
	}
	agent := p.inNode(home, slices.Concat(runner, []string{file}, declared.arguments)...)
	agent.Build = build
	agent.Env = slices.Clone(declared.env)
	agent.Todo = todo
	agent.Steps = append(agent.Steps, steps...)
	return agent
}

// nodeRunner returns the words that run a source, and what the user must install for them.
func (p *project) nodeRunner(home string, s *source) (runner, todo []string) {
	tool, root := p.nodeToolOf(home)
	uses := func(name string) bool { return p.dependsOn(home, name) || p.dependsOn(root, name) }
	withTsx := []string{"node", "--import", "tsx"}
	switch {
	case p.scripts[s].program == "tsx":
		return withTsx, nil
	case p.runsOnBun(home), tool.name == "bun" && !uses("tsx") && p.scripts[s].program != "node":
		return []string{"bun"}, nil
	case !s.isTypeScript():
		return []string{"node"}, nil
	case uses("tsx"):
		return withTsx, nil
	case uses("ts-node") && !p.isESM(s):
		return []string{"node", "--require", "ts-node/register"}, nil
	case p.scripts[s].program == "node" || !p.has(home, "package.json"): // a recent Node strips types itself
		return []string{"node"}, nil
	}
	return withTsx, []string{"add tsx, which runs TypeScript: " + lineInFolder(home, tool.add+" tsx")}
}

// runsOnBun reports whether a package starts one of its programs with Bun.
func (p *project) runsOnBun(home string) bool {
	for s, declared := range p.scripts {
		if declared.program == "bun" && p.nodeHome(s) == home {
			return true
		}
	}
	return false
}

func (s *source) isTypeScript() bool { return strings.Contains(path.Ext(s.file), "ts") }

// isESM reports whether Node loads a source as an ES module.
func (p *project) isESM(s *source) bool {
	switch path.Ext(s.file) {
	case ".mts", ".mjs":
		return true
	case ".cjs":
		return false
	}
	return p.packageJSON(p.nodeHome(s)).Get("type").Str == "module"
}
