package importer

import (
	"github.com/tidwall/gjson"
)

// An MLflow trace has its facts under "info" and its spans under "data". They are
// OpenTelemetry spans, whose attributes have MLflow's names and are each encoded as JSON.

// The trace's facts repeat the start of its input and output.
var mlflowCopies = []string{"trace_metadata", "request_metadata", "request_preview", "response_preview", "assessments"}

func isMLflow(m members) bool {
	if row := m.get("trace"); row.Type == gjson.String {
		m = membersOf(unquote(row))
	}
	return first(m.get("info"), "trace_id", "request_id").Exists() && m.has("data")
}

// mlflowTrace returns the trace itself. A row of search_traces has it as text.
func mlflowTrace(v gjson.Result) gjson.Result { return either(objectOnly(unquote(v.Get("trace"))), v) }

func mlflowID(v gjson.Result) string {
	return first(mlflowTrace(v), "info.trace_id", "info.request_id").String()
}

func readMLflow(b *builder, rows []row) error {
	return readOTel(b, itemRows(mlflowTrace(rows[0].Result).Get("data.spans"), "span"))
}

// adoptMLflow gives MLflow's attributes the names that other tracers use, and
// returns the span's type. It does nothing to a span that is not MLflow's.
func adoptMLflow(s *span) string {
	if !s.has("mlflow.spanType", "mlflow.traceRequestId") {
		return ""
	}
	for name, v := range s.attributes {
		if v.Type == gjson.String && isJSON(v.Str) {
			s.attributes[name] = gjson.Parse(v.Str)
		}
	}
	kind := s.value("mlflow.spanType").Str
	inputs := s.value("mlflow.spanInputs")
	outputs := s.value("mlflow.spanOutputs")
	if s.value("mlflow.message.format").Str == "langchain" {
		// These look like OpenAI's bodies, but MLflow wrote them, with fields that OpenAI does not take.
		s.set("gen_ai.input.messages", inputs)
		s.set("gen_ai.output.messages", outputs)
	} else {
		s.set("input", inputs)
		s.set("output", outputs)
	}
	s.set("tools", s.value("mlflow.chat.tools"))
	s.set("usage", s.value("mlflow.chat.tokenUsage"))
	s.set("model", s.value("mlflow.llm.model"))
	s.set("parameters", s.value("invocation_params"))
	s.set("tool.id", s.value("tool_call_id"))
	return kind
}
