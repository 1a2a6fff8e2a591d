package wire

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// OpenAI encrypts an item anew for each event that carries it, and each client
// sends back the copy from the event that it reads. An assembled answer keeps
// the copies that differ from the last under this name.
const streamedCopies = "retake_streamed"

const (
	itemAdded = "response.output_item.added"
	itemDone  = "response.output_item.done"
	encrypted = "encrypted_content"
)

type responsesStream struct {
	last    gjson.Result
	items   map[int64]trace.JSON
	copies  []gjson.Result
	calling bool
}

func (s *responsesStream) progress() (calling, ended bool) { return s.calling, s.last.Exists() }

func (s *responsesStream) add(name string, v gjson.Result) {
	if kind := v.Get("type").Str; kind != "" {
		name = kind
	}
	switch name {
	case itemAdded, itemDone:
		item := v.Get("item")
		s.calling = s.calling || item.Get("call_id").Exists() || item.Get("type").Str == functionCall
		if item.Get(encrypted).Str != "" {
			sent := typed(name).Copy("output_index", v).Copy(encrypted, item)
			s.copies = append(s.copies, gjson.ParseBytes(sent.JSON()))
		}
		if name == itemDone && item.IsObject() {
			if s.items == nil {
				s.items = map[int64]trace.JSON{}
			}
			index := v.Get("output_index").Int()
			for s.items[index] != nil { // some servers send no index
				index++
			}
			s.items[index] = trace.JSON(item.Raw)
		}
	case "response.completed", "response.incomplete", "response.failed", "response.done":
		s.last = v.Get("response")
	}
}

func (s *responsesStream) whole() *tree {
	if !s.last.IsObject() {
		return nil
	}
	answer := &tree{}
	answer.put(s.last)
	if !s.last.Get("output.0").Exists() { // some servers do not repeat the items
		output := answer.at("output")
		output.become('[')
		for _, index := range slices.Sorted(maps.Keys(s.items)) {
			output.push().set(s.items[index])
		}
	}
	items := answer.at("output").value().Array()
	for _, c := range s.copies {
		n := c.Get("output_index").Int()
		if n >= 0 && n < int64(len(items)) && items[n].Get(encrypted).Raw != c.Get(encrypted).Raw {
			answer.at(streamedCopies).push().put(c)
		}
	}
	return answer
}

// A responsesWriter numbers the events of a stream.
type responsesWriter struct{ events []event }

func (w *responsesWriter) send(name string, place trace.JSON, fields object) {
	data := typed(name).Number("sequence_number", len(w.events)).Merge(place).Merge(fields.JSON())
	w.events = append(w.events, event{name, data.JSON()})
}

func streamResponses(v gjson.Result, _ Transport) (string, []byte) {
	var w responsesWriter
	head := except(v, streamedCopies, "status", "output", "usage")
	begun := head.Text("status", "in_progress").Set("output", rawjson.List()).Set("usage", null).JSON()
	w.send("response.created", nil, object{}.Set("response", begun))
	w.send("response.in_progress", nil, object{}.Set("response", begun))
	copies := map[string]trace.JSON{}
	for _, c := range v.Get(streamedCopies).Array() {
		copies[c.Get("type").Str+c.Get("output_index").Raw] = rawjson.Of(c.Get(encrypted))
	}
	for n, item := range v.Get("output").Array() {
		sendItem := func(name string, raw trace.JSON) {
			if c := copies[name+strconv.Itoa(n)]; c != nil && item.IsObject() {
				raw = setRaw(raw, encrypted, c)
			}
			w.send(name, nil, object{}.Number("output_index", n).Set("item", raw))
		}
		sendItem(itemAdded, emptied(item))
		w.fill(object{}.Set("item_id", rawjson.Of(item.Get("id"))).Number("output_index", n).JSON(), item)
		sendItem(itemDone, trace.JSON(item.Raw))
	}
	last := "response.completed"
	if v.Get("status").Str == "incomplete" {
		last = "response.incomplete"
	}
	w.send(last, nil, object{}.Child("response", except(v, streamedCopies)))
	return writeSSE(w.events)
}

// streamedFields names, by the type of an item or a part, the fields that later events fill.
var streamedFields = map[string][]string{
	"message":               {"content"},
	"reasoning":             {"summary", "content"},
	functionCall:            {"arguments"},
	customCall:              {"input"},
	"mcp_call":              {"arguments"},
	"code_interpreter_call": {"code"},
	"output_text":           {"text", "annotations"},
	"summary_text":          {"text"},
	"reasoning_text":        {"text"},
	"refusal":               {"refusal"},
}

// emptied returns an item or a part as it is before its first delta.
func emptied(v gjson.Result) trace.JSON {
	var o object
	fields := streamedFields[v.Get("type").Str]
	for key, value := range v.ForEach {
		switch streamed := slices.Contains(fields, key.Str); {
		case streamed && value.IsArray():
			o = o.Set(key.Str, rawjson.List())
		case streamed && value.Type == gjson.String:
			o = o.Text(key.Str, "")
		case key.Str == "status":
			o = o.Text(key.Str, "in_progress")
		default:
			o = o.Set(key.Str, trace.JSON(value.Raw))
		}
	}
	return o.JSON()
}

// fill sends the events between an item's start and its end.
func (w *responsesWriter) fill(place trace.JSON, item gjson.Result) {
	switch kind := item.Get("type").Str; kind {
	case "message", "reasoning":
		for n, part := range item.Get("summary").Array() {
			at := object{}.Merge(place).Number("summary_index", n).JSON()
			w.part("response.reasoning_summary_part", "response.reasoning_summary_text", at, part)
		}
		for n, part := range item.Get("content").Array() {
			at := object{}.Merge(place).Number("content_index", n).JSON()
			w.part("response.content_part", "response."+part.Get("type").Str, at, part)
		}
	case functionCall, customCall, "mcp_call", "code_interpreter_call":
		field := streamedFields[kind][0]
		w.text("response."+kind+"_"+field, place, item, field, object{}.Copy("name", item))
	case "web_search_call", "file_search_call", "image_generation_call":
		w.send("response."+kind+".in_progress", place, nil)
		w.send("response."+kind+".completed", place, nil)
	}
}

func (w *responsesWriter) part(name, textName string, place trace.JSON, part gjson.Result) {
	w.send(name+".added", place, object{}.Set("part", emptied(part)))
	if fields := streamedFields[part.Get("type").Str]; fields != nil {
		w.text(textName, place, part, fields[0], nil)
	}
	w.send(name+".done", place, object{}.Set("part", trace.JSON(part.Raw)))
}

// text sends a field of v as one delta, and then whole, with the fields of last.
func (w *responsesWriter) text(name string, place trace.JSON, v gjson.Result, field string, last object) {
	text := v.Get(field)
	if text.Type != gjson.String {
		return
	}
	delta := object{}.Set("delta", trace.JSON(text.Raw))
	if strings.HasSuffix(name, "output_text") {
		logprobs := rawjson.List()
		if v.Get("logprobs").IsArray() {
			logprobs = trace.JSON(v.Get("logprobs").Raw)
		}
		delta = delta.Set("logprobs", logprobs)
		last = last.Set("logprobs", logprobs)
	}
	w.send(name+".delta", place, delta)
	for n, annotation := range v.Get("annotations").Array() {
		fields := object{}.Number("annotation_index", n).Set("annotation", trace.JSON(annotation.Raw))
		w.send(name+".annotation.added", place, fields)
	}
	w.send(name+".done", place, last.Set(field, trace.JSON(text.Raw)))
}
