package action

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/github"
	"github.com/retake/retake/action/internal/github/githubtest"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
)

func outcomesOf(r *verdict.Result) string {
	outcomes := []string{string(r.Verdict)}
	for _, c := range r.Cases {
		outcomes = append(outcomes, c.Name+" "+string(c.Outcome))
	}
	slices.Sort(outcomes)
	return strings.Join(outcomes, ", ")
}

// shards runs the suite in three parts, and expects those with a failing case to exit 1.
func (p *project) shards(failing ...string) (runs []stepRun) {
	p.t.Helper()
	s, err := suite.Load(filepath.Join(p.Dir, "retake.yaml"))
	noError(p.t, err)
	for i := 1; i <= 3; i++ {
		code := 0
		if part, _ := suite.Shard(s.Cases, i, 3); slices.ContainsFunc(part, func(c *suite.Case) bool { return slices.Contains(failing, c.Name) }) {
			code = 1
		}
		runs = append(runs, p.gate(code, variables{"INPUT_SHARD": fmt.Sprintf("%d/3", i)}))
	}
	return runs
}

// merge runs the job that has the artifacts and no checkout.
func (p *project) merge(code int, results string) stepRun {
	p.t.Helper()
	return p.step(p.t.TempDir(), githubtest.PullRequest(p.pull), code, variables{"INPUT_RESULTS": results})
}

func TestActionMergesShardsIntoTheUnshardedVerdict(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.pushPrompt(".", harmfulPrompt)
	whole := p.gate(1, variables{"INPUT_COMMENT": "false"})
	shards := p.shards("boston")
	if p.github.Count("") != 0 {
		t.Errorf("%d requests to GitHub before the merge", p.github.Count(""))
	}

	merged := p.merge(1, download(t, shards...))
	if got, want := outcomesOf(merged.result(t)), outcomesOf(whole.result(t)); got != want {
		t.Errorf("merged: %s\nwhole:  %s", got, want)
	}
	wantText(t, "the comment", p.comment(), "1 regression")
	wantText(t, "the commands", merged.commands(), "::error file=retake.yaml,line=")
	if name := merged.outputs["artifact-name"]; name != whole.outputs["artifact-name"] || !strings.HasPrefix(name, "retake-result-") {
		t.Errorf("the merged artifact is %q, and the unsharded one %q", name, whole.outputs["artifact-name"])
	}

	doubled := download(t, shards...)
	noError(t, os.CopyFS(filepath.Join(doubled, "again"), os.DirFS(shards[0].outputs["directory"])))
	for _, results := range []string{download(t, shards[0]), download(t, shards[1:]...), doubled, filepath.Join(doubled, "nothing")} {
		p.merge(2, results)
		wantText(t, "the comment", p.comment(), "no verdict")
	}

	runProgram(t, p.Dir, nil, 0, retakeBinary(t), "accept", "--from", download(t, merged), "boston")
	p.push()
	wantText(t, "the commands", p.merge(2, download(t, shards...)).commands(), "a result for the commit")
}

func TestActionShardLeavesUncheckedCasesToTheMerge(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.record(".", "hello", "Hello")
	p.pushPrompt(".", soundPrompt+"Be curt.\n")
	if merged := p.merge(0, download(t, p.shards()...)); !slices.ContainsFunc(merged.result(t).Cases, func(c verdict.Case) bool { return c.Unchecked }) {
		t.Errorf("no case is unchecked: %s", outcomesOf(merged.result(t)))
	}
}

// relay runs the second workflow of the fork pattern, after the run that p last started.
func (p *project) relay(code int, conclusion, results string) stepRun {
	p.t.Helper()
	return p.step(p.t.TempDir(), githubtest.WorkflowRun(p.pull, p.runs, conclusion), code, variables{"INPUT_RESULTS": results})
}

// forge returns a copy of the run's artifact with an edited result.
func forge(t *testing.T, run stepRun, edit func(*verdict.Result)) string {
	t.Helper()
	r, dir := run.result(t), download(t, run)
	edit(r)
	data, err := json.Marshal(r)
	noError(t, err)
	noError(t, os.WriteFile(filepath.Join(dir, "result.json"), data, 0o644))
	return dir
}

func TestActionRelaysAForksResultWithoutTrustingIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.pull.From = "visitor/shop"
	p.pushPrompt(".", harmfulPrompt)
	fork := p.gate(1, variables{"INPUT_GITHUB_TOKEN": githubtest.ReadOnlyToken})
	asked := p.model.Hits()

	run := p.relay(0, "failure", download(t, fork))
	wantText(t, "the comment", p.comment(), "1 regression", "DL88", "own run reported", "actions/runs/1)", "-n "+fork.outputs["artifact-name"])
	if run.outputs["verdict"] != "fail" || strings.Contains(run.commands(), "::error") {
		t.Errorf("outputs %v, commands:\n%s", run.outputs, run.commands())
	}

	torn := download(t, fork)
	noError(t, os.Truncate(filepath.Join(torn, "result.json"), 100))
	for _, c := range []struct {
		name, results string
		code          int
		comment       []string
	}{
		{"another commit", forge(t, fork, func(r *verdict.Result) { r.Commit = p.pull.Base }), 2, []string{"no verdict"}},
		{"no commit", forge(t, fork, func(r *verdict.Result) { r.Commit = "" }), 2, []string{"no verdict"}},
		{"a command to paste", forge(t, fork, func(r *verdict.Result) { r.Flags = "-c planted.yaml" }), 0, []string{"1 regression", "!planted"}},
		{"another suite", forge(t, fork, func(r *verdict.Result) { r.Suite = "billing/retake.yaml" }), 2, []string{"no verdict"}},
		{"a pass from a run that failed", forge(t, fork, func(r *verdict.Result) {
			r.Cases = slices.DeleteFunc(r.Cases, func(c verdict.Case) bool { return c.Fails() })
			r.Decide()
		}), 0, []string{"the run behind it ended in"}},
		{"a torn file", torn, 2, []string{"no verdict"}},
		{"no artifact", filepath.Join(torn, "nothing"), 2, []string{"no verdict", "left no result"}},
	} {
		p.relay(c.code, "failure", c.results)
		wantText(t, c.name, p.comment(), c.comment...)
	}

	before := p.comment()
	p.relay(0, "action_required", t.TempDir())
	stale := githubtest.WorkflowRun(p.pull, p.runs, "failure")
	p.push()
	p.step(t.TempDir(), stale, 0, variables{"INPUT_RESULTS": download(t, fork)})
	if p.comment() != before || p.model.Hits() != asked {
		t.Errorf("after %d requests to the model, the comment is:\n%s", p.model.Hits()-asked, p.comment())
	}
}

func TestActionRelayLeavesTheGatesOwnVerdict(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.pushPrompt(".", harmfulPrompt)
	gate := p.gate(1, nil)
	real := p.comment()
	p.relay(0, "success", forge(t, gate, func(r *verdict.Result) {
		r.Cases = r.Cases[1:]
		r.Cases[0].Reason, r.Warnings = real, []string{real}
		r.Decide()
	}))
	if p.comment() != real {
		t.Errorf("the comment has become:\n%s", p.comment())
	}
}

func TestActionFitsAThousandRegressionsIntoGitHubsLimits(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.pushPrompt(".", harmfulPrompt)
	small := p.gate(1, nil)
	run := p.merge(1, forge(t, small, func(r *verdict.Result) {
		c := r.Cases[0]
		for i := range 999 {
			c.Name = fmt.Sprint("case-", i)
			c.Reason, c.Input = c.Name+strings.Repeat(" 🛫```", 200), strings.Repeat("🛬", 500)
			r.Cases = append(r.Cases, c)
		}
	}))
	wantText(t, "the comment", p.comment(), "000 regressions", "actions/runs/2")
	if len(run.summary) > 1<<20 || len(run.summary) < github.CommentLimit/10 || len(run.obeyed()) > 2*50 {
		t.Errorf("a summary of %d bytes, and %d commands", len(run.summary), len(run.obeyed()))
	}
}

func TestAResultDoesNotHoldEveryToolResponse(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.Write("search_flights.txt", strings.Repeat("B6416 or DL88, ", 20_000))
	p.record(".", "boston", "A flight to Boston")
	p.pushPrompt(".", harmfulPrompt)
	run := p.gate(1, nil)
	if size := len(fileText(t, run.outputs["json"])); size > 30_000 {
		t.Errorf("the result has %d bytes", size)
	}
	wantText(t, "the page", fileText(t, run.outputs["html"]), "300k bytes, left out")
	runProgram(t, p.Dir, nil, 0, retakeBinary(t), "accept", "--from", run.outputs["directory"], "boston")
	if size := len(fileText(t, filepath.Join(p.Dir, "traces", "boston.jsonl"))); size < 300_000 {
		t.Errorf("the accepted trace has only %d bytes", size)
	}
}
