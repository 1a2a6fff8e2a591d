// A tool loop on OpenAI's Go SDK, over Chat Completions.
package main

import (
	"context"

	"github.com/openai/openai-go/v3"
	"github.com/retake/retake/examples/clients/go/shop"
)

func main() {
	client := openai.NewClient()
	request := openai.ChatCompletionNewParams{Model: "gpt-test"}
	request.Messages = append(request.Messages, openai.SystemMessage(shop.Prompt()))
	for _, tool := range shop.Tools {
		definition := openai.FunctionDefinitionParam{Name: tool.Name, Parameters: tool.Schema()}
		request.Tools = append(request.Tools, openai.ChatCompletionFunctionTool(definition))
	}

	shop.Converse(func(ctx context.Context, turn string) (string, error) {
		request.Messages = append(request.Messages, openai.UserMessage(turn))
		for {
			completion, err := ask(ctx, &client, request)
			if err != nil {
				return "", err
			}
			message := completion.Choices[0].Message
			request.Messages = append(request.Messages, message.ToParam())
			if len(message.ToolCalls) == 0 {
				return message.Content, nil
			}
			for _, call := range message.ToolCalls {
				result := shop.Call(call.Function.Name, []byte(call.Function.Arguments))
				request.Messages = append(request.Messages, openai.ToolMessage(result, call.ID))
			}
		}
	})
}

func ask(ctx context.Context, client *openai.Client, request openai.ChatCompletionNewParams) (*openai.ChatCompletion, error) {
	if !shop.Stream {
		return client.Chat.Completions.New(ctx, request)
	}
	stream := client.Chat.Completions.NewStreaming(ctx, request)
	defer stream.Close()
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		whole.AddChunk(stream.Current())
	}
	return &whole.ChatCompletion, stream.Err()
}
