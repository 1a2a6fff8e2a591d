package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/store"
	"github.com/retake/retake/suite/trace"
)

// export returns runs as message lists, a line each.
func export(runs int, reply string) string {
	var text strings.Builder
	for i := range runs {
		fmt.Fprintf(&text, `{"model":"mock-1","messages":[{"role":"user","content":"Run %d"},{"role":"assistant","content":%q}]}`+"\n", i, reply)
	}
	return text.String()
}

// withTakes returns a project whose last run changed three baselines and fixed a failure.
func withTakes(t *testing.T) *project {
	p := recorded(t)
	for _, name := range []string{"a", "b", "wrong"} {
		p.write("traces/"+name+".jsonl", p.read("traces/boston.jsonl"))
	}
	p.write("retake.yaml", fmt.Sprintf(manifest, self)+`cases:
  - {baseline: traces/a.jsonl, pass_rate: 1, takes: 1}
  - {baseline: traces/b.jsonl, pass_rate: 1, takes: 1}
  - failure: traces/wrong.jsonl
    expect: [{calls: book, with: {flight: DL88}}]
  - {baseline: traces/boston.jsonl, pass_rate: 1, takes: 1}
`)
	p.write("prompt.md", "Book the fastest.")
	p.exits(1, "run")
	return p
}

func withExport(t *testing.T) *project {
	p := recorded(t)
	p.write("runs.jsonl", export(4, "Old"))
	p.exits(0, "import", "runs.jsonl")
	p.write("runs.jsonl", export(8, "New"))
	return p
}

func withStore(t *testing.T) *project {
	p := withExport(t)
	p.edit("retake.yaml", "tools:", "store: store\ntools:")
	p.exits(0, "store", "push")
	p.exits(0, "import", "runs.jsonl", "--force")
	return p
}

func (p *project) restore(files map[string]string) {
	must(0, os.RemoveAll(p.dir))
	for name, text := range files {
		p.write(name, text)
	}
}

// intact checks that the manifest loads, that every case's trace is whole, that no file is gone, and that a fresh
// clone could fetch all that the lock file lists.
func (p *project) intact(before map[string]string) {
	p.Helper()
	now := p.files()
	for name, text := range before {
		if now[name] == "" && text != "" {
			p.Fatalf("%s is gone or empty", name)
		}
	}
	s, err := suite.Load(p.path("retake.yaml"))
	if err != nil {
		p.Fatal(err)
	}
	for _, c := range s.Cases {
		if _, err := s.Read(c, c.Recording()); err != nil {
			p.Fatal(err)
		}
	}
	for name := range now {
		if strings.HasPrefix(name, "traces/") && strings.HasSuffix(name, ".jsonl") {
			if _, err := trace.Read(p.path(name)); err != nil {
				p.Fatal(err)
			}
		}
	}
	if s.Store == "" {
		return
	}
	clone := p.TempDir()
	must(0, os.WriteFile(filepath.Join(clone, suite.LockName), []byte(now[suite.LockName]), 0o644))
	must(0, os.WriteFile(filepath.Join(clone, suite.FileName), fmt.Appendf(nil, "store: %q\ncases: [{baseline: traces/*.jsonl}]\n", p.path("store")), 0o644))
	s = must(suite.Load(filepath.Join(clone, suite.FileName)))
	if fetched, err := store.Fetch(p.Context(), s, s.Cases, false); err != nil || len(fetched) != strings.Count(now[suite.LockName], "sha256:") {
		p.Fatalf("a clone fetched %d traces: %v", len(fetched), err)
	}
}

// Each kill comes at a random time, or, since writing is a small part of that time, at a random change to the checkout.
func TestAKillDamagesNoFile(t *testing.T) {
	kills := 4
	if testAll {
		kills = 50
	}
	for command, prepare := range map[string]func(*testing.T) *project{
		"record boston":             func(t *testing.T) *project { return recorded(t) },
		"import runs.jsonl --force": withExport,
		"accept --all":              withTakes,
		"store push":                withStore,
	} {
		t.Run(command, func(t *testing.T) {
			p, args := prepare(t), strings.Fields(command)
			before := p.files()
			changes, began := p.watch(), time.Now()
			p.exits(0, args...)
			span, events := time.Since(began), changes.count()
			cases := len(must(suite.Load(p.path("retake.yaml"))).Cases)
			random, cut, written := rand.New(rand.NewPCG(8, 1)), 0, 0
			for round := range kills {
				p.restore(before)
				changes := p.watch()
				retake := p.retake(args...).start()
				if round%2 == 0 {
					time.Sleep(time.Duration(random.Int64N(int64(span)))) // this picks the point; any outcome must pass
				} else {
					changes.await(1+random.IntN(events), span)
				}
				_ = retake.Process.Kill()
				code := retake.wait()
				changes.count()
				if code == -1 {
					if cut++; !maps.Equal(before, p.files()) {
						written++
					}
				} else if code != 0 {
					t.Fatalf("exit code %d:\n%s", code, retake.output.String())
				}
				p.await("the agent to end", func() bool { return p.running() == nil })
				p.intact(before)
				p.exits(0, args...) // what a kill leaves is never in the way
				if p.intact(before); len(must(suite.Load(p.path("retake.yaml"))).Cases) != cases {
					t.Fatalf("a second try did not finish the job:\n%s", p.read("retake.yaml"))
				}
			}
			t.Logf("%s: %d kills, %d mid-run, %d of those after it had begun to write", args[0], kills, cut, written)
		})
	}
}
