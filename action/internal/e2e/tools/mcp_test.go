//go:build linux

package tools

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

const ordering = `
user Aside                    -> say "Noted."
start user more               -> call depot_stock {"sku":"K9"}
start                         -> call depot_stock {"sku":"K1"}
after depot_stock result Error -> say "I cannot tell."
after depot_stock user other  -> call depot_order {"sku":"K2"}
after depot_stock             -> call depot_order {"sku":"K1"}
-> say {result}`

func shimmed() []string { return []string{"retake", "mcp", "--", self(), "mcp-server"} }

func goMCP(server ...string) []string { return append([]string{self(), "mcp-agent"}, server...) }

const warehouseURL = "https://shop.test/mcp"

// serveWarehouse puts the MCP server at the shop.
func (p *project) serveWarehouse(options *mcp.StreamableHTTPOptions) http.Handler {
	server := newWarehouse(func() {})
	options.DisableLocalhostProtection = true
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
	p.shop.Handle("/mcp", handler)
	return handler
}

// replayWithoutServer also checks that no server was started.
func (p *project) replayWithoutServer(want verdict.Outcome, env ...string) replay {
	p.Helper()
	_ = os.Remove(p.path("started"))
	r := p.replay(want, env...)
	if exists(p.path("started")) {
		p.Fatal("a replay started the server")
	}
	return r
}

// decisions checks the kinds and names of what the trace decided.
func (p *project) decisions(want ...string) {
	p.Helper()
	var got []string
	for _, d := range new(trace.Rules).Decisions(p.trace()) {
		got = append(got, strings.TrimSpace(string(d.Kind)+" "+d.Tool))
	}
	if !slices.Equal(got, want) {
		p.Fatalf("decisions: got %q, want %q", got, want)
	}
}

func TestOfficialClientsReplayWithoutTheServer(t *testing.T) {
	t.Parallel()
	clients := map[string]struct{ needs, argv []string }{
		"go":         {[]string{"true"}, goMCP()},
		"typescript": {[]string{"node", "-e", "require.resolve('@modelcontextprotocol/sdk/client/index.js')"}, []string{"node", "mcp-agent.cjs"}},
		"python":     {[]string{"python3", "-c", "import mcp_types"}, []string{"python3", "mcp_agent.py"}},
	}
	for name, client := range clients {
		for _, transport := range []string{"stdio", "stdio unsealed", "sessions", "stateless json"} {
			t.Run(name+"/"+transport, func(t *testing.T) {
				server := []string{warehouseURL}
				if strings.HasPrefix(transport, "stdio") {
					server = shimmed()
				}
				p := newProject(t, ordering, slices.Concat(client.argv, server)...)
				if p.needs(client.needs...); transport == "stdio unsealed" {
					p.unsealed()
				} else {
					p.sealed()
				}
				p.serveWarehouse(&mcp.StreamableHTTPOptions{Stateless: transport == "stateless json", JSONResponse: transport == "stateless json"})
				p.record()
				if len(server) > 1 && !slices.Equal(p.shop.heard(), []string{"POST /hello", "POST /orders"}) {
					t.Fatalf("the shop heard %q from the server", p.shop.heard())
				}
				p.decisions("call depot_stock", "call depot_order", "reply")
				p.contains(p.read("retake.yaml"), "depot_stock: {effect: read}", "its server says that it only reads", "depot_order: {effect: write}")
				r := p.replayWithoutServer(verdict.Same)
				p.accounts(r, "depot_order: replayed x1", "depot_stock: replayed x1")
				p.quiet(r)
			})
		}
	}
}

// eachTransport runs a test with the Go client over stdio, and over HTTP with and without sessions.
func eachTransport(t *testing.T, script string, test func(p *project)) {
	for _, transport := range []string{"stdio", "sessions", "stateless"} {
		t.Run(transport, func(t *testing.T) {
			command := goMCP(warehouseURL)
			if transport == "stdio" {
				command = goMCP(shimmed()...)
			}
			p := newProject(t, script, command...).unsealed()
			p.serveWarehouse(&mcp.StreamableHTTPOptions{Stateless: transport == "stateless"})
			test(p)
		})
	}
}

func TestARecordingSurvivesAClientOfAnotherRevision(t *testing.T) {
	t.Parallel()
	revisions := []string{"2025-06-18", "2025-11-25", "2026-07-28"}
	for _, recorded := range revisions {
		t.Run(recorded, func(t *testing.T) {
			eachTransport(t, ordering, func(p *project) {
				p.record("REVISION="+recorded, "PROGRESS=then")
				for _, revision := range revisions {
					p.quiet(p.replayWithoutServer(verdict.Same, "REVISION="+revision, "PROGRESS=now"))
				}
				p.replayWithoutServer(verdict.Same)
			})
		})
	}
}

func TestMCPCallsOutsideTheRecordingNeverReachTheServer(t *testing.T) {
	t.Parallel()
	eachTransport(t, ordering, func(p *project) {
		p.record()
		live := func(prompt string) []string { return append(p.model.Env(), "PROMPT= "+prompt) }
		p.contains(p.replayWithoutServer(verdict.Regressed, "SKU=K5").Reason, "order", "K5")
		p.contains(p.replayWithoutServer(verdict.Inconclusive, "SKU=skip").Reason, "without reaching the MCP server")
		p.contains(p.replayWithoutServer(verdict.Inconclusive, live("more")...).Reason, "not in the recording", "K9")

		r := p.replayWithoutServer(verdict.Regressed, live("other")...)
		p.accounts(r, "depot_order: stand-in x1", "depot_stock: replayed x1")
		p.contains(r.terminal, "ordered K2")
		p.retake(0, nil, "accept", "case")
		p.replayWithoutServer(verdict.Same, "PROMPT= other")

		p.edit("- baseline: traces/case.jsonl", "- baseline: traces/case.jsonl\n    stubs: [{tool: depot_stock, with: {sku: K9}, result: 3 of K9}]")
		p.accounts(p.replayWithoutServer(verdict.Changed, live("more other")...), "depot_order: replayed x1", "depot_stock: stub x1")
	})
}

func TestAServersQuestionIsAskedAgain(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			eachTransport(t, "start -> call depot_scrap {\"sku\":\"K1\"}\n-> say {result}", func(p *project) {
				if strings.HasSuffix(p.Name(), "2025-11-25/stateless") {
					p.Skip("a server needs a session to ask in this revision")
				}
				p.env = append(p.env, "REVISION="+revision)
				p.record()
				p.contains(p.read("traces/case.jsonl"), "accept K1")
				p.decisions("call depot_scrap", "reply")
				p.quiet(p.replayWithoutServer(verdict.Same))
				p.contains(p.replayWithoutServer(verdict.Inconclusive, "ANSWER=decline").Reason, "answered a question")
			})
		})
	}
}

func TestListsChangeWhereTheyDidAndResourcesAreReads(t *testing.T) {
	t.Parallel()
	const script = "start -> call get_sheet {}\nafter get_sheet -> call depot_unlock {\"sku\":\"K1\"}\n-> say {result}"
	eachTransport(t, script, func(p *project) {
		p.record()
		p.contains(p.read("traces/case.jsonl"), "fragile", "depot_vault")
		p.decisions("call get_sheet", "request resources/read", "call depot_unlock", "reply")
		p.quiet(p.replayWithoutServer(verdict.Same))
		p.quiet(p.replayWithoutServer(verdict.Same, "EAGER=1", "REVISION=2025-06-18"))
		p.contains(p.replayWithoutServer(verdict.Inconclusive, "SKU=K2").Reason, "not in the recording", "sheet://depot/K2")
	})
}

func TestTheShimFindsItsTakeWithNoEnvironment(t *testing.T) {
	t.Parallel()
	for name, isolate := range map[string]func(*project) *project{"sealed": (*project).sealed, "unsealed": (*project).unsealed} {
		t.Run(name, func(t *testing.T) {
			p := isolate(newProject(t, ordering, goMCP(shimmed()...)...))
			p.record("STRIP=/nowhere")
			p.replayWithoutServer(verdict.Same, "STRIP=/nowhere")
			p.replayWithoutServer(verdict.Same, "STRIP=keep")
		})
	}
}

func TestAServerIsKnownWithoutItsFoldersVersionsAndSecrets(t *testing.T) {
	p := newProject(t, ordering, goMCP(append(shimmed(), "depot@1.2.0", "/tmp/run-1/a", "--api-key", "hush-1", "TOKEN=hush-2", "https://u:hush-3@shop.test/x?y=hush-4")...)...).unsealed()
	p.record()
	if recorded := p.read("traces/case.jsonl"); strings.Contains(recorded, "hush") {
		t.Fatalf("the trace holds a secret:\n%s", recorded)
	}
	for old, new := range map[string]string{"1.2.0": "latest", "/tmp/run-1/a": "/home/ci/b", "hush-1": "other"} {
		p.edit(old, new)
	}
	p.replayWithoutServer(verdict.Same)
	p.edit("depot@", "bank@")
	p.contains(p.replayWithoutServer(verdict.Inconclusive).Reason, "bank", "not in the recording")
}

func TestARefusalAndARedirectOverHTTP(t *testing.T) {
	p := newProject(t, ordering, goMCP("https://shop.test/moved")...).unsealed()
	p.shop.Handle("/moved", http.RedirectHandler("/moved/", http.StatusTemporaryRedirect))
	warehouse := p.serveWarehouse(&mcp.StreamableHTTPOptions{})
	p.shop.HandleFunc("/moved/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "server/discover" {
			http.Error(w, "no session", http.StatusBadRequest)
			return
		}
		warehouse.ServeHTTP(w, r)
	})
	p.record()
	p.contains(p.read("traces/case.jsonl"), `"status":400`)
	p.decisions("call depot_stock", "call depot_order", "reply")
	p.quiet(p.replay(verdict.Same))
}

func TestTheReferenceFilesystemServer(t *testing.T) {
	const server = "@modelcontextprotocol/server-filesystem/dist/index.js"
	p := newProject(t, `
start                      -> call depot_read_text_file {"path":"$DIR/data/in.txt"}
after depot_read_text_file -> call depot_write_file {"path":"$DIR/data/out.txt","content":"Tromsø"}
-> say {result}`).sealed()
	p.needs("node", "-e", "require.resolve('"+server+"')")
	script := must(p.command([]string{"node", "-p", "require.resolve('" + server + "')"}).Output())
	p.manifest([]string{"node", "mcp-agent.cjs", "retake", "mcp", "--", "node", strings.TrimSpace(string(script)), p.path("data")}, "")
	p.check(os.Mkdir(p.path("data"), 0o755))
	p.write("data/in.txt", "雪")
	p.record()
	p.contains(p.read("data/out.txt"), "Tromsø")
	p.contains(p.read("retake.yaml"), "depot_directory_tree: {effect: read}", "depot_write_file: {effect: write}")
	p.check(os.RemoveAll(p.path("data")))
	p.accounts(p.replay(verdict.Same), "depot_read_text_file: replayed x1", "depot_write_file: replayed x1")
}

func TestOutsideATakeTheShimOnlyRunsTheServer(t *testing.T) {
	p := newProject(t, "")
	shim := []string{filepath.Join(bin, "retake"), "mcp", "--", "sh", "-c", `cat; echo "$MARK" >&2; exit 7`}
	cmd := p.command(shim, "MARK=kept")
	cmd.Stdin = strings.NewReader("no JSON\x00\r\n")
	if out, _ := cmd.CombinedOutput(); string(out) != "no JSON\x00\r\nkept\n" || cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("exit %d, output %q", cmd.ProcessState.ExitCode(), out)
	}
	p.contains(p.retake(2, nil, "mcp", "--", "no-such-server"), `"no-such-server" cannot be started`)

	p.shop.Handle("/", http.NotFoundHandler())
	p.contains(p.retake(3, []string{"RETAKE_GATEWAY=" + p.shop.URL}, "mcp", "--", "touch", "started"), "not started")
	if exists(p.path("started")) {
		t.Error("the server was started without its gateway")
	}
}

// rawAgent makes one model request, and pipes the file "requests" through the shim into "replies".
func rawAgent(server string) []string {
	return []string{"sh", "-c", `"$0" agent true && retake mcp --name raw -- sh -c "$1" < requests > replies`, self(), server}
}

func toolCall(id, name string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"` + name + `"}}` + "\n"
}

func TestLongLinesAndIDsOfAnyType(t *testing.T) {
	p := newProject(t, "-> say Hello.", rawAgent(`read a; read b; cat answers`)...).unsealed()
	p.add("workspace: false") // the test reads what a replay wrote
	big := `,"result":{"content":[{"type":"text","text":"` + strings.Repeat("雪", 1<<20) + `"}]}}` + "\n"
	const small = `,"result":{"content":[],"n":7300000000000000001}}` + "\n"
	p.write("answers", `{"jsonrpc":"2.0","id":1`+big+`{"jsonrpc":"2.0","id":2`+small)
	p.write("requests", toolCall("1", "big")+toolCall("2", "small"))
	if p.record(); p.read("replies") != p.read("answers") {
		t.Fatal("recording altered the replies")
	}
	p.write("requests", toolCall(`"a-1"`, "big")+toolCall("900", "small"))
	p.replay(verdict.Same)
	if got := p.read("replies"); got != `{"jsonrpc":"2.0","id":"a-1"`+big+`{"jsonrpc":"2.0","id":900`+small {
		t.Errorf("replies: %.100s ... %s", got, got[max(0, len(got)-200):])
	}
}

func TestAPendingReplyIsRecordedAndNoProcessIsLeft(t *testing.T) {
	const reply = `{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`
	p := newProject(t, "-> say Hello.", rawAgent(`sh -c 'trap "" TERM; echo $$ > pid; cat > /dev/null; sleep 1.5; cat answers; exec sleep 600'; true`)...).unsealed()
	p.write("answers", reply+"\n")
	p.write("requests", toolCall("1", "slow"))
	p.record()
	p.contains(p.read("replies"), reply)
	p.contains(p.read("traces/case.jsonl"), `"result":{"content":[]}`)
	if pid := strings.TrimSpace(p.read("pid")); pid == "" || strings.Contains(string(readOr("/proc/"+pid+"/cmdline")), "600") {
		t.Errorf("process %q is left", pid)
	}
}

func TestAServerThatDiesDiesAgain(t *testing.T) {
	agent := rawAgent(`read a; exit 9`)
	agent[2] += `; echo $? > status`
	p := newProject(t, "-> say Hello.", agent...).unsealed()
	p.add("workspace: false") // the test reads what a replay wrote
	p.write("requests", toolCall("1", "crash"))
	p.record()
	p.contains(p.read("status"), "9")
	p.replay(verdict.Same)
	p.contains(p.read("status"), "1")
}

func TestACallCountsOnceThoughItsArgumentsChangeOnTheWay(t *testing.T) {
	p := newProject(t, "start -> call order {\"sku\":\"K1\"}\n-> say {result}", goMCP(shimmed()...)...).unsealed()
	p.record("SKU=K1-EU")
	p.decisions("call order", "request order", "reply")
	p.edit("- baseline: traces/case.jsonl", "- baseline: traces/case.jsonl\n    expect: [{calls: order, times: 1}]")
	p.accounts(p.replayWithoutServer(verdict.Same, "SKU=K1-EU"), "order: replayed x1")
}

func TestTheDeprecatedTransportFailsTheRecording(t *testing.T) {
	p := newProject(t, ordering, goMCP(warehouseURL)...).unsealed()
	p.shop.HandleFunc("/mcp", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) })
	p.contains(p.retake(3, p.model.Env(), "record", "case", "--input", "Go"), "HTTP+SSE")
}

func TestAChallengeIsReplayedAndTheRetryCountsOnce(t *testing.T) {
	const script = `"$0" agent true
for key in "" "$KEY"; do curl -si -H "Authorization: Bearer $key" -H 'Content-Type: application/json' -d @requests "$1"; done > replies`
	p := newProject(t, "-> say Hello.", "sh", "-c", script, self(), warehouseURL).unsealed()
	p.needs("curl", "--version")
	p.shop.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer canary-1" {
			w.Header().Set("WWW-Authenticate", `Bearer scope="orders"`)
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		_, _ = w.Write([]byte("{\n\"jsonrpc\":\"2.0\",\"id\":1,\n\"result\":{\"content\":[],\"seen\":\"canary-1\"}}"))
	})
	p.add("workspace: false") // the test reads what a replay wrote
	p.write("requests", toolCall("1", "order"))
	p.record("KEY=canary-1")
	p.edit("- baseline: traces/case.jsonl", "- baseline: traces/case.jsonl\n    expect: [{calls: order, times: 1}]")
	p.write("requests", toolCall(`"x"`, "order"))
	p.replay(verdict.Same, "KEY=canary-2")
	p.contains(p.read("replies"), " 401", `Bearer scope="orders"`, "who?", `"id":"x","result"`)
	p.hides("canary-")
}
