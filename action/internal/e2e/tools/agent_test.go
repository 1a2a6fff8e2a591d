//go:build linux

package tools

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/tidwall/gjson"
)

// converse is an agent's loop. It runs the calls of one answer in order, or together if PARALLEL is set.
func converse(tools []string, call func(name string, args gjson.Result) string) {
	var offered []any
	for _, name := range tools {
		offered = append(offered, map[string]any{"type": "function", "function": map[string]any{"name": name, "parameters": map[string]any{"type": "object"}}})
	}
	messages := []any{map[string]string{"role": "user", "content": os.Getenv("RETAKE_INPUT") + os.Getenv("PROMPT")}}
	for {
		answer := askModel(map[string]any{"model": "mock-1", "messages": messages, "tools": offered})
		calls := answer.Get("tool_calls").Array()
		if len(calls) == 0 {
			return
		}
		results := make([]any, len(calls))
		var running sync.WaitGroup
		for i, c := range calls {
			running.Go(func() {
				result := call(c.Get("function.name").Str, gjson.Parse(c.Get("function.arguments").Str))
				results[i] = map[string]string{"role": "tool", "tool_call_id": c.Get("id").Str, "content": result}
			})
			if os.Getenv("PARALLEL") == "" {
				running.Wait()
			}
		}
		running.Wait()
		messages = append(append(messages, json.RawMessage(answer.Raw)), results...)
	}
}

func askModel(request map[string]any) gjson.Result {
	reply := send(http.DefaultClient, "POST", os.Getenv("OPENAI_BASE_URL")+"/chat/completions", string(must(json.Marshal(request))))
	if !gjson.Get(reply, "choices").Exists() {
		log.Fatal(reply)
	}
	return gjson.Get(reply, "choices.0.message")
}

// send swallows errors, as frameworks do.
func send(client *http.Client, method, url, body string, header ...string) string {
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		return "failed"
	}
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func query(address string) string {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return "failed"
	}
	defer conn.Close()
	fmt.Fprint(conn, "\x00\x01")
	reply, _ := io.ReadAll(conn)
	return string(reply)
}

// agentProgram's tools send their requests with the client that its arguments name. The client gets a method, a URL
// and a body, and prints the response. Variables stand for changes to the tools' code.
func agentProgram(client []string) {
	request := func(method, url, body string) string {
		out, _ := exec.Command(client[0], append(client[1:len(client):len(client)], method, url, body)...).Output()
		return string(bytes.TrimSpace(out))
	}
	converse([]string{"search", "book", "get_clock"}, func(name string, args gjson.Result) string {
		switch url := args.Get("url").Str; name {
		case "search":
			if also := os.Getenv("ALSO"); also != "" {
				request("GET", also, "")
			}
			return request("GET", url+os.Getenv("QUERY"), "")
		case "book":
			if os.Getenv("FORGETS") != "" {
				return os.Getenv("FORGETS")
			}
			body := cmp.Or(os.Getenv("BODY"), `{"seat":"1A"}`)
			return request("POST", url, strings.ReplaceAll(body, "RANDOM", rand.Text()))
		case "get_profile":
			browser, key := &http.Client{Jar: must(cookiejar.New(nil))}, os.Getenv("SHOP_LOGIN")
			login := send(browser, "POST", url+"/login?key=canary-query-"+key, "user=ada&client_secret=canary-form-"+key,
				"Content-Type", "application/x-www-form-urlencoded", "X-Api-Key", "canary-header-"+key)
			return send(browser, "GET", url+"/me"+os.Getenv("QUERY"), "", "Authorization", "Bearer "+gjson.Get(login, "access_token").Str)
		case "get_size":
			request := must(http.NewRequest("HEAD", url, nil))
			request.Header.Set("Accept-Encoding", "identity")
			response, err := http.DefaultClient.Do(request)
			must(0, err)
			defer response.Body.Close()
			return fmt.Sprint(response.ContentLength, " bytes, ", response.Header.Get("X-Offered"))
		case "get_feed":
			response, err := http.Get(url + "/feed")
			must(0, err)
			defer response.Body.Close()
			first := make([]byte, 3)
			must(io.ReadFull(response.Body, first))
			send(http.DefaultClient, "GET", url+"/seen", "")
			return fmt.Sprintf("%s, %s, type %q", first, must(io.ReadAll(response.Body)), response.Header.Get("Content-Type"))
		case "pay":
			if os.Getenv("HTTP_PROXY") != "" { // as a client that ignores the proxy would
				url = os.Getenv("LOCAL") + "/pay"
			}
			return send(http.DefaultClient, "POST", url, "{}")
		case "get_row":
			return query(os.Getenv("DATABASE"))
		}
		return cmp.Or(os.Getenv("CLOCK"), "noon")
	})
}

func clientProgram(args []string) {
	if address, raw := strings.CutPrefix(args[1], "telnet://"); raw {
		query(address)
		return
	}
	// A variable such as POST_HEADERS holds names and values in turn.
	header := strings.FieldsFunc(os.Getenv(args[0]+"_HEADERS"), func(r rune) bool { return r == ',' })
	fmt.Println(send(http.DefaultClient, args[0], args[1], args[2], header...))
}

// confineProgram runs a program where it cannot make user namespaces. It must itself be in a new one, to which the limit applies.
func confineProgram(argv []string) {
	if strings.Fields(string(must(os.ReadFile("/proc/self/uid_map"))))[2] != "1" {
		log.Fatal("confine needs a user namespace of its own")
	}
	must(0, os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0))
	must(0, syscall.Exec(argv[0], argv, os.Environ()))
}
