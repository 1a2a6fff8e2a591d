// Package verdict says whether a difference matters: expectations, statistics,
// and the Result that every report is made from.
package verdict

import (
	"time"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/suite/trace"
)

// Version is the version of Result's JSON form.
const Version = 1

// Outcome is the judgement of one case.
type Outcome string

// The outcomes.
const (
	Same         Outcome = "same"
	Changed      Outcome = "changed"
	Regressed    Outcome = "regressed"
	Fixed        Outcome = "fixed"
	Failing      Outcome = "failing"
	Inconclusive Outcome = "inconclusive"
)

// Verdict is the judgement of a whole run.
type Verdict string

// The verdicts.
const (
	Pass      Verdict = "pass"         // exit 0
	Fail      Verdict = "fail"         // exit 1
	Undecided Verdict = "inconclusive" // exit 3
)

// Result is one run of a suite. Its text is already redacted.
type Result struct {
	Version int     `json:"version"`
	Verdict Verdict `json:"verdict"`
	// Reason explains a verdict that no single case does: every touched case
	// unchecked, many small falls, an interrupted run.
	Reason string `json:"reason,omitempty"`
	// Suite is the manifest's path, with slashes, from the repository's root.
	Suite string `json:"suite"`
	// Flags is what a command must add to find this manifest, such as "-c x/retake.yaml".
	Flags string `json:"flags,omitempty"`
	// Cases are in the manifest's order.
	Cases []Case `json:"cases"`

	Started time.Time `json:"started,omitzero"`
	Millis  int64     `json:"ms"`
	// Network is "sealed", "best effort", or "not used" where no program ran.
	Network string `json:"network"`
	// Warnings are whole sentences about the run.
	Warnings    []string `json:"warnings,omitempty"`
	Interrupted bool     `json:"interrupted,omitempty"`
	// Base is the control's ref, where one was given.
	Base string `json:"base,omitempty"`
	// Commit is the commit under test, where known.
	Commit string `json:"commit,omitempty"`
	Shard  *Shard `json:"shard,omitempty"`
	// SuiteCases is the size of the whole suite, of which the share MinJudged must be judged.
	SuiteCases int     `json:"suite_cases,omitempty"`
	MinJudged  float64 `json:"min_judged,omitempty"`
	// MaxGrowth is how many times the recorded tokens one pass over the cases may use, or 0 for any number.
	MaxGrowth float64 `json:"max_growth,omitempty"`
	// SuiteChanges lists how the suite itself differs from the base's.
	SuiteChanges []SuiteChange `json:"suite_changes,omitempty"`
	// NewRules says whether the cases guard the rules that the change adds, if that was asked.
	NewRules *Mutation `json:"new_rules,omitempty"`
}

// Shard says which part of a suite a result covers.
type Shard struct {
	Index int `json:"index"` // from 1
	Count int `json:"count"`
	// Of identifies the whole selection. It is equal for the shards of one run.
	Of string `json:"of"`
}

// A SuiteChange is an edit to the suite that a reviewer must see.
type SuiteChange struct {
	// Kind is "removed" (a case), "loosened" (a rule or an expectation),
	// "answers" (saved answers) or "trace" (accepted or recorded again).
	Kind string `json:"kind"`
	Case string `json:"case,omitempty"`
	// Text says what changed, in a sentence that may quote the manifest.
	Text string      `json:"text"`
	Diff []diff.Line `json:"diff,omitempty"`
}

// Case is the judgement of one case, with its evidence.
type Case struct {
	Name string `json:"name"`
	// Kind is "baseline" or "failure".
	Kind    string  `json:"kind"`
	Outcome Outcome `json:"outcome"`
	// Judged is set in every decided or parsed Result. Read it through IsJudged.
	Judged *bool `json:"judged"`
	// AsOnBase says that no model could be had, and that the change does just what the base does on the recorded path.
	AsOnBase bool `json:"as_on_base,omitempty"`
	// Reason is one line that says why. It may quote traces.
	Reason string `json:"reason"`
	// Next is the command or the edit that moves an inconclusive case on, or settles a miss that is intended.
	Next string `json:"next,omitempty"`
	// NextIsCommand says that Next is, whole, a command to paste.
	NextIsCommand bool `json:"next_is_command,omitempty"`
	// Trace is the trace's path from the manifest; Line is the case's line in the manifest.
	Trace string `json:"trace,omitempty"`
	Line  int    `json:"line,omitempty"`
	// Take is the SHA-256 of the take that was kept for "retake accept", if one was.
	Take string `json:"take,omitempty"`
	Note string `json:"note,omitempty"`
	Link string `json:"link,omitempty"`
	// Required makes a failure that is still failing fail the gate.
	Required bool `json:"required,omitempty"`
	// Locked marks a failure whose fix was accepted.
	Locked bool `json:"locked,omitempty"`
	// Touched says that a model request differed from the recording.
	Touched bool `json:"touched,omitempty"`
	// Unchecked says that no judge has vouched for a reworded text of a write, or for a reworded reply in a case that
	// has nothing else to gate on.
	Unchecked bool `json:"unchecked,omitempty"`
	// Suspect says that sampling ended undecided, with the candidate behind.
	Suspect bool `json:"suspect,omitempty"`
	// Mark is "flaky" or "stale" where the base misses in the same way.
	Mark string `json:"mark,omitempty"`
	// Takes and BaseTakes count the takes that met the gate. BaseTakes is nil
	// where the base did not run.
	Takes     Tally  `json:"takes"`
	BaseTakes *Tally `json:"base_takes,omitempty"`
	// Paired counts only the takes that were made in turn with the base's.
	Paired *Tally `json:"paired_takes,omitempty"`

	// Input is what the user said in the turn of the first divergence.
	Input string `json:"input,omitempty"`
	// AddedTurns are the answers that Retake gave in the user's place.
	AddedTurns []AddedTurn `json:"added_turns,omitempty"`
	// Diff aligns the recording with the take that stands for the case. It is
	// empty where they are the same.
	Diff []diff.Line `json:"diff,omitempty"`
	// Divergence is the number, from 1, of the first line of Diff that differs.
	Divergence int `json:"divergence,omitempty"`
	// Gating holds the numbers of the lines of Diff that miss the gate.
	Gating []int `json:"gating,omitempty"`
	// Files and State are what the take left in its workspace otherwise than the recording. MoreFiles counts the
	// files that differ too, and are left out.
	Files     []FileDiff  `json:"files,omitempty"`
	MoreFiles int         `json:"more_files,omitempty"`
	State     []StateDiff `json:"state,omitempty"`
	// Log is the end of what a sidecar, a state command or a check printed, if that left the case inconclusive.
	Log string `json:"log,omitempty"`
	// Context is what the model saw differently, in the first such request.
	Context *diff.Context `json:"context,omitempty"`
	Checks  []Check       `json:"checks,omitempty"`
	// Notes are whole sentences: calls outside the recording, blocked connections.
	Notes []string `json:"notes,omitempty"`
	// Fault is how the take failed to reach its end, if it did.
	Fault trace.Fault `json:"fault,omitempty"`
	// Output is the end of what a crashed agent printed.
	Output string `json:"output,omitempty"`
	// Cause is what "retake explain" found, in a sentence.
	Cause string `json:"cause,omitempty"`

	Models []ModelUse `json:"models,omitempty"`
	Tools  []ToolUse  `json:"tools,omitempty"`
	Cost   Cost       `json:"cost"`
	Millis int64      `json:"ms"`
}

// Tally is k of n.
type Tally struct {
	Held int `json:"held"`
	Of   int `json:"of"`
}

// Check is one expectation, judged.
type Check struct {
	// Text is the expectation in words, such as `calls book_flight with flight: UA212`.
	Text   string `json:"text"`
	Line   int    `json:"line,omitempty"`
	Met    bool   `json:"met"`
	Detail string `json:"detail,omitempty"`
	// Output is the end of what a "run" expectation printed, if it is not met.
	Output string `json:"output,omitempty"`
}

// ModelUse names a model that answered, and the one that had in the recording.
type ModelUse struct {
	Served   string `json:"served"`
	Recorded string `json:"recorded,omitempty"`
	// Unpinned says that it answered live, and that the recording names only an alias and no revision.
	Unpinned bool `json:"unpinned,omitempty"`
}

// Handling is how a take dealt with a tool's call.
type Handling string

// The ways to handle a call.
const (
	Replayed  Handling = "replayed"         // it did not run; the result is the recording's
	OnTraffic Handling = "replayed traffic" // it ran on replayed traffic
	Local     Handling = "ran locally"      // it ran, and its result went to the model
	Replaced  Handling = "result replaced"  // it ran locally, and its result was replaced
	Stubbed   Handling = "stub"
	StoodIn   Handling = "stand-in"
	Missed    Handling = "not recorded" // a read outside the recording got an error
	Stopped   Handling = "stopped"      // it did not run: the take was ended before the agent learned of it
	Live      Handling = "live"         // by permission, or run by the provider
)

// ToolUse counts one tool's calls that were handled in one way.
type ToolUse struct {
	Tool     string   `json:"tool"`
	Handling Handling `json:"handling"`
	Calls    int      `json:"calls"`
}

// Cost is what a case spent, over all of its takes and its base's.
type Cost struct {
	// Requests and Tokens are live ones. Saved counts the answers that an earlier run paid for.
	Requests int         `json:"requests"`
	Tokens   trace.Usage `json:"tokens"`
	Saved    int         `json:"saved"`
	// Cached counts those of the live input tokens that the provider read from its prompt cache.
	Cached int `json:"cached,omitempty"`
	// Estimate is what one pass would still ask of a live model. Only a dry run has one.
	Estimate Size `json:"estimate,omitzero"`
	// Take is the size of the take that stands for the case, and Recording that of its trace.
	Take      Size `json:"take"`
	Recording Size `json:"recording"`
	// Base is the size of a take of the base, if one was made.
	Base Size `json:"base,omitzero"`
}

// Add adds what another take spent.
func (c *Cost) Add(other Cost) {
	c.Requests += other.Requests
	c.Tokens.Input += other.Tokens.Input
	c.Tokens.Output += other.Tokens.Output
	c.Saved += other.Saved
	c.Cached += other.Cached
	c.Estimate.Requests += other.Estimate.Requests
	c.Estimate.Tokens += other.Estimate.Tokens
}

// Size is how much one run asked of its models.
type Size struct {
	Requests int `json:"requests"`
	Tokens   int `json:"tokens"`
}

// Fails reports whether the case fails the gate.
func (c *Case) Fails() bool {
	return c.Outcome == Regressed || (c.Outcome == Failing && c.Required)
}
