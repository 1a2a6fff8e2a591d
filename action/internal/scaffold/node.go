package scaffold

import (
	"path"
	"slices"
	"strings"

	"github.com/retake/retake/runner/verdict"
)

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
	agent := p.inNode(home, slices.Concat(runner, declared.preloads, []string{file}, declared.arguments)...)
	agent.Build = build
	agent.Env = slices.Clone(declared.env)
	agent.Todo = append(agent.Todo, todo...)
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
	case uses("ts-node") && !p.isESM(s): // checking the types would slow each take down
		return []string{"node", "--require", "ts-node/register/transpile-only"}, nil
	case p.scripts[s].program == "node" || !p.has(home, "package.json"): // a recent Node strips types itself
		return []string{"node"}, nil
	}
	return withTsx, []string{"add tsx, which runs TypeScript: " + p.addLine(home, "tsx")}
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
