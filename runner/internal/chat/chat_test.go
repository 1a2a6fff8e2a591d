package chat

import (
	"strings"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func stream(events ...string) string {
	return "data: " + strings.Join(events, "\n\ndata: ") + "\n\ndata: [DONE]\n\n"
}

func holds(t *testing.T, why string, h History, want string) {
	t.Helper()
	if got := h.Messages(); string(trace.Canonical(got)) != string(trace.Canonical(trace.JSON(want))) {
		t.Errorf("%s: got %s\nwant %s", why, got, want)
	}
}

func TestOpenAIHistory(t *testing.T) {
	const (
		asked   = `{"role":"user","content":"Hi"}`
		replied = `{"role":"assistant","content":"Hello there"}`
		called  = `{"role":"assistant","tool_calls":[{"id":"1"}]},{"role":"tool","content":"4"},` + replied
	)
	for _, row := range []struct{ why, body, want string }{
		{"plain text", "Hello there", replied},
		{"a field", `{"id":"chat-1234567890","reply":"Hello there"}`, replied},
		{"a message", replied, replied},
		{"a completion", `{"choices":[{"message":` + replied + `}]}`, replied},
		{"a streamed completion", stream(`{"choices":[{"delta":{"role":"assistant"}}]}`,
			`{"choices":[{"delta":{"content":"Hello"}}]}`, `{"choices":[{"delta":{"content":" there"}}]}`), replied},
		{"a stream of bare words, with no last line break", "data: Hello\n\ndata:  there", replied},
		{"JSON of no known shape is the reply", `{"a":1}`, `{"role":"assistant","content":"{\"a\":1}"}`},
		{"the new messages", `{"messages":[` + called + `]}`, called},
		{"the whole conversation", "[" + asked + "," + called + "]", called},
	} {
		h := &OpenAI{}
		h.Say("Hi")
		if _, err := h.Receive([]byte(row.body)); err != nil {
			t.Fatal(err)
		}
		holds(t, row.why, h, "["+asked+","+row.want+"]")
	}
}

func TestAISDKHistoryWithAnApproval(t *testing.T) {
	const asked = `{"id":"message-1","role":"user","parts":[{"type":"text","text":"Refund it."}]}`
	h := &AISDK{}
	h.Say("Refund it.")
	approvals, err := h.Receive([]byte(stream(`{"type":"start","messageId":"m"}`, `{"type":"start-step"}`,
		`{"type":"reasoning-start","id":"0"}`, `{"type":"reasoning-end","id":"0","providerMetadata":{"p":{"sig":"s"}}}`,
		`{"type":"tool-input-start","toolCallId":"c","toolName":"refund"}`,
		`{"type":"tool-input-delta","toolCallId":"c","inputTextDelta":"{"}`,
		`{"type":"tool-input-available","toolCallId":"c","toolName":"refund","input":{"euros":40}}`,
		`{"type":"tool-approval-request","toolCallId":"c","approvalId":"a"}`, `{"type":"finish"}`)))
	if err != nil || len(approvals) != 1 || approvals[0].Tool != "refund" || string(approvals[0].Args) != `{"euros":40}` {
		t.Fatalf("got the approvals %+v and the error %v", approvals, err)
	}
	approvals[0].Answer(true)
	const start = `{"id":"m","role":"assistant","parts":[{"type":"step-start"},
		{"type":"reasoning","state":"done","text":"","providerMetadata":{"p":{"sig":"s"}}},
		{"type":"tool-refund","toolCallId":"c","input":{"euros":40},"approval":{"id":"a","approved":true},`
	holds(t, "the answer", h, "["+asked+","+start+`"state":"approval-responded"}]}]`)

	approvals, err = h.Receive([]byte(stream(`{"type":"tool-output-available","toolCallId":"c","output":"paid"}`,
		`{"type":"text-start","id":"0"}`, `{"type":"text-delta","id":"0","delta":"Do"}`,
		`{"type":"text-delta","id":"0","delta":"ne."}`, `{"type":"text-end","id":"0"}`)))
	if err != nil || approvals != nil {
		t.Fatalf("got the approvals %+v and the error %v", approvals, err)
	}
	holds(t, "the same message goes on", h, "["+asked+","+start+
		`"state":"output-available","output":"paid"},{"type":"text","state":"done","text":"Done."}]}]`)
}

func TestAISDKStreamThatFails(t *testing.T) {
	for body, want := range map[string]string{
		stream(`{"type":"error","errorText":"no credit"}`): "no credit",
		stream("Hello"): "no chunk of a UI message stream",
	} {
		h := &AISDK{}
		h.Say("Hi")
		if _, err := h.Receive([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got the error %v", body, err)
		}
	}
}
