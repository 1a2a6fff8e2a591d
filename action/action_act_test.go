package action

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/github/githubtest"
	"github.com/retake/retake/action/internal/suiterun"
)

// inNetworkNamespace runs the test again where there is nothing but loopback,
// and reports whether this is that run. Outside one, act reaches for the internet.
func inNetworkNamespace(t *testing.T) bool {
	const inside = "TEST_IN_NETWORK_NAMESPACE"
	if os.Getenv(inside) != "" {
		return true
	}
	githubtest.Slow(t, "it runs whole workflows")
	githubtest.Need(t, "act", "bash", "ip", "unshare")
	if out, err := exec.Command("unshare", "-rn", "ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		githubtest.Lacking(t, "no network namespace is to be had: %v: %s", err, out)
	}
	self, err := os.Executable()
	noError(t, err)
	cmd := exec.Command("unshare", "-rn", "sh", "-c", `ip link set lo up && exec "$@"`, "sh", self, "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), inside+"=1")
	out, err := cmd.CombinedOutput()
	switch {
	case strings.Contains(string(out), "--- SKIP: "+t.Name()+" "):
		t.Skipf("%s", out)
	case err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" "):
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

// artifactActions stand in for the actions that talk to GitHub's own storage. They keep
// artifacts in the folder $ARTIFACTS and caches in $CACHES, and unpack them as the real ones do.
var artifactActions = []struct{ uses, inputs, script string }{
	{"actions/upload-artifact@v7", "name path overwrite",
		`rm -rf "$ARTIFACTS/${{ inputs.name }}"; cp -R "${{ inputs.path }}" "$ARTIFACTS/${{ inputs.name }}"`},
	{"actions/download-artifact@v8", "pattern path run-id github-token",
		`set -- "$ARTIFACTS"/${{ inputs.pattern }}; mkdir -p "${{ inputs.path }}"; [ $# = 1 ] && set -- "$1/."; cp -R "$@" "${{ inputs.path }}"`},
	{"actions/cache/restore@v5", "path key restore-keys",
		`latest=$(ls -dt "$CACHES/${{ inputs.restore-keys }}"* 2>/dev/null | head -1) || true; [ -z "$latest" ] || { mkdir -p "${{ inputs.path }}"; cp -R "$latest/." "${{ inputs.path }}"; }`},
	{"actions/cache/save@v5", "path key",
		`[ ! -d "${{ inputs.path }}" ] || [ -d "$CACHES/${{ inputs.key }}" ] || cp -R "${{ inputs.path }}" "$CACHES/${{ inputs.key }}"`},
}

// An actRunner runs a project's workflows with nektos/act.
type actRunner struct {
	*project
	flags     []string
	artifacts string
	caches    string
}

func newActRunner(t *testing.T) *actRunner {
	r := &actRunner{flags: []string{"--local-repository", "retake/retake@main=" + sourceRepository(t).Dir}}
	r.project = newProject(t, ".")
	r.caches = t.TempDir()
	repositories := variables{}
	for _, a := range artifactActions {
		name, ref, _ := strings.Cut(a.uses, "@")
		parts := strings.Split(name, "/")
		repository := parts[0] + "/" + parts[1] + "@" + ref
		if repositories[repository] == "" {
			repositories[repository] = t.TempDir()
			r.flags = append(r.flags, "--local-repository", repository+"="+repositories[repository])
		}
		dir := filepath.Join(repositories[repository], filepath.Join(parts[2:]...))
		noError(t, os.MkdirAll(dir, 0o755))
		noError(t, os.WriteFile(filepath.Join(dir, "action.yml"), fmt.Appendf(nil,
			"name: stand-in\ninputs: {%s: {}}\nruns:\n  using: composite\n  steps:\n    - shell: bash\n      run: |\n        %s\n",
			strings.ReplaceAll(a.inputs, " ", ": {}, "), a.script), 0o644))
	}
	return r
}

// workflow runs one of examples/workflows. With a binary it spares the action its build.
func (r *actRunner) workflow(name, binary string, e githubtest.Event, token string, code int) string {
	t := r.t
	t.Helper()
	text := fileText(t, "../examples/workflows/"+name)
	if binary != "" {
		const uses = "retake@main\n        with:\n"
		text = strings.ReplaceAll(text, uses, uses+"          binary: "+binary+"\n")
	}
	workflow := filepath.Join(t.TempDir(), name)
	noError(t, os.WriteFile(workflow, []byte(text), 0o644))
	if e.Name == "pull_request" { // the others read the artifacts of the run before them
		r.artifacts = t.TempDir()
	}
	r.runs++
	env := r.github.Env(t, e, r.runs)
	if e.Name == "issue_comment" {
		env["GITHUB_SERVER_URL"] = r.github.GitURL
	}
	args := append([]string{
		e.Name, "--eventpath", env["GITHUB_EVENT_PATH"], "--workflows", workflow, "--platform", "ubuntu-latest=-self-hosted",
		"--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-",
		"--secret", "GITHUB_TOKEN=" + cmp.Or(token, githubtest.Token), "--secret", "OPENAI_API_KEY=" + providerKey,
		"--env", "OPENAI_BASE_URL=" + r.model.URL + "/v1", "--env", "ARTIFACTS=" + r.artifacts, "--env", "CACHES=" + r.caches,
	}, r.flags...)
	for _, name := range []string{"GITHUB_REPOSITORY", "GITHUB_SERVER_URL", "GITHUB_API_URL", "GITHUB_GRAPHQL_URL", "GITHUB_RUN_ID"} {
		args = append(args, "--env", name+"="+env[name])
	}
	return runProgram(t, r.checkout(), append(goEnv(t), "HOME="+t.TempDir(), "ACT_DISABLE_VERSION_CHECK=1"), code, "act", args...)
}

// outcomes returns those of the last run's whole result.
func (r *actRunner) outcomes() string {
	r.t.Helper()
	result, err := suiterun.ReadResult(filepath.Join(r.artifact(), "result.json"))
	noError(r.t, err)
	if result.Base != r.pull.Base {
		r.t.Errorf("the base is %q, want %s", result.Base, r.pull.Base)
	}
	return outcomesOf(result)
}

func TestActRunsTheShippedWorkflowsInAnotherRepository(t *testing.T) {
	if !inNetworkNamespace(t) {
		return
	}
	r, binary := newActRunner(t), retakeBinary(t)

	r.pushPrompt(".", harmlessPrompt)
	wantText(t, "the first run", r.workflow("retake.yml", "", githubtest.PullRequest(r.pull), "", 0), "build-key=retake-build")
	wantText(t, "a harmless change", r.outcomes(), "pass")
	wantText(t, "its comment", r.comment(), "!1 regression", "!no verdict")
	id := r.github.Comments()[0].ID

	r.pushPrompt(".", harmfulPrompt)
	r.workflow("retake.yml", binary, githubtest.PullRequest(r.pull), "", 1)
	asked := r.model.Hits()
	log := r.workflow("retake.yml", "", githubtest.PullRequest(r.pull), "", 1)
	wantText(t, "a re-run, which finds Retake's build in the cache", log, "!build-key=retake-build")
	if r.model.Hits() != asked {
		t.Errorf("a re-run made %d live requests", r.model.Hits()-asked)
	}
	harmful := r.outcomes()
	wantText(t, "a harmful change", harmful, "boston regressed", "fail")
	wantText(t, "its comment", r.comment(), "1 regression", "B6416", "DL88")

	r.pushPrompt(".", soundPrompt)
	r.workflow("retake.yml", binary, githubtest.PullRequest(r.pull), "", 0)
	wantText(t, "the fix's comment", r.comment(), "!1 regression", "!no verdict", r.pull.Head[:7])

	r.pushPrompt(".", harmfulPrompt)
	r.workflow("retake-shards.yml", binary, githubtest.PullRequest(r.pull), "", 1)
	if got := r.outcomes(); got != harmful {
		t.Errorf("in three shards: %s\nunsharded:       %s", got, harmful)
	}
	wantText(t, "the shards' comment", r.comment(), "1 regression", r.pull.Head[:7])

	r.pull.From = "visitor/shop"
	r.pushPrompt(".", soundPrompt)
	r.workflow("retake.yml", binary, githubtest.PullRequest(r.pull), githubtest.ReadOnlyToken, 0)
	wantText(t, "the comment after a fork's own run", r.comment(), "!"+r.pull.Head[:7])
	r.workflow("retake-comment.yml", binary, githubtest.WorkflowRun(r.pull, r.runs, "success"), "", 0)
	wantText(t, "the relayed comment", r.comment(), "!1 regression", "!no verdict", r.pull.Head[:7])

	if got := r.github.Comments()[0].ID; got != id {
		t.Errorf("the comment is %d, and was %d", got, id)
	}
}

func TestActTurnsARedPullRequestGreenThroughOneComment(t *testing.T) {
	if !inNetworkNamespace(t) {
		return
	}
	r, binary := newActRunner(t), retakeBinary(t)
	r.allowAccepting(nil)
	gate := func(code int) (upload func()) {
		r.workflow("retake.yml", binary, githubtest.PullRequest(r.pull), "", code)
		run := r.runs
		upload = func() { r.github.Upload(t, run, filepath.Base(r.artifact()), r.artifact()) }
		upload()
		return upload
	}
	comment := func(author, text string, code int) string {
		t.Helper()
		remark := r.github.AddComment(r.pull.Number, author, text)
		r.workflow("retake-accept.yml", binary, githubtest.IssueComment(r.pull, remark), "", code)
		return r.lastComment()
	}
	refused := func(why, author, text string) {
		t.Helper()
		wantText(t, "the reply", comment(author, text, 1), "nothing was accepted", why)
		r.wantBranchAt(r.pull.Head)
	}

	r.pushPrompt(".", harmfulPrompt)
	upload := gate(1)
	command := r.offered()
	refused("no write permission", "passer-by", command)

	r.pull.From = "visitor/shop"
	r.github.SetPull(r.pull)
	refused("in a fork", reviewer, command)
	r.pull.From = githubtest.Repository
	r.github.SetPull(r.pull)

	doctor(t, r.artifact())
	upload()
	refused("not the one that the report shows", reviewer, command)

	manifest := fileText(t, filepath.Join(r.Dir, "retake.yaml"))
	r.moveTraceIntoWorkflows()
	refused("moved on", reviewer, command)
	gate(1)
	wantText(t, "the report on a trace outside the suite", r.github.Comments()[0].Body, "!/retake accept")
	refused("offers takes", reviewer, "/retake accept "+r.pull.Head+" boston")

	r.Git("mv", ".github/boston.jsonl", "traces")
	r.Write("retake.yaml", manifest)
	r.push()
	gate(1)
	wantText(t, "the reply", comment(reviewer, r.offered(), 0), "accepted 1 take", "Approve workflows to run")
	r.pullAccepted("traces/boston.jsonl")
	gate(0)
	wantText(t, "the last report", r.github.Comments()[0].Body, "no regressions", "New trace", r.pull.Head[:7])
}

// artifact returns the folder of the last run's whole result.
func (r *actRunner) artifact() string {
	r.t.Helper()
	folders, _ := filepath.Glob(filepath.Join(r.artifacts, "retake-result-*"))
	if len(folders) != 1 {
		r.t.Fatalf("the run uploaded the results %v, want one", folders)
	}
	return folders[0]
}
