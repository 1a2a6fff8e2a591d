package importer

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/importer/internal/records"
	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// langChainAnswer is the path of the message in a LangChain result.
const langChainAnswer = "generations.0.0.message.kwargs."

// readFacts reads the models, the parameters and the usage.
func (g *generation) readFacts(s *span, settings, request, response gjson.Result) {
	if settings.Get("created_at").Exists() {
		settings = gjson.Result{} // a copy of the answer, with the provider's defaults
	}
	g.readModels(s, settings, request, response)
	g.reply.id = cmp.Or(s.value("gen_ai.response.id", "ai.response.id").Str, response.Get("llm_output.id").Str)
	g.previous = s.value("gen_ai.request.previous_response_id", "gen_ai.conversation.id").Str
	g.reply.usage = spanUsage(s, response)
	g.params = chatParameters(func(name, alias string) gjson.Result {
		return either(
			s.value("gen_ai.request."+name, "gen_ai.request."+alias),
			settings.Get(name),
			first(request, name, "config."+name, "config."+alias),
		)
	})
}

func (g *generation) readModels(s *span, settings, request, response gjson.Result) {
	g.reply.model = cmp.Or(
		s.value("gen_ai.request.model", "ls_model_name", "ai.model.id").Str,
		first(settings, "model", "model_name").Str,
		request.Get("model").Str,
	)
	g.reply.served = cmp.Or(
		s.value("gen_ai.response.model", "ai.response.model").Str,
		first(response, "model", "modelVersion", "model_version", "llm_output.model_name",
			langChainAnswer+"response_metadata.model_name").Str,
	)
	// These attributes hold the requested model until the answer names its own.
	name := s.value("llm.model_name", "model", "langfuse.observation.model.name").Str
	if replaced := g.reply.model != "" && name != g.reply.model; replaced || isRevision(name) {
		g.reply.served = cmp.Or(g.reply.served, name)
	} else {
		g.reply.model = cmp.Or(g.reply.model, name)
	}
}

func spanUsage(s *span, response gjson.Result) trace.Usage {
	usage := usageOf(either(
		unquote(s.value("usage")),
		first(response, "usage", "usage_metadata", langChainAnswer+"usage_metadata", "llm_output.token_usage"),
	))
	if n := s.value("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt",
		"ai.usage.promptTokens", "ai.usage.inputTokens"); present(n) {
		usage.Input = int(max(0, n.Int()))
	}
	if n := s.value("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion",
		"ai.usage.completionTokens", "ai.usage.outputTokens"); present(n) {
		usage.Output = int(max(0, n.Int()))
	}
	return usage
}

var parameterAliases = map[string]string{"stop": "stop_sequences", "max_tokens": "max_output_tokens"}

// chatParameters returns the parameters of Chat Completions that lookup finds, by their name or by its alias.
func chatParameters(lookup func(name, alias string) gjson.Result) trace.JSON {
	var params rawjson.Object
	for _, name := range chatShape.parameters {
		v := unquote(lookup(name, cmp.Or(parameterAliases[name], name)))
		// Some tracers write every value as text, and "not set" in their own ways.
		isNumber := name != "stop" && records.IsNumber(v.Str)
		if isNumber || v.Str == "true" || v.Str == "false" {
			v = gjson.Parse(v.Str)
		}
		if !slices.Contains([]string{"[]", `""`, `"None"`, `"inf"`}, v.Raw) {
			params = params.Set(name, rawjson.Of(v))
		}
	}
	return params.OrNil()
}

// parametersIn returns the parameters of Chat Completions among a framework's settings.
func parametersIn(settings gjson.Result) trace.JSON {
	return chatParameters(func(name, alias string) gjson.Result { return first(settings, name, alias) })
}
