//go:build linux

package tools

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

type item struct {
	SKU string `json:"sku"`
}

func text(s string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
}

// newWarehouse returns an MCP server that calls ordered for each order.
func newWarehouse(ordered func()) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "warehouse", Version: "1"}, nil)
	add := func(tool *mcp.Tool, run func(context.Context, *mcp.CallToolRequest, item) *mcp.CallToolResult) {
		mcp.AddTool(server, tool, func(ctx context.Context, r *mcp.CallToolRequest, in item) (*mcp.CallToolResult, any, error) {
			return run(ctx, r, in), nil, nil
		})
	}
	add(&mcp.Tool{Name: "stock", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, func(ctx context.Context, r *mcp.CallToolRequest, in item) *mcp.CallToolResult {
		if token := r.Params.GetProgressToken(); token != nil {
			_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: 1})
		}
		return text("7 of " + in.SKU)
	})
	add(&mcp.Tool{Name: "order"}, func(_ context.Context, _ *mcp.CallToolRequest, in item) *mcp.CallToolResult {
		ordered()
		return text("ordered " + in.SKU)
	})
	add(&mcp.Tool{Name: "scrap"}, func(_ context.Context, r *mcp.CallToolRequest, in item) *mcp.CallToolResult {
		answer, answered := r.Params.InputResponses["sure"].(*mcp.ElicitResult)
		if !answered {
			question := &mcp.ElicitParams{Message: "Sure?", RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{}}}
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"sure": question}, RequestState: "asked"}
		}
		return text(answer.Action + " " + in.SKU)
	})
	add(&mcp.Tool{Name: "unlock"}, func(context.Context, *mcp.CallToolRequest, item) *mcp.CallToolResult {
		add(&mcp.Tool{Name: "vault"}, nil)
		return text("unlocked")
	})
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "sheet", URITemplate: "sheet://depot/{sku}"}, func(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: "fragile"}}}, nil
	})
	return server
}

// mcpServerProgram leaves a file when it starts, and has traffic of its own: to a shop and to a model.
func mcpServerProgram([]string) {
	must(0, os.WriteFile("started", nil, 0o644))
	send(http.DefaultClient, "POST", "https://shop.test/hello", "{}")
	must(0, newWarehouse(func() {
		send(http.DefaultClient, "POST", "https://shop.test/orders", "{}")
		if os.Getenv("OPENAI_BASE_URL") != "" {
			askModel(map[string]any{"model": "mock-1", "messages": []any{map[string]string{"role": "user", "content": "Aside"}}})
		}
	}).Run(context.Background(), &mcp.StdioTransport{}))
}

// mcpAgentProgram offers the tools of the server at a URL, or of a command.
func mcpAgentProgram(server []string) {
	ctx := context.Background()
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: server[0]}
	if !strings.HasPrefix(server[0], "http") {
		cmd := exec.Command(server[0], server[1:]...)
		if cmd.Stderr = os.Stderr; os.Getenv("STRIP") != "" {
			cmd.Env = []string{"PATH=" + strings.ReplaceAll(os.Getenv("STRIP"), "keep", os.Getenv("PATH"))}
		}
		transport = &mcp.CommandTransport{Command: cmd}
	}
	progress, changed := make(chan any, 1), make(chan bool, 1)
	client := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: cmp.Or(os.Getenv("REVISION"), "1")}, &mcp.ClientOptions{
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { changed <- true },
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { progress <- r.Params.ProgressToken },
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: cmp.Or(os.Getenv("ANSWER"), "accept")}, nil
		},
	})
	session := must(client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: os.Getenv("REVISION")}))
	defer session.Close()
	list := func() (names []string) {
		for _, tool := range must(session.ListTools(ctx, nil)).Tools {
			names = append(names, "depot_"+tool.Name)
		}
		return names
	}
	if os.Getenv("EAGER") != "" {
		list()
		must(session.ListPrompts(ctx, nil))
	}
	converse(list(), func(name string, args gjson.Result) string {
		params := &mcp.CallToolParams{Name: strings.TrimPrefix(name, "depot_"), Arguments: args.Value()}
		switch token := os.Getenv("PROGRESS"); {
		case name == "get_sheet":
			sheet, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "sheet://depot/" + cmp.Or(os.Getenv("SKU"), "K1")})
			if err != nil {
				log.Fatal(err)
			}
			return sheet.Contents[0].Text
		case params.Name == "unlock":
			must(session.CallTool(ctx, params))
			<-changed
			return strings.Join(list(), " ")
		case params.Name == "order" && os.Getenv("SKU") == "skip":
			return "ordered K1"
		case params.Name == "order" && os.Getenv("SKU") != "":
			params.Arguments = item{os.Getenv("SKU")}
		case params.Name == "stock" && token != "":
			params.SetProgressToken(token)
			defer func() {
				if got := <-progress; got != token {
					must(0, fmt.Errorf("progress for %v, want %s", got, token))
				}
			}()
		}
		result, err := session.CallTool(ctx, params)
		if err != nil {
			return err.Error()
		}
		return result.Content[0].(*mcp.TextContent).Text
	})
}
