package action

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/github/githubtest"
	"github.com/retake/retake/action/internal/suiterun"
)

// sourceRepository returns a repository with this checkout's files as they are now.
func sourceRepository(t *testing.T) *githubtest.Repo {
	githubtest.Slow(t, "it builds Retake once more")
	repo := githubtest.NewRepo(t)
	names, err := exec.Command("git", "-C", "..", "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	if err != nil || len(names) == 0 {
		githubtest.Lacking(t, "this is not a git checkout: %v", err)
	}
	for name := range strings.SplitSeq(string(names), "\x00") {
		if data, err := os.ReadFile(filepath.Join("..", name)); err == nil { // else deleted, and not yet staged
			repo.Write(name, string(data))
		}
	}
	repo.Commit("Retake")
	return repo
}

// goEnv lets a child's Go use this one's caches, and nothing else.
func goEnv(t *testing.T) []string {
	out, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPATH").Output()
	noError(t, err)
	env := variables{"GOPROXY": "off"}
	noError(t, json.Unmarshal(out, &env))
	return pairs(env)
}

// bareAgent needs nothing but Python.
const bareAgent = `import json, os, sys, urllib.request

if __name__ == "__main__":
    body = {"model": "mock-1", "messages": [{"role": "user", "content": sys.stdin.readline().strip()}]}
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
`

// threeCommands takes an empty repository with an agent to a passing gate.
func threeCommands(t *testing.T, binary string) {
	repo, model := githubtest.NewRepo(t), startFlightsModel(t)
	repo.Write("agent.py", bareAgent)
	runProgram(t, repo.Dir, nil, 0, binary, "init")
	wantText(t, "record", runProgram(t, repo.Dir, model.Env(), 0, binary, "record", "hello", "--input", "Hello"), "Where to?")
	runProgram(t, repo.Dir, nil, 0, binary, "run", "--json", "result.json")
	result, err := suiterun.ReadResult(filepath.Join(repo.Dir, "result.json"))
	noError(t, err)
	if got := outcomesOf(result); got != "hello same, pass" || model.Hits() != 1 {
		t.Errorf("got %q after %d requests to the model", got, model.Hits())
	}
	wantText(t, "the workflow", fileText(t, filepath.Join(repo.Dir, ".github/workflows/retake.yml")), "retake/retake@")
}

func TestAReleasedBinaryTakesARepositoryToAPassingGate(t *testing.T) {
	githubtest.Need(t, "goreleaser", "python3")
	source := sourceRepository(t)
	source.Git("remote", "add", "origin", githubtest.ServerURL+"/retake/retake.git")
	source.Git("tag", "v1.2.3")
	runProgram(t, source.Dir, nil, 0, "goreleaser", "check")

	config, targets := fileText(t, "../.goreleaser.yaml"), regexp.MustCompile(`targets: \[.*\]`)
	for _, system := range []string{"linux", "darwin", "windows"} {
		wantText(t, "the targets", targets.FindString(config), system+"_amd64", system+"_arm64")
	}
	// Each further target is a build of everything, so only this machine's is made.
	source.Write(".goreleaser.yaml", targets.ReplaceAllString(config, "targets: ["+runtime.GOOS+"_"+runtime.GOARCH+"]"))
	runProgram(t, source.Dir, goEnv(t), 0, "goreleaser", "release", "--snapshot", "--clean", "--timeout", "20m")

	// The action's own script fetches the archive, which ties its names to goreleaser's.
	dist := filepath.Join(source.Dir, "dist")
	var release struct{ Version string }
	noError(t, json.Unmarshal([]byte(fileText(t, filepath.Join(dist, "metadata.json"))), &release))
	tag := "v" + release.Version
	_, binary := install(t, "", 0, "ACTION_REF="+tag, "GITHUB_SERVER_URL="+serveRelease(t, tag, http.FileServer(http.Dir(dist))),
		"RUNNER_OS="+variables{"linux": "Linux", "darwin": "macOS", "windows": "Windows"}[runtime.GOOS],
		"RUNNER_ARCH="+variables{"amd64": "X64", "arm64": "ARM64"}[runtime.GOARCH])
	wantText(t, "the version", runProgram(t, "", nil, 0, binary, "version"), "retake v1.2.3")
	threeCommands(t, binary)
}

func TestABinaryFromACloneTakesARepositoryToAPassingGate(t *testing.T) {
	githubtest.Need(t, "python3")
	clone, bin := t.TempDir(), t.TempDir()
	runProgram(t, "", nil, 0, "git", "clone", "--quiet", sourceRepository(t).URL(), clone)
	// With the release's flags, so that the two share the build cache.
	runProgram(t, clone, append(goEnv(t), "GOBIN="+bin, "CGO_ENABLED=0"), 0, "go", "install", "-trimpath", "./action/cmd/retake")
	noError(t, os.RemoveAll(clone))
	threeCommands(t, filepath.Join(bin, "retake"))
}
