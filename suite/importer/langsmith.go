package importer

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// LangSmith gives runs: whole, nested under child_runs, or as the post and the patch that ingested each.

func isLangSmith(v gjson.Result) bool {
	return v.IsObject() && (first(v, "id", "run_id").Exists() && first(v, "run_type", "dotted_order").Exists() ||
		v.Get("operation").Str == "patch" && v.Get("trace_id").Exists() || first(v, "post.0.run_type", "patch.0.trace_id").Exists())
}

func splitLangSmith(v gjson.Result, add func(id, row string)) {
	var walk func(v gjson.Result, id string)
	walk = func(v gjson.Result, id string) {
		root, _, _ := strings.Cut(v.Get("dotted_order").Str, ".")
		_, root, _ = strings.Cut(root, "Z")
		id = cmp.Or(v.Get("trace_id").Str, root, id, first(v, "parent_run_ids.0", "parent_run_id", "id", "run_id").Str)
		var own object
		for key, value := range v.ForEach {
			if key.Str != "child_runs" && key.Str != "post" && key.Str != "patch" {
				own = own.set(key.Str, raw(value))
			}
		}
		if own != nil && id != "" {
			add(id, string(own.json()))
		}
		for _, key := range []string{"child_runs", "post", "patch"} {
			for _, child := range v.Get(key).Array() {
				walk(child, id)
			}
		}
	}
	walk(v, "")
}

func readLangSmith(b *builder, rows []gjson.Result) error {
	var spans []*span
	byID := map[string]*span{}
	for _, v := range rows {
		id := first(v, "id", "run_id").String()
		s := byID[id]
		if s == nil {
			s = &span{id: id, attributes: map[string]gjson.Result{}}
			spans, byID[id] = append(spans, s), s
		}
		s.name, s.parentID = cmp.Or(v.Get("name").Str, s.name), cmp.Or(v.Get("parent_run_id").Str, s.parentID)
		s.start, s.end = cmp.Or(parseTime(v.Get("start_time")), s.start), cmp.Or(parseTime(v.Get("end_time")), s.end)
		s.failure, _, _ = strings.Cut(cmp.Or(v.Get("error").Str, s.failure), "\n")
		s.set("run_type", v.Get("run_type"))
		for from, to := range map[string]string{"inputs": "input", "outputs": "output"} {
			if value := unquote(v.Get(from)); value.Raw != "{}" {
				s.set(to, value)
			}
		}
		extra := unquote(v.Get("extra"))
		s.set("parameters", extra.Get("invocation_params"))
		s.set("ls_model_name", extra.Get("metadata.ls_model_name"))
		s.set("tool.id", extra.Get("tool_call_id"))
	}
	for _, s := range spans {
		if s.kind = kindOf(s, s.value("run_type").Str); s.kind == modelSpan {
			continue
		}
		// What is no object is logged under a key of its own.
		for _, key := range []string{"input", "output"} {
			if members := s.value(key).Map(); len(members) == 1 && members[key].Exists() && (key == "output" || unquote(members[key]).IsObject()) {
				s.attributes[key] = members[key]
			}
		}
	}
	return b.spans(spans)
}
