package wire

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

func TestAnswerMeansTheSameInEveryProtocol(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		for _, body := range []string{f.answer, f.stream} {
			whole, answer := assembled(t, f.Protocol, body)
			wantJSON(t, "whole answer", whole, f.answer)
			want(t, "an unknown field's bytes", gjson.GetBytes(whole, "novel.n").Raw, "1.50")
			want(t, "text", answer.Text, "Booking Tromsø 雪.")
			want(t, "calls", spelled(answer.Calls...), `tide{"port":"Tromsø 雪"} book{"order":7300000000000000001}`)
			want(t, "usage", answer.Usage, trace.Usage{Input: 40, Output: 9})
			if f.Protocol != &bedrock {
				want(t, "id and model", answer.ID+" "+answer.Served, "a1 m-2031")
			}
		}
	})
}

func TestServedAnswerAssemblesToItself(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		wantJSON(t, "streamed", restreamed(t, f.Protocol, trace.JSON(f.answer)), f.answer)
		contentType, body := f.Serve(trace.JSON(f.answer), Transport{})
		want(t, "plain", contentType+string(body), "application/json"+f.answer)
	})
}

func TestEventFramingDoesNotMatter(t *testing.T) {
	framings := map[string]func(string) string{
		"CRLF":                 func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":                   func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"no space":             func(s string) string { return strings.ReplaceAll(s, "data: ", "data:") },
		"byte order mark":      func(s string) string { return byteOrderMark + s },
		"last event left open": strings.TrimSpace,
		"data on two lines":    func(s string) string { return strings.ReplaceAll(s, "data: {", "data: {\ndata: ") },
	}
	each(t, func(t *testing.T, f fixture) {
		for name, frame := range framings {
			if f.Protocol != &bedrock {
				whole, _ := assembled(t, f.Protocol, frame(f.stream))
				wantJSON(t, name, whole, f.answer)
			}
		}
	})
}

func TestStreamReadsTheSameHoweverItIsCut(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		streams := []string{f.stream}
		if f.Protocol != &bedrock {
			_, served := f.Serve(trace.JSON(f.answer), Transport{Stream: true, Path: f.path}) // Gemini's is a JSON list
			streams = append(streams, strings.ReplaceAll(f.stream, "\n", "\r\n"), string(served))
		}
		rapid.Check(t, func(t *rapid.T) {
			rest, longest := rapid.SampledFrom(streams).Draw(t, "stream"), rapid.SampledFrom([]int{1, 3, 200}).Draw(t, "longest")
			w := f.Watch()
			for rest != "" {
				if len(rest) > 3 {
					want(t, "ended early", w.Ended(), false)
				}
				want(t, "done early", w.Done(), false)
				n := min(len(rest), rapid.IntRange(1, longest).Draw(t, "size"))
				_, _ = w.Write([]byte(rest[:n]))
				rest = rest[n:]
			}
			want(t, "ended and calling", w.Ended() && w.Calling(), true)
			want(t, "done", w.Done(), f.Protocol != &gemini)
			wantJSON(t, "answer", w.assembler.whole().JSON(), f.answer)
		})
	})
}

func TestWatcherSeesACallWithItsFirstEvent(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		w, at := f.Watch(), strings.Index(f.stream, `"tide"`)
		_, _ = w.Write([]byte(f.stream[:at]))
		want(t, "calling during the text", w.Calling(), false)
		_, _ = w.Write([]byte(f.stream[at:strings.Index(f.stream, `"book"`)]))
		want(t, "calling", w.Calling(), true)
	})
}

func TestCutStreamIsAnError(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		for end := range strings.Index(f.stream, "00000000001") + 16 {
			if whole, err := f.Assemble("text/event-stream", []byte(f.stream[:end])); err == nil {
				t.Fatalf("the first %d bytes gave %s", end, whole)
			}
		}
	})
}

func TestErrorUnderASuccessStatusIsAnError(t *testing.T) {
	for _, row := range []struct {
		p          *Protocol
		body, says string
	}{
		{&chat, `{"error":{"message":"busy"}}`, "busy"},
		{&chat, `{"choices":[{"error":{"message":"busy"},"message":{}}]}`, "busy"},
		{&chat, sse(`{"choices":[{"delta":{"content":"a"}}]}`, `{"error":{"message":"busy"}}`, done), "busy"},
		{&chat, "error: {\"message\":\"busy\"}\n\n" + sse(done), "busy"},
		{&chat, sse(`{"choices":[{"delta":{"tool_calls":[{"function":{"name":"f","arguments":"{\"a\":"}}]}}]}`, done), "ended before"},
		{&chat, `{"choices":[{"message":{"tool_calls":[{"function":{}}]}}]}`, "without a name"},
		{&chat, "<html>Bad gateway</html>", "neither JSON nor a stream"},
		{&chat, " \n", "empty"},
		{&chat, `{"choices":[`, "not valid JSON"},
		{&responses, sse(`{"type":"error","message":"busy"}`), "busy"},
		{&responses, sse(`{"type":"response.failed","response":{"status":"failed","error":{"message":"busy"}}}`), "busy"},
		{&responses, `{"status":"queued","output":[]}`, "queued"},
		{&anthropic, "event: error\n" + sse(`{"type":"error","error":{"type":"overloaded_error","message":"busy"}}`), "busy"},
		{&gemini, `[{"candidates":[{"content":{"parts":[{"text":"a"}]}}]},{"error":{"code":503,"message":"busy"}}]`, "busy"},
		{&gemini, `{"totalTokens":3}`, "candidates"},
		{&bedrock, frames(`error {"message":"busy"}`), "busy"},
		{&bedrock, strings.Replace(frames(`messageStop {"stopReason":"end_turn"}`), "end_", "and_", 1), "damaged"},
	} {
		_, err := row.p.Assemble("application/json", []byte(row.body))
		wantError(t, err, row.says)
	}
}

func TestChatCallsAreAssembledFromAnyDeltas(t *testing.T) {
	const two = `tide{"port":"Cork"} tide{"port":"Bari"}`
	begin, end, whole := `"function":{"name":"tide","arguments":"{\"port\":"}`, `"function":{"arguments":"\"Cork\"}"}`, `"function":{"name":"tide","arguments":"{\"port\":\"Bari\"}"}`
	for name, row := range map[string]struct {
		deltas     []string
		calls, ids string
	}{
		"no index":        {[]string{`"id":"p",` + begin, end, `"id":"q",` + whole}, two, "p q"},
		"index always 0":  {[]string{`"index":0,"id":"p",` + begin, `"index":0,` + end, `"index":0,"id":"q",` + whole}, two, "p q"},
		"no id, no index": {[]string{begin, end, whole}, two, " "},
		"one id for both": {[]string{`"id":"p",` + begin, `"id":"p",` + end, `"id":"p",` + whole}, two, "p p"},
		"ids, woven":      {[]string{`"id":"p",` + begin, `"id":"q",` + whole, `"id":"p",` + end}, two, "p q"},
		"blank id and name": {
			[]string{`"index":0,"id":"c5","function":{"name":"add_note"}`, `"index":0,"id":"","function":{"name":"","arguments":"{\"t\":"}`, `"index":0,"id":"","function":{"name":"","arguments":"\"hi\"}"}`},
			`add_note{"t":"hi"}`, "c5",
		},
		"repeated name": {
			[]string{`"id":"c5","function":{"name":"add_note"}`, `"function":{"name":"add_note","arguments":"{\"t\":"}`, `"function":{"name":"add_note","arguments":"{\"}\":1}}"}`},
			`add_note{"t":{"}":1}}`, "c5",
		},
		"name in pieces":        {[]string{`"index":0,"id":"c5","function":{"name":"add_"}`, `"index":0,"function":{"name":"note","arguments":"{}"}`}, `add_note{}`, "c5"},
		"arguments as objects":  {[]string{`"function":{"name":"tide","arguments":{"port":"Cork"}}`, `"function":{"name":"tide","arguments":{"port":"Bari"}}`}, two, " "},
		"half a surrogate pair": {[]string{`"function":{"name":"say","arguments":"{\"t\":\"\ud83d"}`, `"function":{"arguments":"\ude00\"}"}`}, `say{"t":"😀"}`, ""},
	} {
		var data, ids []string
		for _, delta := range row.deltas {
			data = append(data, `{"choices":[{"delta":{"tool_calls":[{`+delta+`}]}}]}`)
		}
		_, answer := assembled(t, &chat, sse(append(data, `{"choices":[{"delta":{},"finish_reason":"stop"}]}`)...))
		for _, call := range answer.Calls {
			ids = append(ids, call.ID)
		}
		want(t, name, spelled(answer.Calls...)+strings.Join(ids, " "), row.calls+row.ids)
	}
}

func TestChatDeltasOfCompatibleServers(t *testing.T) {
	for name, row := range map[string]struct {
		deltas  []string
		message string
	}{
		"reasoning text": {
			[]string{`"role":"assistant","content":null,"reasoning_content":"a"`, `"role":"assistant","content":"c","reasoning_content":"b"`},
			`"content":"c","reasoning_content":"ab"`,
		},
		"reasoning details": {
			[]string{
				`"reasoning_details":[{"type":"reasoning.text","text":"a","format":"f","index":0}]`, `"reasoning_details":[{"type":"reasoning.text","text":"b","signature":"s","format":"f","index":0}]`,
				`"reasoning_details":[{"type":"reasoning.encrypted","data":"x","index":0}]`, `"reasoning_details":[{"type":"reasoning.encrypted","data":"y","index":0}]`,
			},
			`"reasoning_details":[{"type":"reasoning.text","text":"ab","signature":"s","format":"f","index":0},{"type":"reasoning.encrypted","data":"x","index":0},{"type":"reasoning.encrypted","data":"y","index":0}]`,
		},
		"blocks, then text": {
			[]string{`"content":""`, `"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]}]`, `"content":"b"`, `"content":"c"`},
			`"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]},{"type":"text","text":"bc"}]`,
		},
		"legacy function": {
			[]string{`"function_call":{"name":"f","arguments":"{"}`, `"function_call":{"arguments":"}"}`},
			`"function_call":{"name":"f","arguments":"{}"}`,
		},
	} {
		var data []string
		for _, delta := range row.deltas {
			data = append(data, `{"choices":[{"index":0,"finish_reason":null,"delta":{`+delta+`}}]}`)
		}
		whole, _ := assembled(t, &chat, sse(append(data, done)...))
		wantJSON(t, name, gjson.GetBytes(whole, "choices.0.message").Raw, `{"role":"assistant",`+row.message+`}`)
		wantJSON(t, name+", again", gjson.GetBytes(restreamed(t, &chat, whole), "choices.0.message").Raw, gjson.GetBytes(whole, "choices.0.message").Raw)
	}
}

func TestEveryChoiceIsKeptAndTheFirstDecides(t *testing.T) {
	whole, answer := assembled(t, &chat, sse(
		`{"choices":[{"index":1,"delta":{"content":"b"}}]}`, `{"choices":[{"index":0,"delta":{"content":"a"},"finish_reason":"stop"}]}`,
		`{"choices":[{"index":1,"delta":{"content":"c"},"finish_reason":"length"}]}`))
	want(t, "text", answer.Text, "a")
	want(t, "choices", gjson.GetBytes(restreamed(t, &chat, whole), "choices.#.message.content").Raw, `["a","bc"]`)

	whole, answer = assembled(t, &gemini, sse(
		`{"candidates":[{"content":{"parts":[{"text":"a"}]}},{"index":1,"content":{"parts":[{"text":"b"}]}}]}`,
		`{"candidates":[{"finishReason":"STOP"},{"index":1,"content":{"parts":[{"text":"c"}]},"finishReason":"STOP"}]}`))
	want(t, "text", answer.Text, "a")
	want(t, "candidates", gjson.GetBytes(restreamed(t, &gemini, whole), "candidates.#.content.parts.0.text").Raw, `["a","bc"]`)
}

func TestChunkWithoutChoicesComesOnlyOnRequest(t *testing.T) {
	f := load(t, &chat)
	for options, apart := range map[string]bool{``: false, `"stream_options":{"include_usage":true},`: true} {
		_, transport := parse(t, &chat, f.path, `{"stream":true,`+options+f.request[1:])
		_, body := chat.Serve(trace.JSON(f.answer), transport)
		want(t, options, strings.Contains(string(body), `"choices":[]`), apart)
		whole, _ := assembled(t, &chat, string(body))
		wantJSON(t, "answer", whole, f.answer)
	}
}

func TestGeminiIsServedInTheFramingAskedFor(t *testing.T) {
	f := load(t, &gemini)
	for path, start := range map[string]string{
		"/v1beta/models/m:generateContent":                     "application/json{",
		"/v1beta/models/m:streamGenerateContent":               "application/json[",
		"/v1beta/models/m:streamGenerateContent?key=k&alt=sse": "text/event-streamdata: ",
	} {
		_, transport := parse(t, &gemini, path, f.request)
		contentType, body := gemini.Serve(trace.JSON(f.answer), transport)
		want(t, path, strings.HasPrefix(contentType+string(body), start), true)
		whole, _ := assembled(t, &gemini, string(body))
		wantJSON(t, path, whole, f.answer)
	}
}

func TestBlockedPromptIsAnEmptyAnswer(t *testing.T) {
	const body = `{"promptFeedback":{"blockReason":"SAFETY"}}`
	whole, answer := assembled(t, &gemini, sse(body))
	want(t, "decisions", answer.Text+spelled(answer.Calls...), "")
	wantJSON(t, "served", restreamed(t, &gemini, whole), body)
}

func TestNoArgumentsAreAnEmptyObject(t *testing.T) {
	inChat := func(args string) string {
		return `{"choices":[{"message":{"tool_calls":[{"function":{"name":"list_carts"` + args + `}}]}}]}`
	}
	inAnthropic := func(partial string) string {
		return sse(`{"type":"message_start","message":{}}`, `{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","name":"list_carts","input":{}}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":`+partial+`}}`, `{"type":"message_stop"}`)
	}
	inResponses := func(args string) string {
		return `{"output":[{"type":"function_call","name":"list_carts"` + args + `}]}`
	}
	inBedrock := func(deltas ...string) string {
		return frames(slices.Concat([]string{`contentBlockStart {"start":{"toolUse":{"name":"list_carts"}}}`}, deltas, []string{`messageStop {}`})...)
	}
	const malformed = `"{\"id\":"`
	for _, row := range []struct {
		p          *Protocol
		body, args string
	}{
		{&chat, inChat(`,"arguments":""`), "{}"},
		{&chat, inChat(`,"arguments":"{}"`), "{}"},
		{&chat, inChat(``), "{}"},
		{&chat, inChat(`,"arguments":` + malformed), malformed},
		{&responses, inResponses(`,"arguments":""`), "{}"},
		{&responses, inResponses(`,"arguments":` + malformed), malformed},
		{&anthropic, inAnthropic(`""`), "{}"},
		{&anthropic, inAnthropic(malformed), malformed},
		{&gemini, `{"candidates":[{"content":{"parts":[{"functionCall":{"name":"list_carts"}}]}}]}`, "{}"},
		{&bedrock, inBedrock(), "{}"},
		{&bedrock, inBedrock(`contentBlockDelta {"delta":{"toolUse":{"input":` + malformed + `}}}`), malformed},
	} {
		whole, answer := assembled(t, row.p, row.body)
		want(t, row.body, spelled(answer.Calls...), "list_carts"+row.args)
		_, answer = assembled(t, row.p, string(restreamed(t, row.p, whole)))
		want(t, "streamed again", spelled(answer.Calls...), "list_carts"+row.args)
	}
}

func TestProviderRunToolsAreCallsWithResults(t *testing.T) {
	for _, row := range []struct {
		p           *Protocol
		body, calls string
	}{
		{&responses, `{"output":[{"type":"web_search_call","id":"ws_1","status":"completed","action":{"query":"tides","sources":[{"url":"u"}]}}]}`, `provider:web_search_call{"action":{"query":"tides"}}`},
		{&responses, `{"output":[{"type":"code_interpreter_call","id":"ci_1","container_id":"c","code":"1+1","outputs":[{"logs":"2"}]}]}`, `provider:code_interpreter_call{"code":"1+1"}`},
		{&responses, `{"output":[{"type":"shell_call","call_id":"c","action":{"commands":["ls"]}},{"type":"shell_call_output","call_id":"c","output":[{"stdout":"a"}]}]}`, `provider:shell_call{"action":{"commands":["ls"]}}`},
		{&anthropic, `{"content":[{"type":"server_tool_use","id":"s","name":"web_search","input":{"query":"tides"}},{"type":"web_search_tool_result","tool_use_id":"s","content":[{"url":"u"}]},{"type":"text","text":"Low","citations":[{"url":"u"}]}]}`, `provider:web_search_call{"query":"tides"}`},
		{&gemini, `{"candidates":[{"finishReason":"STOP","content":{"parts":[{"executableCode":{"code":"1+1"}},{"codeExecutionResult":{"output":"2"}}]}}]}`, `provider:code_execution_call{"code":"1+1"}`},
		{&gemini, `{"candidates":[{"finishReason":"STOP","groundingMetadata":{"webSearchQueries":["tides"],"groundingChunks":[{}]}}]}`, `provider:web_search_call{"queries":["tides"]}`},
		{&chat, `{"object":"chat.completion","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","executed_tools":[{"type":"search","arguments":"{\"query\":\"tides\"}","output":"low"}]}}]}`, `provider:search_call{"query":"tides"}`},
	} {
		whole, answer := assembled(t, row.p, row.body)
		want(t, "calls", spelled(answer.Calls...), row.calls)
		want(t, "has a result", answer.Calls[0].Result != nil, true)
		wantJSON(t, "streamed again", restreamed(t, row.p, whole), whole)
	}
}

func TestSignedBlocksComeBackExactAndInOrder(t *testing.T) {
	signed := `"` + strings.Repeat("aZ+/", 100) + `"`
	for _, row := range []struct {
		p                  *Protocol
		start, blocks, end string
		path, echo         string
	}{
		{&anthropic, `{"content":`, `[{"type":"thinking","thinking":"","signature":` + signed + `},{"type":"redacted_thinking","data":"b3BhcXVl"},{"type":"tool_use","id":"a","name":"f","input":{}}]`, `}`, "content", "0.content"},
		{&gemini, `{"candidates":[{"content":{"parts":`, `[{"text":"hm","thought":true},{"text":"a"},{"text":"","thoughtSignature":"eA=="},{"functionCall":{"name":"f"},"thoughtSignature":` + signed + `},{"functionCall":{"name":"g"}}]`, `}}]}`, "candidates.0.content.parts", "0.parts"},
		{&chat, `{"choices":[{"message":{"tool_calls":`, `[{"id":"","function":{"name":"f","arguments":"{}"},"extra_content":{"google":{"thought_signature":` + signed + `}}},{"id":"","function":{"name":"g","arguments":"{}"}}]`, `}}]}`, "choices.0.message.tool_calls", "0.tool_calls"},
		{&responses, `{"output":`, `[{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"hm"}],"encrypted_content":` + signed + `},{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}]`, `}`, "output", "@this"},
		{&bedrock, `{"output":{"message":{"content":`, `[{"reasoningContent":{"reasoningText":{"text":"","signature":` + signed + `}}},{"reasoningContent":{"redactedContent":"b3BhcXVl"}},{"toolUse":{"toolUseId":"a","name":"f","input":{}}}]`, `}}}`, "output.message.content", "0.content"},
	} {
		whole, answer := assembled(t, row.p, string(restreamed(t, row.p, trace.JSON(row.start+row.blocks+row.end))))
		want(t, row.p.Name, gjson.GetBytes(whole, row.path).Raw, row.blocks)
		want(t, row.p.Name+" echo", gjson.GetBytes(rawjson.List(answer.Echo...), row.echo).Raw, row.blocks)

		_, resigned := assembled(t, row.p, strings.ReplaceAll(string(whole), signed, `"b3RoZXI="`))
		want(t, "decisions under another signature", resigned.Text+spelled(resigned.Calls...), answer.Text+spelled(answer.Calls...))
		wantEqual(t, "requests under another signature", row.p.Read(trace.Request{Messages: answer.Echo}, nil), row.p.Read(trace.Request{Messages: resigned.Echo}, nil), false)
	}
}

func TestEachEventKeepsItsOwnEncryptedCopy(t *testing.T) {
	item := func(text string) string {
		return `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"` + text + `"}`
	}
	whole, _ := assembled(t, &responses, sse(
		`{"type":"response.output_item.added","output_index":0,"item":`+item("first")+`}`,
		`{"type":"response.output_item.done","output_index":0,"item":`+item("second")+`}`,
		`{"type":"response.completed","response":{"output":[`+item("third")+`]}}`))
	_, body := responses.Serve(whole, Transport{Stream: true})
	var copies []string
	for line := range strings.Lines(string(body)) {
		if text := rawjson.First(gjson.Parse(strings.TrimPrefix(line, "data: ")), "item."+encrypted, "response.output.0."+encrypted); text.Exists() {
			copies = append(copies, text.Str)
		}
	}
	want(t, "copies", strings.Join(copies, " "), "first second third")
	wantJSON(t, "streamed again", restreamed(t, &responses, whole), whole)
}
