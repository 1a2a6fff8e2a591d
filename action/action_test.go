package action

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/github/githubtest"
	"github.com/retake/retake/action/internal/mockmodel"
)

func TestActionKeepsOneCommentTrueToTheLastRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, "shop")
	shop := variables{"INPUT_SUITE": "shop"}

	asked := p.model.Hits()
	run := p.gate(0, shop)
	if run.outputs["verdict"] != "pass" || run.outputs["regressions"] != "0" || p.model.Hits() != asked {
		t.Errorf("with no change: outputs %v, and %d live requests", run.outputs, p.model.Hits()-asked)
	}

	p.pushPrompt("shop", harmfulPrompt)
	run = p.gate(1, variables{"INPUT_SUITE": "./shop/retake.yaml", "INPUT_GITHUB_TOKEN": "", "INPUT_GITHUB-TOKEN": githubtest.Token})
	wantText(t, "the comment", p.comment(), "1 regression", "B6416", "DL88", p.pull.Head[:7], "gh run download 2 -n "+run.outputs["artifact-name"])
	wantText(t, "the summary", run.summary, "1 regression", "DL88")
	wantText(t, "the JUnit file", fileText(t, run.outputs["junit"]), "<failure")
	wantText(t, "the page", fileText(t, run.outputs["html"]), "DL88")
	line := 1 + slices.IndexFunc(strings.Split(fileText(t, filepath.Join(p.Dir, "shop/retake.yaml")), "\n"),
		func(line string) bool { return strings.Contains(line, "boston.jsonl") })
	wantText(t, "the commands", run.commands(), fmt.Sprintf("::error file=shop/retake.yaml,line=%d,", line), "!denver", "!::warning")
	if r := run.result(t); r.Base != p.pull.Base || r.Commit != p.pull.Head {
		t.Errorf("tested %s against %s, want %s against %s", r.Commit, r.Base, p.pull.Head, p.pull.Base)
	}
	if run.outputs["verdict"] != "fail" || run.outputs["regressions"] != "1" || run.outputs["comment-url"] == "" {
		t.Errorf("outputs are %v", run.outputs)
	}

	p.pushPrompt("shop", harmlessPrompt)
	p.gate(0, shop)
	wantText(t, "the comment", p.comment(), "!1 regression", p.pull.Head[:7])

	p.Write("shop/retake.yaml", "version: 1\ntools:\n  book_flight: {effect: reed}\n")
	p.push()
	run = p.gate(2, shop)
	wantText(t, "the comment", p.comment(), "no verdict", `unknown effect "reed"`, p.pull.Head[:7])
	wantText(t, "the commands", run.commands(), "::error file=shop/retake.yaml,line=3,")
	if run.outputs["verdict"] != "error" || run.outputs["json"] != "" {
		t.Errorf("outputs are %v", run.outputs)
	}

	p.Git("rm", "-r", "--quiet", "shop")
	p.push()
	p.gate(2, shop)
	wantText(t, "the comment", p.comment(), "no verdict", p.pull.Head[:7])
}

func TestActionArtifactHoldsTheTakeToAccept(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.pushPrompt(".", harmfulPrompt)
	artifact := download(t, p.gate(1, nil))
	runProgram(t, p.Dir, nil, 0, retakeBinary(t), "accept", "--from", artifact, "boston")
	wantText(t, "the accepted trace", fileText(t, filepath.Join(p.Dir, "traces/boston.jsonl")), "DL88", "!B6416")
	runProgram(t, p.Dir, nil, 0, retakeBinary(t), "run", "boston")
}

func TestActionShowsAPullRequestThatTurnsItselfGreen(t *testing.T) {
	t.Parallel()
	p := newProject(t, "shop")
	manifest := fileText(t, filepath.Join(p.Dir, "shop/retake.yaml"))
	p.Write("shop/retake.yaml", regexp.MustCompile(`.*boston\.jsonl.*\n`).ReplaceAllString(manifest, ""))
	p.pushPrompt("shop", harmfulPrompt)
	p.gate(0, variables{"INPUT_SUITE": "shop"})
	wantText(t, "the comment", p.comment(), "1 suite change to review", "boston")
}

func TestActionGivesEachSuiteAndLabelItsOwnCommentAndArtifact(t *testing.T) {
	t.Parallel()
	p := newProject(t, "shop", "shop-eu")
	withGit, withoutGit := p.checkout(), p.checkout()
	noError(t, os.RemoveAll(filepath.Join(withoutGit, ".git")))
	artifacts := map[string]bool{}
	for _, dir := range []string{withGit, withoutGit} {
		for _, env := range []variables{{"INPUT_SUITE": "shop"}, {"INPUT_SUITE": "shop-eu"}, {"INPUT_SUITE": "shop", "INPUT_LABEL": "eu"}} {
			artifacts[p.step(dir, githubtest.PullRequest(p.pull), 0, env).outputs["artifact-name"]] = true
		}
	}
	if len(p.github.Comments()) != 3 || len(artifacts) != 3 {
		t.Fatalf("%d comments and the artifacts %v, want three of each", len(p.github.Comments()), artifacts)
	}
	for i, name := range []string{"`shop/retake.yaml`", "`shop-eu/retake.yaml`", "`eu`"} {
		wantText(t, "a comment", p.github.Comments()[i].Body, name)
	}
}

func TestActionVerdictOutlivesWhatGitHubDoes(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	check := func(run stepRun, verdict, warning string) {
		t.Helper()
		wantText(t, "the commands", run.commands(), "::warning", warning)
		wantText(t, "the summary", run.summary, "Retake")
		wantText(t, "the JUnit file", fileText(t, run.outputs["junit"]), "boston")
		if run.outputs["verdict"] != verdict || len(p.github.Comments()) != 0 {
			t.Errorf("verdict %q, want %q; comments %v", run.outputs["verdict"], verdict, p.github.Comments())
		}
	}
	check(p.gate(0, variables{"INPUT_GITHUB_TOKEN": githubtest.ReadOnlyToken}), "pass", "pull-requests: write")
	check(p.gate(0, variables{"INPUT_GITHUB_TOKEN": ""}), "pass", "github-token")

	p.pull.From = "visitor/shop"
	p.pushPrompt(".", harmfulPrompt)
	check(p.gate(1, variables{"INPUT_GITHUB_TOKEN": githubtest.ReadOnlyToken}), "fail", "a fork")
	p.github.Fail(githubtest.Fault{Status: 503})
	check(p.gate(1, nil), "fail", "GitHub answered 503")
}

func TestActionLetsAnInputSayWhetherInconclusiveBlocks(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.pushPrompt(".", harmfulPrompt)
	run := p.gate(3, variables{"OPENAI_BASE_URL": "", "OPENAI_API_KEY": ""})
	wantText(t, "the commands", run.commands(), "::error file=retake.yaml")

	run = p.gate(0, variables{"INPUT_MODEL": "recorded", "INPUT_FAIL_ON_INCONCLUSIVE": "false"})
	wantText(t, "the commands", run.commands(), "::warning file=retake.yaml", "!::error")
	wantText(t, "the comment", p.comment(), "lets an inconclusive run pass")
	if run.outputs["verdict"] != "inconclusive" {
		t.Errorf("outputs are %v", run.outputs)
	}
	p.gate(1, variables{"INPUT_FAIL_ON_INCONCLUSIVE": "false"})
	p.gate(0, variables{"INPUT_CASES": "\ndenver\r\n"})
}

func TestActionThatIsCancelledNeitherPassesNorLeavesAGreenComment(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it sends a signal")
	}
	t.Parallel()
	p := newProject(t, ".")
	p.gate(0, nil)
	p.wrapper = []string{"interrupt", "INT", "hanging"}
	run := p.gate(3, variables{"AGENT_FAULT": "hang", "INPUT_FAIL_ON_INCONCLUSIVE": "false"})
	wantText(t, "the comment", p.comment(), "interrupted")
	wantText(t, "the summary", run.summary, "interrupted")
}

func TestActionNamesABadInput(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	dir := p.checkout()
	for name, value := range map[string]string{"fail-on-inconclusive": "nope", "comment": "maybe", "jobs": "many", "shard": "4/3"} {
		run := p.step(dir, githubtest.PullRequest(p.pull), 2, variables{"INPUT_" + strings.ToUpper(name): value})
		wantText(t, "the commands", run.commands(), "::error", fmt.Sprintf("input %q", name), value)
	}
}

func TestActionNamesItsOwnInputForAMissingManifest(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	run := p.step(p.checkout(), githubtest.PullRequest(p.pull), 2, variables{"INPUT_SUITE": "nope.yaml"})
	wantText(t, "the commands", run.commands(), "::error", "nope.yaml is missing", `the input "suite"`)
}

func TestActionUnderOtherEvents(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.pushPrompt(".", harmfulPrompt)
	merge := p.TestMerge(p.pull.Head)

	for _, e := range []githubtest.Event{githubtest.MergeGroup(p.pull, merge), githubtest.Push("main", p.pull.Base, merge)} {
		if r := p.step(p.Checkout(merge).Dir, e, 1, nil).result(t); r.Base != p.pull.Base {
			t.Errorf("%s: the base is %q, want %s", e.Name, r.Base, p.pull.Base)
		}
	}

	asked := p.model.Hits()
	target := githubtest.Event{Name: "pull_request_target", Payload: githubtest.PullRequest(p.pull).Payload}
	for _, e := range []githubtest.Event{target, githubtest.WorkflowRun(p.pull, 1, "success")} {
		wantText(t, e.Name, p.step(p.Dir, e, 2, nil).commands(), "never run under "+e.Name)
	}
	if p.model.Hits() != asked || p.github.Count("") != 0 {
		t.Errorf("%d requests to the model and %d to GitHub, want none", p.model.Hits()-asked, p.github.Count(""))
	}
}

func TestActionRunsWithoutABaseThatCannotBeHad(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.pushPrompt(".", harmfulPrompt)
	clone := p.Checkout(p.TestMerge(p.pull.Head))
	clone.Git("remote", "remove", "origin")
	run := p.step(clone.Dir, githubtest.PullRequest(p.pull), 1, nil)
	wantText(t, "the commands", run.commands(), "::warning", "cannot fetch")
	wantText(t, "the comment", p.comment(), "1 regression", "no control")

	run = p.step(clone.Dir, githubtest.PullRequest(p.pull), 1, variables{"INPUT_BASE": "none"})
	wantText(t, "the commands", run.commands(), "!::warning")
}

func TestActionNeedsNoInputAndNoFileOfTheRunners(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	temp := []string{"TMPDIR=" + t.TempDir()}
	wantText(t, "the log", runProgram(t, p.Dir, temp, 0, retakeBinary(t), "action"), "!::warning", "!::error")

	gone := filepath.Join(t.TempDir(), "gone", "file")
	run := p.gate(0, variables{"GITHUB_OUTPUT": gone, "GITHUB_STEP_SUMMARY": gone, "GITHUB_EVENT_PATH": gone, "RUNNER_TEMP": gone})
	wantText(t, "the commands", run.commands(), "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "cannot read the event", "cannot write the reports")
}

func TestActionOnEnterpriseServerLinksToThatServer(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.github = githubtest.StartEnterprise(t)
	p.pushPrompt(".", harmfulPrompt)
	p.gate(1, nil)
	wantText(t, "the comment", p.comment(), "1 regression", githubtest.ServerURL+"/acme/shop/actions/runs/1", "!github.com")
}

func TestActionObeysNoAgentAndLeaksNoSecret(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the agent is a shell script")
	}
	t.Parallel()
	p := newProject(t, ".")
	const hostile = "\n::warning::forged\n  ::add-mask::forged\nsee ##[error]forged\n"
	p.model.Set(func(*mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: hostile + providerKey, Model: "mock-1-2031-01-01"}
	})
	p.Write("hostile.txt", hostile)
	seen := filepath.Join(t.TempDir(), "environment")
	p.Write("agent.sh", "env >"+seen+"; cat hostile.txt; cat hostile.txt >&2; agent; case $RETAKE_INPUT in *Denver) exit 1; esac\n")
	p.Write("retake.yaml", strings.Replace(fileText(t, filepath.Join(p.Dir, "retake.yaml")), "[agent]", "[sh, agent.sh]\n  build: [cat, hostile.txt]", 1))
	p.pushPrompt(".", harmlessPrompt)

	run := p.gate(1, nil)
	wantText(t, "the log", run.log, "forged")
	for _, command := range run.obeyed() {
		if strings.Contains(command, "forged") && !strings.HasPrefix(command, "::error file=retake.yaml,") || strings.Contains(command, "##[") {
			t.Errorf("the runner would obey %q", command)
		}
	}
	masks := "::add-mask::" + githubtest.Token + "\n::add-mask::" + providerKey + "\n"
	rest, masked := strings.CutPrefix(run.log, masks)
	if !masked {
		t.Errorf("the log does not begin with the masks:\n%s", run.log)
	}
	texts := map[string]string{"the log": rest, "the comment": p.comment(), "the summary": run.summary, "the agent's environment": fileText(t, seen)}
	noError(t, filepath.WalkDir(run.outputs["directory"], func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			texts[path] = fileText(t, path)
		}
		return err
	}))
	for what, text := range texts {
		wantText(t, what, text, "!"+githubtest.Token, "!"+providerKey)
	}
	wantText(t, "the agent's environment", fileText(t, seen), "!GITHUB_OUTPUT", "!GITHUB_STEP_SUMMARY")
}
