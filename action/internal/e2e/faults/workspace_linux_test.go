package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// workspaceManifest has an agent that books, and then runs the shell commands in AFTERWARDS.
const workspaceManifest = `version: 1
agent:
  command: [sh, -c, '"$0" agent && eval "$AFTERWARDS"', %q]
workspace: .
tools:
  book: {unsealed: allow}
`

// spoil edits one file of the workspace, and deletes another.
const spoil = "echo spoilt > prompt.md; rm notes.txt; "

// inAWorkspace records the project's baseline again in a workspace, commits it, and returns the committed files.
func (p *project) inAWorkspace() map[string]string {
	p.write("retake.yaml", fmt.Sprintf(workspaceManifest, self)+"cases: [{baseline: traces/boston.jsonl}]\n")
	p.write("notes.txt", "Keep me.\n")
	p.exits(0, "record", "boston")
	const commit = "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm first"
	p.command("sh", "-c", commit).start().exits(0)
	return p.usersFiles()
}

// usersFiles is files, without what Retake and git keep for themselves.
func (p *project) usersFiles() map[string]string {
	files := p.files()
	maps.DeleteFunc(files, func(name, _ string) bool {
		return strings.HasPrefix(name, ".retake/") || strings.HasPrefix(name, ".git/")
	})
	return files
}

func TestATakeThatFillsTheDiskLeavesTheCheckoutAsItWas(t *testing.T) {
	bothWays(t, "run", func(p *project) {
		before := p.inAWorkspace()
		// The temporary folder is on the checkout's disk, and the take writes four times what that holds.
		p.set("TMPDIR="+filepath.Join(p.root, "disk"), "AFTERWARDS="+spoil+"head -c 8388608 /dev/zero > big; true")
		code, out := p.onAFullDisk(1024, "run", "--json", "result.json")
		p.says(out, "deletes notes.txt.*big|big.*deletes notes.txt")
		if code != 1 || len(p.result().Cases) != 1 { // the report needs the space back
			p.Fatalf("exit code %d:\n%s", code, out)
		}
		must(0, os.Remove(p.path("result.json")))
		if after := p.usersFiles(); !maps.Equal(after, before) {
			p.Errorf("the checkout now holds %.200q", after)
		}
	})
}

func TestALaterRunClearsUpAfterAKill(t *testing.T) {
	bothWays(t, "run", func(p *project) {
		before := p.inAWorkspace()
		seconds := fmt.Sprint("3600.", rand.Uint32())
		retake := p.retake("run", "--base", "HEAD")
		retake.Env = append(retake.Env, "AFTERWARDS="+spoil+"exec sleep "+seconds)
		retake.start()
		p.await("the take to spoil its files", func() bool { return p.agentSleeps(seconds) })
		must(0, retake.Process.Kill())
		retake.exits(-1)
		p.await("the take to end", func() bool { return !p.agentSleeps(seconds) && p.running() == nil })
		if after := p.usersFiles(); !maps.Equal(after, before) {
			p.Errorf("the checkout now holds %.200q", after)
		}
		if len(must(os.ReadDir(p.temp))) == 0 {
			p.Fatal("the kill left nothing to clear up")
		}
		p.exits(0, "run", "--base", "HEAD")
		p.command("git", "worktree", "prune").start().exits(0) // as git does by itself in time
		p.leftNothing()
	})
}

// agentSleeps reports whether the agent has come to its "sleep", whose argument is the project's own.
func (p *project) agentSleeps(seconds string) bool {
	return slices.ContainsFunc(must(filepath.Glob("/proc/[0-9]*/cmdline")), func(path string) bool {
		command, _ := os.ReadFile(path) // the process may be gone
		return string(command) == "sleep\x00"+seconds+"\x00"
	})
}
