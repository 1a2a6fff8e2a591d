//go:build linux

package tools

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/runner/verdict"
)

// withRules calls get_rules before it lends, and gives up if that fails.
const withRules = `
start                                          -> call get_book {"id":7}
after get_book                                 -> call get_rules {}
after get_rules result "not in the recording"  -> say "I cannot look that up."
after get_rules                                -> call lend {"id":7}
-> say "Lent."`

// fill runs "retake fill", and checks its exit code and all that the shop heard.
func (p *project) fill(code int, env []string, args string, heard ...string) string {
	p.Helper()
	before := len(p.shop.heard())
	out := p.retake(code, env, strings.Fields("fill "+args)...)
	if got := p.shop.heard()[before:]; !slices.Equal(got, heard) {
		p.Fatalf("the shop heard %q, want %q\n%s", got, heard, out)
	}
	return out
}

// newRulesLibrary records a library whose tool get_rules does the given things, and then makes the model call it.
func newRulesLibrary(t *testing.T, actions ...string) (p *project, live []string) {
	tools := libraryTools + "get_rules " + strings.Join(actions, "\nget_rules ")
	p = newLibrary(t, tools, lending)
	return p, p.change(tools, withRules)
}

func TestFillAddsTheReadThatARunLacked(t *testing.T) {
	p, live := newRulesLibrary(t, "GET http://shop.test/rules?api_key=$RULES_KEY", "GET $LOCAL/hours")
	p.env = append(p.env, "RULES_KEY=canary-Zk81Lq0Pw7Xr")
	recorded := p.read("traces/case.jsonl")
	p.contains(p.retake(2, live, "fill"), "has no last run")
	p.contains(p.replay(verdict.Inconclusive, live...).Next, `"retake fill case"`)

	p.contains(p.fill(0, live, "", "GET /rules", "GET /hours"), `case lacked: GET http://shop.test/rules {"`, "Added 2 reads to 1 case")
	ownSteps, _, _ := strings.Cut(recorded, `{"type":"end"`)
	p.contains(p.read("traces/case.jsonl"), ownSteps)
	p.replay(verdict.Changed, "PROMPT=, please") // fill has saved the model's answers
	p.quiet(p.replay(verdict.Same))
	p.contains(p.fill(0, live, ""), "Nothing to fill")
	p.hides("canary-")
}

func TestFillLetsNoWriteThrough(t *testing.T) {
	for method, want := range map[string][]string{
		// What follows a write is not let through either.
		"PUT": {"GET /rules"}, "PATCH": {"GET /rules"}, "DELETE": {"GET /rules"},
		// A read tool's POST counts as a read, but no rule says that it is one.
		"POST": {"GET /rules", "GET /hours"},
	} {
		t.Run(method, func(t *testing.T) {
			p, live := newRulesLibrary(t,
				"GET http://shop.test/rules", method+" http://shop.test/seen {}", "GET http://shop.test/hours")
			before := len(p.shop.heard())
			_ = p.command([]string{bin + "/retake", "fill", "case"}, live...).Run()
			if got := p.shop.heard()[before:]; !slices.Equal(got, want) {
				t.Errorf("the shop heard %q, want %q", got, want)
			}
		})
	}
}

func TestFillDoesNotSendADisguisedWrite(t *testing.T) {
	p, live := newRulesLibrary(t, "GET http://shop.test/rules?_method=DELETE")
	p.fill(3, live, "case")
}

func TestFillSendsAPostThatARuleNamesAsARead(t *testing.T) {
	p, live := newRulesLibrary(t, `POST http://shop.test/search {"for":"rules"}`)
	rule := regexp.MustCompile(`services "(.*?)"`).FindStringSubmatch(p.replay(verdict.Inconclusive, live...).Next)[1]
	p.fill(3, live, "")
	p.add("services:\n  " + rule)
	p.fill(0, live, "", "POST /search")
	p.replay(verdict.Changed, live...)
}

func TestFillKeepsNoPassingFailure(t *testing.T) {
	p, live := newRulesLibrary(t, "GET http://shop.test/status/$STATUS")
	p.shop.HandleFunc("/status/{code}", func(w http.ResponseWriter, r *http.Request) {
		var code int
		_, _ = fmt.Sscan(strings.TrimPrefix(r.URL.Path, "/status/"), &code)
		w.WriteHeader(code)
	})
	recorded := p.read("traces/case.jsonl")
	for _, status := range []string{"401", "403", "429", "503"} {
		p.contains(p.fill(3, append(live, "STATUS="+status), "case", "GET /status/"+status), "got HTTP "+status)
	}
	if p.read("traces/case.jsonl") != recorded {
		t.Error("the trace has changed")
	}
	p.fill(0, append(live, "STATUS=404"), "case", "GET /status/404")
}

func TestFillLogsInOnlyWhenTold(t *testing.T) {
	const login = `POST http://shop.test/token {"grant_type":"client_credentials"}`
	tools := "get_book " + login + libraryTools + "get_rules GET http://shop.test/rules"
	p := newProject(t, lending, self(), "table-agent").sealed()
	p.shop.HandleFunc("/token", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"access_token":"canary-token-77"}`)
	})
	p.shop.HandleFunc("/rules", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer canary-token-77" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "two weeks")
	})
	p.write("tools.txt", tools)
	p.record()
	live := p.change(tools, withRules)
	p.contains(p.fill(3, live, "case", "GET /rules"), "--login")
	p.fill(0, live, "case --login", "POST /token", "GET /rules")
	p.replay(verdict.Changed, live...)
	p.hides("canary-token")
}

func TestFillPassesOverAFailureThatIsNotNamed(t *testing.T) {
	p, live := newRulesLibrary(t, "GET http://shop.test/rules")
	p.edit("- baseline:", "- expect: [{calls: get_rules}, {calls: lend}]\n    failure:")
	p.replay(verdict.Inconclusive, live...)
	p.contains(p.fill(0, live, ""), "Passing over case")
	p.fill(0, live, "case", "GET /rules")
	p.replay(verdict.Fixed, live...)
}

func TestAPromptGetsAStubToPaste(t *testing.T) {
	p, live := newRulesLibrary(t, "GET http://shop.test/rules")
	p.model.Set(p.parse(strings.Replace(withRules, "get_rules {}", `get_rules {"$filter":"a: \"b\" #c","n":[1]}`, 1)))
	p.write("prompt.md", "Mind the rules.")
	p.edit(regexp.MustCompile(`command: .*`).FindString(p.read("retake.yaml")), "prompt: prompt.md")
	_, stub, _ := strings.Cut(p.replay(verdict.Inconclusive, live...).Next, "RESULT: ")
	p.contains(p.fill(2, live, ""), "paste the stub")
	p.add("    " + strings.Replace(stub, "RESULT", "two weeks", 1))
	p.replay(verdict.Changed, live...)
}

func TestFillAsksAnMCPServerOnlyForItsReads(t *testing.T) {
	eachTransport(t, ordering, func(p *project) {
		p.record()
		live := append(p.model.Env(), "PROMPT= more")
		p.contains(p.replayWithoutServer(verdict.Inconclusive, live...).Next, `"retake fill case"`)
		orders := func() int { return strings.Count(strings.Join(p.shop.heard(), "\n"), "POST /orders") }
		before := orders()
		p.contains(p.retake(0, live, "fill"), `added stock {"sku":"K9"}`, "Added 1 read")
		if orders() != before {
			p.Error("the server took an order")
		}
		p.contains(p.read("traces/case.jsonl"), "7 of K9")
		p.replayWithoutServer(verdict.Changed, live...)
		p.replayWithoutServer(verdict.Same)
	})
}
