//go:build linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/retake/retake/runner/verdict"
)

func (b *bench) manifest(cases int) string { return b.path("suite", fmt.Sprint(cases, ".yaml")) }

func tracePath(n int) string { return fmt.Sprintf("traces/run-%05d.jsonl", n) }

// writeSuite writes a trace for each run, and two manifests with a line for
// each case. The second has ten times the cases, whose traces are hard links.
func (b *bench) writeSuite(runs []*run) error {
	if _, err := os.Stat(b.manifest(10 * len(runs))); err == nil {
		return nil
	}
	if err := writeFile(b.path("suite", "prompt.md"), []byte(instructions+"\n")); err != nil {
		return err
	}
	manifest := []byte("agent: {prompt: prompt.md}\ncases:\n")
	for n := range 10 * len(runs) {
		path := b.path("suite", tracePath(n))
		if n < len(runs) {
			data, err := runs[n].record(false)
			if err := errors.Join(err, writeFile(path, data)); err != nil {
				return err
			}
		} else {
			original := b.path("suite", tracePath(n%len(runs)))
			if err := os.Link(original, path); err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		manifest = fmt.Appendf(manifest, "  - baseline: %s\n", tracePath(n))
		if cases := n + 1; cases == len(runs) || cases == 10*len(runs) {
			if err := writeFile(b.manifest(cases), manifest); err != nil {
				return err
			}
		}
	}
	return nil
}

// runSuite is "retake run", in which every case must repeat its recording.
func (b *bench) runSuite(manifest string, cases int, flags ...string) (cost, error) {
	dir := filepath.Dir(manifest)
	argv := []string{b.retake, "run", "-c", manifest, "--model", "recorded", "--json", "result.json"}
	c, err := weigh(command(dir, append(argv, flags...)...), 0)
	if err != nil {
		return c, err
	}
	data, err := os.ReadFile(filepath.Join(dir, "result.json"))
	if err != nil {
		return c, err
	}
	result, err := verdict.Parse(data)
	if err != nil {
		return c, err
	}
	same := 0
	for _, kase := range result.Cases {
		if kase.Outcome == verdict.Same && !kase.Touched && kase.Cost.Take.Requests == kase.Cost.Recording.Requests {
			same++
		}
	}
	if same != cases {
		return c, fmt.Errorf("%s: %d of %d cases repeated their recording", manifest, same, cases)
	}
	return c, nil
}

// prompt runs the workload as a prompt suite, through the real binary with every report.
func (b *bench) prompt() error {
	if err := b.writeSuite(b.workload()); err != nil {
		return err
	}
	suite := func(cases int) func() (cost, error) {
		return func() (cost, error) {
			reports := []string{"--junit", "junit.xml", "--markdown", "report.md", "--html", "report.html"}
			return b.runSuite(b.manifest(cases), cases, reports...)
		}
	}
	costs, err := medians(b.repeats, suite(b.runs), suite(10*b.runs))
	if err != nil {
		return err
	}
	if b.floor == 0 {
		floor, err := b.prepareFloor(b.workload())
		if err != nil {
			return err
		}
		alone, err := medians(b.repeats, floor)
		if err != nil {
			return err
		}
		b.floor = alone[0].wall
	}
	small := costs[0]
	large := costs[1]
	b.table.atMost(fmt.Sprintf("Prompt suite of %d cases, all reports / floor", b.runs), small.wall, b.floor, 1)
	b.table.atMost(fmt.Sprintf("Prompt suite: %d cases / %d", 10*b.runs, b.runs), large.wall, small.wall, 11)
	b.table.memory(fmt.Sprintf("Prompt suite: peak memory at %d cases", 10*b.runs), large.peak, 150e6)
	return nil
}
