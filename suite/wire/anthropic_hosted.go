package wire

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/suite/internal/rawjson"
	"github.com/retake/retake/suite/trace"
)

// Bedrock and Vertex AI host the Messages API too. There the path names the
// model, and the body the API's version.
const (
	invoke           = "/invoke"
	invokeStream     = "/invoke-with-response-stream"
	rawPredict       = ":rawPredict"
	streamRawPredict = ":streamRawPredict"
	claudeOnVertex   = "/publishers/anthropic/models/"
	versionField     = "anthropic_version"
)

// A claudeHost is a cloud's way to address Claude.
type claudeHost struct {
	// marker comes before the model in a path, and one of the methods after it.
	marker, plain, streamed string
	// version is for a request that no agent sent. Newer clients send Anthropic's own instead.
	version string
}

var (
	bedrockHost = &claudeHost{marker: "/model/", plain: invoke, streamed: invokeStream, version: "bedrock-2023-05-31"}
	vertexHost  = &claudeHost{
		marker: claudeOnVertex, plain: rawPredict, streamed: streamRawPredict, version: "vertex-2023-10-16",
	}
)

// claudeHostOf returns the cloud whose form a path has, or nil.
func claudeHostOf(path string) *claudeHost {
	path = strings.TrimSuffix(withoutQuery(path), "/")
	for _, host := range [...]*claudeHost{bedrockHost, vertexHost} {
		if endsIn(path, host.plain, host.streamed) && strings.Contains(path, host.marker) {
			return host
		}
	}
	return nil
}

// cut splits a path of the host's form around its model, which may be an ARN with slashes.
func (h *claudeHost) cut(path string) (before, model string, streamed bool) {
	path = strings.TrimSuffix(withoutQuery(path), "/")
	path, streamed = strings.CutSuffix(path, h.streamed)
	before, model, _ = strings.Cut(strings.TrimSuffix(path, h.plain), h.marker)
	if plain, err := url.PathUnescape(model); err == nil {
		model = plain
	}
	return before, model, streamed
}

// asksHostedClaude reports whether a path may ask Claude for an answer. The same
// methods serve embeddings and token counts, and an ARN hides which model it stands for.
func asksHostedClaude(path string) bool {
	host := claudeHostOf(path)
	if host == nil {
		return false
	}
	_, model, _ := host.cut(path)
	return strings.Contains(model, "claude") || strings.HasPrefix(model, "arn:")
}

func (h *claudeHost) parse(r *trace.Request, t *Transport) error {
	_, model, streamed := h.cut(t.Path)
	r.Model = model
	t.Stream = t.Stream || streamed
	version := move(r, versionField)
	if !version.Exists() {
		return fmt.Errorf("the body has no %q, so it is not for Claude", versionField)
	}
	t.Fields = object{}.Merge(t.Fields).Text(versionField, version.Str).JSON()
	return nil
}

func (h *claudeHost) endpoint(r trace.Request, t Transport) string {
	before, old, _ := h.cut(t.Path)
	method := h.plain
	if t.Stream {
		method = h.streamed
	}
	return before + h.marker + url.PathEscape(cmp.Or(r.Model, old)) + method
}

// finish turns the body of a request to Anthropic into one for the host.
func (h *claudeHost) finish(body gjson.Result) trace.JSON {
	out := object{}.Text(versionField, cmp.Or(body.Get(versionField).Str, h.version))
	if h == vertexHost {
		return out.Merge(except(body, versionField, "model", betaParam).JSON()).JSON()
	}
	// Bedrock reads the betas from the body, and streams by its path alone.
	out = out.Merge(except(body, versionField, "model", "stream", betaParam).JSON())
	var betas []trace.JSON
	for _, beta := range betasIn(body) {
		betas = append(betas, trace.String(beta))
	}
	if betas != nil {
		out = out.Set(betaParam, rawjson.List(betas...))
	}
	return out.JSON()
}

// betasIn reads the betas among parameters: a header's text, or Bedrock's list.
func betasIn(params gjson.Result) []string {
	var betas []string
	for _, item := range params.Get(betaParam).Array() {
		betas = append(betas, strings.Split(item.Str, ",")...)
	}
	return betas
}

// chunkEvent is the frame in which Bedrock wraps each of a model's own events.
const chunkEvent = "chunk"

func writeChunks(events []event) (contentType string, body []byte) {
	for _, e := range events {
		body = appendFrame(body, chunkEvent, object{}.Text("bytes", base64.StdEncoding.EncodeToString(e.data)).JSON())
	}
	return framesType, body
}
