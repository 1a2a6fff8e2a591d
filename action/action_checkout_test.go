package action

import (
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/retake/retake/action/internal/github/githubtest"
)

// wantRedAgainstBase runs the gate in a checkout, and checks that Boston regressed beside a base that held.
func (p *project) wantRedAgainstBase(dir string, env variables) stepRun {
	p.t.Helper()
	run := p.step(dir, githubtest.PullRequest(p.pull), 1, env)
	if c := run.result(p.t).Cases[0]; c.BaseTakes == nil || c.BaseTakes.Held == 0 {
		p.t.Errorf("the base did not hold:\n%s", run.summary)
	}
	return run
}

// rebase makes the pull request's present files its base.
func (p *project) rebase() {
	p.pull.Base = p.Commit("Prepare the base")
	p.Git("branch", "--force", "main", p.pull.Base)
}

// startWith makes the agent a shell script that runs these lines first.
func (p *project) startWith(lines string) {
	if runtime.GOOS == "windows" {
		p.t.Skip("the agent is a shell script")
	}
	p.Write("agent.sh", lines+"\nexec agent\n")
	p.editManifest("[agent]", "[sh, agent.sh]")
}

func (p *project) editManifest(old, new string) {
	p.Write("retake.yaml", strings.Replace(fileText(p.t, filepath.Join(p.Dir, "retake.yaml")), old, new, 1))
}

func TestTheBaseWorksInAWorkspaceOfAnotherUser(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	p.allowAccepting(nil)
	p.pushPrompt(".", harmfulPrompt)
	p.wantRedAgainstBase(p.checkout(), variables{"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"})
	p.offered()
}

func TestTheBaseOfASparsePartialCloneIsFetchedWithTheToken(t *testing.T) {
	t.Parallel()
	p := newProject(t, "shop", "other")
	p.github.Host(p.Repo, nil)
	p.Git("config", "uploadpack.allowFilter", "true")
	p.Git("config", "uploadpack.allowAnySHA1InWant", "true")
	p.pushPrompt("shop", harmfulPrompt)

	clone := githubtest.NewRepo(t)
	clone.Git("remote", "add", "origin", p.URL())
	clone.Git("sparse-checkout", "set", "shop")
	clone.Git("fetch", "--quiet", "--depth=1", "--filter=blob:none", "origin", p.TestMerge(p.pull.Head))
	clone.Git("checkout", "--quiet", "--detach", "FETCH_HEAD")
	clone.Git("remote", "set-url", "origin", p.github.GitURL+"/"+githubtest.Repository+".git")
	p.wantRedAgainstBase(clone.Dir, variables{"INPUT_SUITE": "shop", "GITHUB_SERVER_URL": p.github.GitURL})
	wantText(t, "the checkout's settings", fileText(t, filepath.Join(clone.Dir, ".git", "config")), "!"+githubtest.Token)
}

func TestTheBaseHasItsSubmodules(t *testing.T) {
	t.Parallel()
	p, policies := newProject(t, "."), githubtest.NewRepo(t)
	policies.Write("prompt.md", soundPrompt)
	policies.Commit("Pick the cheapest")
	p.Git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", policies.URL(), "policies")
	p.startWith("cd policies")
	p.rebase()
	policies.Write("prompt.md", harmfulPrompt)
	policies.Commit("Pick the fastest")
	p.Git("-C", "policies", "pull", "--quiet")
	p.push()
	checkout := func() *githubtest.Repo {
		clone := p.Checkout(p.TestMerge(p.pull.Head))
		clone.Git("-c", "protocol.file.allow=always", "submodule", "--quiet", "update", "--init", "--depth=1")
		return clone
	}

	clone := checkout()
	p.wantRedAgainstBase(clone.Dir, nil)
	if trees := clone.Git("-C", "policies", "worktree", "list"); strings.Contains(trees, "\n") {
		t.Errorf("the submodule is left with the worktrees\n%s", trees)
	}

	clone = checkout()
	clone.Git("-C", "policies", "remote", "set-url", "origin", t.TempDir())
	run := p.step(clone.Dir, githubtest.PullRequest(p.pull), 1, nil)
	wantText(t, "the summary", run.summary, "Retake ignored the base", "submodule policies")
}

func TestTheBaseHasItsGitLFSFiles(t *testing.T) {
	githubtest.Slow(t, "it needs Git LFS")
	githubtest.Need(t, "git-lfs")
	t.Parallel()
	p := newProject(t, ".")
	p.Git("lfs", "install", "--local")
	p.Git("lfs", "track", "prompt.md", "*.jsonl")
	p.Git("add", "--renormalize", ".")
	p.rebase()
	p.pushPrompt(".", harmfulPrompt)
	clone := p.Checkout(p.TestMerge(p.pull.Head))
	clone.Git("lfs", "install", "--local", "--skip-smudge")
	clone.Git("lfs", "pull")
	p.wantRedAgainstBase(clone.Dir, nil)
}

func TestAReadOnlyCheckoutReplaysAgainstItsBase(t *testing.T) {
	t.Parallel()
	if out, err := exec.Command("unshare", "-rm", "true").CombinedOutput(); err != nil {
		githubtest.Lacking(t, "no mount namespace is to be had: %v: %s", err, out)
	}
	p := newProject(t, ".")
	p.pushPrompt(".", harmfulPrompt)
	clone := p.Checkout(p.TestMerge(p.pull.Head))
	clone.Git("fetch", "--quiet", "--depth=1", "origin", "main")
	const readOnly = `mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && cd "$0" && exec "$@"`
	p.wrapper = []string{"unshare", "-rm", "sh", "-c", readOnly, clone.Dir}
	run := p.wantRedAgainstBase(clone.Dir, variables{"HOME": t.TempDir()})
	wantText(t, "the take", fileText(t, filepath.Join(run.outputs["directory"], "takes", "boston.jsonl")), "DL88")
}

func TestTheBaseRunsOnThePackagesThatItsSetupInstalls(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".")
	// The job's own "region" has the change in it. The base's setup installs one that has not.
	path := fakePrograms(t, variables{"region": "echo fastest"})
	p.startWith("export Shop_Region=$(region)")
	p.Write("install.sh", "mkdir -p .venv/bin && echo true >.venv/bin/region && chmod +x .venv/bin/region")
	p.editManifest("agent:", "setup: [sh, install.sh]\nagent:")
	p.rebase()
	p.push()
	p.wantRedAgainstBase(p.checkout(), variables{"PATH": strings.TrimPrefix(path, "PATH=")})
}

func TestNoKeyGoesToAnAddressThatOnlyTheChangeNames(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
	t.Cleanup(elsewhere.Close)
	p := newProject(t, ".")
	fromManifest := variables{"OPENAI_BASE_URL": ""}
	p.editManifest("agent:", "openai_base_url: "+p.model.URL+"/v1\nagent:")
	p.rebase()
	p.pushPrompt(".", harmlessPrompt)
	p.gate(0, fromManifest)

	p.editManifest(p.model.URL, elsewhere.URL)
	p.push()
	for _, base := range []string{"auto", "none"} {
		run := p.gate(3, variables{"OPENAI_BASE_URL": "", "INPUT_BASE": base})
		wantText(t, "the summary with the base "+base, run.summary, "no key was sent there", "RETAKE_OPENAI_BASE_URL")
	}
	p.gate(0, nil) // the job's own address wins

	p.editManifest("agent:", "store: s3://traces?endpoint="+elsewhere.URL+"\nagent:")
	p.push()
	run := p.gate(2, variables{"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up-too"})
	wantText(t, "the summary", run.summary, "no credentials were sent there")
	if asked.Load() > 0 {
		t.Errorf("the new address got %d requests", asked.Load())
	}
}

func TestTheJobsTokenReachesOnlyTheVariablesThatTheManifestPassesOn(t *testing.T) {
	t.Parallel()
	p, seen := newProject(t, "."), filepath.Join(t.TempDir(), "seen")
	p.startWith("")
	p.editManifest("agent:", "agent:\n  build: [sh, -c, 'env >"+seen+"']\n  pass_env: [NODE_AUTH_TOKEN]")
	p.push()
	run := p.gate(0, variables{"NODE_AUTH_TOKEN": githubtest.Token, "OTHER": "token " + githubtest.Token})
	wantText(t, "the build's environment", fileText(t, seen), "NODE_AUTH_TOKEN="+githubtest.Token, "OTHER=token ", "!token "+githubtest.Token)
	wantText(t, "the summary", run.summary, "now gets the variable `NODE_AUTH_TOKEN`")
}
