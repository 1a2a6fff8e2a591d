package mockmodel

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// The real SDKs read this server's answers in action/internal/e2e/clients. These tests cover what they never provoke.

const (
	chatPath      = "/v1/chat/completions"
	responsesPath = "/v1/responses"
	anthropicPath = "/v1/messages"
	geminiPath    = "/v1beta/models/m:generateContent"
	hello         = `{"model":"m","stream":true,"messages":[{"role":"user","content":"hi"}]}`
)

func start(t *testing.T, model Model) *Server {
	s := Start(model)
	t.Cleanup(s.Close)
	return s
}

func send(ctx context.Context, s *Server, path, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Anthropic-Version", "2023-06-01")
	req.Header.Set("Anthropic-Beta", "message-threads-2026-08-12")
	return s.http.Client().Do(req)
}

func post(t *testing.T, s *Server, path, body string) (status int, answer string, readErr error) {
	t.Helper()
	res, err := send(t.Context(), s, path, body)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	return res.StatusCode, string(data), err
}

func TestOneConversationReadsTheSameInEveryProtocol(t *testing.T) {
	call := Call{"c1", "tide", `{"port":"Cork"}`}
	want := []Message{{Role: "user", Text: "When?"}, {Role: "assistant", Calls: []Call{call}}, {Role: "tool", Text: `{"at":6}`, Call: call}}
	for path, body := range map[string]string{
		chatPath: `{"model":"m","tools":[{"type":"function","function":{"name":"tide"}}],"messages":[
			{"role":"system","content":"Be brief."},{"role":"user","content":[{"type":"text","text":"When?"}]},
			{"role":"assistant","content":null,"tool_calls":[{"id":"c1","function":{"name":"tide","arguments":"{\"port\":\"Cork\"}"}}]},
			{"role":"tool","tool_call_id":"c1","content":"{\"at\":6}"}]}`,
		responsesPath: `{"model":"m","instructions":"Be brief.","tools":[{"type":"function","name":"tide"}],"input":[
			{"role":"user","content":"When?"},{"type":"function_call","call_id":"c1","name":"tide","arguments":"{\"port\":\"Cork\"}"},
			{"type":"function_call_output","call_id":"c1","output":"{\"at\":6}"}]}`,
		anthropicPath: `{"model":"m","max_tokens":9,"system":"Be brief.","tools":[{"name":"tide","input_schema":{}}],"messages":[
			{"role":"user","content":"When?"},{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"tide","input":{"port":"Cork"}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"{\"at\":6}"}]}]}`,
		geminiPath: `{"systemInstruction":{"parts":[{"text":"Be brief."}]},"tools":[{"functionDeclarations":[{"name":"tide"}]}],"contents":[
			{"role":"user","parts":[{"text":"When?"}]},{"role":"model","parts":[{"functionCall":{"id":"c1","name":"tide","args":{"port":"Cork"}}}]},
			{"role":"user","parts":[{"functionResponse":{"name":"tide","response":{"at":6}}}]}]}`,
	} {
		s := start(t, func(*Request) Reply { return Reply{Text: "At six.", Model: "m-2"} })
		if status, answer, _ := post(t, s, path, body); status != 200 || !strings.Contains(answer, `"At six."`) || !strings.Contains(answer, `"m-2"`) {
			t.Fatalf("%s: %d %s", path, status, answer)
		}
		r := s.Requests()[0]
		if r.Model != "m" || r.Instructions != "Be brief." || !reflect.DeepEqual(r.Tools, []string{"tide"}) || !reflect.DeepEqual(r.Messages, want) {
			t.Errorf("%s: read %q, %q, %q, %+v", path, r.Model, r.Instructions, r.Tools, r.Messages)
		}
	}
}

func TestRefusesWhatAProviderRefuses(t *testing.T) {
	s := start(t, func(*Request) Reply { return Say("accepted") })
	for _, tt := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"/v1/v1/nothing", hello, 404, "invalid URL"},
		{chatPath, `{"messages":[{"role":"user","content":"hi"}]}`, 400, "model parameter"},
		{chatPath, `{"model":"m","stream_options":{},"messages":[{"role":"user","content":"hi"}]}`, 400, "stream_options"},
		{chatPath, `{"model":"m","messages":[{"role":"tool","tool_call_id":"x","content":""}]}`, 400, "answers no call"},
		{chatPath, `{"model":"m","messages":[{"role":"assistant","tool_calls":[{"id":"x"}]},{"role":"user","content":"hi"}]}`, 400, "no tool result"},
		{responsesPath, `{"model":"m","input":"hi","previous_response_id":"resp_x"}`, 400, "previous_response_not_found"},
		{responsesPath, `{"model":"m","input":[{"type":"item_reference","id":"fc_x"}]}`, 400, "'fc_x' not found"},
		{responsesPath, `{"model":"m","input":[{"type":"reasoning","id":"rs_x","encrypted_content":"AA"}]}`, 400, "could not be verified"},
		{anthropicPath, hello, 400, "max_tokens"},
		{anthropicPath, `{"model":"m","max_tokens":9,"thread":{"type":"continue","previous_message_id":"x"}}`, 404, "thread_not_found"},
		{anthropicPath, `{"model":"m","max_tokens":9,"messages":[{"role":"assistant","content":[{"type":"thinking","signature":"AA"}]}]}`, 400, "signature"},
		{geminiPath, `{"contents":[{"role":"model","parts":[{"text":"a","thoughtSignature":"AA"}]}]}`, 400, "signature"},
	} {
		if status, answer, _ := post(t, s, tt.path, tt.body); status != tt.status || !strings.Contains(answer, tt.want) {
			t.Errorf("%s %s: got %d %s, want %d %s", tt.path, tt.body, status, answer, tt.status, tt.want)
		}
	}
}

func TestHeldHistoryComesBack(t *testing.T) {
	for path, bodies := range map[string][2]string{
		responsesPath: {`{"model":"m","input":"one"}`, `{"model":"m","input":"two","previous_response_id":"ID"}`},
		anthropicPath: {
			`{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"one"}],"thread":{"type":"create"}}`,
			`{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"two"}],"thread":{"type":"continue","previous_message_id":"ID"}}`,
		},
	} {
		s := start(t, func(*Request) Reply { return Say("yes") })
		_, answer, _ := post(t, s, path, bodies[0])
		_, _, _ = post(t, s, path, strings.Replace(bodies[1], "ID", gjson.Get(answer, "id").Str, 1))
		want := []Message{{Role: "user", Text: "one"}, {Role: "assistant", Text: "yes"}, {Role: "user", Text: "two"}}
		if got := s.Requests()[1].Messages; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", path, got)
		}
	}
}

func TestCutStreamEndsInAnError(t *testing.T) {
	s := start(t, func(*Request) Reply { return Reply{Text: "a reply of several pieces", Cut: true} })
	if _, answer, err := post(t, s, chatPath, hello); !errors.Is(err, io.ErrUnexpectedEOF) || answer == "" || strings.Contains(answer, "[DONE]") {
		t.Errorf("got %v after %q", err, answer)
	}
}

func TestHeldStreamSendsItsFirstEventEarly(t *testing.T) {
	release := make(chan struct{})
	s := start(t, func(*Request) Reply { return Reply{Text: "late", Hold: release} })
	res, err := send(t.Context(), s, chatPath, hello)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	stream := bufio.NewReader(res.Body)
	first, _ := stream.ReadString('\n')
	close(release)
	rest, _ := io.ReadAll(stream)
	if !strings.Contains(first, "assistant") || !strings.Contains(string(rest), "late") {
		t.Errorf("got %q, then %q", first, rest)
	}
}

func TestCloseEndsAStalledRequest(t *testing.T) {
	asked := make(chan struct{})
	s := start(t, func(*Request) Reply { close(asked); return Reply{Stall: true} })
	go func() { <-asked; s.Close() }()
	if res, err := send(t.Context(), s, chatPath, hello); err == nil {
		res.Body.Close()
		t.Errorf("got %s, want no answer", res.Status)
	}
}
