package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
)

// LangSmith gives runs: whole, nested under child_runs, or as the post and the patch that ingested each.

var nestedRunKeys = []string{"child_runs", "post", "patch"}

func isLangSmith(m members) bool {
	isRun := m.has("id", "run_id") && m.has("run_type", "dotted_order")
	isPatch := m.text("operation") == "patch" && m.has("trace_id")
	isBatch := m.get("post").Get("0.run_type").Exists() || m.get("patch").Get("0.trace_id").Exists()
	return isRun || isPatch || isBatch
}

func splitLangSmith(v gjson.Result, add func(id, row string)) { splitRunTree(v, "", add) }

// splitRunTree adds a run and those below it. outerID is the trace of the run above it, if any.
func splitRunTree(v gjson.Result, outerID string, add func(id, row string)) {
	m := membersOf(v)
	// dotted_order lists the run's ancestors from the root, each as a time, "Z" and an id.
	root, _, _ := strings.Cut(m.text("dotted_order"), ".")
	_, root, _ = strings.Cut(root, "Z")
	id := cmp.Or(m.text("trace_id"), root, outerID,
		m.get("parent_run_ids").Get("0").Str, m.text("parent_run_id", "id", "run_id"))
	var own rawjson.Object
	for _, member := range m {
		if !slices.Contains(nestedRunKeys, member.key) {
			own = own.Set(member.key, rawjson.Of(member.value))
		}
	}
	if own != nil && id != "" {
		add(id, string(own.JSON()))
	}
	for _, key := range nestedRunKeys {
		for _, child := range m.get(key).Array() {
			splitRunTree(child, id, add)
		}
	}
}

func readLangSmith(b *builder, rows []row) error {
	var spans []*span
	byID := map[string]*span{}
	for _, r := range rows {
		m := membersOf(r.Result)
		id := m.get("id", "run_id").String()
		if byID[id] == nil {
			byID[id] = newSpan(id, "", "")
			spans = append(spans, byID[id])
		}
		patchSpan(byID[id], m)
	}
	for _, s := range spans {
		s.kind = kindOf(s, s.value("run_type").Str)
		if s.kind == modelSpan {
			continue
		}
		// What is no object is logged under a key of its own.
		if input := onlyMember(s.value("input"), "input"); unquote(input).IsObject() {
			s.attributes["input"] = input
		}
		if output := onlyMember(s.value("output"), "output"); output.Exists() {
			s.attributes["output"] = output
		}
	}
	return b.spans(spans)
}

// patchSpan adds what one row says of a run.
func patchSpan(s *span, m members) {
	s.name = cmp.Or(m.text("name"), s.name)
	s.parentID = cmp.Or(m.text("parent_run_id"), s.parentID)
	s.start = cmp.Or(parseTime(m.get("start_time")), s.start)
	s.end = cmp.Or(parseTime(m.get("end_time")), s.end)
	s.failure, _, _ = strings.Cut(cmp.Or(m.text("error"), s.failure), "\n")
	s.set("run_type", m.get("run_type"))
	for _, name := range []string{"input", "output"} {
		if value := unquote(m.get(name + "s")); value.Raw != "{}" {
			s.set(name, value)
		}
	}
	extra := unquote(m.get("extra"))
	s.set("parameters", extra.Get("invocation_params"))
	s.set("ls_model_name", extra.Get("metadata.ls_model_name"))
	s.set("tool.id", extra.Get("tool_call_id"))
}

// onlyMember returns the value of an object's one member, if that has this key.
func onlyMember(v gjson.Result, key string) gjson.Result {
	if m := membersOf(v); len(m) == 1 {
		return m.lookup(key)
	}
	return gjson.Result{}
}
