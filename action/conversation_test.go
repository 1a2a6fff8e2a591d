package action

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/action/internal/mockmodel"
)

func complete(messages []any) gjson.Result {
	request := map[string]any{"model": "mock-1", "messages": messages, "tools": json.RawMessage(agentTools)}
	address := os.Getenv("OPENAI_BASE_URL") + "/chat/completions"
	return gjson.Get(agentSend(http.MethodPost, address, must(json.Marshal(request))), "choices.0.message")
}

// chatRouteProgram is the flight agent as a route that keeps no history.
func chatRouteProgram() {
	http.HandleFunc("POST /chat", func(w http.ResponseWriter, r *http.Request) {
		messages := []any{map[string]string{"role": "system", "content": string(must(os.ReadFile("prompt.md")))}}
		for _, message := range gjson.GetBytes(must(io.ReadAll(r.Body)), "messages").Array() {
			messages = append(messages, json.RawMessage(message.Raw))
		}
		for {
			answer := complete(messages)
			call := answer.Get("tool_calls.0")
			if !call.Exists() {
				_ = json.NewEncoder(w).Encode(map[string]string{"reply": answer.Get("content").Str})
				return
			}
			result := map[string]string{"role": "tool", "tool_call_id": call.Get("id").Str, "content": "done"}
			messages = append(messages, json.RawMessage(answer.Raw), result)
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

// fanOutProgram asks two questions at once, the second a little later, and reports on the answers as they come.
func fanOutProgram() {
	ask := func(text string) string {
		return complete([]any{map[string]string{"role": "user", "content": text}}).Get("content").Str
	}
	answers := make(chan string)
	go func() { answers <- ask("first") }()
	go func() {
		time.Sleep(300 * time.Millisecond)
		answers <- ask("second")
	}()
	fmt.Println(ask("Report on " + <-answers + ", " + <-answers))
}

func TestParallelAnswersKeepTheirOrder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	retake := func(env []string, args ...string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), retakeBinary(t), args...)
		command.Dir = dir
		command.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("retake %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	must(0, os.WriteFile(filepath.Join(dir, "retake.yaml"), []byte("version: 1\nagent: {command: fanout}\n"), 0o644))
	secondAsked := make(chan struct{}, 1)
	live := mockmodel.Start(func(r *mockmodel.Request) mockmodel.Reply {
		switch r.User() {
		case "first":
			<-secondAsked
			time.Sleep(300 * time.Millisecond)
		case "second":
			secondAsked <- struct{}{}
		}
		return mockmodel.Reply{Text: "about " + r.User()}
	})
	defer live.Close()

	if out := retake(live.Env(), "record", "both"); !strings.Contains(out, "about second, about first") {
		t.Fatalf("the second answer did not overtake the first:\n%s", out)
	}
	if out := retake(nil, "run"); !strings.Contains(out, "Same") {
		t.Errorf("with no model, the run is not the same:\n%s", out)
	}
}
