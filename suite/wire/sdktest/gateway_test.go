//go:build sdks

package sdktest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/retake/retake/runner"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/importer"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// A sent is a recorded request to a provider, and then what the gateway answered.
type sent struct {
	Method, Provider, Path, Betas string
	Body                          []byte

	Status      int
	ContentType string
	Answer      []byte
}

const (
	senderArgument = "send-recorded-requests"
	sentFile       = "sent.json"
)

func TestMain(m *testing.M) {
	runner.Init()
	if len(os.Args) < 2 || os.Args[1] != senderArgument {
		m.Run()
	} else if err := sendAll(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// sendAll is the agent. It sends the requests in sentFile to the gateway, and adds the answers.
func sendAll() error {
	var all []sent
	data, _ := os.ReadFile(sentFile)
	if err := json.Unmarshal(data, &all); err != nil {
		return err
	}
	for i, s := range all {
		request, err := http.NewRequest(s.Method, os.Getenv("RETAKE_GATEWAY")+"/"+s.Provider+s.Path, bytes.NewReader(s.Body))
		if err != nil {
			return err
		}
		if request.Header.Set("Content-Type", "application/json"); s.Betas != "" {
			request.Header.Set("Anthropic-Beta", s.Betas)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		all[i].Status, all[i].ContentType = response.StatusCode, response.Header.Get("Content-Type")
		all[i].Answer, err = io.ReadAll(response.Body)
		if _ = response.Body.Close(); err != nil {
			return err
		}
	}
	data, _ = json.Marshal(all)
	return os.WriteFile(sentFile, data, 0o644)
}

// recordedRequests returns a file's model requests, and those that start a conversation.
func recordedRequests(t *testing.T, file string, data []byte) (all []sent) {
	add := func(method, address, betas string, body []byte) {
		if _, path, filtered := strings.Cut(address, ">"); filtered { // Ruby's VCR has put a name for the base URL
			address = path
		}
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		s := sent{Method: strings.ToUpper(method), Provider: "openai", Path: u.RequestURI(), Betas: betas, Body: body}
		p := wire.Route(s.Method, u.Path)
		if p != nil {
			s.Provider = p.Provider
		}
		if p != nil && sdks[p.Name] != nil || strings.HasSuffix(u.Path, "/conversations") {
			all = append(all, s)
		}
	}
	if filepath.Ext(file) == ".har" {
		for _, entry := range gjson.GetBytes(data, "log.entries.#.request").Array() {
			add(entry.Get("method").Str, entry.Get("url").Str, "", []byte(entry.Get("postData.text").Str))
		}
		return all
	}
	var cassette struct {
		Interactions []struct{ Request message }
		Ruby         []struct{ Request message } `yaml:"http_interactions"`
	}
	if err := yaml.Unmarshal(data, &cassette); err != nil {
		t.Fatal(err)
	}
	for _, i := range append(cassette.Interactions, cassette.Ruby...) {
		var betas []string
		for name, values := range i.Request.Headers {
			if strings.EqualFold(name, "anthropic-beta") {
				betas = values
			}
		}
		add(i.Request.Method, i.Request.URI+i.Request.URL, strings.Join(betas, ","), i.Request.bytes(t))
	}
	return all
}

// throughGateway replays a trace against an agent that sends these requests, and returns them answered.
func throughGateway(t *testing.T, recording *trace.Trace, all []sent) []sent {
	self, _ := os.Executable()
	s := &suite.Suite{Dir: t.TempDir(), Agent: suite.Agent{Command: []string{self, senderArgument}}}
	s.Cases, s.Rules.Tools = []*suite.Case{{Name: "case", Kind: suite.Baseline, Trace: "case.jsonl"}}, map[string]trace.ToolRule{}
	for _, step := range recording.Steps {
		if step.Call != nil {
			s.Rules.Tools[step.Call.Tool] = trace.ToolRule{Unsealed: true}
		}
	}
	data, _ := json.Marshal(all)
	if err := cmp.Or(trace.Write(s.Abs("case.jsonl"), recording, nil), os.WriteFile(s.Abs(sentFile), data, 0o644)); err != nil {
		t.Fatal(err)
	}
	result, err := runner.Run(t.Context(), s, s.Cases, runner.Options{Mode: "recorded", Environ: []string{"GORACE=" + os.Getenv("GORACE")}})
	if err != nil {
		t.Fatal(err)
	}
	if c := result.Cases[0]; c.Touched || c.Fault != "" {
		t.Fatalf("%s: %s %s\n%+v", c.Outcome, c.Reason, c.Output, c.Context)
	}
	if data, err = os.ReadFile(s.Abs(sentFile)); err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestSDKsReadTheGatewaysAnswersToRecordedRequests(t *testing.T) {
	corpus := os.Getenv("RETAKE_CORPUS")
	if corpus == "" {
		t.Skip("set RETAKE_CORPUS to a folder that has cassettes/*/*.yaml and exports/har/*.har")
	}
	files, _ := filepath.Glob(filepath.Join(corpus, "cassettes", "*", "*.yaml"))
	hars, _ := filepath.Glob(filepath.Join(corpus, "exports", "har", "*.har"))
	replayed := 0
	for _, file := range append(files, hars...) {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for run := range importer.Read(file, bytes.NewReader(data), importer.Options{}) {
			if all := recordedRequests(t, file, data); run.Trace != nil && all != nil {
				replayed++
				t.Run(filepath.Base(filepath.Dir(file))+"/"+filepath.Base(file), func(t *testing.T) { checkGateway(t, run.Trace, all) })
			}
		}
	}
	if t.Logf("%d files replayed", replayed); replayed == 0 {
		t.Fatalf("%s has nothing to replay", corpus)
	}
}

func checkGateway(t *testing.T, recording *trace.Trace, all []sent) {
	var got, wanted reading
	for _, step := range recording.Steps {
		if step.Model != nil {
			wanted.text += step.Model.Text
		} else if step.Call != nil && !step.Call.Provider {
			wanted.call(step.Call.Tool, step.Call.Args)
		}
	}
	for _, s := range throughGateway(t, recording, all) {
		path, _, _ := strings.Cut(s.Path, "?")
		if p := wire.Route(s.Method, path); p != nil && s.Status == http.StatusOK {
			r, err := sdks[p.Name](t.Context(), &http.Client{Transport: canned{s.ContentType, s.Answer}}, strings.HasPrefix(s.ContentType, "text/event-stream"))
			if err != nil {
				t.Fatalf("the SDK cannot read %s: %v", s.Answer, err)
			}
			got.text, got.calls = got.text+r.text, append(got.calls, r.calls...)
		}
	}
	if got.decisions() != wanted.decisions() {
		t.Errorf("the SDK read\n%s\nand the trace holds\n%s", got.decisions(), wanted.decisions())
	}
}
