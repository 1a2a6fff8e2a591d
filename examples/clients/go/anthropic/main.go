// A tool loop on Anthropic's Go SDK.
package main

import (
	"context"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/retake/retake/examples/clients/go/shop"
)

func main() {
	client := anthropic.NewClient()
	request := anthropic.MessageNewParams{Model: "claude-test", MaxTokens: 2048}
	request.System = []anthropic.TextBlockParam{{Text: shop.Prompt()}}
	for _, tool := range shop.Tools {
		schema := anthropic.ToolInputSchemaParam{Properties: tool.Properties}
		request.Tools = append(request.Tools, anthropic.ToolUnionParamOfTool(schema, tool.Name))
	}

	shop.Converse(func(ctx context.Context, turn string) (string, error) {
		next := []anthropic.ContentBlockParamUnion{anthropic.NewTextBlock(turn)}
		var reply string
		for len(next) > 0 {
			request.Messages = append(request.Messages, anthropic.NewUserMessage(next...))
			message, err := ask(ctx, &client, request)
			if err != nil {
				return "", err
			}
			request.Messages = append(request.Messages, message.ToParam())
			next, reply = nil, ""
			for _, block := range message.Content {
				reply += block.Text
				if block.Type == "tool_use" {
					next = append(next, anthropic.NewToolResultBlock(block.ID, shop.Call(block.Name, block.Input), false))
				}
			}
		}
		return reply, nil
	})
}

func ask(ctx context.Context, client *anthropic.Client, request anthropic.MessageNewParams) (*anthropic.Message, error) {
	if !shop.Stream {
		return client.Messages.New(ctx, request)
	}
	stream := client.Messages.NewStreaming(ctx, request)
	defer stream.Close()
	var whole anthropic.Message
	for stream.Next() {
		if err := whole.Accumulate(stream.Current()); err != nil {
			return nil, err
		}
	}
	return &whole, stream.Err()
}
