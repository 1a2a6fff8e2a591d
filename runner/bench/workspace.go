//go:build linux

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/retake/retake/runner"
)

// editingAgent is the Node agent, after an edit to ten files.
const editingAgent = `for (let n = 0; n < 10; n++) require("node:fs").appendFileSync("src/0/" + n + ".txt", "edited\n");
require("./agent.cjs");
`

// workspace compares a sealed take in a workspace with one in the checkout, and a take that edits files in a large
// checkout with the same take in a small one. Each figure includes its share of what a run prepares once.
func (b *bench) workspace() error {
	_, noNode := exec.LookPath("node")
	if err := errors.Join(runner.CanSeal(), noNode); err != nil {
		b.table.note("Take in a workspace", "not run: "+err.Error())
		return nil //nolint:nilerr // the table says so
	}
	fewFiles := max(b.files/100, 10)
	large := b.path("workspace", "large")
	small := b.path("workspace", "small")
	if err := errors.Join(b.writeCheckout(large, b.files), b.writeCheckout(small, fewFiles)); err != nil {
		return err
	}
	suite := func(dir, manifest string) func() (cost, error) {
		return func() (cost, error) {
			return b.runSuite(filepath.Join(dir, manifest), b.takes, "--jobs", "1", "--isolation", "required")
		}
	}
	costs, err := medians(b.repeats,
		suite(large, "private.yaml"), suite(large, "shared.yaml"), suite(large, "edit.yaml"), suite(small, "edit.yaml"))
	if err != nil {
		return err
	}
	perTake := func(i int) time.Duration { return costs[i].wall / time.Duration(b.takes) }
	cpuPerTake := func(i int) time.Duration { return costs[i].cpu / time.Duration(b.takes) }
	what := fmt.Sprintf("Sealed take of a Node agent on %d files: with a workspace / without", b.files)
	b.table.atMost(what, perTake(0), perTake(1), 1.5)
	b.table.note("The same, in CPU time", quotient(cpuPerTake(0), cpuPerTake(1)))
	what = fmt.Sprintf("Take that edits 10 files in a workspace: of %d files / of %d", b.files, fewFiles)
	b.table.note(what, quotient(perTake(2), perTake(3)))
	b.table.note("The same, in CPU time", quotient(cpuPerTake(2), cpuPerTake(3)))
	return nil
}

// writeCheckout commits the suite, with a manifest for each kind of take, and as many other files.
func (b *bench) writeCheckout(dir string, files int) error {
	const manifest = "agent: {command: [node, %s]}\nworkspace: %s\ncases: [{baseline: traces/*.jsonl}]\n"
	err := errors.Join(
		b.writeOneRequestSuite(dir),
		writeFile(filepath.Join(dir, "edit.cjs"), []byte(editingAgent)),
		writeFile(filepath.Join(dir, "private.yaml"), fmt.Appendf(nil, manifest, "agent.cjs", ".")),
		writeFile(filepath.Join(dir, "shared.yaml"), fmt.Appendf(nil, manifest, "agent.cjs", "false")),
		writeFile(filepath.Join(dir, "edit.yaml"), fmt.Appendf(nil, manifest, "edit.cjs", ".")),
	)
	const perFolder = 100
	for n := 0; n < files && err == nil; n++ {
		err = writeFile(filepath.Join(dir, "src", fmt.Sprint(n/perFolder), fmt.Sprint(n, ".txt")), []byte("text\n"))
	}
	if err != nil {
		return err
	}
	const script = "git init -q && git add -A && " +
		"git -c user.name=b -c user.email=b@example.com commit -qm b --allow-empty"
	_, err = finish(command(dir, "sh", "-c", script), 0)
	return err
}
