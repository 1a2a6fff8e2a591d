// Package runner makes takes: it starts agents, replays cases against them
// in parallel, and hands what happened to package verdict.
package runner

import (
	"io"
	"time"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/sandbox"
	"github.com/retake/retake/runner/verdict"
)

// Init must be the first call in main. In the helper process that seals a take it never returns.
func Init() { sandbox.Init() }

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
type Upstream struct {
	URL, Key string
	// Bearer says that Key is a bearer token, whatever header the provider has for keys.
	Bearer bool
}

// Options are the settings of a run. The zero value of each is its default.
type Options struct {
	// Mode is "auto", "recorded" or "live".
	Mode string
	// Jobs is how many cases run at once. By default more start while others wait for a live model.
	Jobs int
	// MaxSteps bounds a take's model requests.
	MaxSteps int
	// Timeout bounds a take's own time, and how long a live model may stay silent.
	Timeout time.Duration
	// Isolation is "auto", "required" or "off".
	Isolation string
	// Environ is Retake's own environment. An agent gets it without the model keys.
	Environ []string
	// DotEnv holds the variables of a .env file that the agent may load itself. They are given to no program, and
	// serve only to name the credentials that its tools send.
	DotEnv []string
	// Upstreams holds, by provider, the live models that have a key or a base URL.
	Upstreams map[string]Upstream

	// Base is the git ref of the control.
	Base string
	// GitEnviron is the environment in which git checks the base out, if not Environ. No agent gets it.
	GitEnviron []string
	// The budgets for live models.
	MaxRequests, MaxTokens, MaxTakes int
	MaxTime                          time.Duration
	// Explain names the cause of each regression.
	Explain bool
	// Mutate also finds out whether the cases guard the rules that are new since Base.
	Mutate bool
	// NoModelAdvice, if set, replaces the advice to set a key, for a run that can be given none.
	NoModelAdvice string
	// DryRun makes no live request and keeps no take.
	DryRun bool

	// Progress, if set, is told of each finished case, one call at a time.
	Progress func(done, total int, c *verdict.Case)
	// Workspace is the workspace of the case that is recorded. If it is nil, the suite's applies.
	Workspace *string
	// ChangedCheckout, if set, is told of the files that a recording without a workspace has changed.
	ChangedCheckout func(paths []string)
	// ReachedUnrecorded, if set, is called if a recording has reached a service that no replay can answer for.
	ReachedUnrecorded func()
	// Stdout and Stderr show the agent's output while it is recorded.
	Stdout, Stderr io.Writer
}

// alwaysLive reports whether neither a recorded nor a saved answer may be served.
func (o Options) alwaysLive() bool { return o.Mode == "live" }

func (o Options) gitEnviron() []string {
	if o.GitEnviron != nil {
		return o.GitEnviron
	}
	return o.Environ
}

// offline says why no live request may be made, or returns nil.
func (o Options) offline() *doubt.Doubt {
	switch {
	case o.DryRun:
		return &doubt.Doubt{
			Kind:   doubt.Offline,
			Reason: "this case needs a live model",
			Next:   "run it without --dry-run",
		}
	case o.Mode == "recorded":
		return &doubt.Doubt{
			Kind:   doubt.Offline,
			Reason: "a model request differs from the recording, and the model mode is recorded",
			Next:   "run it with --model auto and a live model",
		}
	}
	return nil
}
