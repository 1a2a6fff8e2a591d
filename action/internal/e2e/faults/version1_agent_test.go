package faults

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"

	"github.com/tidwall/gjson"
)

// version1Agent embeds its input, and then runs the model's tool calls until it replies.
func version1Agent() {
	model := os.Getenv("OPENAI_BASE_URL")
	input := os.Getenv("RETAKE_INPUT")
	embedding := exchange("POST", model+"/embeddings", map[string]string{"model": "embed-1", "input": input})
	messages := []any{
		map[string]string{"role": "system", "content": string(must(os.ReadFile("prompt.md")))},
		map[string]string{"role": "user", "content": input + " " + embedding.Get("data.0.embedding").Raw},
	}
	for {
		request := map[string]any{"model": "mock-1", "messages": messages}
		answer := exchange("POST", model+"/chat/completions", request).Get("choices.0.message")
		call := answer.Get("tool_calls.0")
		if !call.Exists() {
			fmt.Println(answer.Get("content").Str)
			return
		}
		result := version1Tool(call.Get("function.name").Str, json.RawMessage(call.Get("function.arguments").Str))
		messages = append(messages, json.RawMessage(answer.Raw),
			map[string]string{"role": "tool", "tool_call_id": call.Get("id").Str, "content": result})
	}
}

func version1Tool(name string, args json.RawMessage) string {
	switch name {
	case "get_stock":
		return exchange("GET", "http://shop.test/stock?sku="+gjson.GetBytes(args, "sku").Str, nil).Raw
	case "place_order":
		return exchange("POST", "http://shop.test/orders", args).Raw
	case "find_shelf":
		return callMCP(name, args, func(message map[string]any) gjson.Result {
			return exchange("POST", "http://depot.test/mcp", message)
		})
	}
	// The server's program is gone, so a replay that started it would fail.
	server := exec.Command("retake", "mcp", "--name", "carrier", "--", "./carrier")
	stdin := must(server.StdinPipe())
	stdout := bufio.NewReader(must(server.StdoutPipe()))
	must(0, server.Start())
	result := callMCP(name, args, func(message map[string]any) gjson.Result {
		must(0, json.NewEncoder(stdin).Encode(message))
		if message["id"] == nil {
			return gjson.Result{}
		}
		return gjson.Parse(must(stdout.ReadString('\n')))
	})
	must(0, stdin.Close())
	must(0, server.Wait())
	return result
}

// callMCP opens a session, and returns the text of one tool's result.
func callMCP(tool string, args json.RawMessage, send func(message map[string]any) gjson.Result) string {
	send(map[string]any{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": map[string]any{
		"protocolVersion": "2025-06-18",
		"capabilities":    map[string]any{},
		"clientInfo":      map[string]string{"name": "agent", "version": "1"},
	}})
	send(map[string]any{"jsonrpc": "2.0", "method": "notifications/initialized"})
	params := map[string]any{"name": tool, "arguments": args}
	reply := send(map[string]any{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params})
	return reply.Get("result.content.0.text").Str
}

func exchange(method, address string, body any) gjson.Result {
	var content io.Reader
	if body != nil {
		content = bytes.NewReader(must(json.Marshal(body)))
	}
	request := must(http.NewRequest(method, address, content))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := http.DefaultClient.Do(request)
	must(0, err)
	reply := must(io.ReadAll(response.Body))
	must(0, response.Body.Close())
	if response.StatusCode >= 400 {
		log.Fatalf("%s: %s: %s", address, response.Status, reply)
	}
	return gjson.ParseBytes(reply)
}
