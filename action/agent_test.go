package action

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/action/internal/paths"
)

const agentTools = `[
{"type":"function","function":{"name":"search_flights","parameters":{"type":"object","properties":{"to":{"type":"string"}}}}},
{"type":"function","function":{"name":"book_flight","parameters":{"type":"object","properties":{"flight":{"type":"string"}}}}}]`

// agentProgram books flights through Chat Completions, a turn for each line of
// stdin. AGENT_FAULT makes it misbehave.
func agentProgram() {
	log.SetFlags(0)
	fault, base := os.Getenv("AGENT_FAULT"), os.Getenv("OPENAI_BASE_URL")
	switch fault {
	case "early":
		log.Fatal("agent: cannot start")
	case "idle":
		return
	case "bypass":
		base = os.Getenv("MODEL_URL") + "/v1"
	}
	agentAsides("start", base)
	prompt := must(os.ReadFile("prompt.md"))
	messages := []any{map[string]string{"role": "system", "content": string(prompt) + os.Getenv("Shop_Region")}}
	for turns := bufio.NewScanner(os.Stdin); turns.Scan(); {
		if fault == "hang" && strings.Contains(turns.Text(), "Denver") {
			must(0, os.WriteFile("hanging", nil, 0o644))
			time.Sleep(time.Hour)
		}
		messages = append(messages, map[string]string{"role": "user", "content": turns.Text()})
		for calling := true; calling; {
			request := must(json.Marshal(map[string]any{"model": "mock-1", "messages": messages, "tools": json.RawMessage(agentTools)}))
			answer := gjson.Get(agentSend(http.MethodPost, base+"/chat/completions", request), "choices.0.message")
			calls := answer.Get("tool_calls").Array()
			if fault != "retells" {
				messages = append(messages, json.RawMessage(answer.Raw))
			}
			for _, call := range calls {
				name := call.Get("function.name").Str
				if agentAsides(name, base); fault == "swallows" && name == "book_flight" {
					return
				}
				result := agentTool(name, call.Get("function.arguments").Str)
				message := map[string]string{"role": "tool", "tool_call_id": call.Get("id").Str, "content": result}
				if fault == "retells" {
					message = map[string]string{"role": "user", "content": name + " gave " + result}
				}
				messages = append(messages, message)
			}
			if calling = len(calls) > 0; !calling {
				fmt.Println(answer.Get("content").Str)
			}
		}
		switch fault {
		case "deaf":
			return
		case "forgets":
			messages = messages[:1]
		}
	}
	if agentAsides("end", base); fault == "late" {
		log.Fatal("agent: cannot save")
	}
}

// agentAsides makes the side calls in AGENT_ASIDES at the moment that
// AGENT_ASIDES_AT names, so that a script chooses how their race comes out.
func agentAsides(moment, base string) {
	if os.Getenv("AGENT_ASIDES_AT") != moment {
		return
	}
	for text := range strings.SplitSeq(os.Getenv("AGENT_ASIDES"), "|") {
		messages := []map[string]string{{"role": "system", "content": "Label it."}, {"role": "user", "content": text}}
		agentSend(http.MethodPost, base+"/chat/completions", must(json.Marshal(map[string]any{"model": "mock-1", "messages": messages})))
	}
}

func agentTool(name, args string) string {
	shop := os.Getenv("SHOP_URL")
	switch {
	case shop == "":
		if text, err := os.ReadFile(name + ".txt"); err == nil {
			return strings.TrimSpace(string(text))
		}
		text, _ := os.ReadFile("results.txt")
		return cmp.Or(strings.TrimSpace(string(text)), "done, with no request")
	case name == "search_flights":
		return agentSend(http.MethodGet, shop+"/flights?to="+url.QueryEscape(gjson.Get(args, "to").Str), nil)
	}
	return agentSend(http.MethodPost, shop+"/bookings", []byte(withKey(args)))
}

// withKey adds the key in key.txt to a booking, if there is that file. "fresh" stands for a new one each time.
func withKey(args string) string {
	key, err := os.ReadFile("key.txt")
	if err != nil {
		return args
	}
	value := strings.ReplaceAll(strings.TrimSpace(string(key)), "fresh", "k1"+rand.Text())
	return fmt.Sprintf(`{"key":%q,%s`, value, args[1:])
}

// agentSend sends the shop's requests through the proxy of the environment,
// which Go skips for loopback, so that they are seen with or without a seal.
func agentSend(method, address string, body []byte) string {
	request := must(http.NewRequest(method, address, bytes.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	client := http.DefaultClient
	if strings.HasSuffix(address, "/chat/completions") {
		request.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
	} else if proxy := cmp.Or(os.Getenv("HTTP_PROXY"), os.Getenv("http_proxy")); proxy != "" {
		client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(must(url.Parse(proxy)))}}
	}
	fault := os.Getenv("AGENT_FAULT")
	if fault == "impatient" {
		request = request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
			WroteRequest: func(httptrace.WroteRequestInfo) { time.AfterFunc(time.Second, func() { os.Exit(0) }) },
		}))
	}
	response, err := client.Do(request)
	must(0, err)
	text := must(io.ReadAll(response.Body))
	if _ = response.Body.Close(); response.StatusCode >= 400 && fault != "tolerant" {
		log.Fatalf("agent: %s: %s", response.Status, text)
	}
	return string(text)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// interrupt INT|TERM|HUP FILE PROGRAM [ARG...] signals the program once FILE exists, and exits as it does.
func interruptProgram() {
	sent := map[string]os.Signal{"INT": os.Interrupt, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP}[os.Args[1]]
	// A program inherits an ignored signal, as SIGHUP is under nohup, but not one that is handled.
	signal.Notify(make(chan os.Signal, 1), sent)
	cmd := exec.Command(os.Args[3], os.Args[4:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	must(0, cmd.Start())
	go func() {
		for !paths.Exists(os.Args[2]) {
			time.Sleep(10 * time.Millisecond)
		}
		_ = cmd.Process.Signal(sent)
	}()
	_ = cmd.Wait()
	os.Exit(cmd.ProcessState.ExitCode())
}
