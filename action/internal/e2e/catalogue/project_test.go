//go:build linux

package catalogue

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/action/internal/mockmodel"
)

const serviceToken = "catalogue-4f9a1c7e2b8d6035"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func build(t *testing.T) string {
	binary := filepath.Join(t.TempDir(), "retake")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "../../../cmd/retake")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return binary
}

// A project is an agent's repository, with its suite on the branch main.
type project struct {
	binary, dir string
	env         []string
	// writes counts those that reached the service.
	writes atomic.Int64
}

func newProject(t *testing.T, binary string, a agent) *project {
	p := &project{binary: binary, dir: t.TempDir()}
	model := mockmodel.Start(a.model)
	t.Cleanup(model.Close)
	p.env = append(model.Env(), "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir(),
		"OPENAI_API_KEY=test-key-of-openai", "ANTHROPIC_API_KEY=test-key-of-anthropic")
	check(t, os.CopyFS(p.dir, os.DirFS(filepath.Join("testdata", a.name))))
	manifest := "version: 1\n" + strings.Replace(a.manifest, "SELF", toJSON(must(os.Executable())), 1)
	check(t, os.WriteFile(filepath.Join(p.dir, "retake.yaml"), []byte(manifest), 0o644))
	p.must(t, p.dir, "git", "init", "-q", "-b", "main")
	p.commit(t, p.dir)
	if a.service != nil {
		p.serve(t, a)
	}
	for _, name := range slices.Sorted(maps.Keys(a.cases)) {
		args := []string{"record", name}
		for _, turn := range a.cases[name] {
			args = append(args, "--input", turn)
		}
		if a.logged != nil {
			args = []string{"import", p.log(t, a, name)}
		}
		p.must(t, p.dir, binary, args...)
	}
	p.commit(t, p.dir)
	t.Logf("the manifest:\n%s", must(os.ReadFile(filepath.Join(p.dir, "retake.yaml"))))
	return p
}

func (p *project) serve(t *testing.T, a agent) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.URL.Path != "/token" {
			p.writes.Add(1)
		}
		body, _ := io.ReadAll(r.Body)
		status, response := a.service(r, string(body))
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, response)
	}))
	t.Cleanup(server.Close)
	p.env = append(p.env, "SERVICE_URL="+server.URL, "SERVICE_TOKEN="+serviceToken)
}

// log plays a case without Retake, and returns a file that has it as Chat Completions messages.
func (p *project) log(t *testing.T, a agent, name string) string {
	instructions := string(must(os.ReadFile(filepath.Join(p.dir, "prompt.md"))))
	tools := json.RawMessage(must(os.ReadFile(filepath.Join(p.dir, "tools.json"))))
	request := &mockmodel.Request{
		Instructions: instructions,
		Tools:        slices.Collect(maps.Keys(a.logged)),
		Body:         must(json.Marshal(object{"tools": tools})),
	}
	messages := []object{{"role": "system", "content": instructions}}
	for _, turn := range a.cases[name] {
		request.Messages = append(request.Messages, mockmodel.Message{Role: "user", Text: turn})
		messages = append(messages, object{"role": "user", "content": turn})
		reply := a.model(request)
		for ; reply.Calls != nil; reply = a.model(request) {
			c := reply.Calls[0]
			id := fmt.Sprint("call_", len(messages))
			made := object{"id": id, "type": "function", "function": object{"name": c.Name, "arguments": c.Args}}
			request.Messages = append(request.Messages, mockmodel.Message{Role: "tool", Text: a.logged[c.Name], Call: c})
			messages = append(messages,
				object{"role": "assistant", "tool_calls": []object{made}},
				object{"role": "tool", "tool_call_id": id, "content": a.logged[c.Name]})
		}
		messages = append(messages, object{"role": "assistant", "content": reply.Text})
	}
	file := filepath.Join(t.TempDir(), name+".json")
	log := object{"model": a.name + "-1", "messages": messages, "tools": tools}
	check(t, os.WriteFile(file, must(json.Marshal(log)), 0o644))
	return file
}

func (p *project) run(t *testing.T, dir, program string, args ...string) (exit int, output string) {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = p.env
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), string(out)
}

func (p *project) must(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	if exit, output := p.run(t, dir, program, args...); exit != 0 {
		t.Fatalf("%s %q exited %d:\n%s", filepath.Base(program), args, exit, output)
	}
}

func (p *project) commit(t *testing.T, dir string) {
	p.must(t, dir, "git", "add", "-A")
	p.must(t, dir, "git", "-c", "user.name=dev", "-c", "user.email=dev@example.com", "commit", "-qm", "A change")
}

// branch returns a clone that has e committed on a branch.
func (p *project) branch(t *testing.T, e edit) string {
	dir := t.TempDir()
	p.must(t, dir, "git", "clone", "-q", p.dir, ".")
	p.must(t, dir, "git", "checkout", "-qb", "change")
	file := filepath.Join(dir, e.file)
	text := string(must(os.ReadFile(file)))
	switch {
	case e.old == "":
		text += e.new
	case strings.Contains(text, e.old):
		text = strings.ReplaceAll(text, e.old, e.new)
	default:
		t.Fatalf("%s lacks %q", e.file, e.old)
	}
	check(t, os.WriteFile(file, []byte(text), 0o644))
	p.commit(t, dir)
	return dir
}

// try gates c, as its author would: if the report asks for "retake fill", it
// does that once. It returns how the verdict is wrong, or "", and the report.
func (p *project) try(t *testing.T, c change) (fault, report string) {
	dir := p.branch(t, c.edit)
	result := filepath.Join(t.TempDir(), "result.json")
	gate := []string{"run", "--base", "main", "--json", result}
	writes := p.writes.Load()
	exit, report := p.run(t, dir, p.binary, gate...)
	if exit == 3 && strings.Contains(report, "retake fill") {
		fill := []string{"fill"}
		if strings.Contains(report, "--login") {
			fill = append(fill, "--login")
		}
		_, filled := p.run(t, dir, p.binary, fill...)
		exit, report = p.run(t, dir, p.binary, gate...)
		report = filled + report
		t.Log("after retake fill")
	}
	if p.writes.Load() != writes {
		t.Errorf("a write reached the service:\n%s", report)
	}
	data, _ := os.ReadFile(result)
	t.Logf("exit %d: %s", exit, gjson.GetBytes(data, `cases.#(outcome=="regressed").reason`).Str)
	right := map[label][]int{mustPass: {0}, mustFail: {1}, mustStop: {1, 3}}[c.label]
	switch {
	case !slices.Contains(right, exit):
		return fmt.Sprint("the run exits ", exit), report
	case c.label == mustPass && gjson.GetBytes(data, "cases.#(judged==false)").Exists():
		return "a case is not judged", report
	}
	return "", report
}
