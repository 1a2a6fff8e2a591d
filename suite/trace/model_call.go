package trace

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// modelCallEndings end the paths at which a provider runs a model on a request and keeps nothing: embeddings, token
// counts, reranking, moderation and compaction.
var modelCallEndings = []string{
	"/embeddings", "/embed", ":embedContent", ":batchEmbedContents", "/multimodalembeddings",
	"/count_tokens", "/count-tokens", "/input_tokens", "/tokenize", ":countTokens", ":computeTokens",
	"/rerank", "/moderations", "/compact",
}

// retrievalHosts serve embeddings and reranking, and are no providers: an agent brings its own key for them.
var retrievalHosts = []string{"api.cohere.com", "api.cohere.ai", "api.voyageai.com", "api.jina.ai"}

// ModelCall reports whether a request asks a model for something other than the next message of a conversation, such
// as an embedding. Like a conversation's request, it changes nothing, and may go live if the recording lacks it.
func (h *HTTP) ModelCall() bool {
	if h.Method != http.MethodPost {
		return false
	}
	u, err := url.Parse(h.URL)
	if err != nil {
		return false
	}
	atRetrievalHost := u.Scheme == "https" && slices.Contains(retrievalHosts, u.Host)
	if h.Provider == "" && !atRetrievalHost {
		return false
	}
	endsIn := func(ending string) bool { return strings.HasSuffix(strings.TrimSuffix(u.Path, "/"), ending) }
	// Bedrock and Vertex AI have one path for every kind of model, which names the model.
	namesModel := endsIn("/invoke") || endsIn(":predict")
	retrieves := strings.Contains(u.Path, "embed") || strings.Contains(u.Path, "rerank")
	return slices.ContainsFunc(modelCallEndings, endsIn) || (namesModel && retrieves)
}
