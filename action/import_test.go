package action

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/action/internal/status"
	"github.com/retake/retake/action/internal/term"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// An importedSuite is a folder into which one export has been imported, with its own instructions as the prompt.
type importedSuite struct {
	t            *testing.T
	dir          string
	trace        *trace.Trace
	instructions string
	environ      []string
}

// importSuite returns nil where the export is refused.
func importSuite(t *testing.T, export string, flags ...string) *importedSuite {
	s := &importedSuite{t: t, dir: t.TempDir()}
	s.write("retake.yaml", "version: 1\nagent: {prompt: prompt.md}\n")
	if code, _ := s.retake(append([]string{"import", export, "--name", "case"}, flags...)...); code != status.Pass {
		return nil
	}
	var err error
	if s.trace, err = trace.Read(filepath.Join(s.dir, "traces", "case.jsonl")); err != nil {
		t.Fatal(err)
	}
	for _, step := range s.trace.Steps { // those of the agent that makes the first call
		if step.Call != nil {
			break
		} else if m := step.Model; m != nil {
			p, _ := wire.Lookup(m.Protocol)
			s.instructions = p.Read(m.Request, nil).Instructions()
		}
	}
	s.write("prompt.md", s.instructions)
	return s
}

func (s *importedSuite) write(name, text string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o644); err != nil {
		s.t.Fatal(err)
	}
}

func (s *importedSuite) retake(args ...string) (code int, stdout string) {
	var out, notes bytes.Buffer
	cmd := exec.Command(retakeBinary(s.t), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, append([]string{}, s.environ...), &out, &notes
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	s.t.Logf("retake %s\n%s", strings.Join(args, " "), &notes)
	return cmd.ProcessState.ExitCode(), out.String()
}

func (s *importedSuite) expect(wantCode int, want string) {
	s.t.Helper()
	code, result := s.retake("run", "--json", "-")
	if got := gjson.Get(result, "cases.0"); code != wantCode || got.Get("outcome").Str != want {
		s.t.Errorf("exit %d, %s: %s; want exit %d, %s", code, got.Get("outcome"), got.Get("reason"), wantCode, want)
	}
}

// importExports finds the importer's own fixtures, and the real exports if they are at hand.
func importExports(t *testing.T, fixtures string, real ...string) []string {
	paths, _ := filepath.Glob(filepath.Join("..", "suite", "importer", "testdata", fixtures))
	if corpus := os.Getenv("RETAKE_CORPUS"); corpus == "" {
		t.Log("RETAKE_CORPUS is unset, so only the fixtures are tried")
	} else {
		for _, pattern := range real {
			found, _ := filepath.Glob(filepath.Join(corpus, pattern))
			if paths = append(paths, found...); found == nil {
				t.Fatalf("the corpus has no %s", pattern)
			}
		}
	}
	for i := range paths {
		paths[i], _ = filepath.Abs(paths[i])
	}
	return paths
}

func TestAnImportReplaysAsTheSameUnlessItLacksAResponse(t *testing.T) {
	for _, export := range importExports(t, "*.*", "cassettes/*/*.yaml", "exports/[^m]*/*") {
		name := filepath.Base(filepath.Dir(export)) + "/" + filepath.Base(export)
		t.Run(name, func(t *testing.T) {
			s := importSuite(t, export)
			if onlyFailures := slices.Contains([]string{"errors/anthropic-400.yaml", "errors/openai-404.yaml", "errors/openrouter-429.yaml"}, name); onlyFailures != (s == nil) {
				t.Fatalf("refused: %t", s == nil)
			} else if onlyFailures {
				return
			}
			if answers, _ := s.trace.Usage(); answers == 0 || slices.ContainsFunc(s.trace.Lacks, func(g trace.Gap) bool { return g.What == trace.LacksResult }) {
				s.expect(status.Undecided, "inconclusive")
			} else {
				s.expect(status.Pass, "same")
			}
		})
	}
}

func TestAnImportGatesAPromptChange(t *testing.T) {
	exports := slices.Concat(importExports(t, "langfuse-*", "exports/langfuse/openai-agents.json"), importExports(t, "otel-[ot][te]*", "exports/otel-genai/jaeger-adk-helm.json"))
	exports = slices.Concat(exports, importExports(t, "codex.jsonl"), importExports(t, "mlflow.json"), importExports(t, "inspect.json"))
	tools := filepath.Join(t.TempDir(), "tools.json") // for Codex, whose log holds none
	if err := os.WriteFile(tools, []byte(`[{"name":"tide","parameters":{"type":"object"}}]`), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, export := range exports {
		t.Run(filepath.Base(export), func(t *testing.T) {
			s := importSuite(t, export, "--tools", tools)
			if s == nil {
				t.Fatal("refused")
			}
			call := s.trace.Steps[1].Call
			s.write("retake.yaml", "version: 1\nagent: {prompt: prompt.md}\ncases:\n  - baseline: traces/case.jsonl\n")
			s.write("prompt.md", s.instructions+"\nBe kind.")
			s.expect(status.Undecided, "inconclusive")

			served := ""
			if name := s.trace.Steps[0].Model.Served; name != "" {
				served = " model " + name
			}
			script, err := mockmodel.Parse(`start instructions "Never use tools" -> say "I cannot tell."` + served + "\nstart -> call " + call.Tool + " " + string(call.Args) + served +
				"\n" + `-> say "Here you are."` + served)
			if err != nil {
				t.Fatal(err)
			}
			model := mockmodel.Start(script)
			defer model.Close()
			s.environ = model.Env()
			s.expect(status.Pass, "changed")
			s.write("prompt.md", s.instructions+"\nNever use tools.")
			s.expect(status.Fail, "regressed")
		})
	}
}

func TestAnInterruptEndsAnImportThatWaitsOnAPipe(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	in, out := io.Pipe()
	defer out.Close()
	go func() {
		_, _ = out.Write([]byte("["))
		cancel()
	}()
	var said bytes.Buffer
	a := &app{Console: &term.Console{Stdin: in, Stdout: &said, Stderr: &said, Getenv: func(string) string { return "" }}}
	if code := a.execute(ctx, []string{"import", "-", "--out", t.TempDir()}); code != status.Undecided {
		t.Errorf("exit %d: %s", code, &said)
	}
}

// An import has no file changes, so the calls of a shell must gate, although its proposed effect is "files".
func TestACodingAgentsLogGatesWithTheManifestThatImportProposes(t *testing.T) {
	log, err := os.ReadFile(importExports(t, "codex.jsonl")[0])
	if err != nil {
		t.Fatal(err)
	}
	files := &importedSuite{t: t, dir: t.TempDir()}
	files.write("rollout.jsonl", strings.ReplaceAll(string(log), `"tide"`, `"exec_command"`))
	files.write("tools.json", `[{"name":"exec_command","parameters":{"type":"object"}}]`)
	s := importSuite(t, filepath.Join(files.dir, "rollout.jsonl"), "--tools", filepath.Join(files.dir, "tools.json"))
	if s == nil {
		t.Fatal("refused")
	}
	script, err := mockmodel.Parse(`start -> say "I will not."`)
	if err != nil {
		t.Fatal(err)
	}
	model := mockmodel.Start(script)
	defer model.Close()
	s.environ = model.Env()
	s.expect(status.Pass, "same")
	s.write("prompt.md", s.instructions+"\nNever use tools.")
	s.expect(status.Fail, "regressed")
}
