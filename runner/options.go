// Package runner makes takes: it starts candidates, replays cases against them
// in parallel, and hands what happened to package verdict.
package runner

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"sync"
	"time"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// Init must be the first call in main. In the helper process that seals a take
// it never returns.
func Init() {
	sandbox.Init()
	paceCollector()
}

// CanSeal says why this machine cannot seal an agent's network, or returns nil.
func CanSeal() error {
	ca, err := sandbox.NewCA()
	if err != nil {
		return err
	}
	defer ca.Close()
	return sandbox.Probe(ca, nil)
}

// An Upstream is where a provider's live model is. URL is empty for the provider's own service.
type Upstream struct{ URL, Key string }

// Options are the settings of a run. The zero value of each is its default.
type Options struct {
	// Mode is "auto", "recorded" or "live".
	Mode string
	// Jobs is how many cases run at once.
	Jobs int
	// MaxSteps bounds a take's model requests.
	MaxSteps int
	// Timeout bounds a take's own time, and how long a live model may stay silent.
	Timeout time.Duration
	// Isolation is "auto", "required" or "off".
	Isolation string
	// Environ is Retake's own environment. An agent gets it without the model keys.
	Environ []string
	// Upstreams holds, by provider, the live models that have a key or a base URL.
	Upstreams map[string]Upstream

	// Base is the git ref of the control.
	Base string
	// The budgets for live models.
	MaxRequests, MaxTokens, MaxTakes int
	MaxTime                          time.Duration
	// Explain names the cause of each regression.
	Explain bool
	// DryRun makes no live request and keeps no take.
	DryRun bool

	// Progress, if set, is told of each finished case, one call at a time.
	Progress func(done, total int, c *verdict.Case)
	// Stdout and Stderr show the agent's output while it is recorded.
	Stdout, Stderr io.Writer
}

const defaultTimeout = 2 * time.Minute

// A studio holds what the takes of one run share.
type studio struct {
	Options
	suite    *suite.Suite
	scratch  string
	redactor *trace.Redactor
	live     *live.Client
	// stage prepares for commands, when the first one needs it.
	stage func() (*stage, error)
	// base is nil where no control was asked for.
	base     *baseSide
	cleanups []func()

	// fixedPort is held by a server whose port no namespace keeps apart from other takes'.
	fixedPort sync.Mutex
}

// A stage is how commands are isolated on this machine.
type stage struct {
	ca      *sandbox.CA
	keepers sandbox.Keepers
	traffic trace.Traffic
	// unsealed says why there is no seal.
	unsealed string
	// shim is the folder that puts this program on the agent's PATH.
	shim string
}

func newStudio(s *suite.Suite, o Options) (*studio, error) {
	scratch, err := s.Scratch()
	if err != nil {
		return nil, err
	}
	o.Timeout = cmp.Or(o.Timeout, defaultTimeout)
	// Takes mostly wait, for a process to start or a model to answer.
	o.Jobs = cmp.Or(o.Jobs, min(2*runtime.NumCPU(), 16))
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = o.Jobs
	st := &studio{Options: o, suite: s, scratch: scratch, cleanups: []func(){transport.CloseIdleConnections}}
	st.live = &live.Client{
		Upstreams: map[string]live.Upstream{}, Transport: transport, Stall: o.Timeout, Longest: slowFactor * o.Timeout, Offline: o.offline(), Saved: savedAnswers(s, scratch),
		Budget: &live.Budget{Requests: o.MaxRequests, Tokens: o.MaxTokens, Time: o.MaxTime, Started: time.Now(), Fresh: o.Mode == "live"},
	}
	st.redactor, st.stage = Redactor(s, o.Environ), sync.OnceValues(st.setStage)
	for name, upstream := range o.Upstreams {
		st.live.Upstreams[name] = live.Upstream(upstream)
		if !plainWord(upstream.Key) {
			st.redactor.Learn(upstream.Key)
		}
	}
	return st, nil
}

func (o Options) offline() *live.Failure {
	switch {
	case o.DryRun:
		return &live.Failure{Reason: "this case would go live", Next: "run it without --dry-run"}
	case o.Mode == "recorded":
		return &live.Failure{Reason: "a model request differs from the recording, and the model mode is recorded", Next: "run it with --model auto and a live model"}
	}
	return nil
}

func (st *studio) setStage() (*stage, error) {
	ca, err := sandbox.NewCA()
	if err != nil {
		return nil, err
	}
	stage := &stage{ca: ca, traffic: trace.TrafficProxy, unsealed: "isolation is off"}
	st.cleanups = append(st.cleanups, stage.keepers.Close, func() { _ = ca.Close() })
	if st.Isolation != "off" {
		switch err := sandbox.Probe(ca, &stage.keepers); {
		case err == nil:
			stage.traffic, stage.unsealed = trace.TrafficSealed, ""
		case st.Isolation == "required":
			return nil, fmt.Errorf("isolation is required, but the network cannot be sealed here: %w", err)
		default:
			stage.unsealed = err.Error()
		}
	}
	stage.shim, err = st.shimFolder()
	return stage, err
}

func (st *studio) close() {
	for _, cleanup := range st.cleanups {
		cleanup()
	}
}
