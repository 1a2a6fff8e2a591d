// A tool loop on Google's Go SDK for Gemini.
package main

import (
	"context"
	"encoding/json"
	"log"

	"github.com/retake/retake/examples/clients/go/shop"
	"google.golang.org/genai"
)

func main() {
	client, err := genai.NewClient(context.Background(), nil)
	if err != nil {
		log.Fatal(err)
	}
	var functions []*genai.FunctionDeclaration
	for _, tool := range shop.Tools {
		functions = append(functions, &genai.FunctionDeclaration{Name: tool.Name, ParametersJsonSchema: tool.Schema()})
	}
	chat, err := client.Chats.Create(context.Background(), "gemini-test", &genai.GenerateContentConfig{
		SystemInstruction: genai.NewContentFromText(shop.Prompt(), genai.RoleUser),
		Tools:             []*genai.Tool{{FunctionDeclarations: functions}},
	}, nil)
	if err != nil {
		log.Fatal(err)
	}

	shop.Converse(func(ctx context.Context, turn string) (string, error) {
		next := []*genai.Part{genai.NewPartFromText(turn)}
		var reply string
		for len(next) > 0 {
			parts, err := ask(ctx, chat, next)
			if err != nil {
				return "", err
			}
			next, reply = nil, ""
			for _, part := range parts {
				if call := part.FunctionCall; call != nil {
					arguments, err := json.Marshal(call.Args)
					if err != nil {
						return "", err
					}
					next = append(next, genai.NewPartFromFunctionResponse(call.Name, map[string]any{"output": shop.Call(call.Name, arguments)}))
				} else if !part.Thought {
					reply += part.Text
				}
			}
		}
		return reply, nil
	})
}

func ask(ctx context.Context, chat *genai.Chat, message []*genai.Part) (parts []*genai.Part, err error) {
	if !shop.Stream {
		response, err := chat.Send(ctx, message...)
		if err != nil {
			return nil, err
		}
		return response.Candidates[0].Content.Parts, nil
	}
	for chunk, err := range chat.SendStream(ctx, message...) {
		if err != nil {
			return nil, err
		}
		parts = append(parts, chunk.Candidates[0].Content.Parts...)
	}
	return parts, nil
}
