package suite

import (
	"cmp"
	"net/http"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/retake/retake/suite/internal/wording"
	"github.com/retake/retake/suite/internal/yamlread"
	"github.com/retake/retake/suite/trace"
)

// A MessageShape is how a chat route expects a conversation to be written.
type MessageShape string

// The shapes of a conversation.
const (
	MessagesOpenAI MessageShape = "openai" // messages with a role and a content
	MessagesAISDK  MessageShape = "ai-sdk" // the UI messages of the AI SDK's useChat
)

// serverKeys is a server as written: its request has a mapping of its own.
type serverKeys struct {
	port     int
	ready    string
	messages MessageShape
	request  Server
}

func serverShape() yamlread.Shape[Server] {
	written := yamlread.Mapping(`"server"`, func(k *serverKeys) []yamlread.Field {
		return []yamlread.Field{
			yamlread.Bind("port", &k.port, yamlread.Int(1, 65535), "The port that the server listens on. "+
				"By default Retake picks one, and gives it as PORT and for {port}."),
			yamlread.Bind("ready", &k.ready, urlPathShape(),
				"A path that answers below 500 once the server is up. By default an open port is enough."),
			yamlread.Bind("messages", &k.messages, yamlread.Choice(MessagesOpenAI, MessagesAISDK),
				"The shape in which {messages} is sent. By default openai is tried, and then ai-sdk."),
			yamlread.Bind("request", &k.request, requestShape(),
				"The request that carries one user turn."),
		}
	}, nil)
	return yamlread.Convert(written, serverKeys.withDefaults)
}

func (k serverKeys) withDefaults() Server {
	s := k.request
	s.Port = k.port
	s.Ready = k.ready
	s.Messages = k.messages
	s.Method = cmp.Or(s.Method, http.MethodPost)
	s.Path = cmp.Or(s.Path, "/")
	if s.Body == nil && s.Method != http.MethodGet && !strings.Contains(s.Path, "{input}") {
		s.Body = trace.String("{input}")
	}
	return s
}

func requestShape() yamlread.Shape[Server] {
	method := yamlread.Scalar("an HTTP method, such as POST", yamlread.Schema{"type": "string"},
		func(s string) (string, bool) { return strings.ToUpper(s), isMethod(s) })
	headers := yamlread.Then(yamlread.NamedBy("header name", yamlread.AnyText()), checkHeaders)
	return yamlread.Mapping(`"request"`, func(s *Server) []yamlread.Field {
		return []yamlread.Field{
			yamlread.Bind("method", &s.Method, method, "The default is POST."),
			yamlread.Bind("path", &s.Path, urlPathShape(), "The default is /."),
			yamlread.Bind("headers", &s.Headers, headers, "Headers to send."),
			yamlread.Bind("body", &s.Body, yamlread.AnyValue(), "Data, sent as JSON, or text. "+
				"{input} stands for the turn, {messages} for the conversation so far, "+
				"and {session} for an id that a take's turns share. "+
				"The default is the turn as text."),
		}
	}, nil)
}

func checkHeaders(r *yamlread.Reader, _ *yaml.Node, list []yamlread.Named[string]) map[string]string {
	headers := map[string]string{}
	for _, h := range list {
		name := h.Key.Value
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(h.Value) {
			r.Errorf(h.Key, "%s: %s is not a valid HTTP header", wording.Quote(name), wording.Quote(h.Value))
		}
		headers[name] = h.Value
	}
	return headers
}

func isMethod(s string) bool {
	return s != "" && strings.Trim(strings.ToUpper(s), "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}
