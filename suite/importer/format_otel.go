package importer

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/importer/internal/records"
	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// OpenTelemetry spans come as OTLP, as Tempo's older form of it, as Jaeger's
// JSON, or in a flat list. Their attributes may follow any of the conventions.

func spansTraceID(m members) gjson.Result {
	return either(m.get("traceId", "traceID", "trace_id", "context.trace_id"), m.get("context").Get("trace_id"))
}

func spanID(m members) gjson.Result {
	return either(m.get("spanId", "spanID", "span_id", "context.span_id"), m.get("context").Get("span_id"))
}

func batchesOf(m members) gjson.Result {
	return either(m.get("resourceSpans", "resource_spans", "batches"), m.get("trace", "result").Get("resourceSpans"))
}

func isOTel(m members) bool {
	// A collector may write logs and metrics to the same file; they hold no spans.
	isBatch := batchesOf(m).IsArray() || m.get("resourceLogs", "resourceMetrics").IsArray()
	isSpan := present(spanID(m)) && present(spansTraceID(m)) && !m.get(listKeys...).IsArray()
	return isBatch || isSpan
}

func splitOTel(v gjson.Result, add func(id, row string)) {
	addSpan := func(s gjson.Result) { add(hexID(spansTraceID(membersOf(s)).String()), s.Raw) }
	m := membersOf(v)
	if present(spanID(m)) {
		addSpan(v)
	}
	for _, batch := range batchesOf(m).ForEach {
		for _, scope := range first(batch, "scopeSpans", "scope_spans", "instrumentationLibrarySpans").ForEach {
			for _, s := range scope.Get("spans").ForEach {
				addSpan(s)
			}
		}
	}
}

// hexID spells an id as tracers show it. Protobuf's own JSON has it in base64.
func hexID(id string) string {
	data, err := base64.StdEncoding.DecodeString(id)
	if err == nil && strings.HasSuffix(id, "=") && (len(data) == 8 || len(data) == 16) {
		return hex.EncodeToString(data)
	}
	return strings.TrimPrefix(id, "0x")
}

func readOTel(b *builder, rows []row) error {
	var spans []*span
	for _, r := range rows {
		spans = append(spans, otelSpan(membersOf(r.Result)))
	}
	return b.spans(spans)
}

func otelSpan(m members) *span {
	parent := either(m.get("parentSpanId", "parentSpanID", "parent_span_id", "parent_id"),
		m.get("parent").Get("span_id"), m.get("references").Get("0.spanID"))
	s := newSpan(hexID(spanID(m).String()), hexID(parent.String()), m.text("name", "operationName"))
	s.start = parseTime(m.get("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime"))
	s.end = parseTime(m.get("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime"))
	if s.end.IsZero() {
		s.end = s.start.Add(time.Duration(m.get("duration").Int()) * time.Microsecond)
	}
	s.readAttributes(m.get("attributes", "tags"))
	for _, column := range m { // of a data frame
		if name, ok := strings.CutPrefix(column.key, "attributes."); ok {
			s.flatten(name, column.value, 0)
		}
	}
	s.readEvents(m.get("events", "logs"))
	s.dropped = m.get("droppedAttributesCount", "dropped_attributes_count").Int() +
		m.get("droppedEventsCount", "dropped_events_count").Int() +
		s.value("otel.dropped_attributes_count").Int()
	s.failure = otelFailure(m, s)
	s.kind = kindOf(s, cmp.Or(adoptMLflow(s), m.text("span_kind")))
	return s
}

func otelFailure(m members, s *span) string {
	status := m.get("status")
	code := either(first(status, "code", "status_code"), m.get("status_code"), s.value("otel.status_code")).String()
	if failed := code == "2" || strings.HasSuffix(strings.ToUpper(code), "ERROR") || s.value("error").Bool(); !failed {
		return ""
	}
	return cmp.Or(first(status, "message", "description").Str, m.text("status_message"),
		s.value("otel.status_description", "exception.message", "error.type").Str, "it failed")
}

// readAttributes takes OTLP's and Jaeger's lists of pairs, or an object.
func (s *span) readAttributes(v gjson.Result) {
	v = unquote(v)
	if v.IsObject() {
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
	m := membersOf(v)
	if len(m) == 0 {
		return trace.JSON("null")
	}
	value := m[0].value
	switch m[0].key {
	case "arrayValue", "array_value":
		var items []trace.JSON
		for _, item := range value.Get("values").Array() {
			items = append(items, anyValue(item))
		}
		return rawjson.List(items...)
	case "kvlistValue", "kvlist_value":
		var object rawjson.Object
		for _, pair := range value.Get("values").Array() {
			object = object.Set(pair.Get("key").Str, anyValue(pair.Get("value")))
		}
		return object.JSON()
	case "intValue", "int_value":
		if records.IsNumber(value.Str) {
			return trace.JSON(value.Str)
		}
	}
	return trace.JSON(value.Raw)
}

// readEvents takes in a span's events. Older conventions put a message in each.
func (s *span) readEvents(events gjson.Result) {
	var input, output []trace.JSON
	for _, v := range events.Array() {
		event := newSpan("", "", v.Get("name").Str)
		event.readAttributes(first(v, "attributes", "fields"))
		name := cmp.Or(event.name, event.value("event", "event.name").Str)
		switch role, isMessage := strings.CutSuffix(strings.TrimPrefix(name, "gen_ai."), ".message"); {
		case isMessage:
			input = append(input, eventMessage(event, role))
		case name == "gen_ai.choice":
			output = append(output, eventMessage(event, "assistant"))
		default:
			for key, value := range event.attributes {
				if !s.has(key) {
					s.set(key, value)
				}
			}
		}
	}
	if input != nil {
		s.set(messageEvents, gjson.ParseBytes(rawjson.List(input...)))
	}
	if output != nil {
		s.set(choiceEvents, gjson.ParseBytes(rawjson.List(output...)))
	}
}

// eventMessage returns the message in an event, which holds it as one attribute or as several.
func eventMessage(event *span, role string) trace.JSON {
	message := unquote(event.value("gen_ai.event.content", "message"))
	content := event.value("content")
	blocks := unquote(either(content, message))
	if first(blocks, "0.text", "0.toolUse", "0.toolResult", "0.type").Exists() {
		content = blocks
	} else if message.IsObject() {
		message = first(message, "message", "@this")
		content = message.Get("content")
	}
	item := rawjson.Object{}.Text("role", role)
	if message.IsObject() && !present(content) {
		return item.Set("tool_calls", rawjson.Of(message.Get("tool_calls"))).JSON()
	}
	return item.Set("content", rawjson.Of(either(content, event.value("message")))).
		Set("tool_call_id", rawjson.Of(either(event.value("id"), message.Get("id")))).
		Set("tool_calls", rawjson.Of(either(event.value("tool_calls"), message.Get("tool_calls")))).JSON()
}

var (
	modelKinds      = []string{"llm", "generation", "chat_model"}
	modelOperations = []string{"chat", "generate_content", "text_completion", "completion"}
)

// kindOf tells a span's kind by its attributes, or else by the kind that its tracer stated.
func kindOf(s *span, stated string) spanKind {
	attribute := s.value("openinference.span.kind", "traceloop.span.kind", "langfuse.observation.type").Str
	kind := strings.ToLower(cmp.Or(attribute, stated))
	operation := s.value("gen_ai.operation.name", "llm.request.type", "ai.operationId").Str
	isAgent := kind == "agent" || operation == "invoke_agent" || operation == "create_agent"
	switch {
	case kind == "tool" || operation == "execute_tool" || operation == "ai.toolCall":
		return toolSpan
	case isAgent || strings.Contains(strings.ToLower(operation), "embed"):
		return otherSpan
	case slices.Contains(modelKinds, kind) || slices.Contains(modelOperations, operation):
		return modelSpan
	case s.has("gen_ai.tool.name"):
		return toolSpan
	case s.has("ai.prompt.messages", "gen_ai.prompt.0.role", "gcp.vertex.agent.llm_request"):
		return modelSpan
	}
	return otherSpan
}
