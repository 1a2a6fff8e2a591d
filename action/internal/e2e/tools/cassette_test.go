//go:build linux

package tools

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
)

// cassetteAgentProgram asks what the case's first request asked, and passes the answer's call to an MCP server.
func cassetteAgentProgram(args []string) {
	ctx, request := context.Background(), map[string]any{}
	var messages []any
	for _, step := range must(trace.Read(args[0])).Steps {
		if m := step.Model; m != nil && messages == nil {
			must(0, json.Unmarshal(m.Request.Params, &request))
			request["model"], request["tools"], messages = m.Request.Model, m.Request.Tools, []any{m.Request.Messages[0]}
		}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, nil)
	session := must(client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: args[1]}, nil))
	defer session.Close()
	_ = must(session.ListTools(ctx, nil)).Tools[2]
	request["messages"] = messages
	call := askModel(request).Get("tool_calls.0")
	result := must(session.CallTool(ctx, &mcp.CallToolParams{Name: call.Get("function.name").Str, Arguments: gjson.Parse(call.Get("function.arguments").Str).Value()}))
	request["messages"] = append(messages,
		map[string]any{"role": "assistant", "content": nil, "tool_calls": []any{call.Value()}},
		map[string]any{"role": "tool", "tool_call_id": call.Get("id").Str, "content": result.Content[0].(*mcp.TextContent).Text})
	askModel(request)
}

func TestAnImportedCassetteReplaysItsMCPTraffic(t *testing.T) {
	corpus := os.Getenv("RETAKE_CORPUS")
	if corpus == "" {
		t.Skip("needs RETAKE_CORPUS")
	}
	p := newProject(t, "", self(), "cassette-agent", "traces/case.jsonl", warehouseURL).sealed()
	cassette, err := os.ReadFile(filepath.Join(corpus, "cassettes", "openai-chat", "with-mcp-traffic.yaml"))
	p.check(err)
	p.write("case.yaml", strings.ReplaceAll(string(cassette), "mcp.deepwiki.com", "shop.test"))
	p.retake(0, nil, "import", "case.yaml")
	p.accounts(p.replay(verdict.Same), "ask_question: replayed x1")
}
