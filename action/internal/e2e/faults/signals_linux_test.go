package faults

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/runner/verdict"
)

// hanging is a command that ignores polite signals, has children, and makes the file "started".
func hanging(p *project) string {
	return fmt.Sprintf(`[sh, -c, 'trap "" TERM INT; setsid sleep 3600 & sleep 3600 & touch "$0"; wait', %q]`, p.path("started"))
}

// withHangingSetup returns a project whose change needs the base, which never gets ready.
func withHangingSetup(t *testing.T) *project {
	if _, err := exec.LookPath("git"); err != nil {
		lacking(t, err)
	}
	p := recorded(t)
	p.edit("retake.yaml", "tools:", "setup: "+hanging(p)+"\ntools:")
	p.command("sh", "-c", "git init -q && git add -A && git -c user.name=test -c user.email=test@example.test commit -qm base").start().exits(0)
	p.write("prompt.md", "Book the fastest.")
	return p
}

// stallAt makes the model fall silent at the nth request from now, and then make the file "started".
func (p *project) stallAt(n int) {
	n += p.model.Hits()
	p.write("prompt.md", "Book the fastest.")
	p.model.Set(func(r *mockmodel.Request) mockmodel.Reply {
		if r.Hit < n {
			return flights(r)
		}
		p.write("started", "")
		return mockmodel.Reply{Stall: true}
	})
}

func withHangingBuild(t *testing.T) *project {
	p := recorded(t)
	p.edit("retake.yaml", "agent:\n", "agent:\n  build: "+hanging(p)+"\n")
	return p
}

func withStallAt(n int) func(*testing.T) *project {
	return func(t *testing.T) *project {
		p := recorded(t)
		p.set("ACT=deaf,children,book")
		p.stallAt(n)
		return p
	}
}

func TestASignalLeavesPartialReportsAndNothingElse(t *testing.T) {
	const run = "run --timeout 1h --json result.json --junit junit.xml --markdown comment.md --html page.html"
	const record = "record boston --timeout 1h"
	for i, c := range []struct {
		during  string
		prepare func(*testing.T) *project
		command string
	}{
		{"a build", withHangingBuild, run},
		{"a base's setup", withHangingSetup, run + " --base HEAD"},
		{"a live request", withStallAt(1), run},
		{"sampling", withStallAt(5), run},
		{"a recording's build", withHangingBuild, record},
		{"a recording's request", withStallAt(2), record},
	} {
		for j, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
			if !testAll && (i+j)%2 == 0 {
				continue
			}
			t.Run(c.during+"/"+signal.String(), func(t *testing.T) {
				p := c.prepare(t)
				good := p.read("traces/boston.jsonl")
				retake := p.retake(strings.Fields(c.command)...).start()
				p.await(c.during, func() bool { return p.exists("started") })
				sent := time.Now()
				must(0, retake.Process.Signal(signal))
				p.says(retake.exits(3), "(?i)interrupted")
				p.Logf("it ended %s after the signal", time.Since(sent).Round(time.Millisecond))
				if p.leftNothing(); p.read("traces/boston.jsonl") != good {
					p.Error("the trace was replaced")
				}
				if c.command == record {
					return
				}
				if r := p.result(); !r.Interrupted || r.Cases[0].Outcome != verdict.Inconclusive {
					p.Errorf("the result is %s", p.read("result.json"))
				}
				p.says(p.read("junit.xml"), "<error")
				p.says(p.read("comment.md"), "(?i)interrupted")
				p.says(p.read("page.html"), "(?i)interrupted")
			})
		}
	}
}

func TestABuildEndsWhenRetakeIsKilled(t *testing.T) {
	p := withHangingBuild(t)
	retake := p.retake("run").start()
	p.await("the build", func() bool { return p.exists("started") })
	must(0, retake.Process.Kill())
	retake.exits(-1)
	p.await("the build's processes to end", func() bool { return p.running() == nil })
}
