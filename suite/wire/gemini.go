package wire

import (
	"bytes"
	"cmp"
	"errors"
	"mime"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// gemini is Google's generateContent, on the Gemini API and on Vertex AI.
var gemini = Protocol{
	Name:     "gemini",
	Provider: "gemini",
	families: []string{"gemini", "gemma"},
	route: func(path string) bool {
		return strings.HasSuffix(path, generate) || strings.HasSuffix(path, streamGenerate)
	},
	fields:   requestFields{messages: "contents", tools: "tools", instructions: "systemInstruction", transport: []string{"labels"}},
	parse:    parseGemini,
	endpoint: geminiEndpoint,
	settings: []setting{
		{name: maxTokens, path: "generationConfig.maxOutputTokens"},
		{name: temperature, path: "generationConfig.temperature"},
		{name: topP, path: "generationConfig.topP"},
		{name: topK, path: "generationConfig.topK"},
		{name: stop, path: "generationConfig.stopSequences"},
		{name: seed, path: "generationConfig.seed"},
		{name: presencePenalty, path: "generationConfig.presencePenalty"},
		{name: frequencyPenalty, path: "generationConfig.frequencyPenalty"},
		{name: callNamed, path: calling + "allowedFunctionNames.0", when: calling + "mode", is: `"ANY"`},
		{name: callAny, when: calling + "mode", is: `"ANY"`},
		{name: callNone, when: calling + "mode", is: `"NONE"`},
		{name: outputSchema, path: "generationConfig.responseJsonSchema", when: outputType, is: `"application/json"`},
		{name: outputSchema, path: "generationConfig.responseSchema", when: outputType, is: `"application/json"`, read: plainSchema},
		{name: anyJSON, when: outputType, is: `"application/json"`},
		{when: outputType, is: `"text/plain"`},
		{when: calling + "mode", is: `"AUTO"`},
		{when: "generationConfig.candidateCount", is: "1"},
		{when: "generationConfig.responseModalities", is: `["TEXT"]`},
	},
	decodeBlock: decodeGeminiPart,
	decode:      decodeGemini,
	encode:      encodeGemini,
	setResult: func(raw trace.JSON, part Part, result trace.Result) trace.JSON {
		return setRaw(raw, "parts"+part.path, geminiResponse(&result))
	},
	instructionText: func(raw trace.JSON) string { return cmp.Or(gjson.ParseBytes(raw).Str, decodeGemini(raw).Text()) },
	encodeInstructions: func(text string, old trace.JSON) trace.JSON {
		return except(gjson.ParseBytes(old), "parts").set("parts", listOf(object{}.text("text", text).json())).json()
	},
	ownsTool: func(v gjson.Result) bool { return v.Get("functionDeclarations").Exists() },
	encodeTool: func(tool Tool) trace.JSON {
		return declare(described(nil, tool).set("parametersJsonSchema", objectSchema(tool)).json())
	},
	answer:    geminiAnswer,
	assembler: func() assembler { return &geminiStream{} },
	stream:    streamGemini,
	refusal: func(status int, message string) trace.JSON {
		return object{}.child("error", object{}.number("code", status).text("message", message).text("status", "INVALID_ARGUMENT")).json()
	},
}

const (
	generate       = ":generateContent"
	streamGenerate = ":streamGenerateContent"
	calling        = "toolConfig.functionCallingConfig."
	outputType     = "generationConfig.responseMimeType"
	signature      = "thoughtSignature"
	// unsigned is Google's placeholder for the signature of a call that its model did not make.
	unsigned = "skip_thought_signature_validator"
)

// geminiModel cuts a path around its model: an id, or tunedModels/ID, or endpoints/ID.
func geminiModel(target string) (before, model, method string) {
	target = strings.TrimSuffix(withoutQuery(target), "/")
	end := strings.LastIndexByte(target, ':')
	if end < 0 {
		return "/v1beta/", "", ""
	}
	folder, model := path.Split(target[:end])
	before, kind := path.Split(strings.TrimSuffix(folder, "/"))
	if plain, err := url.PathUnescape(model); err == nil {
		model = plain
	}
	if kind != "models" {
		model = kind + "/" + model
	}
	return before, model, target[end:]
}

func parseGemini(r *trace.Request, t *Transport) error {
	_, model, method := geminiModel(t.Path)
	r.Model, t.Stream = model, method == streamGenerate
	if r.Params != nil {
		r.Params = camelNames(gjson.ParseBytes(r.Params))
		if r.Instructions == nil {
			r.Instructions = rawOf(move(r, "systemInstruction"))
		}
		if named := strings.TrimPrefix(gjson.GetBytes(r.Params, "model").Str, "models/"); named != "" && (model == "" || named == model) {
			r.Model = named
			move(r, "model")
		}
	}
	if gjson.GetBytes(r.Params, calling+"streamFunctionCallArguments").Bool() {
		return errors.New(`it sets "streamFunctionCallArguments", whose partial calls cannot be assembled`)
	}
	r.Messages = joinModelTurns(r.Messages)
	return nil
}

// camelNames respells the names of the parameters, and of the settings inside them.
func camelNames(v gjson.Result) trace.JSON {
	var o object
	for key, value := range v.ForEach {
		name, raw := camel(key.Str), trace.JSON(value.Raw)
		if value.IsObject() && strings.HasSuffix(name, "Config") {
			raw = camelNames(value)
		}
		o = o.set(name, raw)
	}
	return o.json()
}

// joinModelTurns makes one message of the model's neighboring ones. Google's
// clients send back a message for each chunk of a stream, however it was cut.
func joinModelTurns(messages []trace.JSON) []trace.JSON {
	likely := func(i int) bool { return i < len(messages) && bytes.Contains(messages[i], []byte(`"model"`)) }
	partsOf := func(i int) (parts gjson.Result, ok bool) {
		if !likely(i) {
			return parts, false
		}
		f := read(gjson.ParseBytes(messages[i]))
		parts = f.takeIf("parts", gjson.Result.IsArray)
		return parts, f.is("role", "model") && f.rest() == nil
	}
	joined := messages[:0]
	for i := 0; i < len(messages); {
		var parts []trace.JSON
		end := i
		for ; likely(i + 1); end++ {
			more, ok := partsOf(end)
			if !ok {
				break
			}
			for _, part := range more.ForEach {
				parts = append(parts, trace.JSON(part.Raw))
			}
		}
		if end-i > 1 {
			joined, i = append(joined, object{}.text("role", "model").set("parts", list(parts)).json()), end
		} else {
			joined, i = append(joined, messages[i]), i+1
		}
	}
	return joined
}

func geminiEndpoint(r trace.Request, t Transport) string {
	before, old, _ := geminiModel(t.Path)
	_, query, _ := strings.Cut(t.Path, "?")
	method := generate
	if t.Stream {
		method = streamGenerate
	}
	if t.Path == "" && t.Stream {
		query = "alt=sse"
	} else if !t.Stream {
		query = strings.Trim(strings.ReplaceAll("&"+query+"&", "&alt=sse&", "&"), "&")
	}
	kind, id, ok := strings.Cut(cmp.Or(r.Model, old), "/")
	if !ok {
		kind, id = "models", kind
	}
	return strings.TrimSuffix(before+url.PathEscape(kind)+"/"+url.PathEscape(id)+method+"?"+query, "?")
}

func decodeGemini(raw trace.JSON) Message {
	f := readProto(inPlace(raw))
	m := Message{Role: RoleUser}
	if f.is("role", "model") {
		m.Role = RoleAssistant
	} else {
		f.is("role", "user")
	}
	parts := f.take("parts")
	if m.Role == RoleAssistant && parts.IsArray() {
		var joined partJoiner
		for _, part := range parts.ForEach {
			if without(part) != nil { // Go's client sends empty text back as {}
				joined.add(part, true)
			}
		}
		parts = joined.parts.value()
	}
	m.Parts, m.rest = decodeBlocks(parts, decodeGeminiPart), f.rest()
	return m
}

func decodeGeminiPart(v gjson.Result) Part {
	f := readProto(v)
	f.takeIf("thought", func(v gjson.Result) bool { return v.Type == gjson.False })
	signed := standardBase64(f.text(signature))
	var part Part
	if call := f.object("functionCall"); call.Exists() {
		inner := readProto(call)
		inner.take("id")
		part = Part{Kind: PartCall, Call: trace.Call{ID: call.Get("id").String(), Tool: inner.text("name"), Args: arguments(inner.take("args"))}}
		f.keep("functionCall", inner)
	} else if response := f.object("functionResponse"); response.Exists() {
		inner := readProto(response)
		body := inner.take("response")
		result := &trace.Result{Content: trace.JSON(cmp.Or(body.Raw, "{}")), Error: errorIn(body) != nil}
		part = Part{Kind: PartResult, Call: trace.Call{ID: inner.take("id").String(), Tool: inner.text("name"), Result: result}, path: ".functionResponse.response"}
		if v.Get("function_response").Exists() {
			part.path = ".function_response.response"
		}
		f.keep("functionResponse", inner)
	} else if v.Get("text").Type == gjson.String && !v.Get("thought").Bool() {
		part.Text = f.text("text")
	} else if data := first(v, "inlineData", "inline_data", "fileData", "file_data"); data.IsObject() {
		inner := readProto(data)
		part = Part{Kind: PartMedia, Media: Media{Type: inner.text("mimeType"), Data: standardBase64(inner.text("data")), URL: inner.text("fileUri")}}
	} else {
		part.Kind = PartOther
	}
	part.rest = object{}.merge(f.rest()).some(signature, signed).orNil()
	return part
}

// standardBase64 undoes the URL-safe spelling, which Python's client uses for bytes.
func standardBase64(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "-", "+"), "_", "/")
}

func encodeGemini(messages []Message) []trace.JSON {
	items := encodeTurns("model", "parts", encodeGeminiPart)(messages)
	for i, item := range items {
		for n, part := range gjson.GetBytes(item, "parts").Array() {
			if part.Get("functionCall").Exists() { // of parallel calls, only the first is signed
				items[i] = setRaw(item, "parts."+strconv.Itoa(n)+"."+signature, trace.String(unsigned))
				break
			}
		}
	}
	return items
}

func encodeGeminiPart(part Part) trace.JSON {
	call := object{}.some("id", part.Call.ID).text("name", part.Call.Tool)
	switch m := part.Media; {
	case part.Kind == PartText:
		return object{}.text("text", part.Text).json()
	case part.Kind == PartCall:
		return object{}.child("functionCall", call.set("args", argumentObject(part.Call.Args))).json()
	case part.Kind == PartResult:
		return object{}.child("functionResponse", call.set("response", geminiResponse(resultOf(part.Call)))).json()
	case part.Kind != PartMedia:
		return nil
	case m.URL != "":
		kind := cmp.Or(m.Type, mime.TypeByExtension(path.Ext(withoutQuery(m.URL))), "image/jpeg")
		return object{}.child("fileData", object{}.text("mimeType", kind).text("fileUri", m.URL)).json()
	default:
		return object{}.child("inlineData", object{}.text("mimeType", m.Type).text("data", m.Data)).json()
	}
}

// geminiResponse returns a result as the object that Gemini requires.
func geminiResponse(result *trace.Result) trace.JSON {
	switch v := gjson.ParseBytes(result.Content); {
	case v.IsObject() && (!result.Error || errorIn(v) != nil):
		return result.Content
	case result.Error:
		return object{}.text("error", result.Text()).json()
	}
	return object{}.text("output", result.Text()).json()
}

// geminiAnswer reads the first candidate. A blocked prompt has none, and is an empty answer.
func geminiAnswer(v gjson.Result) (Answer, error) {
	candidate := v.Get("candidates.0")
	if !candidate.IsObject() && !blocked(v) {
		return Answer{}, errors.New(`the answer has no "candidates"`)
	}
	usage := first(v, "usageMetadata", "usage_metadata")
	answer := Answer{
		ID: first(v, "responseId", "response_id").Str, Served: strings.TrimPrefix(first(v, "modelVersion", "model_version").Str, "models/"), Echo: []trace.JSON{},
		Usage: trace.Usage{
			Input:  tokens(usage, "promptTokenCount", "prompt_token_count"),
			Output: tokens(usage, "candidatesTokenCount", "thoughtsTokenCount", "candidates_token_count", "thoughts_token_count"),
		},
	}
	var parts []Part
	var echo []trace.JSON
	if queries := candidate.Get("groundingMetadata.webSearchQueries"); queries.Get("0").Exists() {
		parts = append(parts, ran("", "web_search_call", object{}.set("queries", rawOf(queries)).json(), rawOf(candidate.Get("groundingMetadata.groundingChunks"))))
	}
	raws := candidate.Get("content.parts").Array()
	for i, raw := range raws {
		part := decodeGeminiPart(raw)
		if code := raw.Get("executableCode"); code.Exists() {
			part = ran("", "code_execution_call", without(code, "id"), rawOf(raws[min(i+1, len(raws)-1)].Get("codeExecutionResult")))
		}
		if parts = append(parts, part); part.Kind != PartText || part.Text != "" || part.rest != nil {
			echo = append(echo, trace.JSON(raw.Raw))
		}
	}
	if answer.add(parts); echo != nil {
		answer.Echo = append(answer.Echo, object{}.text("role", "model").set("parts", list(echo)).json())
	}
	return answer, nil
}

func blocked(v gjson.Result) bool {
	return first(v, "promptFeedback.blockReason", "prompt_feedback.block_reason").Exists()
}
