package wire

import (
	"cmp"
	"errors"
	"mime"
	"path"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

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
	m.Parts = decodeBlocks(parts, decodeGeminiPart)
	m.rest = f.rest()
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
		part.Kind = PartCall
		part.Call.ID = call.Get("id").String()
		part.Call.Tool = inner.text("name")
		part.Call.Args = arguments(inner.take("args"))
		f.keep("functionCall", inner)
	} else if response := f.object("functionResponse"); response.Exists() {
		inner := readProto(response)
		body := inner.take("response")
		result := &trace.Result{Content: trace.JSON(cmp.Or(body.Raw, "{}")), Error: errorIn(body) != nil}
		part = Part{Kind: PartResult, path: ".functionResponse.response"}
		part.Call = trace.Call{ID: inner.take("id").String(), Tool: inner.text("name"), Result: result}
		if v.Get("function_response").Exists() {
			part.path = ".function_response.response"
		}
		f.keep("functionResponse", inner)
	} else if v.Get("text").Type == gjson.String && !v.Get("thought").Bool() {
		part.Text = f.text("text")
	} else if data := rawjson.First(v, "inlineData", "inline_data", "fileData", "file_data"); data.IsObject() {
		inner := readProto(data)
		part.Kind = PartMedia
		part.Media.Type = inner.text("mimeType")
		part.Media.Data = standardBase64(inner.text("data"))
		part.Media.URL = inner.text("fileUri")
	} else {
		part.Kind = PartOther
	}
	part.rest = object{}.Merge(f.rest()).TextIfAny(signature, signed).OrNil()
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
	call := object{}.TextIfAny("id", part.Call.ID).Text("name", part.Call.Tool)
	switch m := part.Media; {
	case part.Kind == PartText:
		return object{}.Text("text", part.Text).JSON()
	case part.Kind == PartCall:
		return object{}.Child("functionCall", call.Set("args", argumentObject(part.Call.Args))).JSON()
	case part.Kind == PartResult:
		return object{}.Child("functionResponse", call.Set("response", geminiResponse(resultOf(part.Call)))).JSON()
	case part.Kind != PartMedia:
		return nil
	case m.URL != "":
		kind := cmp.Or(m.Type, mime.TypeByExtension(path.Ext(withoutQuery(m.URL))), "image/jpeg")
		return object{}.Child("fileData", object{}.Text("mimeType", kind).Text("fileUri", m.URL)).JSON()
	default:
		return object{}.Child("inlineData", object{}.Text("mimeType", m.Type).Text("data", m.Data)).JSON()
	}
}

// geminiResponse returns a result as the object that Gemini requires.
func geminiResponse(result *trace.Result) trace.JSON {
	switch v := gjson.ParseBytes(result.Content); {
	case v.IsObject() && !result.Error, v.IsObject() && errorIn(v) != nil:
		return result.Content
	case result.Error:
		return object{}.Text("error", result.Text()).JSON()
	}
	return object{}.Text("output", result.Text()).JSON()
}

// geminiAnswer reads the first candidate. A blocked prompt has none, and is an empty answer.
func geminiAnswer(v gjson.Result) (Answer, error) {
	candidate := v.Get("candidates.0")
	if !candidate.IsObject() && !blocked(v) {
		return Answer{}, errors.New(`the answer has no "candidates"`)
	}
	usage := rawjson.First(v, "usageMetadata", "usage_metadata")
	answer := Answer{
		ID:     rawjson.First(v, "responseId", "response_id").Str,
		Served: strings.TrimPrefix(rawjson.First(v, "modelVersion", "model_version").Str, "models/"),
		Echo:   []trace.JSON{},
		Usage: trace.Usage{
			Input: tokens(usage, "promptTokenCount", "prompt_token_count"),
			Output: tokens(usage, "candidatesTokenCount", "candidates_token_count") +
				tokens(usage, "thoughtsTokenCount", "thoughts_token_count"),
		},
	}
	answer.Cached = tokens(usage, "cachedContentTokenCount", "cached_content_token_count")
	answer.endFor(rawjson.First(candidate, "finishReason", "finish_reason").Str)
	var parts []Part
	var echo []trace.JSON
	if queries := candidate.Get("groundingMetadata.webSearchQueries"); queries.Get("0").Exists() {
		args := object{}.Set("queries", rawjson.Of(queries)).JSON()
		found := rawjson.Of(candidate.Get("groundingMetadata.groundingChunks"))
		parts = append(parts, providerCall("", "web_search_call", args, found))
	}
	raws := candidate.Get("content.parts").Array()
	for i, raw := range raws {
		part := decodeGeminiPart(raw)
		if code := raw.Get("executableCode"); code.Exists() {
			next := raws[min(i+1, len(raws)-1)]
			result := rawjson.Of(next.Get("codeExecutionResult"))
			part = providerCall("", "code_execution_call", without(code, "id"), result)
		}
		parts = append(parts, part)
		if !part.emptyText() || part.rest != nil {
			echo = append(echo, trace.JSON(raw.Raw))
		}
	}
	answer.add(parts)
	if echo != nil {
		answer.Echo = append(answer.Echo, object{}.Text("role", "model").Set("parts", rawjson.List(echo...)).JSON())
	}
	return answer, nil
}

func blocked(v gjson.Result) bool {
	return rawjson.First(v, "promptFeedback.blockReason", "prompt_feedback.block_reason").Exists()
}
