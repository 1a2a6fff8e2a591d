package wire

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/retake/retake/suite/trace"
)

const harbour = `You run a harbour.
["Where can this boat go?"]
tide{"port":"Cork"}=low tide{"port":"Bari"}=high
user image/pngYm9hdA==
assistant Checking.
tide: Tide at a port {"properties":{"port":{"type":"string"}},"type":"object"}
book: Book a berth {"properties":{"order":{"type":"integer"}},"type":"object"}
`

func TestRequestMeansTheSameInEveryProtocol(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		want(t, "route", Route(http.MethodPost, f.path), f.Protocol)
		c, transport := parse(t, f.Protocol, f.path, f.request)
		want(t, "meaning", meaning(c), harbour)
		want(t, "model", c.Request.Model, "m")
		path, body := f.EncodeRequest(c.Request, transport)
		want(t, "path", path, f.path)
		wantJSON(t, "body", body, f.request)
	})
}

// Saved answers are filed under these. A release that changes one makes every user pay for them again.
func TestDigestStaysTheSameBetweenReleases(t *testing.T) {
	digests := map[string]string{
		"openai-chat":        "5c6cd087b2e5580ecdaccbc5064722e482afcbfa4f1c96acccccc016390b44ae",
		"openai-responses":   "bc74ffda09621c73ebb3e7eaf8ebf00304551ef189834cf5cf548cc35421d2ca",
		"anthropic-messages": "7b3f00b07af38b4f5cf9c5846b7aae10900866397ac8940a38732fd3d5ac0152",
		"gemini":             "bd2e89358bddab97bf14dd5b63a083f830f01bc42fffc900108557f84acd2579",
		"bedrock-converse":   "8af8d4f777fd5c9b5844f222cc5aa89c5a3545a32f25850618a459671d0e1299",
	}
	each(t, func(t *testing.T, f fixture) { want(t, "digest", f.read(t, f.request).Digest(), digests[f.Name]) })
}

func TestOtherEndpointsAreNoModelRequests(t *testing.T) {
	for _, path := range []string{
		"/v1/embeddings", "/v1/messages/count_tokens", "/v1/messages/batches", "/v1/responses/input_tokens", "/v1/responses/compact",
		"/v1/threads/t/messages", "/v1beta/models/m:countTokens", "/v1beta/models/m:embedContent", "/v1beta/models/m:batchGenerateContent",
	} {
		want(t, path, Route(http.MethodPost, path), nil)
	}
	want(t, "GET", Route(http.MethodGet, "/v1/chat/completions"), nil)
}

func TestModelInThePath(t *testing.T) {
	const vertex = "/v1/projects/p/locations/eu/"
	for _, row := range []struct{ path, model, other, moved string }{
		{"/openai/deployments/blue/chat/completions?api-version=1", "blue", "green", "/openai/deployments/green/chat/completions?api-version=1"},
		{"/v1beta/models/gemini-3:streamGenerateContent?alt=sse", "gemini-3", "gemini-4", "/v1beta/models/gemini-4:streamGenerateContent?alt=sse"},
		{"/v1beta/tunedModels/mine:generateContent", "tunedModels/mine", "models/gemini-4", "/v1beta/models/gemini-4:generateContent"},
		{vertex + "publishers/google/models/gemini-3:generateContent", "gemini-3", "gemini-4", vertex + "publishers/google/models/gemini-4:generateContent"},
		{vertex + "endpoints/17:generateContent", "endpoints/17", "endpoints/18", vertex + "endpoints/18:generateContent"},
		{"/model/arn%3Aaws%2Fnova%3A0/converse-stream", "arn:aws/nova:0", "a/b", "/model/a%2Fb/converse-stream"},
	} {
		p := Route(http.MethodPost, withoutQuery(row.path))
		c, transport := parse(t, p, row.path, load(t, p).request)
		want(t, "model", c.Request.Model, row.model)
		r := c.Request
		r.Model = row.other
		path, _ := p.EncodeRequest(r, transport)
		want(t, "path", path, row.moved)
	}
}

func TestUnreadableRequestIsRefused(t *testing.T) {
	for _, row := range []struct {
		p          *Protocol
		body, says string
	}{
		{&chat, `{"messages":[`, "not valid JSON"},
		{&chat, `[]`, "not a JSON object"},
		{&anthropic, `{"model":"m"}`, `no "messages"`},
		{&responses, `{"input":"hi","background":true}`, "background"},
		{&gemini, `{"contents":[{}],"tool_config":{"function_calling_config":{"stream_function_call_arguments":true}}}`, "partial calls"},
	} {
		_, _, err := row.p.ParseRequest("/", []byte(row.body))
		wantError(t, err, row.says)
	}
}

func TestWhatDoesNotCount(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		c := f.read(t, f.request)
		wantEqual(t, "call ids", c, f.edited(t, "call_a", "x", "call_b", "y"), true)
		wantEqual(t, "spelling", c, f.read(t, strings.ReplaceAll(string(trace.Canonical(trace.JSON(f.request))), "0.5", "5e-1")), true)
		for _, name := range f.fields.transport {
			wantEqual(t, name, c, f.read(t, `{"`+name+`":true,`+f.request[1:]), true)
		}
		// With its two lines of results swapped, each result keeps its call's id.
		lines := strings.Split(strings.TrimSpace(f.request), "\n")
		low, high := strings.TrimSuffix(lines[len(lines)-2], ","), lines[len(lines)-1]
		high = high[:strings.Index(high, "{")+len(gjson.Get("["+high, "0").Raw)]
		swapped := f.edited(t, low, high, high, low)
		want(t, "order", history(swapped), `tide{"port":"Bari"}=high tide{"port":"Cork"}=low`)
		wantEqual(t, "order of parallel results", c, swapped, true)
		wantEqual(t, "results for the other call", c, f.edited(t, `"low"`, `"high"`, `"high"`, `"low"`), false)
	})
}

func TestSpellingsOfOneRequest(t *testing.T) {
	for _, row := range []struct {
		p    *Protocol
		a, b string
	}{
		{&chat, `{"messages":[{"role":"assistant","tool_calls":[{"function":{"name":"f","arguments":"{\"qty\": 2, \"sku\": \"K1\"}"}}]}]}`,
			`{"messages":[{"role":"assistant","content":"","refusal":null,"tool_calls":[{"index":0,"type":"function","function":{"name":"f","arguments":{"sku":"K1","qty":2.0}}}]}]}`},
		{&responses, `{"input":"hi"}`, `{"input":[{"type":"message","id":"msg_1","role":"user","content":[{"type":"input_text","text":"hi"}]}]}`},
		{&anthropic, `{"messages":[{"role":"user","content":"hi"}]}`, `{"messages":[{"role":"user","content":[{"type":"text","text":"hi","cache_control":{"type":"ephemeral"}}]}]}`},
		{&gemini, `{"systemInstruction":{"parts":[]},"generationConfig":{"topP":1},"contents":[{"role":"model","parts":[{"functionCall":{"name":"f"},"thoughtSignature":"a+/b"}]}]}`,
			`{"model":"models/m","system_instruction":{"parts":[]},"generation_config":{"top_p":1},"contents":{"role":"model","parts":{"function_call":{"name":"f"},"thought_signature":"a-_b"}}}`},
		{&gemini, `{"contents":[{"parts":[{"text":"hi"}]},{"role":"model","parts":[{"text":"hm","thought":true},{"text":"Hello"}]},{"parts":[{"text":"and"}]}]}`,
			`{"contents":[{"role":"user","parts":[{"text":"hi"}]},{"role":"model","parts":[{"text":"h","thought":true}]},{"role":"model","parts":[{"text":"m","thought":true},{"text":"He"}]},{"role":"model","parts":[{"text":"llo"},{"text":""},{}]},{"parts":[{"text":"and"}]}]}`},
	} {
		f := load(t, row.p)
		wantEqual(t, row.b, f.read(t, row.a), f.read(t, row.b), true)
	}
}

func TestEveryDigitOfANumberCounts(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		next := func(order string) *Conversation {
			_, answer := assembled(t, f.Protocol, strings.ReplaceAll(f.answer, "7300000000000000001", order))
			return f.Read(f.Continue(f.read(t, f.request).Request, answer, nil), nil)
		}
		wantEqual(t, "the last digit", next("7300000000000000001"), next("7300000000000000002"), false)
		wantEqual(t, "5 and 5.0", next("5"), next("5.0"), true)
	})
}

// places lists the path of every value in v, call ids apart.
func places(v gjson.Result, path string) (paths []string) {
	if strings.HasPrefix(v.Str, "call_") {
		return nil
	}
	if v.Type == gjson.JSON {
		for key, value := range v.ForEach {
			paths = append(paths, places(value, path+key.String()+".")...)
		}
	}
	return append(paths, strings.TrimSuffix(path, "."))
}

func TestAnyOtherChangeCounts(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		v := gjson.Parse(f.request)
		c, paths := f.read(t, f.request), places(v, "")
		check := func(t fatal, path, value string) {
			body := setRaw(trace.JSON(f.request), path, trace.JSON(value))
			if r, _, err := f.ParseRequest(f.path, body); err == nil {
				wantEqual(t, path+" = "+value, c, f.Read(r, c), false)
			}
		}
		for _, path := range paths {
			if path == "" || v.Get(path).IsObject() {
				check(t, strings.TrimPrefix(path+".novel", "."), "false")
			}
			if path != "" {
				check(t, path, `"changed"`)
			}
		}
		rapid.Check(t, func(t *rapid.T) {
			path := rapid.SampledFrom(paths[:len(paths)-1]).Draw(t, "path")
			value := rapid.OneOf(
				rapid.SampledFrom([]string{"true", "false", "0", `{"a":1}`, "[1]", `[{"a":1}]`}),
				rapid.Map(rapid.StringN(1, 8, -1), func(s string) string { return string(trace.String(v.Get(path).Str + s)) }),
			).Draw(t, "value")
			if v.Get(path).IsObject() && rapid.Bool().Draw(t, "add") {
				path += ".x" + rapid.StringMatching(`[a-z_]{0,6}`).Draw(t, "key")
			}
			if old := v.Get(path); old.Raw != value && !strings.HasSuffix(path, "arguments") { // space after arguments is spelling
				check(t, path, value)
			}
		})
	})
}

func TestRepeatedIdsKeepTheirOwnResults(t *testing.T) {
	call := func(cur string) Part {
		return Part{Kind: PartCall, Call: trace.Call{ID: "rate:0", Tool: "rate", Args: trace.JSON(`{"cur":"` + cur + `"}`)}}
	}
	result := func(text string) Part {
		return Part{Kind: PartResult, Call: trace.Call{ID: "rate:0", Tool: "rate", Result: &trace.Result{Content: trace.String(text)}}}
	}
	says := func(role Role, parts ...Part) Message { return Message{Role: role, Parts: parts} }
	each(t, func(t *testing.T, f fixture) {
		for _, messages := range [][]Message{
			{says(RoleAssistant, call("NOK")), says(RoleTool, result("11")), says(RoleAssistant, call("PLN")), says(RoleTool, result("4"))},
			{says(RoleAssistant, call("NOK"), call("PLN")), says(RoleTool, result("11"), result("4"))},
		} {
			want(t, "pairs", history(f.Read(trace.Request{Messages: f.Encode(messages...)}, nil)), `rate{"cur":"NOK"}=11 rate{"cur":"PLN"}=4`)
		}
	})
}

func TestWithResultsChangesNothingElse(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		c := f.read(t, f.request)
		old := c.Pairs()[1]
		pair := old
		pair.Call.Result = &trace.Result{Content: trace.String("slack")}
		wantEqual(t, "replaced", c.WithResults([]Pair{pair}), f.edited(t, `"high"`, `"slack"`), true)

		pair.Call.Result = &trace.Result{Content: trace.String("no such port"), Error: true}
		failed := c.WithResults([]Pair{pair})
		want(t, "marked as an error", failed.Pairs()[1].Call.Result.Error, f.Provider != "openai")
		wantEqual(t, "put back", failed.WithResults([]Pair{old}), c, true)
	})
}

func TestWithInstructionsChangesNothingElse(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		c := f.read(t, f.request)
		wantEqual(t, "replaced", f.Read(c.WithInstructions("Be brief."), nil), f.edited(t, "You run a harbour.", "Be brief."), true)
		bare := f.Read(c.WithInstructions(""), nil)
		want(t, "with no messages", f.Read(f.Read(trace.Request{}, nil).WithInstructions("Go."), nil).Instructions(), "Go.")
		want(t, "removed", bare.Instructions(), "")
		wantEqual(t, "added", f.Read(bare.WithInstructions("You run a harbour."), nil), c, true)
	})
}

func TestResultsTakeTheShapeOfTheirCalls(t *testing.T) {
	for _, row := range []struct {
		p                    *Protocol
		answer, result, item string
	}{
		{&chat, `{"choices":[{"message":{"function_call":{"name":"f","arguments":"{}"}}}]}`, `"ok"`, `{"role":"function","name":"f","content":"ok"}`},
		{&responses, `{"output":[{"type":"custom_tool_call","call_id":"c","name":"sql","input":"SELECT 1"}]}`, `"ok"`, `{"type":"custom_tool_call_output","call_id":"c","output":"ok"}`},
		{&responses, `{"output":[{"type":"computer_call","id":"cu_1","call_id":"c","action":{"type":"click"}}]}`, `{"image_url":"u"}`, `{"type":"computer_call_output","call_id":"c","output":{"image_url":"u"}}`},
	} {
		_, answer := assembled(t, row.p, row.answer)
		call := answer.Calls[0]
		call.Result = &trace.Result{Content: trace.JSON(row.result)}
		r := row.p.Continue(trace.Request{}, answer, []*trace.Call{&call})
		wantJSON(t, "result", r.Messages[1], row.item)
		want(t, "pairs", history(row.p.Read(r, nil)), spelled(call))
	}
}

func TestAskIsARequestThatItsProviderTakes(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		path, body := f.EncodeRequest(f.Ask("m", "Judge.", "Is it so?"), Transport{})
		c, _ := parse(t, Route(http.MethodPost, path), path, string(body))
		want(t, "meaning", c.Request.Model+meaning(c), "mJudge.\n[\"Is it so?\"]\n\n")
		want(t, "max_tokens", gjson.GetBytes(body, "max_tokens").Exists(), f.Protocol == &anthropic)
	})
}

func TestBetaHeadersCount(t *testing.T) {
	f := load(t, &anthropic)
	plain := f.read(t, f.request)
	with := func(betas ...string) *Conversation {
		return f.Read(f.Significant(plain.Request, http.Header{"Anthropic-Beta": betas}), nil)
	}
	wantEqual(t, "a beta", plain, with("b"), false)
	wantEqual(t, "order", with("a, b"), with("b", "a"), true)
	wantEqual(t, "a beta of streaming", plain, with("fine-grained-tool-streaming-2025-05-14"), true)
	want(t, "header", f.Headers(with("b,a").Request).Get("Anthropic-Beta"), "a,b")
	_, body := f.EncodeRequest(with("b").Request, Transport{})
	wantJSON(t, "body", body, f.request)
}

func TestToolsInAnyShapeFitAnyProtocol(t *testing.T) {
	files := []string{byteOrderMark + `{"result":{"tools":[
		{"name":"tide","description":"Tide at a port","inputSchema":{"type":"object","properties":{"port":{"type":"string"}}}},
		{"name":"book","description":"Book a berth","inputSchema":{"type":"object","properties":{"order":{"type":"integer"}}}}]}}`}
	for _, p := range protocols() {
		files = append(files, load(t, p).request)
	}
	each(t, func(t *testing.T, f fixture) {
		c := f.read(t, f.request)
		for _, file := range files {
			tools, err := ParseTools([]byte(file))
			want(t, "error", err, nil)
			wantEqual(t, "the same tools", f.Read(f.WithTools(c.Request, tools), nil), c, true)
			want(t, "added", meaning(f.Read(f.WithTools(f.WithTools(c.Request, nil), tools), nil)), harbour)
			want(t, "one removed", len(f.Tools(f.WithTools(c.Request, tools[1:]))), 1)
		}
	})
	for file, says := range map[string]string{`[{`: "not valid JSON", `3`: "not a list", `[{"description":"d"}]`: "tool 1 has no name", `[{"name":"a"},{"name":"a"}]`: "twice"} {
		_, err := ParseTools([]byte(file))
		wantError(t, err, says)
	}
}

func TestLegacyFunctionsStayLegacy(t *testing.T) {
	c, _ := parse(t, &chat, "", `{"messages":[{}],"functions":[{"name":"a"},{"name":"b"}]}`)
	r := chat.WithTools(c.Request, slices.Delete(chat.Tools(c.Request), 0, 1))
	wantJSON(t, "parameters", string(r.Params)+string(r.Tools), `{"functions":[{"name":"b"}]}`)
}

func BenchmarkParseRequest(b *testing.B) {
	for _, p := range protocols() {
		f := load(b, p)
		r := f.read(b, f.request).Request
		for i := range 20 {
			r.Messages = append(r.Messages, p.Encode(Message{Role: []Role{RoleAssistant, RoleUser}[i%2], Parts: []Part{{Text: strings.Repeat(fmt.Sprint("word ", i), 150)}}})...)
		}
		path, body := p.EncodeRequest(r, Transport{})
		b.Run(p.Name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := p.ParseRequest(path, body); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
