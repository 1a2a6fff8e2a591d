package wire

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// readRole takes an OpenAI message's role. One that is not the usual word for
// its Role stays among the rest.
func readRole(f *reader) Role {
	for _, role := range []Role{RoleUser, RoleAssistant, RoleTool, RoleSystem} {
		if f.is("role", string(role)) {
			return role
		}
	}
	for _, m := range f.members {
		if m.name == "role" {
			role := unescaped(m.value).Str
			return cmp.Or(map[string]Role{"developer": RoleSystem, legacy: RoleTool}[role], Role(role))
		}
	}
	return ""
}

func decodeChat(raw trace.JSON) Message {
	f := read(inPlace(raw))
	m := Message{Role: readRole(f)}
	if m.Role == RoleTool {
		result := &trace.Result{Content: content(f.takeRaw("content"), decodeChatBlock)}
		call := trace.Call{ID: f.take("tool_call_id").String(), Tool: f.text("name"), Result: result}
		m.Parts = []Part{{Kind: PartResult, Call: call}}
		m.rest = f.rest()
		return m
	}
	m.Parts = decodeBlocks(f.take("content"), decodeChatBlock)
	for _, call := range f.list("tool_calls") {
		m.Parts = append(m.Parts, decodeChatCall(call))
	}
	if call := f.object("function_call"); call.Exists() {
		inner := read(call)
		part := Part{Kind: PartCall, shape: legacy}
		part.Call = trace.Call{Tool: inner.text("name"), Args: arguments(inner.take("arguments"))}
		part.rest = object{}.Set("function_call", inner.rest()).Text("type", "function_call").JSON()
		m.Parts = append(m.Parts, part)
	}
	m.rest = f.rest()
	return m
}

func decodeChatBlock(block gjson.Result) Part {
	var media Media
	switch kind := block.Get("type").Str; {
	case kind == "text" && block.Get("text").Type == gjson.String:
		return Part{Text: block.Get("text").Str, rest: without(block, "type", "text", cacheControl)}
	case kind == "image_url":
		media = mediaAt(cmp.Or(block.Get("image_url.url").Str, block.Get("image_url").Str))
	case kind == "input_audio":
		media = Media{Type: "audio/" + block.Get("input_audio.format").Str, Data: block.Get("input_audio.data").Str}
	case kind == "file" && block.Get("file.file_data").Exists():
		media = fileIn(block.Get("file"))
	default:
		return other(block)
	}
	return Part{Kind: PartMedia, Media: media, rest: without(block, cacheControl)}
}

// fileIn reads OpenAI's description of a file, which is a PDF unless it says otherwise.
func fileIn(v gjson.Result) Media {
	media := mediaAt(cmp.Or(v.Get("file_data").Str, v.Get("file_url").Str))
	if media.URL != "" && !strings.Contains(media.URL, "://") {
		media = Media{Data: media.URL}
	}
	media.Type = cmp.Or(media.Type, pdf)
	media.Name = v.Get("filename").Str
	return media
}

func decodeChatCall(v gjson.Result) Part {
	f := read(v)
	call := trace.Call{ID: f.take("id").String()}
	f.take("index")
	if f.is("type", "custom") {
		inner := read(f.object("custom"))
		call.Tool = inner.text("name")
		call.Args = trace.String(inner.text("input"))
		f.keep("custom", inner)
		return Part{Kind: PartCall, Call: call, rest: typed("custom").Merge(f.rest()).JSON()}
	}
	f.is("type", "function")
	f.is("type", "")
	inner := read(f.object("function"))
	call.Tool = inner.text("name")
	call.Args = arguments(inner.take("arguments"))
	inner.take("parsed_arguments") // a copy that Python's stream helper adds
	f.keep("function", inner)
	return Part{Kind: PartCall, Call: call, rest: f.rest()}
}

func encodeChat(messages []Message) []trace.JSON {
	var items []trace.JSON
	for _, m := range messages {
		items = append(items, encodeBlocks(m.Parts, encodeChatResult)...)
		blocks := encodeBlocks(m.Parts, encodeChatBlock)
		calls := encodeBlocks(m.Parts, encodeChatCall)
		item := object{}.Text("role", string(m.Role))
		if m.Role == RoleTool {
			item = object{}.Text("role", string(RoleUser))
		}
		if m.has(PartMedia) && blocks != nil {
			item = item.Set("content", rawjson.List(blocks...))
		} else if blocks != nil || calls == nil {
			item = item.Text("content", m.Text())
		}
		if calls != nil {
			item = item.Set("tool_calls", rawjson.List(calls...))
		}
		emptyOnPurpose := m.has(PartText) && !m.has(PartResult)
		if blocks != nil || calls != nil || emptyOnPurpose {
			items = append(items, item.JSON())
		}
	}
	return items
}

func encodeChatResult(part Part) trace.JSON {
	if part.Kind != PartResult {
		return nil
	}
	item := object{}.Text("role", "tool").Text("tool_call_id", part.Call.ID)
	if part.shape == legacy {
		item = object{}.Text("role", legacy).Text("name", part.Call.Tool)
	}
	return item.Set("content", resultContent(resultOf(part.Call), decodeChatBlock)).JSON()
}

func encodeChatCall(part Part) trace.JSON {
	if part.Kind != PartCall {
		return nil
	}
	function := object{}.Text("name", part.Call.Tool).Text("arguments", argumentText(part.Call.Args))
	return object{}.Text("id", part.Call.ID).Text("type", "function").Child("function", function).JSON()
}

func encodeChatBlock(part Part) trace.JSON {
	switch m := part.Media; {
	case part.Kind == PartText:
		return typed("text").Text("text", part.Text).JSON()
	case part.Kind != PartMedia:
	case m.image():
		return typed("image_url").Child("image_url", object{}.Text("url", m.url())).JSON()
	case m.URL != "" || strings.HasPrefix(m.Type, "video/"):
	case strings.HasPrefix(m.Type, "audio/"):
		format := strings.Replace(strings.TrimPrefix(m.Type, "audio/"), "mpeg", "mp3", 1)
		return typed("input_audio").Child("input_audio", object{}.Text("data", m.Data).Text("format", format)).JSON()
	default:
		file := object{}.Text("filename", cmp.Or(m.Name, "file.pdf")).Text("file_data", m.url())
		return typed("file").Child("file", file).JSON()
	}
	return nil
}
