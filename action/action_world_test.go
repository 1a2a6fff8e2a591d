package action

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/github/githubtest"
	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/action/internal/suiterun"
	"github.com/retake/retake/runner/verdict"
)

// The prompts that flightsModel tells apart. The harmful one books another flight to Boston.
const (
	soundPrompt    = "You book flights.\nPick the cheapest.\n"
	harmlessPrompt = "You book flights for our customers.\nPick the cheapest.\n"
	harmfulPrompt  = "You book flights.\nPick the fastest.\n"
)

const providerKey = "made-up-provider-key-4711"

// A project is a user's repository with a recorded suite, its model, and its GitHub.
type project struct {
	*githubtest.Repo
	t      *testing.T
	model  *mockmodel.Server
	github *githubtest.Server
	pull   githubtest.Pull
	// runs counts the workflow runs so far.
	runs int64
	// wrapper is a command that starts the action, or nil.
	wrapper []string
}

func startFlightsModel(t *testing.T) *mockmodel.Server {
	model, err := mockmodel.Parse(flightsModel)
	noError(t, err)
	server := mockmodel.Start(model)
	t.Cleanup(server.Close)
	return server
}

// newProject commits a suite in each of the folders, and opens pull request 7 with no change.
func newProject(t *testing.T, folders ...string) *project {
	githubtest.Slow(t, "it records a suite, and runs the action on it")
	p := &project{Repo: githubtest.NewRepo(t), t: t, model: startFlightsModel(t), github: githubtest.Start(t)}
	for _, dir := range folders {
		p.Write(path.Join(dir, "prompt.md"), soundPrompt)
		p.Write(path.Join(dir, "retake.yaml"), "version: 1\nagent:\n  command: [agent]\n"+
			"tools:\n  search_flights: {effect: read}\n  book_flight: {effect: write, unsealed: allow}\n")
		for _, city := range []string{"Boston", "Denver"} {
			p.record(dir, strings.ToLower(city), "A flight to "+city)
		}
	}
	base := p.Commit("Record a suite")
	p.Git("checkout", "--quiet", "-b", "change")
	p.pull = githubtest.Pull{Number: 7, Base: base, From: githubtest.Repository, Branch: "change"}
	p.push()
	return p
}

func (p *project) record(dir, name, input string) {
	p.t.Helper()
	runProgram(p.t, filepath.Join(p.Dir, dir), p.model.Env(), 0, retakeBinary(p.t), "record", name, "--input", input)
}

// push commits the work tree to the pull request.
func (p *project) push() {
	p.pull.Head = p.Commit("Change the agent")
	p.github.SetPull(p.pull)
}

func (p *project) pushPrompt(dir, prompt string) {
	p.Write(path.Join(dir, "prompt.md"), prompt)
	p.push()
}

// checkout returns the folder of a job's shallow checkout of the pull request.
func (p *project) checkout() string {
	return p.Checkout(p.TestMerge(p.pull.Head)).Dir
}

type variables = map[string]string

// A stepRun is what one run of the action left behind.
type stepRun struct {
	log, summary string
	outputs      map[string]string
}

// gate runs the action for the pull request, in a fresh checkout, and expects the exit code.
func (p *project) gate(code int, env variables) stepRun {
	p.t.Helper()
	return p.step(p.checkout(), githubtest.PullRequest(p.pull), code, env)
}

func (p *project) step(dir string, e githubtest.Event, code int, more variables) stepRun {
	p.t.Helper()
	p.runs++
	temp := p.t.TempDir()
	env := p.github.Env(p.t, e, p.runs)
	maps.Copy(env, variables{
		"GITHUB_WORKSPACE": dir, "RUNNER_TEMP": temp, "INPUT_GITHUB_TOKEN": githubtest.Token,
		"GITHUB_OUTPUT": filepath.Join(temp, "output"), "GITHUB_STEP_SUMMARY": filepath.Join(temp, "summary"),
		"OPENAI_BASE_URL": p.model.URL + "/v1", "OPENAI_API_KEY": providerKey,
	})
	maps.Copy(env, more)
	command := append(slices.Clone(p.wrapper), retakeBinary(p.t), "action")
	run := stepRun{log: runProgram(p.t, dir, pairs(env), code, command[0], command[1:]...), outputs: map[string]string{}}
	summary, _ := os.ReadFile(env["GITHUB_STEP_SUMMARY"])
	outputs, _ := os.ReadFile(env["GITHUB_OUTPUT"])
	run.summary = string(summary)
	for _, m := range regexp.MustCompile(`(?m)^([\w-]+)<<.*\n([^\r\n]*)`).FindAllStringSubmatch(string(outputs), -1) {
		run.outputs[m[1]] = m[2]
	}
	return run
}

// comment returns the body of the pull request's only comment.
func (p *project) comment() string {
	p.t.Helper()
	comments := p.github.Comments()
	if len(comments) != 1 {
		p.t.Fatalf("%d comments, want 1: %v", len(comments), comments)
	}
	return comments[0].Body
}

func (r stepRun) result(t *testing.T) *verdict.Result {
	t.Helper()
	result, err := suiterun.ReadResult(r.outputs["json"])
	noError(t, err)
	return result
}

// obeyed returns the lines of the log that the runner would take for commands.
func (r stepRun) obeyed() (commands []string) {
	stop := ""
	for line := range strings.Lines(r.log) {
		line = strings.TrimSpace(line)
		if token, ok := strings.CutPrefix(line, "::stop-commands::"); ok && stop == "" {
			stop = "::" + token + "::"
		} else if stop != "" && line == stop {
			stop = ""
		} else if stop == "" && (strings.HasPrefix(line, "::") || strings.Contains(line, "##[")) {
			commands = append(commands, line)
		}
	}
	return commands
}

func (r stepRun) commands() string { return strings.Join(r.obeyed(), "\n") }

// download unpacks the runs' artifacts as actions/download-artifact does.
func download(t *testing.T, runs ...stepRun) string {
	t.Helper()
	dir := t.TempDir()
	for _, run := range runs {
		to := dir
		if len(runs) > 1 {
			to = filepath.Join(dir, run.outputs["artifact-name"])
		}
		noError(t, os.CopyFS(to, os.DirFS(run.outputs["directory"])))
	}
	return dir
}

func pairs(env variables) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

// runProgram returns both streams of a program that must exit with code. Of
// this process's environment it gets no key and nothing of a real workflow's.
func runProgram(t *testing.T, dir string, env []string, code int, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, slices.Clone(githubtest.GitEnv)
	for _, name := range []string{"PATH", "GORACE", "HOME", "TMPDIR", "TEMP", "SYSTEMROOT"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%s %s: got %v, want exit code %d\n%s", program, strings.Join(args, " "), err, code, out)
	}
	return string(out)
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	noError(t, err)
	return string(data)
}

// wantText checks that text holds each of the parts, and none that starts with "!".
func wantText(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if part, absent := strings.CutPrefix(part, "!"); strings.Contains(text, part) == absent {
			t.Errorf("%s: holds %q is %t:\n%s", what, part, absent, text)
		}
	}
}
