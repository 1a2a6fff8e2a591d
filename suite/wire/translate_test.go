package wire

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func translated(t *testing.T, c *Conversation, to *Protocol) (d *Conversation, body gjson.Result, dropped string) {
	t.Helper()
	r, names, err := Translate(c, to)
	want(t, "error", err, nil)
	path, raw := to.EncodeRequest(r, Transport{})
	d, _ = parse(t, Route(http.MethodPost, path), path, string(raw))
	return d, gjson.ParseBytes(raw), strings.Join(names, "; ")
}

func TestConversationSurvivesEveryTranslation(t *testing.T) {
	each(t, func(t *testing.T, from fixture) {
		each(t, func(t *testing.T, to fixture) {
			got, _, dropped := translated(t, from.read(t, from.request), to.Protocol)
			want(t, "dropped", dropped, "")
			want(t, "meaning", meaning(got), harbour)
			native := to.read(t, to.request)
			wantJSON(t, "parameters", deleted(got.Request.Params, "outputConfig.textFormat.structure.jsonSchema.name"), native.Request.Params)
			native.Request.Params, native.Request.Tools = got.Request.Params, got.Request.Tools
			wantEqual(t, "history", got, native, true)
		})
	})
}

func TestTranslationNamesWhatItDrops(t *testing.T) {
	const hi = `"messages":[{"role":"user","content":"hi"}]`
	const tool = `"tools":[{"type":"function","function":{"name":"f","strict":true}}]`
	for _, row := range []struct {
		from, to               *Protocol
		request, dropped, path string
		value                  string
	}{
		{&chat, &anthropic, `{` + hi + `,"seed":1,"logit_bias":{"1":2},"temperature":0.2,"top_p":0.9,"stop":"END","n":1}`, "logit_bias; seed; top_p", "[max_tokens,stop_sequences]", `[8192,["END"]]`},
		{&chat, &anthropic, `{` + hi + `,` + tool + `,"parallel_tool_calls":false,"temperature":1.5}`, "strict tool schemas; temperature", "tool_choice", `{"type":"auto","disable_parallel_tool_use":true}`},
		{&chat, &responses, `{` + hi + `,` + tool + `,"reasoning_effort":"low"}`, "", "[tools.0.strict,reasoning]", `[true,{"effort":"low"}]`},
		{&chat, &gemini, `{` + hi + `,"functions":[{"name":"f"}],"function_call":{"name":"f"}}`, "", "toolConfig", `{"functionCallingConfig":{"mode":"ANY","allowedFunctionNames":["f"]}}`},
		{&chat, &anthropic, `{` + hi + `,"response_format":{"type":"json_object"}}`, "response_format.type", "messages.#", "1"},
		{
			&anthropic, &chat, `{"thinking":{"type":"enabled"},"tools":[{"type":"web_search_20250305","name":"web_search"}],"tool_choice":{"type":"any"},"messages":[
			{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"s"},{"type":"tool_use","id":"a very long id!","name":"look","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"a very long id!","is_error":true,"content":[{"type":"text","text":"seen"},{"type":"image","source":{"type":"url","url":"https://a.test/b.png"}}]}]}]}`,
			"the error mark of a result; the tool web_search; thinking; thinking blocks", "[tool_choice,messages.1,messages.2.content.0.image_url.url]",
			`[{"role":"tool","tool_call_id":"call00001","content":"seen"},"https://a.test/b.png"]`,
		},
		{
			&gemini, &anthropic, `{"generation_config":{"top_k":3,"thinking_config":{"thinking_budget":1},"response_mime_type":"application/json","response_schema":{"type":"STRING","nullable":true}},
			"contents":[{"parts":[{"inline_data":{"mime_type":"application/pdf","data":"a-_b"}},{"inline_data":{"mime_type":"audio/wav","data":"YQ=="}}]}]}`,
			"audio/wav media; generationConfig.thinkingConfig", "[top_k,output_config.format.schema,messages.0.content.#.source.data]", `[3,{"type":["string","null"]},["a+/b"]]`,
		},
	} {
		_, body, dropped := translated(t, load(t, row.from).read(t, row.request), row.to)
		want(t, "dropped", dropped, row.dropped)
		wantJSON(t, row.path, body.Get(row.path).Raw, row.value)
	}
}

func TestPromptThatOnlyTheProviderHasCannotBeTranslated(t *testing.T) {
	c, _ := parse(t, &responses, "", `{"prompt":{"id":"pmpt_1"}}`)
	_, _, err := Translate(c, &chat)
	wantError(t, err, "only its own provider has")
}
