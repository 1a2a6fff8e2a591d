package action

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

// coderProgram is the least coding agent: AGENTS.md is its prompt, and a shell its one tool. Its task is its
// arguments and then its stdin. It runs the file "shell", if there is one, in place of each command.
func coderProgram() {
	instructions, _ := os.ReadFile("AGENTS.md")
	stdin, _ := io.ReadAll(os.Stdin)
	dir, _ := os.Getwd()
	type object = map[string]any
	messages := []any{
		object{"role": "system", "content": string(instructions) + "You work in " + dir},
		object{"role": "user", "content": strings.Join(os.Args[1:], " ") + strings.TrimSpace(string(stdin))},
	}
	tools := []object{{"type": "function", "function": object{"name": "bash", "parameters": object{"type": "object"}}}}
	for {
		var answer struct {
			Choices []struct{ Message json.RawMessage }
		}
		body, _ := json.Marshal(object{"model": "coder-1", "messages": messages, "tools": tools})
		response, err := http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "application/json", bytes.NewReader(body))
		if err == nil {
			err = json.NewDecoder(response.Body).Decode(&answer)
			response.Body.Close()
		}
		if err != nil || len(answer.Choices) == 0 {
			log.Fatal("no answer: ", err)
		}
		var said struct {
			Content   string
			ToolCalls []struct {
				ID       string
				Function struct{ Arguments string }
			} `json:"tool_calls"`
		}
		_ = json.Unmarshal(answer.Choices[0].Message, &said)
		if len(said.ToolCalls) == 0 {
			fmt.Println(said.Content)
			return
		}
		messages = append(messages, answer.Choices[0].Message)
		for _, call := range said.ToolCalls {
			var args struct{ Command string }
			_ = json.Unmarshal([]byte(call.Function.Arguments), &args)
			messages = append(messages, object{"role": "tool", "tool_call_id": call.ID, "content": runShell(args.Command)})
		}
	}
}

func runShell(command string) string {
	shell := exec.Command("sh", "-c", command)
	if _, err := os.Stat("shell"); err == nil {
		shell = exec.Command("sh", "shell", command)
	}
	started := time.Now()
	output, _ := shell.CombinedOutput()
	return fmt.Sprintf("exit %d after %s\n%s", shell.ProcessState.ExitCode(), time.Since(started), output)
}
