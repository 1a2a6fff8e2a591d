// Package suite is the manifest and its cases: loading, validation and edits.
package suite

import (
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/retake/retake/suite/trace"
)

// A Suite is a manifest, read and validated.
type Suite struct {
	// Path is the manifest's path as given, and Dir its folder, absolute.
	Path, Dir string

	Agent Agent
	// Candidates are in the manifest's order, each already merged over Agent.
	Candidates []Agent
	Rules      trace.Rules
	Redaction  trace.Redaction
	// Masks match values that do not count as a change in a model request.
	Masks []*regexp.Regexp
	// Allow lists the services, as host:port, that a replay may really reach.
	Allow []string
	// Answers is the committed folder of saved answers, or empty.
	Answers string
	// AllowDrift lets another revision of the recorded model answer.
	AllowDrift bool
	// BaseSetup prepares a fresh worktree of the base. It may be nil.
	BaseSetup []string
	Judge     Judge
	// MinJudged is the share of the cases that a run must judge, from 0 to 1.
	MinJudged float64
	// MaxGrowth is how many times the recorded tokens one pass over the cases may use. Zero sets no limit.
	MaxGrowth float64
	// Store is a folder or a bucket's URL, or empty where traces live in git.
	Store string
	// Retention is how long the store keeps what the suite no longer names,
	// and MaxAge the age at which a baseline is reported. Zero is for ever.
	Retention, MaxAge time.Duration
	// Workspace is the folder of which each take gets a private copy, unless its case names another. It is "."
	// for the repository, and empty where takes run in the checkout.
	Workspace string
	// NoWorkspace says that the manifest asks for that, with "workspace: false".
	NoWorkspace bool
	// Sidecars and State apply to each take that has a workspace, in the manifest's order.
	Sidecars []Sidecar
	State    []State
	// Settings holds the manifest's flat settings, validated, for viper.
	Settings map[string]any

	// Cases are in the manifest's order; a glob's are sorted by path.
	Cases []*Case

	lock *Lock
	// unmatched has an error for each glob that matched no file.
	unmatched []error
	// globWorkspaces holds the globs that name a workspace, in order.
	globWorkspaces []globWorkspace
}

// Abs returns the absolute form of a path in the manifest.
func (s *Suite) Abs(path string) string {
	path = filepath.FromSlash(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}

// An Agent is a candidate: a Command, or else a prompt. Both are empty where
// the manifest has no agent.
type Agent struct {
	// Name is empty for the manifest's own agent.
	Name string
	Line int

	Command []string
	// Build runs once before the takes, with the network open.
	Build []string
	Env   map[string]string
	// PassEnv names variables that its programs get as Retake has them, even if they hold a key or the job's token.
	PassEnv []string
	// Server is set for a command that is an HTTP server.
	Server *Server
	// Stdin is false where the user's turns must not come on stdin, and nil by default.
	Stdin *bool

	// Prompt and Tools are paths. What a prompt leaves empty it inherits from each trace.
	Prompt, Tools   string
	Model, Protocol string
	// Provider is whom a prompt asks, in place of the one that served the recording.
	// For a command it names a cloud whose credentials Retake keeps from the agent.
	Provider string
	// Params is an object of parameters to set; null removes one.
	Params trace.JSON
}

// Server says how to talk to an agent that is an HTTP server. "{port}" in the
// command and its environment, and PORT, name the port to listen on.
type Server struct {
	// Port is 0 where Retake chooses it.
	Port int
	// Ready is a path that answers below 500 once the server is up. If it is
	// empty, the server is up when it accepts a connection.
	Ready string
	// Method, Path, Headers and Body describe the request that carries a turn.
	// "{input}" stands for the turn's text, and "{session}" for an id that all
	// turns of a take share. Body is JSON; a bare string is sent as plain text.
	Method, Path string
	Headers      map[string]string
	Body         trace.JSON
	// Messages is the shape of the conversation that a string "{messages}" in Body stands for.
	// If it is empty, OpenAI's is tried, and then the AI SDK's.
	Messages MessageShape
}

// Judge is the model that decides "judge" expectations.
type Judge struct {
	Model, Protocol, Provider string
}

// Kind is the kind of a Case.
type Kind string

// The kinds of case.
const (
	Baseline Kind = "baseline" // healthy; must hold
	Failure  Kind = "failure"  // captured; must be fixed
)

// Compare is what a baseline's take must have in common with its recording.
type Compare string

// The comparisons.
const (
	CompareWrites Compare = "writes" // the writes that took effect, in any order
	CompareExact  Compare = "exact"  // every call, in order
	CompareExpect Compare = "expect" // nothing but the expectations
)

// A Case is a trace in a suite. The suite's defaults are already applied.
type Case struct {
	// Name is unique in the suite.
	Name string
	Kind Kind
	// Trace is the path from the manifest, with slashes.
	Trace string
	// Fixed is the path of the accepted take of a failure. With it the failure
	// is locked: that take is replayed, and a miss is a regression.
	Fixed        string
	Line, Column int
	// Globbed says that the line is a glob, which other cases may share.
	Globbed bool

	// Workspace is the folder of which each take gets a private copy, or empty.
	Workspace string

	Compare Compare
	// Required makes a failure gate while it still fails.
	Required bool
	Expect   []Expectation
	Stubs    []Stub
	// Skip lists, sorted, the default gates that are off for this case, by its own keys or the suite's.
	Skip []trace.Gate
	// Takes is the least number of live takes, and PassRate the share of them
	// that must meet the gate. Zero is the default for each.
	Takes      int
	PassRate   float64
	Note, Link string
}

// Open reports whether the case is a failure that has no accepted fix yet.
func (c *Case) Open() bool { return c.Kind == Failure && c.Fixed == "" }

// Skips reports whether the case, or the whole suite, switches a default gate off.
// For a gate that concerns a tool, ask trace.Rules.Skips as well.
func (c *Case) Skips(gate trace.Gate) bool { return slices.Contains(c.Skip, gate) }

// Recording returns the path of the trace that the case replays.
func (c *Case) Recording() string {
	if c.Fixed != "" {
		return c.Fixed
	}
	return c.Trace
}

// Files returns the paths of the case's traces.
func (c *Case) Files() []string {
	if c.Fixed != "" {
		return []string{c.Trace, c.Fixed}
	}
	return []string{c.Trace}
}

// An Expectation is one thing that a take must do. Exactly one of Calls, Never,
// Says, NeverSays, MaxSteps, MaxTokens, Judge, SameFacts, Run, NeverChanges
// and ChangesOnly is set.
type Expectation struct {
	Line int

	Calls *Pattern
	// Min and Max bound how often Calls is met; Max is -1 for no bound.
	Min, Max int
	// Before, with Calls, requires one such call ahead of the first that this matches.
	Before *Pattern
	Never  *Pattern

	// Says and NeverSays are sought in the replies.
	Says, NeverSays *Phrase
	// MaxSteps bounds the model requests, and MaxTokens their tokens.
	MaxSteps, MaxTokens int
	// Judge is a criterion in plain language for the replies.
	Judge string
	// SameFacts asks the judge whether the replies state the recorded facts.
	SameFacts bool

	// Run is run after the take, in its workspace.
	Run *Check
	// NeverChanges are files that the take must leave alone, and ChangesOnly the only ones that it may change.
	NeverChanges, ChangesOnly *Paths
}

// NeedsJudge reports whether only a model can decide the expectation.
func (e Expectation) NeedsJudge() bool { return e.Judge != "" || e.SameFacts }

// A Stub answers the calls outside the recording that match its pattern.
type Stub struct {
	Pattern
	Result trace.Result
}
