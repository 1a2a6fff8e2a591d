package trace

import (
	"strings"
	"testing"
)

func TestWhichRequestsAreModelCalls(t *testing.T) {
	for request, want := range map[string]bool{
		"openai POST /v1/embeddings":                                        true,
		"azure POST /openai/deployments/e/embeddings?api-version=1":         true,
		"openai POST /v1/responses/compact":                                 true,
		"openai POST /v1/responses/input_tokens":                            true,
		"anthropic POST /v1/messages/count_tokens?beta=true":                true,
		"gemini POST /v1beta/models/e:batchEmbedContents":                   true,
		"bedrock POST /model/amazon.titan-embed-text-v2/invoke":             true,
		"vertex POST /v1/publishers/google/models/text-embedding-5:predict": true,
		" POST https://api.cohere.com/v2/rerank":                            true,
		"bedrock POST /model/stability.sd3/invoke":                          false, // it may be any model
		"openai POST /v1/files":                                             false, // the provider keeps it
		"openai POST /v1/vector_stores/vs_1/search":                         false, // its answer depends on that
		"openai DELETE /v1/embeddings":                                      false,
		" POST https://api.cohere.com/v1/embed-jobs":                        false,
		" POST https://shop.test/v1/embeddings":                             false, // a service of the agent's may store them
		" POST http://api.cohere.com/v2/rerank":                             false,
	} {
		words := strings.Split(request, " ")
		if got := (&HTTP{Provider: words[0], Method: words[1], URL: words[2]}).ModelCall(); got != want {
			t.Errorf("%s: got %t", request, got)
		}
	}
}
