//go:build linux

package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"

	"github.com/retake/retake/runner"
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/gateway"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

var dummyKey = live.DummyKey("openai")

const endPath = "/end"

func (b *bench) gateway(runs []*run) func() (cost, error) {
	return func() (cost, error) {
		return serving(inRole("gateway", b.manifest(b.runs), b.profile), func(url string) error {
			c := newClient()
			address := func(n int) string { return url + "/" + strconv.Itoa(n) + "/openai" + chatPath }
			if err := c.playAll(runs, address); err != nil {
				return err
			}
			same, err := c.post(url+endPath, nil)
			if err == nil && string(same) != strconv.Itoa(len(runs)) {
				err = fmt.Errorf("of %d runs, the number that came out the same is %s", len(runs), same)
			}
			return err
		})
	}
}

// A replayer does for each case what "retake run" does for a command, short of
// starting it. The client waits while a trace is loaded and a take is judged.
type replayer struct {
	suite    *suite.Suite
	redactor *trace.Redactor

	mu      sync.Mutex
	n       int // the case under way
	world   *world.Replay
	handler http.Handler
	same    int
}

func serveGateway(args []string) error {
	s, err := suite.Load(args[0])
	if err != nil {
		return err
	}
	if args[1] != "" {
		profile, err := os.Create(args[1])
		if err == nil {
			err = pprof.StartCPUProfile(profile)
		}
		if err != nil {
			return err
		}
	}
	p := &replayer{suite: s, redactor: runner.Redactor(s, nil)}
	return listen(func(w http.ResponseWriter, r *http.Request) {
		if err := p.serve(w, r); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}

func (p *replayer) serve(w http.ResponseWriter, r *http.Request) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.URL.Path == endPath {
		err := p.judge()
		pprof.StopCPUProfile()
		fmt.Fprint(w, p.same)
		return err
	}
	number, _, _ := strings.Cut(r.URL.Path[1:], "/")
	n, err := strconv.Atoi(number)
	if err != nil {
		return err
	}
	if p.world == nil || n != p.n {
		if err := errors.Join(p.judge(), p.open(n)); err != nil {
			return err
		}
	}
	p.handler.ServeHTTP(w, r)
	return nil
}

func (p *replayer) open(n int) error {
	c := p.suite.Cases[n]
	t, err := p.suite.Read(c, c.Recording())
	if err != nil {
		return err
	}
	recording, err := tape.Open(t, &p.suite.Rules, c.Stubs)
	if err != nil {
		return err
	}
	offline := &doubt.Doubt{Kind: doubt.Offline, Reason: "the benchmark has no live model"}
	p.n = n
	p.world = world.NewReplay(world.ReplayConfig{
		Config: world.Config{
			Suite:    p.suite,
			Input:    t.Input,
			Redactor: p.redactor,
			MaxSteps: requestsPerRun,
			Traffic:  trace.TrafficSealed,
		},
		Case:      c.Name,
		Recording: recording,
		Asker:     &live.Asker{Client: &live.Client{Offline: offline, Saved: &live.Saved{}}, Take: 1},
	})
	p.handler = gateway.Replay(p.world, nil).Base("/" + strconv.Itoa(n))
	return nil
}

func (p *replayer) judge() error {
	if p.world == nil {
		return nil
	}
	c := verdict.Judge(&p.suite.Rules, p.suite.Cases[p.n], p.world.Recording().Trace, p.world.Finish("")).Case
	if c.Outcome != verdict.Same || c.Touched {
		return fmt.Errorf("case %s did not repeat its recording: %s, %s", c.Name, c.Outcome, c.Reason)
	}
	p.same++
	return nil
}
