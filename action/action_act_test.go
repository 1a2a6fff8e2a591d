package action

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/gate"
	"github.com/retake/retake/action/internal/github/githubtest"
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
// artifacts in the folder $ARTIFACTS, and unpack them as the real one does.
var artifactActions = []struct{ uses, inputs, script string }{
	{"actions/upload-artifact@v7", "name path overwrite",
		`rm -rf "$ARTIFACTS/${{ inputs.name }}"; cp -R "${{ inputs.path }}" "$ARTIFACTS/${{ inputs.name }}"`},
	{"actions/download-artifact@v8", "pattern path run-id github-token",
		`set -- "$ARTIFACTS"/${{ inputs.pattern }}; mkdir -p "${{ inputs.path }}"; [ $# = 1 ] && set -- "$1/."; cp -R "$@" "${{ inputs.path }}"`},
	{"actions/cache/restore@v5", "path key restore-keys", "echo no cache"},
	{"actions/cache/save@v5", "path key", "echo no cache"},
}

// An actRunner runs a project's workflows with nektos/act.
type actRunner struct {
	*project
	flags     []string
	artifacts string
}

func newActRunner(t *testing.T) *actRunner {
	r := &actRunner{flags: []string{"--local-repository", "retake/retake@main=" + sourceRepository(t).Dir}}
	r.project = newProject(t, ".")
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
	if e.Name != "workflow_run" { // which reads the artifacts of the run before it
		r.artifacts = t.TempDir()
	}
	r.runs++
	env := r.github.Env(t, e, r.runs)
	args := append([]string{
		e.Name, "--eventpath", env["GITHUB_EVENT_PATH"], "--workflows", workflow, "--platform", "ubuntu-latest=-self-hosted",
		"--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-",
		"--secret", "GITHUB_TOKEN=" + cmp.Or(token, githubtest.Token), "--secret", "OPENAI_API_KEY=" + providerKey,
		"--env", "OPENAI_BASE_URL=" + r.model.URL + "/v1", "--env", "ARTIFACTS=" + r.artifacts,
	}, r.flags...)
	for _, name := range []string{"GITHUB_REPOSITORY", "GITHUB_SERVER_URL", "GITHUB_API_URL", "GITHUB_GRAPHQL_URL", "GITHUB_RUN_ID"} {
		args = append(args, "--env", name+"="+env[name])
	}
	return runProgram(t, r.checkout(), append(goEnv(t), "HOME="+t.TempDir(), "ACT_DISABLE_VERSION_CHECK=1"), code, "act", args...)
}

// outcomes returns those of the last run's whole result.
func (r *actRunner) outcomes() string {
	r.t.Helper()
	files, _ := filepath.Glob(filepath.Join(r.artifacts, "retake-result-*", "result.json"))
	if len(files) != 1 {
		r.t.Fatalf("the run uploaded the results %v, want one", files)
	}
	result, err := gate.ReadResult(files[0])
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
	r.workflow("retake.yml", "", githubtest.PullRequest(r.pull), "", 0)
	wantText(t, "a harmless change", r.outcomes(), "pass")
	wantText(t, "its comment", r.comment(), "!1 regression", "!no verdict")
	id := r.github.Comments()[0].ID

	r.pushPrompt(".", harmfulPrompt)
	r.workflow("retake.yml", binary, githubtest.PullRequest(r.pull), "", 1)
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
