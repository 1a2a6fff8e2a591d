package wire

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

func parsed(t *testing.T, p *Protocol, path, body string) (*Conversation, Transport) {
	t.Helper()
	r, transport, err := p.ParseRequest(path, []byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return p.Read(r, nil), transport
}

func TestClaudeOnACloud(t *testing.T) {
	const rest = `"max_tokens":9,"messages":[{"role":"user","content":"Hi"}]`
	const vertex = "/v1/projects/p/locations/l/publishers/anthropic/models/"
	for _, row := range []struct {
		path, fields, model string
		stream              bool
	}{
		{"/model/us.anthropic.claude-x-v1:0/invoke", `"anthropic_version":"bedrock-2023-05-31","anthropic_beta":["a","b"]`, "us.anthropic.claude-x-v1:0", false},
		{"/model/arn:aws:bedrock:r:1:profile%2Fa/invoke-with-response-stream", `"anthropic_version":"bedrock-2023-05-31"`, "arn:aws:bedrock:r:1:profile/a", true},
		{vertex + "claude-x@20310105:rawPredict", `"anthropic_version":"vertex-2023-10-16"`, "claude-x@20310105", false},
		{vertex + "claude-x:streamRawPredict", `"anthropic_version":"2023-06-01","stream":true`, "claude-x", true},
	} {
		want(t, "protocol", Route("POST", row.path), &anthropic)
		body := "{" + row.fields + "," + rest + "}"
		c, transport := parsed(t, &anthropic, row.path, body)
		want(t, "model", c.Request.Model, row.model)
		want(t, "stream", transport.Stream, row.stream)
		path, sent := anthropic.EncodeRequest(c.Request, transport)
		want(t, "path", path, row.path)
		wantJSON(t, "body", sent, body)
		answer := load(t, &anthropic).answer
		again, err := anthropic.Assemble(anthropic.Serve(trace.JSON(answer), transport))
		want(t, "error", err, nil)
		wantJSON(t, "answer", again, answer)
	}
	for _, path := range []string{"/model/amazon.titan-embed-text-v2:0/invoke", vertex + "count-tokens:rawPredict"} {
		want(t, path, Route("POST", path), nil)
	}
}

func TestFieldsThatCannotChangeAnAnswer(t *testing.T) {
	const start = `{"model":"m","input":"Hi"`
	plain, _ := parsed(t, &responses, "/responses", start+`}`)
	labelled, transport := parsed(t, &responses, "/responses", start+`,"client_metadata":{"turn":"1"}}`)
	tiered, _ := parsed(t, &responses, "/responses", start+`,"service_tier":"flex"}`)
	warmer, _ := parsed(t, &responses, "/responses", start+`,"service_tier":"flex","temperature":1}`)
	want(t, "a label is no part of the digest", labelled.Digest(), plain.Digest())
	want(t, "a tier is no change", tiered.Equal(plain), true)
	want(t, "a temperature is", warmer.Equal(plain), false)
	stored, _ := responses.Labelled(labelled.Request, transport)
	wantJSON(t, "the parameters as an older trace has them", stored.Params, `{"client_metadata":{"turn":"1"}}`)
	want(t, "such a trace still matches", responses.Read(stored, nil).Equal(plain), true)
}

func TestAClientsToolSearchHasAResult(t *testing.T) {
	const call = `{"type":"tool_search_call","execution":"client","call_id":"c","arguments":{"query":"q"}}`
	const result = `{"type":"tool_search_output","execution":"client","call_id":"c","tools":[{"name":"t"}]}`
	c, _ := parsed(t, &responses, "/responses", `{"input":[`+call+`,`+result+`]}`)
	pairs := c.Pairs()
	want(t, "pairs", len(pairs), 1)
	wantJSON(t, "the result", pairs[0].Call.Result.Content, `[{"name":"t"}]`)
	next := responses.Continue(trace.Request{}, Answer{Echo: []trace.JSON{trace.JSON(call)}}, []*trace.Call{&pairs[0].Call})
	wantJSON(t, "the result, written again", next.Messages[1], result)
}

func TestAResultsBlocksStayBlocks(t *testing.T) {
	for _, row := range []struct {
		p             *Protocol
		content, path string
		blocks        bool
	}{
		{&anthropic, `[{"type":"search_result","title":"a"},{"type":"text","text":"b"}]`, "content.0.content", true},
		{&anthropic, `[{"type":"flight","code":"a"}]`, "content.0.content", false},
		{&responses, `[{"type":"input_file","file_id":"f"}]`, "output", true},
		{&bedrock, `[{"json":{"a":1}},{"searchResult":{"title":"a"}}]`, "content.0.toolResult.content", true},
	} {
		call := trace.Call{ID: "c", Result: &trace.Result{Content: trace.JSON(row.content)}}
		item := row.p.Encode(Message{Role: RoleTool, Parts: []Part{{Kind: PartResult, Call: call}}})[0]
		want(t, row.content, gjson.GetBytes(item, row.path).Raw == row.content, row.blocks)
	}
}

func TestHowAnAnswerEnded(t *testing.T) {
	chatEnd := func(reason string) string {
		return `{"choices":[{"message":{},"finish_reason":"` + reason + `"}],"usage":{"prompt_tokens_details":{"cached_tokens":7}}}`
	}
	for _, row := range []struct {
		p            *Protocol
		answer, want string
	}{
		{&chat, chatEnd("content_filter"), "false  7"},
		{&chat, chatEnd("length"), "true  7"},
		{&chat, chatEnd("insufficient_system_resource"), "false insufficient_system_resource 7"},
		{&responses, `{"status":"incomplete","output":[],"incomplete_details":{"reason":"max_output_tokens"}}`, "true  0"},
		{&anthropic, `{"content":[],"stop_reason":"max_tokens","usage":{"cache_read_input_tokens":7}}`, "true  7"},
		{&anthropic, `{"content":[],"stop_reason":"pause_turn"}`, "false  0"},
		{&gemini, `{"candidates":[{"finishReason":"OTHER"}],"usageMetadata":{"cachedContentTokenCount":7}}`, "false OTHER 7"},
		{&bedrock, `{"output":{"message":{}},"stopReason":"max_tokens","usage":{"cacheReadInputTokens":7}}`, "true  7"},
	} {
		a, err := row.p.Answer(trace.JSON(row.answer))
		want(t, "error", err, nil)
		want(t, row.answer, fmt.Sprintf("%v %s %d", a.Truncated, a.Interrupted, a.Cached), row.want)
	}
}

func TestAnErrorInsideAStream(t *testing.T) {
	limit := sse(`{"type":"response.created"}`,
		`{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Please try again in 1.5s. Sorry"}}}`)
	for body, status := range map[string]int{
		limit: 429,
		sse(`{"type":"message_start"}`, `{"type":"error","error":{"type":"rate_limit_error"}}`):                   429,
		sse(`{"choices":[{"delta":{"role":"assistant","content":""}}]}`, `{"error":{"status_code":400}}`):         400,
		sse(`{"type":"error","error":{"type":"overloaded_error"}}`):                                               0,
		frames(`messageStart {"role":"assistant"}`, `error {"type":"throttlingException","message":"slow down"}`): 429,
	} {
		want(t, body, ErrorStatus([]byte(body)), status)
		w := chat.Watch()
		_, _ = w.Write([]byte(body))
		want(t, "output has begun", w.Begun(), false)
	}
	want(t, "the wait", ReadFailure(200, nil, []byte(limit)).After, 1500*time.Millisecond)
	each(t, func(t *testing.T, f fixture) {
		w := f.Watch()
		_, _ = w.Write([]byte(f.stream))
		want(t, "output has begun", w.Begun(), true)
	})
}

func TestErrorsThatAreNoOutage(t *testing.T) {
	want(t, "a malformed call", ReadFailure(400, nil, []byte(`{"error":{"code":"tool_use_failed"}}`)).Recoverable, true)
	want(t, "a model that the project lacks", ReadFailure(403, nil, []byte(`{"error":{"code":"model_not_found"}}`)).Retired, true)
}

func TestNewerModelsTakeToolsInResponses(t *testing.T) {
	for _, row := range []struct {
		model, params string
		want          *Protocol
	}{
		{"gpt-4o", ``, &chat}, {"gpt-5.4", ``, &chat}, {"gpt-35-turbo", ``, &chat}, {"gpt-oss-120b", ``, &chat},
		{"gpt-5.4", `{"reasoning_effort":"low"}`, &responses}, {"gpt-5.6-sol", ``, &responses}, {"gpt-6", ``, &responses},
		{"gpt-5.6-sol", `{"reasoning_effort":"none"}`, &chat},
	} {
		r := trace.Request{Model: row.model, Params: trace.JSON(row.params), Tools: trace.JSON(`[{}]`)}
		want(t, row.model+row.params, chat.For(r), row.want)
	}
}

func TestSameRevision(t *testing.T) {
	for pair, same := range map[[2]string]bool{
		{"gpt-4o", "gpt-4o-2024-08-06"}:                  true,
		{"mistral-large-2411", "mistral-large-latest"}:   true,
		{"gpt-4o-2024-05-13", "gpt-4o-2024-08-06"}:       false,
		{"gpt-4o", "gpt-4o-mini-2024-07-18"}:             false,
		{"claude-opus-4", "claude-opus-4-1"}:             false,
		{"gemini-2.0-flash", "gemini-2.0-flash-001"}:     true,
		{"gemini-2.0-flash-002", "gemini-2.0-flash-001"}: false,
	} {
		want(t, pair[0]+" and "+pair[1], SameRevision(pair[0], pair[1]), same)
	}
}

func TestAllowances(t *testing.T) {
	requests, tokens := Allowances(http.Header{
		"X-Ratelimit-Remaining-Requests": {"59"}, "X-Ratelimit-Reset-Requests": {"1m0.5s"}, "X-Ratelimit-Remaining-Tokens": {"-1"},
	})
	want(t, "requests", *requests, Allowance{59, 60500 * time.Millisecond})
	want(t, "tokens", tokens, nil)
	_, tokens = Allowances(http.Header{
		"Anthropic-Ratelimit-Tokens-Remaining": {"0"}, "Anthropic-Ratelimit-Tokens-Reset": {"2020-01-01T00:00:00Z"},
	})
	want(t, "a reset that has passed", *tokens, Allowance{})
}
