//go:build linux

// Bench measures Retake beside a floor and its peers, and prints a Markdown
// table. It is a module of its own, so that the peers are no dependency of
// Retake's. docs/performance.md has its figures.
//
//	go run -C runner/bench . [-quick] [-import] [-only replay,start]
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/retake/retake/runner"
)

// A scale says how much of everything is measured.
type scale struct {
	// runs is the size of the workload, and repeats how often each time is taken.
	runs, repeats int
	starts, takes int
	files         int // in the checkout of a workspace
	diffSteps     int
	importBytes   int
	turns         []int
	// liveCases are run against a model that takes latency for each answer.
	liveCases int
	latency   time.Duration
}

var (
	full = scale{
		runs: 1000, repeats: 3, starts: 300, takes: 50, files: 50_000, diffSteps: 2000, turns: []int{10, 100, 300},
		liveCases: 200, latency: 1500 * time.Millisecond,
	}
	quick = scale{
		runs: 10, repeats: 1, starts: 3, takes: 2, files: 200, diffSteps: 100, turns: []int{10}, importBytes: 1 << 20,
		liveCases: 8, latency: 10 * time.Millisecond,
	}
)

type bench struct {
	scale
	// dir holds the workload and the programs.
	dir, retake string
	peers       bool
	profile     string
	// floor is the floor's time for the workload.
	floor time.Duration
	table table
}

func main() {
	runner.Init()
	paceCollector() // collector.go is a link to the file of Retake's own main
	var err error
	if role := roles[os.Getenv(roleVariable)]; role != nil {
		err = role(os.Args[1:])
	} else {
		err = measure()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func measure() (err error) {
	b := &bench{scale: full}
	type part struct {
		name string
		run  func() error
	}
	parts := []part{
		{"replay", b.replay}, {"prompt", b.prompt}, {"live", b.live}, {"seal", b.seal}, {"workspace", b.workspace},
		{"start", b.start}, {"size", b.size}, {"diff", b.diff}, {"import", b.bigImport},
	}
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	isQuick := flag.Bool("quick", false, "run everything once on a small workload, to see that it works")
	withImport := flag.Bool("import", false, "also import a 1 GB export, which needs 3 GB of disk")
	only := flag.String("only", strings.Join(names, ","), "the `parts` to measure")
	flag.BoolVar(&b.peers, "peers", true, "replay with go-vcr and aimock too")
	flag.StringVar(&b.dir, "keep", "", "keep the workload in this `folder`")
	flag.StringVar(&b.profile, "profile", "", "write a CPU profile of Retake's gateway to this `file`")
	flag.Parse()
	chosen := strings.Split(*only, ",")
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			return fmt.Errorf("unknown part %q; use %s", name, strings.Join(names, ", "))
		}
	}
	if *isQuick {
		b.scale = quick
	} else if *withImport {
		b.importBytes = 1e9
	}
	if b.dir == "" {
		b.dir, err = os.MkdirTemp("", "retake-bench-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	}
	b.dir, err = filepath.Abs(b.dir)
	if err != nil {
		return err
	}
	b.retake, err = b.build("../..", "./action/cmd/retake")
	if err != nil {
		return err
	}
	for _, p := range parts {
		if slices.Contains(chosen, p.name) {
			fmt.Fprintln(os.Stderr, "measuring", p.name)
			if err := p.run(); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	processor := cmp.Or(procField("/proc/cpuinfo", "model name"), runtime.GOARCH)
	fmt.Printf("%s, %d CPUs (%s)\n\n", runtime.Version(), runtime.NumCPU(), processor)
	b.table.print(os.Stdout, !*isQuick)
	return nil
}

// build compiles a program of the module in dir as a release is compiled.
func (b *bench) build(dir, pkg string) (string, error) {
	path := b.path("bin", filepath.Base(pkg))
	cmd := exec.Command("go", "build", "-C", dir, "-ldflags=-s -w", "-o", path, pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build %s; start with \"go run -C runner/bench .\": %w\n%s", pkg, err, output)
	}
	return path, nil
}

func (b *bench) path(names ...string) string { return filepath.Join(b.dir, filepath.Join(names...)) }

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
