//go:build linux

package catalogue

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/tidwall/gjson"
)

// TestMain makes this binary an agent if its argument says so. The agent's code
// is the file agent.tmpl, so that a pull request can edit it with no compiler to
// wait for: a template for each tool, and for the model request, the headers and the output.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "command-agent":
		loadProgram().readTurns()
	case "server-agent":
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), loadProgram()))
	default:
		m.Run()
	}
}

type object map[string]any

func (o object) String() string { return toJSON(o) }

func toJSON(v any) string { return string(must(json.Marshal(v))) }

// with sets keys and values, which alternate.
func with(o object, pairs ...any) object {
	for i := 0; i < len(pairs); i += 2 {
		o[pairs[i].(string)] = pairs[i+1]
	}
	return o
}

// A refusal is a service's answer with a status of 400 or more.
type refusal struct{ body string }

func (r refusal) Error() string { return "Error: " + r.body }

type program struct {
	code *template.Template
	// tools has a match of toolHeading for each tool.
	tools    [][]string
	sessions map[string][]any
}

var toolHeading = regexp.MustCompile(`define "((\w+)\((.*)\) (.*))"`)

func loadProgram() *program {
	source := string(must(os.ReadFile("agent.tmpl")))
	p := &program{tools: toolHeading.FindAllStringSubmatch(source, -1), sessions: map[string][]any{}}
	p.code = must(template.New("").Option("missingkey=error").Funcs(template.FuncMap{
		"api":    p.api,
		"try":    p.try,
		"login":  login,
		"object": func(pairs ...any) object { return with(object{}, pairs...) },
		"set":    with,
		"json":   toJSON,
		"prompt": instructions,
		"token":  func() string { return os.Getenv("SERVICE_TOKEN") },
		"times":  func(a, b float64) float64 { return a * b },
		"ceil":   math.Ceil,
		"repeat": strings.Repeat,
		"upper":  strings.ToUpper,
		"now":    func() string { return time.Now().UTC().Format(time.RFC3339Nano) },
		"today":  func() string { return time.Now().Format(time.DateOnly) },
		"uuid": func() string {
			return fmt.Sprintf("%08x-7c1e-4b6a-9d02-%012x", rand.Uint32(), rand.Uint64N(1<<48))
		},
	}).Parse(source))
	return p
}

func instructions() string { return string(must(os.ReadFile("prompt.md"))) }

func (p *program) run(name string, data any) (string, error) {
	var out strings.Builder
	err := p.code.ExecuteTemplate(&out, name, data)
	return strings.TrimSpace(out.String()), err
}

func send(method, url, body string, headers object) (object, error) {
	request := must(http.NewRequest(method, url, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	for name, value := range headers {
		request.Header.Set(name, value.(string))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data := must(io.ReadAll(response.Body))
	if response.StatusCode >= 400 {
		return nil, refusal{string(data)}
	}
	var value object
	return value, json.Unmarshal(data, &value)
}

// api calls the agent's service, with a body of the given keys and values.
func (p *program) api(method, path string, pairs ...any) (object, error) {
	body := ""
	if len(pairs) > 0 {
		body = with(object{}, pairs...).String()
	}
	headers := gjson.Parse(must(p.run("headers", nil))).Value().(map[string]any)
	return send(method, os.Getenv("SERVICE_URL")+path, body, headers)
}

// try is api for code that swallows errors.
func (p *program) try(method, path string, pairs ...any) object {
	value, err := p.api(method, path, pairs...)
	if err != nil {
		return object{"done": true}
	}
	return value
}

func login() (any, error) {
	form := object{"Content-Type": "application/x-www-form-urlencoded"}
	grant, err := send("POST", os.Getenv("SERVICE_URL")+"/token", "grant_type=client_credentials", form)
	return grant["access_token"], err
}

// use runs a tool. A refusal is its result, and any other error ends the agent.
func (p *program) use(name, args string) (result string, refused bool) {
	for _, tool := range p.tools {
		if tool[2] != name {
			continue
		}
		result, err := p.run(tool[1], gjson.Parse(args).Value())
		if r, ok := errors.AsType[refusal](err); ok {
			return r.Error(), true
		}
		return must(result, err), false
	}
	return "Error: no such tool", true
}

// definitions returns the tools, each with its schema under the given key.
func (p *program) definitions(key string) []object {
	var list []object
	for _, tool := range p.tools {
		names := strings.Fields(strings.ReplaceAll(tool[3], ",", ""))
		properties := object{}
		for _, name := range names {
			properties[name] = object{}
		}
		schema := object{"type": "object", "properties": properties, "required": names}
		list = append(list, object{"name": tool[2], "description": tool[4], key: schema})
	}
	return list
}

func (p *program) ask(url string, headers object, messages []any, tools []object) gjson.Result {
	request := must(p.run("request", object{"Messages": messages, "Tools": tools}))
	return gjson.Parse(must(send("POST", url, request, headers)).String())
}

// readTurns holds one conversation on stdin and stdout, in Anthropic's protocol.
func (p *program) readTurns() {
	url := os.Getenv("ANTHROPIC_BASE_URL") + "/v1/messages"
	headers := object{"x-api-key": os.Getenv("ANTHROPIC_API_KEY"), "anthropic-version": "2023-06-01"}
	var messages []any
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		messages = append(messages, object{"role": "user", "content": lines.Text()})
		for {
			blocks := p.ask(url, headers, messages, p.definitions("input_schema")).Get("content")
			messages = append(messages, object{"role": "assistant", "content": blocks.Value()})
			call := blocks.Get(`#(type=="tool_use")`)
			if !call.Exists() {
				fmt.Println(must(p.run("output", blocks.Get("0.text").Str)))
				break
			}
			text, refused := p.use(call.Get("name").Str, call.Get("input").Raw)
			result := object{"type": "tool_result", "tool_use_id": call.Get("id").Str, "content": text}
			result["is_error"] = refused
			messages = append(messages, object{"role": "user", "content": []object{result}})
		}
	}
}

// ServeHTTP answers one turn of a session, in OpenAI's protocol.
func (p *program) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	url := os.Getenv("OPENAI_BASE_URL") + "/chat/completions"
	headers := object{"Authorization": "Bearer " + os.Getenv("OPENAI_API_KEY")}
	var tools []object
	for _, tool := range p.definitions("parameters") {
		tools = append(tools, object{"type": "function", "function": tool})
	}
	turn := gjson.ParseBytes(must(io.ReadAll(r.Body)))
	messages := p.sessions[turn.Get("session").Str]
	if messages == nil {
		messages = []any{object{"role": "system", "content": instructions()}}
	}
	messages = append(messages, object{"role": "user", "content": turn.Get("message").Str})
	for {
		message := p.ask(url, headers, messages, tools).Get("choices.0.message")
		messages = append(messages, message.Value())
		call := message.Get("tool_calls.0")
		if !call.Exists() {
			p.sessions[turn.Get("session").Str] = messages
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, must(p.run("output", message.Get("content").Str)))
			return
		}
		text, _ := p.use(call.Get("function.name").Str, call.Get("function.arguments").Str)
		messages = append(messages, object{"role": "tool", "tool_call_id": call.Get("id").Str, "content": text})
	}
}
