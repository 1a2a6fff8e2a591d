package scaffold

import (
	"slices"
	"strings"
)

// A nodeTool is a package manager.
type nodeTool struct {
	// name is its program, and how the field packageManager names it. That field or a lock file shows that it is used.
	name  string
	locks []string
	// install are the arguments that install a project's packages, and add those that add one for development.
	install, add string
	// get is the workflow step that installs the tool itself, or "".
	get string
}

var (
	npm = nodeTool{name: "npm", locks: []string{"package-lock.json"}, install: "ci", add: "install --save-dev"}
	bun = nodeTool{
		name: "bun", locks: []string{"bun.lock", "bun.lockb"}, install: "install --frozen-lockfile", add: "add --dev",
		get: "uses: oven-sh/setup-bun@v2",
	}
	pnpm = nodeTool{
		name: "pnpm", locks: []string{"pnpm-lock.yaml"}, install: "install --frozen-lockfile", add: "add --save-dev",
		get: "run: npm install --global pnpm",
	}
	yarn = nodeTool{
		name: "yarn", locks: []string{"yarn.lock"}, install: "install", add: "add --dev",
		get: "run: npm install --global corepack", // which Node has not shipped since version 25
	}
	nodeTools = []nodeTool{pnpm, yarn, bun, npm}
)

func (p *project) nodeHome(s *source) string { return p.nearest(s.folder(), "package.json") }

// nodeToolOf returns the package manager of a package, and the folder in which it installs: that of the nearest lock
// file, such as a workspace's root.
func (p *project) nodeToolOf(home string) (tool nodeTool, root string) {
	var locks []string
	for _, known := range nodeTools {
		locks = append(locks, known.locks...)
	}
	root = p.nearest(home, locks...)
	for _, known := range nodeTools {
		if slices.ContainsFunc(known.locks, func(lock string) bool { return p.has(root, lock) }) {
			return known, root
		}
	}
	named, _, _ := strings.Cut(p.packageJSON(home).Get("packageManager").Str, "@")
	tool = npm
	if i := slices.IndexFunc(nodeTools, func(known nodeTool) bool { return known.name == named }); i >= 0 {
		tool = nodeTools[i]
	}
	tool.install = "install"
	return tool, home
}

// inNode returns the agent that runs a command in a package's folder. If it can, the command avoids the package
// manager, which would look for updates in each take.
func (p *project) inNode(home string, command ...string) Agent {
	tool, root := p.nodeToolOf(home)
	usesPnP := p.has(root, ".pnp.cjs")
	if usesPnP && command[0] == "node" { // with Plug'n'Play, only Yarn knows where the packages are
		command = slices.Concat([]string{yarn.name}, command)
	}
	agent := Agent{Command: inFolder(home, command...), Steps: []string{setUpNode}}
	// Plug'n'Play reaches Yarn's global cache by a relative path, which leads nowhere from a take's workspace.
	if usesPnP && !p.has(root, ".yarn/cache") {
		const line = "yarn config set enableGlobalCache false && yarn install"
		agent.Todo = []string{"keep Yarn's packages in the project: " + lineInFolder(root, line)}
	}
	if tool.get != "" {
		agent.Steps = append(agent.Steps, tool.get)
	}
	if command[0] == bun.name && tool.name != bun.name {
		agent.Steps = append(agent.Steps, bun.get)
	}
	if p.has(home, "package.json") {
		install := tool.name + " " + tool.install
		agent.Setup = inFolder(root, strings.Fields(install)...)
		agent.Steps = append(agent.Steps, runStep(root, install))
	}
	return agent
}

// nodeBuild returns the command that runs a package's script "build", or nil if it has none.
func (p *project) nodeBuild(home string) []string {
	if !p.packageJSON(home).Get("scripts.build").Exists() {
		return nil
	}
	tool, _ := p.nodeToolOf(home)
	return inFolder(home, tool.name, "run", "build")
}

// addLine returns the shell line with which a user adds a dependency to a package.
func (p *project) addLine(home, dependency string) string {
	tool, _ := p.nodeToolOf(home)
	return lineInFolder(home, tool.name+" "+tool.add+" "+dependency)
}
