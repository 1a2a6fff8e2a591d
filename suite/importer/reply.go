package importer

import (
	"cmp"
	"regexp"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/trace"
)

// A reply is what is known of an answer, apart from its messages.
type reply struct {
	id string
	// model is the id that was asked for, and served the one that the provider says answered.
	model, served string
	usage         trace.Usage
	// calls says that the answer calls a tool.
	calls bool
}

var date = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`20\d\d-?\d\d-?\d\d`) })

// isRevision reports whether a model's id has a date, and so names what answered as well as what was asked for.
func isRevision(model string) bool { return date().MatchString(model) }

// replyFrom returns the reply of a source that gives one id for the model, and the usage in any spelling.
func replyFrom(model string, usage gjson.Result) reply {
	r := reply{model: model, usage: usageOf(usage)}
	if isRevision(model) {
		r.served = model
	}
	return r
}

// replyBeside reads what frameworks and logs put beside an answer's content.
func replyBeside(message gjson.Result) reply {
	m, _ := unwrap(message)
	metadata := m.get("response_metadata")
	usage := either(m.get("usage", "usage_metadata", "usageMetadata"), first(metadata, "token_usage", "usage"))
	r := replyFrom(m.text("model", "model_name", "modelId"), usage)
	r.served = cmp.Or(m.text("model_version", "modelVersion"), first(metadata, "model_name", "model").Str, r.served)
	return r
}

// usageOf reads token counts in any producer's spelling. As in a recording,
// the input includes cached tokens and the output includes thinking.
func usageOf(v gjson.Result) trace.Usage {
	m := membersOf(v)
	count := func(keys ...string) int { return int(max(0, m.get(keys...).Int())) }
	usage := trace.Usage{
		Input: count("input", "input_tokens", "inputTokens",
			"prompt_tokens", "promptTokens", "promptTokenCount", "prompt_token_count"),
		Output: count("output", "output_tokens", "outputTokens",
			"completion_tokens", "completionTokens", "candidatesTokenCount", "candidates_token_count"),
	}
	// Producers differ on whether the two counts include those below. A total tells.
	total := count("total", "total_tokens", "totalTokens", "totalTokenCount", "total_token_count")
	if total == usage.Input+usage.Output && total > 0 {
		return usage
	}
	if !m.has("prompt_tokens") { // OpenAI's count includes the cache
		cache := m.get("cache")
		usage.Input += count("cache_read_input_tokens", "cacheRead", "input_tokens_cache_read") +
			count("cache_creation_input_tokens", "cacheWrite", "input_tokens_cache_write") +
			int(max(0, cache.Get("read").Int()+cache.Get("write").Int()))
	}
	if total != usage.Input+usage.Output {
		usage.Output += count("thoughts", "thoughtsTokenCount", "thoughts_token_count", "reasoning")
	}
	return usage
}
