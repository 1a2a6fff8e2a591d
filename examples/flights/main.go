// Flights is a booking agent on the OpenAI Go SDK. It reads one request from standard input, searches an airline's
// API, and books. It knows nothing about Retake.
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/openai/openai-go/v3"
)

const maxSteps = 8

func main() {
	prompt, err := os.ReadFile(cmp.Or(os.Getenv("PROMPT"), "prompt.md"))
	if err != nil {
		log.Fatal(err)
	}
	request, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	reply, err := answer(context.Background(), string(prompt), string(bytes.TrimSpace(request)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply)
}

func answer(ctx context.Context, prompt, request string) (string, error) {
	client := openai.NewClient()
	params := openai.ChatCompletionNewParams{
		Model:    cmp.Or(os.Getenv("FLIGHTS_MODEL"), "scripted-stand-in"),
		Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(prompt), openai.UserMessage(request)},
		Tools:    tools,
	}
	for range maxSteps {
		completion, err := client.Chat.Completions.New(ctx, params)
		if err != nil {
			return "", err
		}
		if len(completion.Choices) == 0 {
			return "", errors.New("the model gave no answer")
		}
		message := completion.Choices[0].Message
		if len(message.ToolCalls) == 0 {
			return message.Content, nil
		}
		params.Messages = append(params.Messages, message.ToParam())
		for _, call := range message.ToolCalls {
			result, err := runTool(call.Function.Name, call.Function.Arguments)
			if err != nil {
				result = "Error: " + err.Error()
			}
			params.Messages = append(params.Messages, openai.ToolMessage(result, call.ID))
		}
	}
	return "", fmt.Errorf("no reply after %d steps", maxSteps)
}
