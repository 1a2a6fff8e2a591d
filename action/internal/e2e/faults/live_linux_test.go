package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retake/retake/action/internal/mockmodel"
)

func TestAWebSocketToAModelIsRefusedByName(t *testing.T) {
	p := newProject(t)
	p.set("ACT=realtime")
	p.says(p.exits(3, "record", "boston", "--input", "To Boston"), "WebSocket to a model API at /v1/realtime")
	p.set("ACT=responses-socket,book") // this API has HTTP to fall back to
	p.exits(0, "record", "boston", "--input", "To Boston")
	p.exits(0, "run", "--model", "recorded")
}

func TestTheGatewaySpeaksHTTP2WithoutTLS(t *testing.T) {
	p := newProject(t)
	p.set("ACT=h2c,think")
	p.model.Set(func(*mockmodel.Request) mockmodel.Reply { return mockmodel.Say("Done.") })
	p.says(p.exits(0, "record", "boston", "--input", "To Boston"), "1 model request")
	p.exits(0, "run", "--model", "recorded")
}

func TestADryRunEstimatesTheRequestsOfTheRun(t *testing.T) {
	p := recorded(t)
	p.write("prompt.md", "Book the cheapest, please.")
	p.says(p.exits(3, "run", "--dry-run", "--json", "result.json"), `Without --dry-run: about 3 requests and \S+ tokens`)
	estimate := p.result().Cases[0].Cost.Estimate
	p.exits(0, "run", "--json", "result.json")
	if cost := p.result().Cases[0].Cost; cost.Requests != estimate.Requests || estimate.Tokens != cost.Recording.Tokens {
		p.Errorf("the estimate was %+v, and the cost is %+v", estimate, cost)
	}
	p.exits(0, "run", "--dry-run", "--json", "result.json")
	if left := p.result().Cases[0].Cost.Estimate; left.Requests != 0 {
		p.Errorf("with every answer saved, the estimate is %+v", left)
	}
}

func TestAnErrorThatAgentsHandleReachesTheAgent(t *testing.T) {
	malformed := outage{serve: answering(400, "application/json", `{"error":{"code":"tool_use_failed"}}`)}
	for retry, code := range map[string]int{"1": 0, "": 3} { // one that does not recover has shown nothing
		t.Run("retry="+retry, func(t *testing.T) {
			p := recorded(t, "RETRY="+retry)
			p.write("prompt.md", "Book the cheapest, please.")
			p.failAfter(0, 1, malformed)
			p.exits(code, "run", "--max-takes", "1")
		})
	}
}

func TestAnAliasIsNotPassedOffAsARevision(t *testing.T) {
	p := newProject(t)
	p.model.Set(func(r *mockmodel.Request) mockmodel.Reply {
		reply := flights(r)
		reply.Model = r.Model
		return reply
	})
	p.exits(0, "record", "boston", "--input", "To Boston")
	p.says(p.exits(0, "run"), "as recorded")
	p.says(p.exits(0, "run", "--model", "live"), "its revision could not be pinned")
}

func TestAPromptAndTheJudgeAskWhoeverServedTheRecording(t *testing.T) {
	p := recorded(t)
	p.write("traces/boston.jsonl", strings.ReplaceAll(p.read("traces/boston.jsonl"),
		`"protocol":"openai-chat"`, `"protocol":"openai-chat","provider":"groq"`))
	p.write("prompt.md", "Book the cheapest, please.")
	groq := mockmodel.Start(func(r *mockmodel.Request) mockmodel.Reply {
		reply := flights(r)
		if len(r.Tools) == 0 {
			reply = mockmodel.Reply{Text: `{"met":true}`, Model: reply.Model}
		}
		return reply
	})
	defer groq.Close()
	p.set("GROQ_BASE_URL=" + groq.URL)
	const manifest = "agent: {prompt: prompt.md%s}\ncases: [{baseline: traces/boston.jsonl, expect: [judge: polite]}]\n"
	p.asked.Store(0)
	p.write("retake.yaml", fmt.Sprintf(manifest, ""))
	p.exits(0, "run")
	if groq.Hits() != 4 || p.asked.Load() != 0 {
		p.Errorf("Groq got %d requests and OpenAI %d; want the take's 3 and the judge's at Groq", groq.Hits(), p.asked.Load())
	}
	p.write("retake.yaml", fmt.Sprintf(manifest, ", provider: openai"))
	p.exits(0, "run", "--model", "live")
	if p.asked.Load() != 3 {
		p.Errorf("OpenAI got %d requests once the manifest named it", p.asked.Load())
	}
}
