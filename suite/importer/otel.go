package importer

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// OpenTelemetry spans come as OTLP, as Tempo's older form of it, as Jaeger's
// JSON, or in a flat list. Their attributes may follow any of the conventions.

var (
	traceIDKeys = []string{"traceId", "traceID", "trace_id", "context.trace_id", `context\.trace_id`}
	spanIDKeys  = []string{"spanId", "spanID", "span_id", "context.span_id", `context\.span_id`}
)

func batchesOf(v gjson.Result) gjson.Result {
	return first(v, "resourceSpans", "resource_spans", "batches", "trace.resourceSpans", "result.resourceSpans")
}

// A collector may write logs and metrics to the same file; they hold no spans.
func isOTel(v gjson.Result) bool {
	return v.IsObject() && (batchesOf(v).IsArray() || first(v, "resourceLogs", "resourceMetrics").IsArray() ||
		first(v, spanIDKeys...).Exists() && first(v, traceIDKeys...).Exists() && !first(v, listKeys...).IsArray())
}

func splitOTel(v gjson.Result, add func(id, row string)) {
	if first(v, spanIDKeys...).Exists() {
		add(hexID(first(v, traceIDKeys...)), v.Raw)
	}
	for _, batch := range batchesOf(v).ForEach {
		for _, scope := range first(batch, "scopeSpans", "scope_spans", "instrumentationLibrarySpans").ForEach {
			for _, s := range scope.Get("spans").ForEach {
				add(hexID(first(s, traceIDKeys...)), s.Raw)
			}
		}
	}
}

// hexID spells an id as tracers show it. Protobuf's own JSON has it in base64.
func hexID(v gjson.Result) string {
	id := v.String()
	if data, err := base64.StdEncoding.DecodeString(id); err == nil && strings.HasSuffix(id, "=") && (len(data) == 8 || len(data) == 16) {
		return hex.EncodeToString(data)
	}
	return strings.TrimPrefix(id, "0x")
}

func readOTel(b *builder, rows []gjson.Result) error {
	var spans []*span
	for _, v := range rows {
		s := &span{
			id: hexID(first(v, spanIDKeys...)), name: first(v, "name", "operationName").Str, attributes: map[string]gjson.Result{},
			parentID: hexID(first(v, "parentSpanId", "parentSpanID", "parent_span_id", "parent_id", "references.0.spanID")),
			start:    parseTime(first(v, "startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime")),
			end:      parseTime(first(v, "endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")),
			dropped:  first(v, "droppedAttributesCount", "dropped_attributes_count").Int() + first(v, "droppedEventsCount", "dropped_events_count").Int(),
		}
		if s.end.IsZero() {
			s.end = s.start.Add(time.Duration(v.Get("duration").Int()) * time.Microsecond)
		}
		s.readAttributes(first(v, "attributes", "tags"))
		for key, value := range v.ForEach { // a data frame's columns
			if name, ok := strings.CutPrefix(key.Str, "attributes."); ok {
				s.flatten(name, value, 0)
			}
		}
		s.readEvents(first(v, "events", "logs"))
		s.dropped += s.value("otel.dropped_attributes_count").Int()
		code := cmp.Or(first(v, "status.code", "status.status_code", "status_code").String(), s.value("otel.status_code").Str)
		if code == "2" || strings.HasSuffix(strings.ToUpper(code), "ERROR") || s.value("error").Bool() {
			s.failure = cmp.Or(first(v, "status.message", "status.description", "status_message").Str,
				s.value("otel.status_description", "exception.message", "error.type").Str, "it failed")
		}
		s.kind = kindOf(s, v.Get("span_kind").Str)
		spans = append(spans, s)
	}
	return b.spans(spans)
}

// readAttributes takes OTLP's and Jaeger's lists of pairs, or an object.
func (s *span) readAttributes(v gjson.Result) {
	if v = unquote(v); v.IsObject() {
		s.flatten("", v, 0)
		return
	}
	for _, pair := range v.Array() {
		value := pair.Get("value")
		if value.IsObject() {
			value = gjson.ParseBytes(anyValue(value))
		}
		s.set(pair.Get("key").Str, value)
	}
}

// anyValue turns OTLP's tagged value into plain JSON.
func anyValue(v gjson.Result) trace.JSON {
	for kind, value := range v.ForEach {
		switch kind.Str {
		case "arrayValue", "array_value":
			var items []trace.JSON
			for _, item := range value.Get("values").Array() {
				items = append(items, anyValue(item))
			}
			return list(items...)
		case "kvlistValue", "kvlist_value":
			var members object
			for _, pair := range value.Get("values").Array() {
				members = members.set(pair.Get("key").Str, anyValue(pair.Get("value")))
			}
			if members == nil {
				return trace.JSON("{}")
			}
			return members.json()
		case "intValue", "int_value":
			if yamlNumber().MatchString(value.Str) {
				return trace.JSON(value.Str)
			}
		}
		return trace.JSON(value.Raw)
	}
	return trace.JSON("null")
}

// readEvents takes in what older conventions put in events: a message each.
func (s *span) readEvents(events gjson.Result) {
	var input, output []trace.JSON
	for _, v := range events.Array() {
		event := &span{attributes: map[string]gjson.Result{}}
		event.readAttributes(first(v, "attributes", "fields"))
		name := cmp.Or(v.Get("name").Str, event.value("event", "event.name").Str)
		role, isMessage := strings.CutSuffix(strings.TrimPrefix(name, "gen_ai."), ".message")
		if !isMessage && name != "gen_ai.choice" {
			for key, value := range event.attributes {
				if _, has := s.attributes[key]; !has {
					s.set(key, value)
				}
			}
			continue
		}
		message := unquote(event.value("gen_ai.event.content", "message"))
		content := event.value("content")
		if blocks := unquote(either(content, message)); first(blocks, "0.text", "0.toolUse", "0.toolResult", "0.type").Exists() {
			content = blocks
		} else if message.IsObject() {
			message = first(message, "message", "@this")
			content = message.Get("content")
		}
		item := object{}.text("role", pick(isMessage, role, "assistant")).set("content", raw(either(content, event.value("message")))).
			set("tool_call_id", raw(either(event.value("id"), message.Get("id")))).
			set("tool_calls", raw(either(event.value("tool_calls"), message.Get("tool_calls"))))
		if message.IsObject() && !present(content) {
			item = object{}.text("role", pick(isMessage, role, "assistant")).set("tool_calls", raw(message.Get("tool_calls")))
		}
		if isMessage {
			input = append(input, item.json())
		} else {
			output = append(output, item.json())
		}
	}
	if input != nil {
		s.set("message events", gjson.ParseBytes(list(input...)))
	}
	if output != nil {
		s.set("choice events", gjson.ParseBytes(list(output...)))
	}
}

// kindOf tells a span's kind by its attributes, or else by the kind that its tracer stated.
func kindOf(s *span, stated string) spanKind {
	kind := strings.ToLower(cmp.Or(s.value("openinference.span.kind", "traceloop.span.kind", "langfuse.observation.type").Str, stated))
	operation := s.value("gen_ai.operation.name", "llm.request.type", "ai.operationId").Str
	switch {
	case kind == "tool" || operation == "execute_tool" || operation == "ai.toolCall":
		return toolSpan
	case strings.Contains(strings.ToLower(operation), "embed") || kind == "agent" || operation == "invoke_agent" || operation == "create_agent":
		return otherSpan
	case kind == "llm" || kind == "generation" || slices.Contains([]string{"chat", "generate_content", "text_completion", "completion"}, operation),
		s.value("ai.prompt.messages", "gen_ai.prompt.0.role", "gcp.vertex.agent.llm_request").Exists() && !s.value("gen_ai.tool.name").Exists():
		return modelSpan
	case s.value("gen_ai.tool.name").Exists():
		return toolSpan
	}
	return otherSpan
}
