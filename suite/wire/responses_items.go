package wire

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

func decodeResponses(raw trace.JSON) Message {
	v := inPlace(raw)
	f := read(v)
	kind := f.text("type")
	linked := v.Get("call_id").Exists()
	isMessage := kind == "message" || (kind == "" && v.Get("role").Exists())
	isCall := kind == functionCall || (linked && strings.HasSuffix(kind, "_call"))
	foundTools := kind == toolSearch+"_output" && v.Get("call_id").Str != "" && v.Get("execution").Str != "server"
	isResult := kind == functionCall+"_output" || foundTools || (linked && strings.HasSuffix(kind, "_call_output"))
	f.is("status", "completed")
	if !isMessage && !isCall && !isResult {
		m := Message{Role: RoleAssistant, Parts: []Part{{Kind: PartOther, rest: typed(kind).Merge(f.rest()).JSON()}}}
		if strings.HasSuffix(kind, "_response") || strings.HasSuffix(kind, "_output") {
			m.Role = RoleTool
		}
		return m
	}
	f.take("id")
	if isMessage {
		m := Message{Role: readRole(f), Parts: decodeBlocks(f.take("content"), decodeResponsesBlock)}
		m.rest = f.rest()
		return m
	}
	part := Part{Kind: PartCall, Call: trace.Call{ID: f.take("call_id").String()}}
	role := RoleAssistant
	switch {
	case isResult:
		role = RoleTool
		part.Kind = PartResult
		output := content(f.takeRaw(resultField(kind)), decodeResponsesBlock)
		part.Call.Result = &trace.Result{Content: output, Error: f.is("status", "failed")}
	case kind == functionCall:
		part.Call.Tool = f.text("name")
		part.Call.Args = arguments(f.take("arguments"))
		f.take("parsed_arguments") // a copy that Python's stream helper adds
	case kind == customCall:
		part.Call.Tool = f.text("name")
		part.Call.Args = trace.String(f.text("input"))
	default: // a computer, a shell, a patch: the item is the arguments
		part.Call.Tool = kind
		part.Call.Args = object{}.Merge(f.rest()).JSON()
		f = &reader{}
	}
	part.rest = f.rest()
	if !strings.HasPrefix(kind, functionCall) {
		part.shape = strings.TrimSuffix(kind, "_output")
		part.rest = typed(kind).Merge(part.rest).JSON()
	}
	return Message{Role: role, Parts: []Part{part}}
}

// resultField returns where the result of a call of that type or shape stands in its item.
func resultField(kind string) string {
	if strings.HasPrefix(kind, toolSearch) {
		return "tools"
	}
	return "output"
}

func decodeResponsesBlock(block gjson.Result) Part {
	switch kind := block.Get("type").Str; {
	case (kind == "input_text" || kind == "output_text") && block.Get("text").Type == gjson.String:
		return Part{Text: block.Get("text").Str, rest: without(block, "type", "text")}
	case kind == "input_image" && block.Get("image_url").Str != "":
		return Part{Kind: PartMedia, Media: mediaAt(block.Get("image_url").Str), rest: trace.JSON(block.Raw)}
	case kind == "input_file" && rawjson.First(block, "file_data", "file_url").Exists():
		return Part{Kind: PartMedia, Media: fileIn(block), rest: trace.JSON(block.Raw)}
	}
	return other(block)
}

func encodeResponses(messages []Message) []trace.JSON {
	var items []trace.JSON
	for _, m := range messages {
		items = append(items, encodeBlocks(m.Parts, encodeResponsesResult)...)
		role := m.Role
		if role == RoleTool {
			role = RoleUser
		}
		item := object{}.Text("role", string(role))
		blocks := encodeBlocks(m.Parts, encodeResponsesBlock)
		emptyOnPurpose := m.has(PartText) && len(m.Parts) == 1
		if m.has(PartMedia) && role == RoleUser && blocks != nil {
			items = append(items, item.Set("content", rawjson.List(blocks...)).JSON())
		} else if m.Text() != "" || emptyOnPurpose {
			items = append(items, item.Text("content", m.Text()).JSON())
		}
		items = append(items, encodeBlocks(m.Parts, encodeResponsesCall)...)
	}
	return items
}

func encodeResponsesCall(part Part) trace.JSON {
	if part.Kind != PartCall {
		return nil
	}
	call := typed(functionCall).Text("call_id", part.Call.ID).Text("name", part.Call.Tool)
	return call.Text("arguments", argumentText(part.Call.Args)).JSON()
}

func encodeResponsesResult(part Part) trace.JSON {
	if part.Kind != PartResult {
		return nil
	}
	item := typed(cmp.Or(part.shape, functionCall) + "_output")
	if strings.HasPrefix(part.shape, toolSearch) {
		item = typed(toolSearch+"_output").Text("execution", "client")
	}
	return setResponsesResult(item.Text("call_id", part.Call.ID).JSON(), part, *resultOf(part.Call))
}

func setResponsesResult(raw trace.JSON, part Part, result trace.Result) trace.JSON {
	if part.shape == "" || part.shape == customCall {
		return setRaw(raw, "output", resultContent(&result, decodeResponsesBlock, "input_image", "input_file"))
	}
	if part.shape == "apply_patch_call" {
		status := "completed"
		if result.Error {
			status = "failed"
		}
		raw = setRaw(raw, "status", trace.String(status))
	}
	return setRaw(raw, resultField(part.shape), result.Content)
}

func encodeResponsesBlock(part Part) trace.JSON {
	switch m := part.Media; {
	case part.Kind == PartText:
		return typed("input_text").Text("text", part.Text).JSON()
	case part.Kind != PartMedia || strings.HasPrefix(m.Type, "audio/") || strings.HasPrefix(m.Type, "video/"):
		return nil
	case m.image():
		return typed("input_image").Text("image_url", m.url()).Text("detail", "auto").JSON()
	case m.URL != "":
		return typed("input_file").Text("file_url", m.URL).JSON()
	default:
		return typed("input_file").Text("filename", cmp.Or(m.Name, "file.pdf")).Text("file_data", m.url()).JSON()
	}
}
