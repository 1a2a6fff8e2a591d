package runner

import (
	"cmp"
	"net/http"
	"path/filepath"
	"time"

	"github.com/retake/retake/runner/internal/cloud"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/outcome/sample"
	"github.com/retake/retake/runner/internal/player"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A session holds what all takes of one command share.
type session struct {
	Options
	suite    *suite.Suite
	scratch  string
	redactor *trace.Redactor
	live     *live.Client
	player   *player.Player
	// causes pools the evidence about the agent whose cases are running.
	causes *sample.Causes
	// base is nil where no control was asked for.
	base      *baseSide
	cleanups  []func()
	turnstile turnstile
}

func newSession(s *suite.Suite, o Options) (*session, error) {
	scratch, err := s.Scratch()
	if err != nil {
		return nil, err
	}
	o.Timeout = cmp.Or(o.Timeout, player.DefaultTimeout)

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns = mostPrompts
	transport.MaxIdleConnsPerHost = mostPrompts

	run := &session{Options: o, suite: s, scratch: scratch, redactor: Redactor(s, o.Environ)}
	run.live = &live.Client{
		Upstreams: map[string]live.Upstream{},
		Transport: transport,
		Stall:     o.Timeout,
		Longest:   player.SlowFactor * o.Timeout,
		Offline:   o.offline(),
		Cloud:     cloud.New(o.Environ, run.redactor.Learn),
		Saved:     savedAnswers(s, scratch),
		Budget: &live.Budget{
			Requests: o.MaxRequests, Tokens: o.MaxTokens, Time: o.MaxTime, Started: time.Now(), Fresh: o.alwaysLive(),
		},
	}
	for name, upstream := range o.Upstreams {
		run.live.Upstreams[name] = live.Upstream(upstream)
		run.redactor.LearnVariable("API_KEY", upstream.Key)
	}
	run.player = &player.Player{
		Suite:     s,
		Redactor:  run.redactor,
		Live:      run.live,
		Environ:   o.Environ,
		Timeout:   o.Timeout,
		Isolation: o.Isolation,
	}
	run.cleanups = []func(){transport.CloseIdleConnections, run.player.Close}
	return run, nil
}

func savedAnswers(s *suite.Suite, scratch string) *live.Saved {
	own := filepath.Join(scratch, "answers")
	if s.Answers == "" {
		return &live.Saved{Dirs: []string{own}}
	}
	return &live.Saved{Dirs: []string{s.Abs(s.Answers), own}}
}

func (s *session) close() {
	for _, cleanup := range s.cleanups {
		cleanup()
	}
}
