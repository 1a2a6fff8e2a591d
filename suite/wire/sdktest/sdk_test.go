//go:build sdks

package sdktest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A reading is what an SDK made of an answer.
type reading struct {
	text  string
	calls []string
	// history is what it would send back.
	history []any
}

func (r *reading) call(tool string, args []byte) {
	if len(args) == 0 || string(args) == "null" {
		args = []byte("{}")
	}
	// Google's SDK reads numbers as floats, so all are compared as floats.
	var value any
	if json.Unmarshal(args, &value) == nil {
		args, _ = json.Marshal(value)
	}
	r.calls = append(r.calls, tool+string(args))
}

func (r *reading) decisions() string {
	return strings.ReplaceAll(r.text, "\n", "") + "\n" + strings.Join(r.calls, "\n")
}

// canned answers every request with one body, in memory.
type canned struct {
	contentType string
	body        []byte
}

func (c canned) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: 200, Header: http.Header{"Content-Type": {c.contentType}}, Body: io.NopCloser(bytes.NewReader(c.body)), Request: r}, nil
}

const base = "https://model.test/"

var sdks = map[string]func(ctx context.Context, client *http.Client, stream bool) (reading, error){
	"openai-chat":        readChat,
	"openai-responses":   readResponses,
	"anthropic-messages": readAnthropic,
	"gemini":             readGemini,
}

func openAI(client *http.Client) *openai.Client {
	c := openai.NewClient(option.WithHTTPClient(client), option.WithBaseURL(base), option.WithAPIKey("key"), option.WithMaxRetries(0))
	return &c
}

func readChat(ctx context.Context, client *http.Client, stream bool) (r reading, err error) {
	var whole *openai.ChatCompletion
	if stream {
		var acc openai.ChatCompletionAccumulator
		s := openAI(client).Chat.Completions.NewStreaming(ctx, openai.ChatCompletionNewParams{})
		for s.Next() {
			acc.AddChunk(s.Current())
		}
		whole, err = &acc.ChatCompletion, s.Err()
	} else {
		whole, err = openAI(client).Chat.Completions.New(ctx, openai.ChatCompletionNewParams{})
	}
	if err != nil {
		return r, err
	}
	message := whole.Choices[0].Message
	r.text, r.history = message.Content, []any{message.ToParam()}
	for _, call := range message.ToolCalls {
		r.call(call.Function.Name, []byte(call.Function.Arguments))
	}
	return r, nil
}

// readResponses takes text and arguments from the deltas, and the history from every copy of an item.
func readResponses(ctx context.Context, client *http.Client, stream bool) (r reading, err error) {
	if !stream {
		whole, err := openAI(client).Responses.New(ctx, responses.ResponseNewParams{})
		if err != nil {
			return r, err
		}
		r.text = whole.OutputText()
		for _, item := range whole.Output {
			if item.Type == "function_call" {
				r.call(item.Name, []byte(item.AsFunctionCall().Arguments))
			}
		}
		return r, nil
	}
	args, ended := map[int64]string{}, false
	s := openAI(client).Responses.NewStreaming(ctx, responses.ResponseNewParams{})
	for s.Next() {
		switch e := s.Current().AsAny().(type) {
		case responses.ResponseTextDeltaEvent:
			r.text += e.Delta
		case responses.ResponseFunctionCallArgumentsDeltaEvent:
			args[e.OutputIndex] += e.Delta
		case responses.ResponseOutputItemAddedEvent:
			r.history = append(r.history, map[string]string{"type": e.Item.Type, "id": e.Item.ID, "encrypted_content": e.Item.EncryptedContent})
		case responses.ResponseOutputItemDoneEvent:
			if r.history = append(r.history, json.RawMessage(e.Item.RawJSON())); e.Item.Type == "function_call" {
				r.call(e.Item.Name, []byte(args[e.OutputIndex]))
			}
		case responses.ResponseCompletedEvent:
			for _, item := range e.Response.Output {
				r.history = append(r.history, json.RawMessage(item.RawJSON()))
			}
			ended = true
		}
	}
	if s.Err() == nil && !ended {
		return r, errors.New("no response.completed")
	}
	return r, s.Err()
}

func readAnthropic(ctx context.Context, client *http.Client, stream bool) (r reading, err error) {
	c := anthropic.NewClient(anthropicoption.WithHTTPClient(client), anthropicoption.WithBaseURL(base), anthropicoption.WithAPIKey("key"), anthropicoption.WithMaxRetries(0))
	whole, params := &anthropic.Message{}, anthropic.MessageNewParams{MaxTokens: 1}
	if stream {
		s := c.Messages.NewStreaming(ctx, params)
		for err == nil && s.Next() {
			err = whole.Accumulate(s.Current())
		}
		err = errors.Join(err, s.Err())
	} else {
		whole, err = c.Messages.New(ctx, params)
	}
	if err != nil {
		return r, err
	}
	for _, block := range whole.Content {
		if r.text += block.Text; block.Type == "tool_use" {
			r.call(block.Name, block.Input)
		}
	}
	r.history = []any{whole.ToParam()}
	return r, nil
}

func readGemini(ctx context.Context, client *http.Client, stream bool) (r reading, err error) {
	c, err := genai.NewClient(ctx, &genai.ClientConfig{APIKey: "key", Backend: genai.BackendGeminiAPI, HTTPClient: client, HTTPOptions: genai.HTTPOptions{BaseURL: base}})
	if err != nil {
		return r, err
	}
	if !stream {
		whole, err := c.Models.GenerateContent(ctx, "m", genai.Text("hi"), nil)
		if err != nil {
			return r, err
		}
		r.addGemini(whole)
		return r, nil
	}
	for chunk, err := range c.Models.GenerateContentStream(ctx, "m", genai.Text("hi"), nil) {
		if err != nil {
			return r, err
		}
		r.addGemini(chunk)
	}
	return r, nil
}

func (r *reading) addGemini(chunk *genai.GenerateContentResponse) {
	if len(chunk.Candidates) == 0 || chunk.Candidates[0].Content == nil {
		return
	}
	r.history = append(r.history, chunk.Candidates[0].Content)
	for _, part := range chunk.Candidates[0].Content.Parts {
		if call := part.FunctionCall; call != nil {
			args, _ := json.Marshal(call.Args)
			r.call(call.Name, args)
		} else if !part.Thought {
			r.text += part.Text
		}
	}
}

func TestSDKsReadTheServedFixtures(t *testing.T) { check(t, fixtures(t)) }

func TestSDKsReadTheServedCassettes(t *testing.T) { check(t, cassettes(t)) }

func check(t *testing.T, files map[string][]exchange) {
	for name, exchanges := range files {
		t.Run(name, func(t *testing.T) {
			for _, x := range exchanges {
				checkExchange(t, x)
			}
		})
	}
}

func checkExchange(t *testing.T, x exchange) {
	p := x.protocol
	request, transport, err := p.ParseRequest(x.path, x.request)
	if err != nil {
		t.Fatal(err)
	}
	whole, err := p.Assemble("", x.answer)
	if err != nil {
		if !bytes.Contains(x.answer, []byte("event: error")) {
			t.Fatal(err)
		}
		return
	}
	answer, _ := p.Answer(whole)
	wanted := reading{text: answer.Text}
	for _, call := range answer.Calls {
		if !call.Provider {
			wanted.call(call.Tool, call.Args)
		}
	}
	if _, served := p.Serve(whole, wire.Transport{Stream: true}); transport.Stream {
		if again, err := p.Assemble("", served); err != nil || !bytes.Equal(trace.Canonical(again), trace.Canonical(whole)) {
			t.Errorf("streamed again, the answer\n%s\nbecame\n%s (%v)", whole, again, err)
		}
	}
	for _, name := range wire.Names() {
		to, _ := wire.Lookup(name)
		if c := p.Read(request, nil); strings.Join(c.UserTurns(), "") != "" {
			r, _, err := wire.Translate(c, to)
			if d := to.Read(r, nil); err != nil || len(d.Pairs()) != len(c.Pairs()) || d.Instructions() != c.Instructions() {
				t.Errorf("as %s the request has %d of %d results, and the instructions %q (%v)", name, len(d.Pairs()), len(c.Pairs()), d.Instructions(), err)
			}
		}
	}
	sdk := sdks[p.Name]
	if sdk == nil {
		return
	}
	read := func(contentType string, body []byte, stream bool) reading {
		r, err := sdk(t.Context(), &http.Client{Transport: canned{contentType, body}}, stream)
		if err != nil || r.decisions() != wanted.decisions() {
			t.Fatalf("from %s the SDK read\n%s\n(%v), and Retake\n%s", body, r.decisions(), err, wanted.decisions())
		}
		return r
	}
	contentType, body := p.Serve(whole, wire.Transport{})
	read(contentType, body, false)
	contentType, body = p.Serve(whole, wire.Transport{Stream: true, Fields: transport.Fields})
	ours := read(contentType, body, true)
	if transport.Stream {
		theirs := read(contentType, x.answer, true)
		if !next(t, x, ours).Equal(next(t, x, theirs)) {
			a, _ := json.Marshal(ours.history)
			b, _ := json.Marshal(theirs.history)
			t.Errorf("the SDK would send back\n%s\nand after the provider's own stream\n%s", a, b)
		}
	}
}

// next returns the request that holds what an SDK would send back.
func next(t *testing.T, x exchange, r reading) *wire.Conversation {
	var request trace.Request
	for _, item := range r.history {
		raw, err := json.Marshal(item)
		if err != nil {
			t.Fatal(err)
		}
		request.Messages = append(request.Messages, raw)
	}
	_, body := x.protocol.EncodeRequest(request, wire.Transport{})
	request, _, err := x.protocol.ParseRequest(x.path, body)
	if err != nil {
		t.Fatal(err)
	}
	return x.protocol.Read(request, nil)
}
