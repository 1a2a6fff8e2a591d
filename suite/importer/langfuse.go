package importer

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// Langfuse gives a trace with its observations (the download button, the API),
// or observations by themselves (the API's pages, batch and blob exports).

func isLangfuse(v gjson.Result) bool {
	return v.IsObject() && (first(v, "observations", "trace.observations").IsArray() && first(v, "trace.id", "id").Exists() && !first(v, listKeys...).IsArray() ||
		first(v, "traceId", "trace_id").Exists() && first(v, "startTime", "start_time").Exists() && v.Get("id").Exists() && v.Get("type").Type == gjson.String)
}

func splitLangfuse(v gjson.Result, add func(id, row string)) {
	observations := first(v, "observations", "trace.observations")
	if !observations.IsArray() {
		add(first(v, "traceId", "trace_id").String(), v.Raw)
		return
	}
	id := first(v, "trace.id", "id").String()
	add(id, "null") // a trace that has no observations is still a run, to be refused by name
	for _, observation := range observations.ForEach {
		add(id, observation.Raw)
	}
}

func readLangfuse(b *builder, rows []gjson.Result) error {
	var spans []*span
	for _, v := range rows {
		if !v.IsObject() {
			continue
		}
		s := &span{
			id: v.Get("id").String(), parentID: first(v, "parentObservationId", "parent_observation_id").String(), name: v.Get("name").Str,
			start: parseTime(first(v, "startTime", "start_time")), end: parseTime(first(v, "endTime", "end_time")),
			attributes: map[string]gjson.Result{},
		}
		metadata := unquote(v.Get("metadata"))
		s.readAttributes(metadata.Get("attributes"))
		s.set("input", langfuseValue(v.Get("input")))
		s.set("output", langfuseValue(v.Get("output")))
		s.set("model", first(v, "model", "providedModelName", "provided_model_name"))
		s.set("parameters", first(v, "modelParameters", "model_parameters"))
		s.set("usage", unquote(first(v, "usageDetails", "usage_details", "usage")))
		s.set("ls_model_name", metadata.Get("ls_model_name"))
		s.set("tools", metadata.Get("tools"))
		if v.Get("level").Str == "ERROR" {
			s.failure = cmp.Or(first(v, "statusMessage", "status_message").Str, "it failed")
		}
		s.kind = kindOf(s, v.Get("type").Str)
		// Older LangChain callbacks log a tool as a plain span, whose output is the tool's message.
		if output, role := unwrap(unquote(s.value("output"))); s.kind == otherSpan && role == wire.RoleTool && output.Get("name").Str == s.name {
			s.kind = toolSpan
			s.set("input", metadata.Get("inputs"))
		}
		spans = append(spans, s)
	}
	return b.spans(spans)
}

// langfuseValue undoes the encoding of a string as JSON within a string.
func langfuseValue(v gjson.Result) gjson.Result {
	if strings.HasPrefix(v.Str, `"`) && trace.Valid([]byte(v.Str)) == nil {
		return gjson.Parse(v.Str)
	}
	if v.Type == gjson.String && v.Str == "null" {
		return gjson.Result{}
	}
	return v
}
