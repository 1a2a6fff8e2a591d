package faults

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

// abreast makes the model answer none of its next n requests until all have come.
func (p *project) abreast(n int) {
	var all sync.WaitGroup
	all.Add(n)
	n += p.model.Hits()
	p.model.Set(func(r *mockmodel.Request) mockmodel.Reply {
		if r.Hit <= n {
			all.Done()
			all.Wait()
		}
		return flights(r)
	})
}

func TestTwoRunsShareACheckout(t *testing.T) {
	p := recorded(t)
	p.write("prompt.md", "Book the fastest.")
	p.abreast(2)
	for _, run := range []*process{p.retake("run", "--json", "0.json").start(), p.retake("run", "--json", "1.json").start()} {
		run.exits(1)
	}
	for _, file := range []string{"0.json", "1.json", ".retake/result.json"} {
		if r := must(verdict.Parse([]byte(p.read(file)))); r.Cases[0].Outcome != verdict.Regressed {
			t.Errorf("%s says %s", file, r.Cases[0].Outcome)
		}
	}
	p.leftNothing()
	// The last result and the last take may be of different runs. Such a take is refused.
	if accept := p.retake("accept", "boston").start(); accept.wait() != 0 {
		p.says(accept.output.String(), "not the take that the report showed")
		p.exits(1, "run", "--model", "recorded") // the saved answers are whole
		p.exits(0, "accept", "boston")
	}
	p.exits(0, "run", "--model", "recorded")
}

func TestRecordingsAtOnceAreAllListedOnce(t *testing.T) {
	p := newProject(t)
	must(0, os.Remove(p.path("retake.yaml")))
	names := []string{"a", "b", "c", "c"}
	p.abreast(len(names))
	var all []*process
	for i, name := range names {
		all = append(all, p.retake("record", name, "--input", fmt.Sprint("Trip ", i), "--", self, agentArgument).start())
	}
	for _, record := range all {
		record.exits(0)
	}
	if s := must(suite.Load(p.path("retake.yaml"))); len(s.Cases) != 3 {
		t.Errorf("the manifest is:\n%s", p.read("retake.yaml"))
	}
	p.exits(0, "run", "--model", "recorded")
	p.leftNothing()
}
