package faults

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// agentMain books a flight. ACT lists, with commas, what it does besides or instead.
func agentMain() {
	log.SetFlags(0)
	if text := os.Getenv("SAY"); text != "" {
		fmt.Println("out:", text)
		fmt.Fprint(os.Stderr, "err: ", text[:len(text)/2])
		fmt.Fprintln(os.Stderr, text[len(text)/2:])
	}
	for act := range strings.SplitSeq(cmp.Or(os.Getenv("ACT"), "book"), ",") {
		acts[act]()
	}
}

var acts = map[string]func(){
	"book":             book,
	"think":            think,
	"realtime":         func() { upgrade("/realtime") },
	"responses-socket": tryResponsesSocket,
	"h2c":              useH2C,
	"roles":            roles,
	"crash":            func() { os.Exit(1) },
	"hang":             func() { time.Sleep(time.Hour) },
	"deaf":             func() { signal.Ignore(syscall.SIGTERM, os.Interrupt) },
	"children": func() {
		must(0, exec.Command("sh", "-c", `trap "" TERM INT HUP; setsid sleep 3600 & sleep 3600 & touch children`).Run())
	},
	"loop": func() {
		for {
			send(modelURL("/chat/completions"), chatRequest(opening()))
		}
	},
	"shout": func() {
		for line := bytes.Repeat([]byte("x"), 1<<20); ; {
			_, _ = os.Stdout.Write(line)
			_, _ = os.Stderr.Write(line)
		}
	},
	"once":   func() { send(os.Getenv("SHOP_URL")+"/bookings", []byte("xx")) },
	"poll":   func() { pester(2) },
	"upload": func() { pester(4 << 20) },
	"huge":   func() { send(modelURL("/chat/completions"), make([]byte, 65<<20)) },
	"bomb": func() {
		request := must(http.NewRequest(http.MethodPost, modelURL("/chat/completions"), bytes.NewReader(gzipBomb(`{"model":"`))))
		request.Header.Set("Content-Encoding", "gzip")
		must(http.DefaultClient.Do(request)).Body.Close()
	},
	"line": func() {
		shim := exec.Command("retake", "mcp", "--", "cat")
		shim.Stdin = bytes.NewReader(bytes.Repeat([]byte("x"), 65<<20))
		_ = shim.Run()
	},
	"embed": func() {
		_, body := send(modelURL("/embeddings"), must(json.Marshal(object{"model": "embed-1", "input": prompt()})))
		if gjson.GetBytes(body, "data.0.embedding").Raw != "[0.25,-0.5]" {
			log.Fatalf("the embedding is %s", body)
		}
	},
	"odd": func() { send(modelURL("/chat/completions"), []byte("not JSON: "+prompt())) },
}

func prompt() string { return string(must(os.ReadFile("prompt.md"))) }

func modelURL(path string) string { return os.Getenv("OPENAI_BASE_URL") + path }

func opening() []any {
	return []any{object{"role": "system", "content": prompt() + os.Getenv("SAY")}, object{"role": "user", "content": os.Getenv("RETAKE_INPUT")}}
}

func chatRequest(messages []any) []byte {
	tool := func(name string) object {
		return object{"type": "function", "function": object{"name": name, "parameters": object{"type": "object"}}}
	}
	return must(json.Marshal(object{"model": "mock-1", "stream": os.Getenv("STREAM") != "", "messages": messages, "tools": []any{tool("search"), tool("book")}}))
}

// book is a tool loop that, as frameworks do, swallows a model's failure and exits 0.
func book() {
	for messages := opening(); ; {
		status, body := send(modelURL("/chat/completions"), chatRequest(messages))
		text, calls := readAnswer(body)
		if status != http.StatusOK || calls == nil {
			fmt.Println(text)
			return
		}
		var asked, results []any
		for _, call := range calls {
			asked = append(asked, object{"id": call.id, "type": "function", "function": object{"name": call.name, "arguments": call.args}})
			results = append(results, object{"role": "tool", "tool_call_id": call.id, "content": runTool(call)})
		}
		if os.Getenv("REVERSE") != "" {
			slices.Reverse(results)
		}
		messages = slices.Concat(messages, []any{object{"role": "assistant", "tool_calls": asked}}, results)
	}
}

type toolCall struct{ id, name, args string }

func runTool(call toolCall) string {
	if call.name != "book" {
		return cmp.Or(os.Getenv("FOUND"), "flights for "+call.args)
	}
	_, body := send(os.Getenv("SHOP_URL")+"/bookings", []byte(call.args))
	return string(body)
}

func readAnswer(body []byte) (text string, calls []toolCall) {
	add := func(message gjson.Result) {
		text += message.Get("content").Str
		for _, call := range message.Get("tool_calls").Array() {
			if id := call.Get("id").Str; id != "" {
				calls = append(calls, toolCall{id: id, name: call.Get("function.name").Str})
			}
			calls[len(calls)-1].args += call.Get("function.arguments").Str
		}
	}
	if gjson.ValidBytes(body) {
		add(gjson.GetBytes(body, "choices.0.message"))
	}
	for line := range strings.Lines(string(body)) {
		if data, ok := strings.CutPrefix(line, "data: "); ok {
			add(gjson.Get(data, "choices.0.delta"))
		}
	}
	return text, calls
}

// think is the same loop over Anthropic's Messages, whose signed blocks it sends back.
func think() {
	for messages := []any{object{"role": "user", "content": os.Getenv("RETAKE_INPUT")}}; ; {
		tools := []any{object{"name": "search", "input_schema": object{"type": "object"}}}
		_, body := send(os.Getenv("ANTHROPIC_BASE_URL")+"/v1/messages", must(json.Marshal(object{"model": "mock-1", "max_tokens": 99, "messages": messages, "tools": tools})))
		use := gjson.GetBytes(body, `content.#(type=="tool_use")`)
		if !use.Exists() {
			return
		}
		result := object{"type": "tool_result", "tool_use_id": use.Get("id").Str, "content": runTool(toolCall{name: "search"})}
		messages = append(messages, object{"role": "assistant", "content": json.RawMessage(gjson.GetBytes(body, "content").Raw)}, object{"role": "user", "content": []any{result}})
	}
}

// roles asks one question under each of the instructions in ROLES, and checks whose answer it gets.
func roles() {
	var all sync.WaitGroup
	for role := range strings.FieldsSeq(os.Getenv("ROLES")) {
		all.Go(func() {
			status, body := send(modelURL("/chat/completions"), chatRequest([]any{object{"role": "system", "content": role}, opening()[1]}))
			if text, _ := readAnswer(body); status == http.StatusOK && text != "I am the "+role {
				log.Fatalf("the %s got %q", role, text)
			}
		})
		if os.Getenv("TOGETHER") == "" {
			all.Wait()
		}
	}
	all.Wait()
}

func pester(size int) {
	for body := bytes.Repeat([]byte("x"), size); ; {
		send(os.Getenv("SHOP_URL")+"/bookings", body)
	}
}

// The shop is on loopback, for which Go would skip the proxy of an unsealed take.
var client = &http.Client{Transport: &http.Transport{DisableCompression: true, Proxy: func(r *http.Request) (*url.URL, error) {
	if proxy := os.Getenv("HTTP_PROXY"); proxy != "" && r.URL.Path == "/bookings" {
		return url.Parse(proxy)
	}
	return nil, nil
}}}

// send posts a request. With RETRY it tries once more after a failure, and says which wait was asked for.
func send(address string, body []byte) (status int, answer []byte) {
	for retry := os.Getenv("RETRY") != ""; ; retry = false {
		request := must(http.NewRequest(http.MethodPost, address, bytes.NewReader(body)))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
		if offer := os.Getenv("OFFER"); offer != "" {
			request.Header.Set("Accept-Encoding", offer)
		}
		if status, answer = receive(client.Do(request)); !retry || status == http.StatusOK {
			return status, answer
		}
	}
}

// receive gives status 0 for a broken answer. With CONFIRM it makes that file once it has a first line.
func receive(response *http.Response, err error) (status int, body []byte) {
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	if wait, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		must(0, os.WriteFile("waited", []byte(strconv.Itoa(wait)), 0o644))
	}
	if coding := response.Header.Get("Content-Encoding"); coding != "" && response.StatusCode != http.StatusNoContent {
		log.Fatalf("the answer is in %s", coding)
	}
	in := bufio.NewReader(response.Body)
	first, _ := in.ReadBytes('\n')
	if file := os.Getenv("CONFIRM"); file != "" {
		must(0, os.WriteFile(file, nil, 0o644))
	}
	rest, err := io.ReadAll(in)
	if err != nil {
		return 0, nil
	}
	return response.StatusCode, append(first, rest...)
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(data))
	must(0, w.Close())
	return packed.Bytes()
}

// gzipBomb returns 4 MiB that unpack to start and 4 GiB more.
func gzipBomb(start string) []byte {
	return append(gzipped([]byte(start)), bytes.Repeat(gzipped(bytes.Repeat([]byte("x"), 1<<20)), 4<<10)...)
}
