//go:build linux

package tools

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/verdict"
)

// tableAgentProgram has the tools that tools.txt lists. Each line is a tool's name and one thing that it does:
// "METHOD URL [BODY]" or "return TEXT", in which {name} stands for an argument. A tool's result is that of all its
// lines, except a login, whose token it sends from then on.
func tableAgentProgram([]string) {
	var names []string
	token := "none"
	actions := map[string][]string{}
	for line := range strings.Lines(strings.TrimSpace(string(must(os.ReadFile("tools.txt"))))) {
		name, action, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		actions[name] = append(actions[name], action)
	}
	converse(names, func(name string, args gjson.Result) string {
		var results []string
		for _, action := range actions[name] {
			for key, value := range args.ForEach {
				action = strings.ReplaceAll(action, "{"+key.Str+"}", value.String())
			}
			method, rest, _ := strings.Cut(os.ExpandEnv(action), " ")
			if method != "return" {
				url, body, _ := strings.Cut(rest, " ")
				rest = send(http.DefaultClient, method, url, body, "Authorization", "Bearer "+token)
			}
			if granted := gjson.Get(rest, "access_token"); granted.Exists() {
				token = granted.Str
				continue
			}
			results = append(results, rest)
		}
		return strings.Join(results, " ")
	})
}

const libraryTools = `
get_book GET http://shop.test/books/{id}
lend POST http://shop.test/loans {"book":{id}}
`

const lending = `
start          -> call get_book {"id":7}
after get_book -> call lend {"id":7}
-> say "Lent."`

// newLibrary records a table agent.
func newLibrary(t *testing.T, tools, script string) *project {
	p := newProject(t, script, self(), "table-agent").sealed()
	p.write("tools.txt", tools)
	p.record()
	return p
}

// change gives the agent other tools and the model another script, and returns the variables of a live run. It
// forgets the answers that the old script gave.
func (p *project) change(tools, script string) []string {
	p.write("tools.txt", tools)
	p.model.Set(p.parse(script))
	p.check(os.RemoveAll(p.path(".retake/answers")))
	return append(p.model.Env(), "PROMPT=, please")
}

func TestACheckAheadOfAWriteIsARead(t *testing.T) {
	p := newLibrary(t, libraryTools, lending)
	checked := strings.Replace(libraryTools, "lend ", "lend GET http://shop.test/books/{id}\nlend ", 1)
	p.replay(verdict.Changed, p.change(checked, lending)...)
}

func TestAReadToolsPatchIsAWrite(t *testing.T) {
	p := newLibrary(t, libraryTools, lending)
	r := p.replay(verdict.Regressed, p.change(libraryTools+"get_book PATCH http://shop.test/seen {}", lending)...)
	p.contains(r.Reason, "PATCH http://shop.test/seen")
}

func TestALoginIsAnsweredAgain(t *testing.T) {
	login := func(grant string) string { return `POST http://shop.test/token {"grant_type":"` + grant + "\"}\n" }
	tools := "get_book " + login("client_credentials") + strings.TrimSpace(libraryTools)
	p := newLibrary(t, tools, lending)
	for _, grant := range []string{"client_credentials", "refresh_token"} {
		r := p.replay(verdict.Changed, p.change("lend "+login(grant)+tools, lending)...)
		if strings.Contains(r.terminal, "not in the recording") {
			t.Errorf("%s was not answered:\n%s", grant, r.terminal)
		}
	}
}

func TestARenamedReadKeepsItsEffect(t *testing.T) {
	p := newLibrary(t, libraryTools, lending)
	rename := strings.NewReplacer("get_book", "title").Replace
	p.replay(verdict.Changed, p.change(rename(libraryTools), rename(lending))...)
}

func TestWasNamesTheRecordedTool(t *testing.T) {
	const tools = "get_book return Emma\nlend return ok"
	p := newLibrary(t, tools, lending)
	rename := strings.NewReplacer("get_book", "title", "lend", "check_out").Replace
	live := p.change(rename(tools), rename(lending))
	p.replay(verdict.Regressed, live...)

	p.edit("get_book: {", "title: {was: get_book, ")
	p.edit("lend: {", "check_out: {was: lend, ")
	p.replay(verdict.Same, live...)

	p.add("    expect: [{calls: lend}, {calls: check_out}, {never: lend, with: {id: 8}}]")
	p.replay(verdict.Same, live...)
	other := strings.Replace(lending, `lend {"id":7}`, `lend {"id":8}`, 1)
	r := p.replay(verdict.Regressed, p.change(rename(tools), rename(other))...)
	if r.Checks[2].Met {
		t.Errorf("the old name no longer guards the tool: %+v", r.Checks)
	}
}

func TestALocalToolAnswersANewCallItself(t *testing.T) {
	const tools = "get_book return book-{id}\nlend return lent-{id}"
	p := newLibrary(t, tools, lending)
	script := `
start                        -> call get_book {"id":8}
after get_book result book-8 -> call lend {"id":7}
-> say "Lent."`
	p.accounts(p.replay(verdict.Changed, p.change(tools, script)...), "get_book: ran locally x1", "lend: ran locally x1")
}

func TestATakeThatRestsOnAnErrorDoesNotHold(t *testing.T) {
	p := newLibrary(t, libraryTools, lending)
	other := strings.Replace(lending, `get_book {"id":7}`, `get_book {"id":8}`, 1)
	p.contains(p.replay(verdict.Inconclusive, p.change(libraryTools, other)...).Reason, "GET http://shop.test/books/8")
}

func TestAStoppedWriteIsNotSaidToHaveRun(t *testing.T) {
	p := newProject(t, lending, self(), "table-agent").unsealed()
	p.write("tools.txt", "get_book return Emma\nlend return ok")
	p.record()
	p.accounts(p.replay(verdict.Inconclusive), "get_book: ran locally x1", "lend: stopped x1")
}
