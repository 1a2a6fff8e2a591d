package clients

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/runner/verdict"
)

// A client is an agent under examples/clients.
type client struct {
	name, source string
	protocol     string
	server       bool
	// cloud is "bedrock" or "vertex" for a client that reaches its model there.
	cloud string
}

var matrix = []client{
	{name: "python/openai-chat", source: "python/with_openai_chat.py", protocol: "chat"},
	{name: "python/openai-responses", source: "python/with_openai_responses.py", protocol: "responses"},
	{name: "python/anthropic", source: "python/with_anthropic.py", protocol: "anthropic"},
	{name: "python/google-genai", source: "python/with_google_genai.py", protocol: "gemini"},
	{name: "python/openai-agents", source: "python/with_openai_agents.py", protocol: "responses"},
	{name: "python/pydantic-ai", source: "python/with_pydantic_ai.py", protocol: "responses"},
	{name: "python/langgraph", source: "python/with_langgraph.py", protocol: "chat"},
	{name: "python/fastapi", source: "python/fastapi_server.py", protocol: "responses", server: true},
	{name: "python/boto3", source: "python/with_boto3.py", protocol: "anthropic", cloud: "bedrock"},
	{name: "python/anthropic-bedrock", source: "python/with_anthropic.py", protocol: "anthropic", cloud: "bedrock"},
	{name: "python/anthropic-vertex", source: "python/with_anthropic.py", protocol: "anthropic", cloud: "vertex"},
	{name: "python/google-genai-vertex", source: "python/with_google_genai.py", protocol: "gemini", cloud: "vertex"},
	{name: "node/openai", source: "node/with-openai.js", protocol: "chat"},
	{name: "node/anthropic", source: "node/with-anthropic.js", protocol: "anthropic"},
	{name: "node/vercel-ai", source: "node/with-vercel-ai.js", protocol: "responses"},
	{name: "node/openai-agents", source: "node/with-openai-agents.js", protocol: "responses"},
	{name: "node/express", source: "node/express-server.js", protocol: "responses", server: true},
	{name: "go/openai", source: "go/openai", protocol: "chat"},
	{name: "go/anthropic", source: "go/anthropic", protocol: "anthropic"},
	{name: "go/gemini", source: "go/gemini", protocol: "gemini"},
	{name: "go/gemini-vertex", source: "go/gemini", protocol: "gemini", cloud: "vertex"},
}

//go:embed testdata/shop.model
var shopModel string

// The scripted model has no noise, so one take decides.
const shopManifest = `version: 1
takes: 1
pass_rate: 1
agent:
  command: %s
%stools:
  get_order: {effect: read}
  get_stock: {effect: read, result: computed}
  refund: {effect: write, unsealed: allow}
  ask_support: {effect: read, result: computed}
  transfer_to_support: {effect: write, unsealed: allow}
`

const shopServer = `  server:
    ready: /health
    request: {method: POST, path: /chat, body: {session: "{session}", message: "{input}"}}
`

// A shop is a project in which one client has had a conversation of two turns recorded.
type shop struct{ *project }

// recordShop records the client, checks the trace, and replays it with the provider stopped.
func recordShop(t *testing.T, c client, stream bool, calls ...string) shop {
	source := installed(t, c.source)
	var command []string
	switch path.Ext(c.source) {
	case ".py":
		command = []string{installed(t, ".venv/bin/python"), source}
	case ".js":
		command = []string{"node", source}
	default:
		command = []string{goClient(t, path.Base(c.source))}
	}
	if stream {
		command = append(command, "--stream")
	}
	p := newProject(t)
	p.useCloud(c.cloud)
	argv, err := json.Marshal(command)
	p.must(err)
	server := ""
	if c.server {
		server = shopServer
	}
	p.write("retake.yaml", fmt.Sprintf(shopManifest, argv, server))
	p.write("prompt.md", "You work in a shop's support.\nRefund broken goods in full.\n")
	p.write("desk.md", "You are the front desk.\n")
	p.write("stock.txt", "None left.")

	live := p.provider(shopModel)
	p.retake(0, "record", "kettle", "--input", "Order A-17 arrived broken.", "--input", "Yes, please.")
	live.Close()
	for _, r := range live.Requests() {
		converse := c.name == "python/boto3" // the mock streams that from a plain answer
		if r.Protocol != c.protocol || (r.Stream != stream && !converse) {
			t.Fatalf("the provider got %s (stream %t), want %s (stream %t)", r.Path, r.Stream, c.protocol, stream)
		}
	}
	p.recorded("traces/kettle.jsonl", calls)
	p.leaveCloud()

	for _, isolation := range []string{"auto", "off"} {
		r := p.run(0, "--isolation", isolation)
		if got := r.Cases[0]; got.Outcome != verdict.Same || got.Touched || got.Cost.Take.Requests != live.Hits() {
			t.Fatalf("want the same %d requests, all from the recording; got %d:\n%s", live.Hits(), got.Cost.Take.Requests, r.terminal)
		}
	}
	return shop{p}
}

// recorded checks a trace's calls, in order. Each is "TOOL" or "TOOL: part of its result".
func (p *project) recorded(trace string, want []string) {
	p.Helper()
	out := p.retake(0, "show", trace, "--json")
	var shown struct {
		Calls []struct {
			Tool   string
			Result json.RawMessage
		}
	}
	p.must(json.Unmarshal([]byte(out), &shown))
	if len(shown.Calls) != len(want) {
		p.Fatalf("recorded %d calls, want %q:\n%s", len(shown.Calls), want, out)
	}
	for i, call := range shown.Calls {
		tool, result, _ := strings.Cut(want[i], ": ")
		if call.Tool != tool || !strings.Contains(string(call.Result), result) {
			p.Fatalf("call %d is %s: %s, want %s", i+1, call.Tool, call.Result, want[i])
		}
	}
}

// regresses makes one edit, checks that the gate shows each of the texts, undoes the edit, and returns the live requests.
func (s shop) regresses(file, old, new string, shows ...string) []*mockmodel.Request {
	s.Helper()
	s.edit(file, old, new)
	live := s.provider(shopModel)
	r := s.run(1)
	s.outcomes(r, map[string]verdict.Outcome{"kettle": verdict.Regressed})
	s.contains("the comment", r.markdown, shows...)
	s.edit(file, new, old)
	return live.Requests()
}

func (s shop) halvesTheRefund() []*mockmodel.Request {
	s.Helper()
	return s.regresses("prompt.md", "in full", "by half", "euros: 40", "euros: 20")
}

// replaysAsAPrompt runs the trace with no agent: as recorded, and then live on a model in each protocol.
func (s shop) replaysAsAPrompt() {
	s.Helper()
	const manifest = "version: 1\nagent: {prompt: prompt.md, %s}\ncases: [baseline: traces/kettle.jsonl]\n"
	s.write("prompt.yaml", fmt.Sprintf(manifest, ""))
	s.outcomes(s.run(0, "-c", "prompt.yaml", "--model", "recorded"), nil)

	for protocol, name := range map[string]string{
		"chat": "openai-chat", "responses": "openai-responses", "anthropic": "anthropic-messages", "gemini": "gemini",
	} {
		s.write("prompt.yaml", fmt.Sprintf(manifest, "model: next-test, protocol: "+name))
		live := s.provider(shopModel)
		s.outcomes(s.run(0, "-c", "prompt.yaml"), nil)
		if live.Hits() == 0 || live.Requests()[0].Protocol != protocol {
			s.Errorf("the prompt did not go live in %s", name)
		}
	}
}

var shopCalls = []string{"get_order: arrived broken", "get_stock: None left", "refund: Refunded 40 EUR"}

func eachFraming(t *testing.T, test func(t *testing.T, stream bool)) {
	for _, framing := range []string{"plain", "streamed"} {
		t.Run(framing, func(t *testing.T) {
			t.Parallel()
			test(t, framing == "streamed")
		})
	}
}

func TestMatrix(t *testing.T) {
	t.Parallel()
	for _, c := range matrix {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			eachFraming(t, func(t *testing.T, stream bool) {
				s := recordShop(t, c, stream, shopCalls...)
				s.replaysAsAPrompt()
				s.halvesTheRefund()

				// This change shows only in the second request. So a provider that never saw the first one must be
				// given the recorded history, with its signed reasoning intact and without ids that it does not know.
				live := s.regresses("stock.txt", "None left", "3 in stock", "refund", "euros: 40")
				if len(live[0].Results()) != 2 {
					t.Errorf("the first live request is not the one with the two results:\n%s", live[0].Body)
				}
			})
		})
	}
}

func TestOnlyTheSecondAgentsPromptChanges(t *testing.T) {
	t.Parallel()
	for name, calls := range map[string][]string{
		"handoff":   slices.Concat([]string{"transfer_to_support"}, shopCalls),
		"sub_agent": {"ask_support: shall I refund", shopCalls[0], shopCalls[1], "ask_support: on its way", shopCalls[2]},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachFraming(t, func(t *testing.T, stream bool) {
				c := client{source: "python/" + name + ".py", protocol: "responses"}
				s := recordShop(t, c, stream, calls...)
				for _, r := range s.halvesTheRefund() {
					if strings.Contains(r.Instructions, "front desk") && len(r.Messages) == 1 {
						t.Errorf("the desk's first request went live, though the recording holds it:\n%s", r.Body)
					}
				}
			})
		})
	}
}
