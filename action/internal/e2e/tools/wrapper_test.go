//go:build linux

package tools

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

const saving = `
user Aside       -> say "Noted."
start user rows  -> call get_cursor {}
start user other -> call save {"sku":"K2"} call get_time {}
start            -> call save {"sku":"K1"} call get_time {}
after save       -> call refund {"sku":"K1"}
-> say {result}`

// eachLanguage runs a test with an agent whose wrapper "retake init" has written.
func eachLanguage(t *testing.T, test func(p *project)) {
	t.Parallel()
	for language, agent := range map[string]struct{ needs, argv []string }{
		"go":         {[]string{"true"}, []string{self(), "wrapped-agent"}},
		"python":     {[]string{"python3", "-V"}, []string{"python3", "wrapped_agent.py"}},
		"javascript": {[]string{"node", "-v"}, []string{"node", "wrapped-agent.cjs", "./retake.mjs"}},
		"typescript": {[]string{"node", "-e", "require.resolve('typescript')"}, []string{"node", "wrapped-agent.cjs", "./compiled.mjs"}},
	} {
		t.Run(language, func(t *testing.T) {
			p := newProject(t, saving, agent.argv...).sealed()
			p.needs(agent.needs...)
			p.env = append(p.env, "DATABASE="+p.shop.database)
			if p.contains(p.retake(0, nil, "init", "--wrapper", language), "Wrote retake"); language == "typescript" {
				p.write("compiled.mjs", string(must(p.command([]string{"node", "-p",
					`require("typescript").transpile(fs.readFileSync("retake.ts", "utf8"), {target: "es2022", module: "es2022"})`}).Output())))
			}
			test(p)
		})
	}
}

func TestWrappedFunctionsDoNotRunInAReplay(t *testing.T) {
	eachLanguage(t, func(p *project) {
		if out := p.record(); strings.Contains(out, "cannot be recorded") {
			p.Fatalf("a wrapped function's connection was warned about:\n%s", out)
		}
		if !slices.Equal(p.shop.heard(), []string{"database", "POST /orders"}) {
			p.Fatalf("the shop heard %q", p.shop.heard())
		}
		p.contains(p.read("traces/case.jsonl"), "7300000000000000001", "caught", "K1: sold out")

		// With no model, "same" means that every result and error was written as it was in the recording.
		r := p.replayWithoutServer(verdict.Same)
		p.quiet(r)
		r.Tools = slices.DeleteFunc(r.Tools, func(use verdict.ToolUse) bool { return use.Tool == "receipt" })
		p.accounts(r, "get_time: replayed x1", "refund: replayed x1", "save: replayed x1")
		p.replayWithoutServer(verdict.Same, "RETAKE_ISOLATION=off")

		p.contains(p.replayWithoutServer(verdict.Regressed, "SKU=K5").Reason, "save", "K5")
		r = p.replayWithoutServer(verdict.Regressed, append(p.model.Env(), "PROMPT= other")...)
		p.contains(r.terminal, "stand-in")
		p.contains(p.retake(3, p.model.Env(), "record", "rows", "--input", "rows"), "the result of get_cursor cannot be recorded")
	})
}

func TestAWrapperFailsClosedAndElseDoesNothing(t *testing.T) {
	eachLanguage(t, func(p *project) {
		argv := strings.Split(strings.Trim(strings.SplitN(p.read("retake.yaml"), "[", 2)[1], "\"]\n"), `", "`)
		out, err := p.command(append([]string{"/usr/bin/env"}, argv...), "RETAKE_GATEWAY=http://"+p.shop.database).CombinedOutput()
		if p.contains(string(out), "gateway does not answer"); err == nil || exists(p.path("started")) {
			p.Fatalf("the function ran without its gateway: %v\n%s", err, out)
		}
		out, _ = p.command(append([]string{"/usr/bin/env"}, argv...)).CombinedOutput()
		if !exists(p.path("started")) {
			p.Fatalf("the function did not run outside Retake:\n%s", out)
		}
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// withoutTraffic makes the case's trace what an import of spans or messages gives.
func (p *project) withoutTraffic() {
	whole := p.trace()
	bare, numbers := *whole, map[int]int{}
	bare.Source, bare.Traffic, bare.Steps = "messages", "", nil
	for _, step := range whole.Steps {
		if next := *step; (step.Model != nil || step.Call != nil) && !step.Wrapped {
			next.Parent = numbers[step.Parent]
			numbers[step.N] = bare.Add(next).N
		}
	}
	p.write("traces/case.jsonl", string(must(trace.Encode(&bare, nil))))
}

func TestAWrappedToolGetsTheResultOfAnImportedCall(t *testing.T) {
	eachLanguage(t, func(p *project) {
		p.model.Set(p.parse("user Aside -> say Noted.\nstart -> call save {\"sku\":\"K1\"}\n-> say Saved."))
		p.record()
		p.withoutTraffic()
		p.accounts(p.replayWithoutServer(verdict.Same), "save: replayed x1")
	})
}

func TestAnImportWithoutItsMCPServerSaysSo(t *testing.T) {
	p := newProject(t, ordering, goMCP(shimmed()...)...).unsealed()
	p.record()
	p.withoutTraffic()
	p.contains(p.replayWithoutServer(verdict.Inconclusive).Reason, "lacks the tools of the MCP server")
}

func TestFrameworksDecorateAWrappedFunction(t *testing.T) {
	p := newProject(t, "start -> call save {\"sku\":\"K1\"}\n-> say {result}", "python3", "framework_agent.py").unsealed()
	p.needs("python3", "-c", "from importlib.util import find_spec; assert all(map(find_spec, ['agents', 'langchain_core', 'pydantic_ai']))")
	p.env = append(p.env, "RETAKE_TIMEOUT=10m")
	p.retake(0, nil, "init", "--wrapper", "py")
	p.record()
	p.decisions("call save", "reply")
	p.accounts(p.replayWithoutServer(verdict.Same), "save: replayed x1")
}

func TestInitKeepsAWrapperAndNamesTheLanguages(t *testing.T) {
	p := newProject(t, "")
	p.write("retake.py", "mine")
	p.contains(p.retake(0, nil, "init", "--wrapper", "Python"), "Kept retake.py")
	p.contains(p.read("retake.py"), "mine")
	p.contains(p.retake(2, nil, "init", "--wrapper", "cobol"), `"cobol"`, "python, javascript, typescript, go")
}

func TestTheProtocolWorksFromAShell(t *testing.T) {
	const script = `"$0" agent true
post() { curl -s -d "$2" "$RETAKE_GATEWAY/wrapper/$1"; }
post call "$CALL" > reply
if grep -q run reply; then post return '{"run": 1, "result": [1, 2]}'; fi`
	p := newProject(t, "-> say Hello.", "sh", "-c", script, self()).unsealed()
	p.needs("curl", "--version")
	p.add("workspace: false") // the test reads what a replay wrote
	p.record(`CALL={"name":"save","arguments":{"sku":"K1","api_key":"canary-1"}}`)
	p.accounts(p.replay(verdict.Same, `CALL={"name":"save","arguments":{"api_key":"canary-2","sku":"K1"}}`), "save: replayed x1")
	p.contains(p.read("reply"), `"result":[1,2]`)
	p.contains(p.replay(verdict.Inconclusive, `CALL={"name":"save"}`).Reason, `an object of "arguments"`)
	p.hides("canary-")
}
