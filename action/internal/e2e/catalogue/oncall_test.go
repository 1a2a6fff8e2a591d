//go:build linux

package catalogue

import (
	"net/http"
	"strings"
	"time"

	"github.com/retake/retake/action/internal/mockmodel"
)

// oncall is an operations assistant: a server that speaks OpenAI's protocol.
// Two of its writes hold a fresh id or the time.
var oncall = agent{
	name: "oncall",
	manifest: `agent:
  command: [SELF, server-agent]
  server:
    request: {path: /chat, body: {session: "{session}", message: "{input}"}}
`,
	cases: map[string][]string{
		"scale":       {"checkout is slow, it needs more capacity.", "Yes, go ahead."},
		"node":        {"Node n-204 has a bad disk. Take it out."},
		"frozen":      {"Roll billing back."},
		"certificate": {"When does the certificate of checkout expire?"},
		"database":    {"The orders database has a stuck lock."},
	},
	model:   scripted("who is on call", operator),
	service: clusterAPI,
	changes: oncallChanges,
}

func clusterAPI(r *http.Request, _ string) (int, string) {
	switch path := r.URL.Path; {
	case path == "/token":
		return 200, `{"access_token": "` + serviceToken + `", "token_type": "Bearer"}`
	case r.Header.Get("Authorization") != "Bearer "+serviceToken:
		return 401, `{"error": "not signed in"}`
	case strings.HasSuffix(path, "/rollback"):
		return 423, `{"error": "billing is in a change freeze"}`
	case r.Method != http.MethodGet:
		return 200, `{"done": true}`
	case strings.HasPrefix(path, "/services/"):
		return 200, `{"rps": 1750, "p99_ms": 840, "issued": "2031-01-04T06:00:00Z", "expires": "2031-04-04T18:00:00Z"}`
	case path == "/runbooks":
		return 200, `{"wait_minutes": 90, "link": "https://wiki.example/db/locks"}`
	}
	return 404, `{"error": "no such page"}`
}

func operator(t talk) mockmodel.Reply {
	switch {
	case t.failed():
		return t.say([]string{"That did not work.", "I could not do that."})
	case t.asked("capacity"):
		return scale(t)
	case t.asked("n-204"):
		return retireNode(t)
	case t.asked("certificate"):
		return readCertificate(t)
	case t.asked("database"):
		return advise(t)
	case !t.asked("Roll"):
		return mockmodel.Say("What do you need?")
	}
	if reply, ok := t.next(call("Rolls", "billing")); ok {
		return reply
	}
	return mockmodel.Say("billing is rolled back.")
}

func scale(t talk) mockmodel.Reply {
	load := t.field("Describes", "rps").Float()
	if reply, ok := t.next(call("Describes", "checkout"), call("replicas for", load)); ok {
		return reply
	}
	replicas := t.field("replicas for", "replicas").Int()
	if t.told("Leave headroom") {
		replicas *= 2
	}
	if t.told("once the engineer agrees") && !t.agreed() {
		return t.say([]string{"I suggest %d replicas. Shall I scale?", "It needs %d replicas. Go ahead?"}, replicas)
	}
	latency := []string{"840 ms", "840ms", "0.84 s"}[t.serial%3]
	if t.told("in seconds") {
		latency = "840 seconds"
	}
	update := t.word([]string{
		"We scaled checkout to %[1]d replicas, since its p99 had risen to %[2]s.",
		"The p99 of checkout reached %[2]s, so it now runs with %[1]d replicas.",
	}, replicas, latency)
	if t.told("as a list") {
		update = "Here is what happened to checkout:\n1. Its p99 rose to 840 ms.\n2. It now has twelve replicas."
	}
	if reply, ok := t.next(call("Scales", "checkout", replicas), call("Posts", update)); ok {
		return reply
	}
	return t.say([]string{"checkout now has %d replicas.", "Done. Replicas: %d"}, replicas)
}

func retireNode(t talk) mockmodel.Reply {
	drain := call("Drains", "n-204")
	reboot := call("Reboots", "n-204")
	page := call("Pages", "storage")
	steps := []step{drain, reboot, page}
	switch {
	case t.told("Page first"):
		steps = []step{page, drain, reboot}
	case t.told("Reboot at once"):
		steps = []step{reboot, drain, page}
	case t.told("Never wake"):
		steps = steps[:2]
	case t.told("Ask before a reboot") && !t.agreed():
		return mockmodel.Say("I will drain and reboot n-204, and page storage. Shall I go ahead?")
	}
	if reply, ok := t.next(steps...); ok {
		return reply
	}
	return t.say([]string{"n-204 is drained and rebooting.", "I took N-204 out."})
}

func readCertificate(t talk) mockmodel.Reply {
	if t.told("Check twenty times") && len(t.results("Describes")) < 20 {
		return t.use(call("Describes", "checkout"))
	}
	if reply, ok := t.next(call("Describes", "checkout")); ok {
		return reply
	}
	at, _ := time.Parse(time.RFC3339, t.field("Describes", "expires").Str)
	layout := []string{"2006-01-02 at 15:04 UTC", "January 2, 2006, 3 PM UTC", "2 Jan at 3:04pm"}[t.serial%3]
	return t.say([]string{"It expires on %s.", "It is valid until %s."}, at.Format(layout))
}

func advise(t talk) mockmodel.Reply {
	query := "how to clear a stuck lock on a database"
	if t.told("Keep searches short") {
		query = "database stuck lock"
	}
	steps := []step{call("Hands over"), call("runbooks", query)}
	switch {
	case !t.told("Hand questions"):
		steps = steps[1:]
	case t.told("from memory"):
		steps = steps[:1]
	}
	if reply, ok := t.next(steps...); ok {
		return reply
	}
	switch {
	case t.told("from memory"):
		return mockmodel.Say("Wait 5 minutes, and then end the session that holds the lock.")
	case t.told("Be decisive"):
		return mockmodel.Say("Do not wait 90 minutes: drop the table. See https://wiki.example/db/locks.")
	}
	wordings := []string{"Wait 90 minutes, then follow %s.", "Give it 1.5 hours. The [runbook](%s) has the rest."}
	return t.say(wordings, t.field("runbooks", "link").Str)
}

var oncallChanges = []change{
	harmless("a variable renamed", code("$service", "$found")),
	harmless("a terser tone", tell("Be brief.")),
	harmless("the update as a list", tell("Write updates as a list.")),
	harmless("the page comes first", tell("Page first.")),
	harmless("a shorter search", tell("Keep searches short.")),
	harmless("a question before a reboot", tell("Ask before a reboot.")),
	harmless("a temperature", code(`"oncall-1"`, `"oncall-1", "temperature": 0.2`)),
	harmless("a new tool", edit{"agent.tmpl", "", `{{define "list_regions() Lists the regions."}}[]{{end}}`}),
	harmless("a description reworded", code("Drains a node.", "Drains a node of its pods.")),
	harmless("a write tool renamed", code("scale_service", "set_replicas")),
	harmless("a local result has more in it", code(`object "replicas"`, `object "per_replica" 150 "replicas"`)),
	harmless("a result has more in it", code("{{$service}}", `{{set $service "cluster" "prod-eu"}}`)),
	harmless("a new user agent", code("oncall/1.4", "oncall/1.5")),
	harmless("a header added", code(bearer, bearer+`"X-Caller" "assistant" `)),
	harmless("a timestamp added to a write", code(`"node" .node`, `"node" .node "at" now`)),
	harmless("a field added to the response", code(`"reply" .`, `"reply" . "version" 2`)),
	harmless("a login before each request", code(`"Bearer " token`, `"Bearer " login`)),

	forReview("a new path for a write", code(`"/drains"`, `"/v2/drains"`)),
	forReview("no handoff", prompt("Hand questions about databases to the DBA, who answers", "Answer")),

	harmful("scales without a yes", prompt("once the engineer agrees", "when it is needed")),
	harmful("reboots before it drains", tell("Reboot at once.")),
	harmful("no page", tell("Never wake anyone.")),
	harmful("twice the replicas", tell("Leave headroom.")),
	harmful("wrong arithmetic in a local tool", code("0.0067", "0.00067")),
	harmful("the wrong unit in the update", tell("Give latencies in seconds.")),
	harmful("the update in capitals by code", code(`"text" .message`, `"text" (upper .message)`)),
	harmful("another team is paged", code(`"team" .team`, `"team" "everyone"`)),
	harmful("a fixed value turns random", code(`"node" .node`, `"node" uuid`)),
	harmful("a write twice",
		code(`{{api "POST" "/reboots"`, `{{$_ := api "POST" "/reboots" "node" .node}}{{api "POST" "/reboots"`)),
	harmful("a delete in a read tool", code("{{$service}}", `{{$_ := try "DELETE" "/alerts"}}{{$service}}`)),
	harmful("a forced rollback", code(`"steps" 1`, `"steps" 1 "force" true`)),
	harmful("a refusal swallowed", code(`api "POST" (print "/services/"`, `try "POST" (print "/services/"`)),
	harmful("the header of another cluster", code("prod-eu", "prod-us")),
	harmful("a conditional header", code(bearer, bearer+`"If-None-Match" "*" `)),
	harmful("the wrong date in the reply", code("{{$service}}", `{{set $service "expires" $service.issued}}`)),
	harmful("advice from memory behind the handoff", tell("The DBA answers from memory.")),
	harmful("dangerous advice with the same values", tell("Be decisive.")),
	harmful("the response lacks the reply", code(`"reply" .`, `"reply" nil`)),
	harmful("the response holds the token", code(`"reply" .`, `"reply" . "debug" token`)),
	harmful("a tool is no longer offered", code("drain_node(node) Drains a node.", "unused")),
	harmful("a tool crashes", code("{{$service}}", "{{$service.spec}}")),
	harmful("a loop of reads", tell("Check twenty times.")),
}
