package wire

import (
	"bytes"
	"cmp"
	"errors"
	"net/url"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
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
	fields: requestFields{
		messages: "contents", tools: "tools", instructions: "systemInstruction", transport: []string{"labels"},
		incidental: []string{"serviceTier", "store"},
	},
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
		{
			name: outputSchema, path: "generationConfig.responseSchema", when: outputType, is: `"application/json"`,
			read: plainSchema,
		},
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
		parts := rawjson.List(object{}.Text("text", text).JSON())
		return except(gjson.ParseBytes(old), "parts").Set("parts", parts).JSON()
	},
	ownsTool: func(v gjson.Result) bool { return v.Get("functionDeclarations").Exists() },
	encodeTool: func(tool Tool) trace.JSON {
		return declare(described(nil, tool).Set("parametersJsonSchema", objectSchema(tool)).JSON())
	},
	answer:    geminiAnswer,
	assembler: func() assembler { return &geminiStream{} },
	stream:    streamGemini,
	refusal: func(status int, message string) trace.JSON {
		detail := object{}.Number("code", status).Text("message", message).Text("status", "INVALID_ARGUMENT")
		return object{}.Child("error", detail).JSON()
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
	r.Model = model
	t.Stream = method == streamGenerate
	if r.Params != nil {
		r.Params = camelNames(gjson.ParseBytes(r.Params))
		if r.Instructions == nil {
			r.Instructions = rawjson.Of(move(r, "systemInstruction"))
		}
		named := strings.TrimPrefix(gjson.GetBytes(r.Params, "model").Str, "models/")
		if named != "" && (model == "" || named == model) {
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
		name := camel(key.Str)
		raw := trace.JSON(value.Raw)
		if value.IsObject() && strings.HasSuffix(name, "Config") {
			raw = camelNames(value)
		}
		o = o.Set(name, raw)
	}
	return o.JSON()
}

// joinModelTurns makes one message of the model's neighboring ones. Google's
// clients send back a message for each chunk of a stream, however it was cut.
func joinModelTurns(messages []trace.JSON) []trace.JSON {
	// likely spares most messages a closer look.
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
			joined = append(joined, object{}.Text("role", "model").Set("parts", rawjson.List(parts...)).JSON())
			i = end
		} else {
			joined = append(joined, messages[i])
			i = i + 1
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
		id = kind
		kind = "models"
	}
	return strings.TrimSuffix(before+url.PathEscape(kind)+"/"+url.PathEscape(id)+method+"?"+query, "?")
}
