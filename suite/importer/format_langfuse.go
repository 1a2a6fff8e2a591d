package importer

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/wire"
)

// Langfuse gives a trace with its observations (the download button, the API),
// or observations by themselves (the API's pages, batch and blob exports).

func observationsOf(m members) gjson.Result {
	return either(m.get("observations"), m.get("trace").Get("observations"))
}

func langfuseTraceID(m members) gjson.Result { return either(m.get("trace").Get("id"), m.get("id")) }

func isLangfuse(m members) bool {
	isTrace := observationsOf(m).IsArray() && present(langfuseTraceID(m)) && !m.get(listKeys...).IsArray()
	isObservation := m.has("traceId", "trace_id") && m.has("startTime", "start_time") && m.has("id") &&
		m.text("type") != ""
	return isTrace || isObservation
}

func splitLangfuse(v gjson.Result, add func(id, row string)) {
	m := membersOf(v)
	observations := observationsOf(m)
	if !observations.IsArray() {
		add(m.get("traceId", "trace_id").String(), v.Raw)
		return
	}
	id := langfuseTraceID(m).String()
	add(id, "null") // a trace that has no observations is still a run, to be refused by name
	for _, observation := range observations.ForEach {
		add(id, observation.Raw)
	}
}

func readLangfuse(b *builder, rows []row) error {
	var spans []*span
	for _, r := range rows {
		if r.IsObject() {
			spans = append(spans, langfuseSpan(membersOf(r.Result)))
		}
	}
	return b.spans(spans)
}

func langfuseSpan(m members) *span {
	s := newSpan(m.get("id").String(), m.get("parentObservationId", "parent_observation_id").String(), m.text("name"))
	s.start = parseTime(m.get("startTime", "start_time"))
	s.end = parseTime(m.get("endTime", "end_time"))
	metadata := unquote(m.get("metadata"))
	s.readAttributes(metadata.Get("attributes"))
	s.set("input", langfuseValue(m.get("input")))
	s.set("output", langfuseValue(m.get("output")))
	s.set("model", m.get("model", "providedModelName", "provided_model_name"))
	s.set("parameters", m.get("modelParameters", "model_parameters"))
	s.set("usage", m.get("usageDetails", "usage_details", "usage"))
	s.set("ls_model_name", metadata.Get("ls_model_name"))
	s.set("tools", metadata.Get("tools"))
	if m.text("level") == "ERROR" {
		s.failure = cmp.Or(m.text("statusMessage", "status_message"), "it failed")
	}
	s.kind = kindOf(s, m.text("type"))
	// Older LangChain callbacks log a tool as a plain span, whose output is the tool's message.
	output, role := unwrap(unquote(s.value("output")))
	if s.kind == otherSpan && role == wire.RoleTool && output.text("name") == s.name {
		s.kind = toolSpan
		s.set("input", metadata.Get("inputs"))
	}
	return s
}

// langfuseValue undoes the encoding of a string, or of null, as JSON within a string.
func langfuseValue(v gjson.Result) gjson.Result {
	if v.Str == "null" || (strings.HasPrefix(v.Str, `"`) && isJSON(v.Str)) {
		return gjson.Parse(v.Str)
	}
	return v
}
