//go:build linux

package tools

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/retake/retake/runner/verdict"
)

type httpClient struct {
	name        string
	needs, argv []string
}

func httpClients() []httpClient {
	python := func(library string) httpClient {
		return httpClient{library, []string{"python3", "-c", "import " + library}, []string{"python3", "http_client.py", library}}
	}
	const curl = `if [ "$1" = GET ]; then printf '\0\1' | curl -s "$2"; else curl -s -H 'Content-Type: application/json' -d "$3" "$2"; fi`
	return []httpClient{
		{"go", []string{"true"}, []string{self(), "client"}},
		{"curl", []string{"curl", "--version"}, []string{"sh", "-c", curl, "sh"}},
		python("requests"), python("httpx"), python("aiohttp"),
		{"fetch", []string{"node", "-e", "fetch"}, []string{"node", "http-client.cjs", "fetch"}},
		{"axios", []string{"node", "-e", "require('axios')"}, []string{"node", "http-client.cjs", "axios"}},
	}
}

func agentWith(client []string) []string { return append([]string{self(), "agent"}, client...) }

func goAgent() []string { return agentWith(httpClients()[0].argv) }

const booking = `
start        -> call search {"url":"http://shop.test/flights?to=BOS"}
after search -> call book {"url":"https://shop.test/bookings"}
after book   -> say "Booked."`

// asNobody gives the project to a user with no privileges.
func (p *project) asNobody() {
	const nobody = 65534
	if os.Geteuid() != 0 {
		p.Skip("the other tests already run unprivileged")
	}
	p.check(exec.Command("chown", "-R", "65534:65534", p.dir).Run())
	p.attributes, p.env = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}, append(p.env, "HOME="+p.dir)
}

func TestEachClientIsReplayedAndStopped(t *testing.T) {
	t.Parallel()
	for _, client := range httpClients() {
		for _, user := range []string{"self", "nobody"} {
			t.Run(client.name+"/"+user, func(t *testing.T) {
				p := newProject(t, `
start        -> call search {"url":"http://shop.test/flights?to=BOS"}
after search -> call book {"url":"https://shop.test:8443/bookings"} call book {"url":"$LOCAL/seats"}
after book   -> say "{result}"`, agentWith(client.argv)...).sealed()
				p.needs(client.needs...)
				if user == "nobody" {
					if p.asNobody(); p.command(append([]string{"/usr/bin/env"}, client.needs...)).Run() != nil {
						t.Skipf("%s is installed where only root can use it", client.name)
					}
				}
				p.contains(p.record(), "side effects")
				if want := []string{"GET /flights", "POST /bookings", "POST /seats"}; !slices.Equal(p.shop.heard(), want) {
					t.Fatalf("the shop heard %q, want %q", p.shop.heard(), want)
				}
				p.contains(p.read("traces/case.jsonl"), `\"at\":\"/bookings\",\"tls\":true,\"got\":13`)

				r := p.replay(verdict.Same)
				p.accounts(r, "book: replayed traffic x2", "search: replayed traffic x1")
				p.contains(r.terminal, "sealed")
				p.contains(p.replay(verdict.Regressed, `BODY={"seat":"9F"}`).Reason, "POST https://shop.test:8443/bookings", `"1A"`, `"9F"`)
				p.contains(p.replay(verdict.Inconclusive, "ALSO=https://shop.test/prices").terminal, "GET https://shop.test/prices", "retake fill case")
				p.contains(p.replay(verdict.Inconclusive, "ALSO=telnet://db.test:5432").Reason, "db.test:5432")
			})
		}
	}
}

func TestAllowedServiceIsLiveAndListed(t *testing.T) {
	p := newProject(t, "start -> call get_row {}\n-> say {result}", goAgent()...).sealed()
	p.env = append(p.env, "DATABASE="+p.shop.database)
	_, port, _ := strings.Cut(p.shop.database, ":")
	p.contains(p.record(), ":"+port, "a replay will block")
	p.contains(p.replay(verdict.Inconclusive).Reason, ":"+port)
	p.add("allow: [localhost:" + port + "]")
	p.accounts(p.run(verdict.Same), "get_row: ran locally x1", "localhost:"+port+": live x1")
	if heard := p.shop.heard(); len(heard) != 2 {
		t.Errorf("the database heard %q", heard)
	}
}

func TestFallbackReplaysThroughTheProxyAndSaysSo(t *testing.T) {
	t.Parallel()
	t.Run("isolation off", func(t *testing.T) {
		p := newProject(t, booking, goAgent()...).unsealed()
		p.contains(p.record(), "not sealed")
		p.contains(p.replay(verdict.Same).terminal, "best effort")
		for _, report := range []string{"out.json", "out.md", "out.xml", "out.html"} {
			p.contains(p.read(report), "best effort")
		}
		p.replay(verdict.Regressed, `BODY={"seat":"9F"}`)
	})
	t.Run("no namespaces", func(t *testing.T) {
		p := newProject(t, booking, goAgent()...).sealed()
		p.launcher, p.attributes = []string{self(), "confine"}, &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		p.contains(p.record("RETAKE_ISOLATION=auto"), "not sealed")
		p.contains(p.replay(verdict.Same, "RETAKE_ISOLATION=auto").terminal, "best effort", "user.max_user_namespaces")
		p.contains(p.retake(2, nil, "run"), "isolation is required")
	})
}

// Go's client never uses a proxy for loopback.
const localBooking = `
start        -> call search {"url":"http://shop.test/flights"}
after search -> call book {"url":"$LOCAL/bookings"}
after book   -> say "Booked."`

func TestUnsealedWriteRunsOnlyByPermission(t *testing.T) {
	p := newProject(t, localBooking, goAgent()...).unsealed()
	p.record()
	p.contains(p.replay(verdict.Inconclusive).Reason, "book", "could act for real")
	p.edit("book: {", "book: {unsealed: allow, ")
	p.accounts(p.run(verdict.Same), "book: ran locally x1", "search: replayed traffic x1")
}

func TestTraceRecordedUnsealedReplaysSealed(t *testing.T) {
	p := newProject(t, localBooking, goAgent()...).sealed()
	p.record("RETAKE_ISOLATION=off")
	p.accounts(p.replay(verdict.Same), "book: result replaced x1", "search: replayed traffic x1")
}

func TestAToolThatIgnoredTheProxyIsNoRegressionBesideOneThatDidNot(t *testing.T) {
	p := newProject(t, strings.Replace(booking, `book {"url":"https://shop.test/bookings"}`, `pay {"url":"http://shop.test/pay"}`, 1)+"\n-> say Paid.", goAgent()...).sealed()
	p.record("RETAKE_ISOLATION=off")
	p.accounts(p.replay(verdict.Same), "pay: result replaced x1", "search: replayed traffic x1")
}

func TestResponsesPassAsTheyArriveAndKeepTheirHeaders(t *testing.T) {
	p := newProject(t, `
start -> call get_feed {"url":"https://shop.test"} call get_size {"url":"https://shop.test/file"}
-> say {result}`, goAgent()...).unsealed()
	seen := make(chan struct{})
	p.shop.HandleFunc("/seen", func(http.ResponseWriter, *http.Request) { close(seen) })
	p.shop.HandleFunc("/feed", func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Content-Type"] = nil
		fmt.Fprint(w, "one")
		w.(http.Flusher).Flush()
		select {
		case <-seen:
			fmt.Fprint(w, "two")
		case <-r.Context().Done():
		}
	})
	p.shop.HandleFunc("/file", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "4096")
		w.Header().Set("X-Offered", r.Header.Get("Accept-Encoding"))
	})
	p.record()
	p.contains(p.read("traces/case.jsonl"), `one, two, type \"\"`, "4096 bytes, identity")
	p.accounts(p.replay(verdict.Same), "get_feed: replayed traffic x1", "get_size: replayed traffic x1")
}

func TestTraceRecordedSealedMakesNoLiveWriteUnsealed(t *testing.T) {
	p := newProject(t, localBooking, goAgent()...).sealed()
	p.record()
	p.replay(verdict.Inconclusive, "RETAKE_ISOLATION=off")
}

func TestServiceRulesApplyWithoutRecordingAgain(t *testing.T) {
	p := newProject(t, booking, goAgent()...).sealed()
	p.record(`BODY={"seat":"1A","nonce":"first"}`)
	p.env = append(p.env, `BODY={"seat":"1A","nonce":"RANDOM"}`)
	p.replay(verdict.Regressed)
	p.add("services:\n  POST shop.test/bookings: {ignore: [nonce]}")
	p.replay(verdict.Same)
	p.replay(verdict.Same, `BODY={"nonce":"RANDOM","seat":"1A"}`)
	p.replay(verdict.Regressed, `BODY={"seat":"9F","nonce":"RANDOM"}`)

	p.contains(p.replay(verdict.Inconclusive, "QUERY=&page=1").terminal, "GET http://shop.test/flights")
	p.add("  shop.test/flights: {match: nearest}\n  shop.test/metrics: {effect: none}\n  shop.test/delete: {effect: write}")
	p.replay(verdict.Changed, "QUERY=&sort=price")
	p.replay(verdict.Inconclusive, "QUERY=&page=2") // it states another value
	p.replay(verdict.Same, "ALSO=http://shop.test/metrics")
	p.replay(verdict.Regressed, "ALSO=http://shop.test/delete")
}

func TestRepeatedRequestsKeepTheirOrder(t *testing.T) {
	p := newProject(t, `
result done -> say "Done."
-> call search {"url":"http://shop.test/job"}`, goAgent()...).unsealed()
	p.record()
	p.accounts(p.replay(verdict.Same), "search: replayed traffic x3")

	p.model.Set(p.parse("result done history again not hit 9 -> call search {\"url\":\"http://shop.test/job\"}\nresult done -> say Done.\n-> call search {\"url\":\"http://shop.test/job\"}"))
	r := p.replay(verdict.Changed, append(p.model.Env(), "PROMPT= again")...)
	p.contains(strings.Join(r.Notes, "\n"), "recorded 3 times, asked 4 times")
}

func TestParallelCallsKeepTheirOwnResponses(t *testing.T) {
	p := newProject(t, `
start -> call search {"url":"http://shop.test/stock"} call book {"url":"http://shop.test/hold"} call search {"url":"http://shop.test/empty"} call get_clock {}
-> say Done.`, goAgent()...).unsealed()
	p.record("PARALLEL=1")
	for _, parallel := range []string{"PARALLEL=", "PARALLEL=1"} {
		p.accounts(p.replay(verdict.Same, parallel), "book: replayed traffic x1", "get_clock: ran locally x1", "search: replayed traffic x2")
	}
	p.accounts(p.replay(verdict.Changed, "CLOCK=dusk"), "book: replayed traffic x1", "get_clock: result replaced x1", "search: replayed traffic x2")
}

func TestAWriteBesideALocalReadKeepsItsRequest(t *testing.T) {
	p := newProject(t, `
start -> call get_clock {"url":"http://shop.test/hold"} call book {"url":"http://shop.test/hold"}
-> say Done.`, goAgent()...).unsealed()
	p.record()
	p.accounts(p.replay(verdict.Same), "book: replayed traffic x1", "get_clock: ran locally x1")
	p.contains(p.replay(verdict.Regressed, append(p.model.Env(), "FORGETS=held")...).Reason, "no longer calls POST")
}

func TestLoginReplaysAndNoSecretIsKept(t *testing.T) {
	p := newProject(t, "start -> call get_profile {\"url\":\"https://shop.test\"}\n-> say {result}", goAgent()...).unsealed()
	p.record("SHOP_LOGIN=1")
	p.contains(p.read("traces/case.jsonl"), "Ada", `\"access_token\": \"REDACTED`)
	p.replay(verdict.Same, "SHOP_LOGIN=1")
	p.replay(verdict.Same, "SHOP_LOGIN=2")
	p.add("services: {GET shop.test/me: {effect: write}}")
	p.replay(verdict.Regressed, "SHOP_LOGIN=3", "QUERY=?all=1&api_key=canary-new-5")
	p.hides("canary-")
}
