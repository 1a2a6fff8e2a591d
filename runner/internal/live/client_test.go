package live

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/internal/cloud"
	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

type response struct {
	status int
	body   string
}

func answered(model, finish string) response {
	return response{200, `{"model":"` + model + `","choices":[{"message":{"content":"Hi"},"finish_reason":"` + finish + `"}]}`}
}

func failed(status int, code string) response {
	return response{status, `{"error":{"code":"` + code + `","message":"no"}}`}
}

// askerOf returns an Asker whose model gives the responses in turn, and then the last one again.
func askerOf(t *testing.T, responses ...response) (asker *Asker, asked *[]string) {
	asked = new([]string)
	var n atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		*asked = append(*asked, gjson.GetBytes(body, "model").Str)
		next := responses[min(int(n.Add(1)), len(responses))-1]
		w.Header().Set("Retry-After-Ms", "1")
		w.WriteHeader(next.status)
		fmt.Fprint(w, next.body)
	}))
	t.Cleanup(server.Close)
	return &Asker{Take: 1, Client: &Client{
		Upstreams: map[string]Upstream{"openai": {URL: server.URL}},
		Transport: server.Client().Transport,
		Stall:     time.Minute,
		Longest:   time.Minute,
		Budget:    &Budget{},
		Saved:     &Saved{Dirs: []string{t.TempDir()}},
	}}, asked
}

func pinnedTo(revision string) Question {
	chat, _ := wire.Lookup("openai-chat")
	return Question{
		Protocol: chat, Provider: wire.ProviderNamed("openai"), Request: chat.Ask("m", "", "Hi"),
		Digest: "d", Revision: revision, TakesErrors: true,
	}
}

func TestWhatEachResponseLeadsTo(t *testing.T) {
	const dated = "m-2031-01-05"
	fine := answered(dated, "stop")
	noSuchModel := failed(404, "model_not_found")
	for _, row := range []struct {
		why, revision string
		responses     []response
		asked         string
		doubt         doubt.Kind
		unpinned      bool
	}{
		{"the revision is asked for by name", dated, []response{fine}, dated, 0, false},
		{"a refused pin falls back to the alias", dated, []response{noSuchModel, fine}, dated + " m", 0, false},
		{"so does a forbidden one", dated, []response{failed(403, ""), fine}, dated + " m", 0, false},
		{"an alias that has moved on means a retired revision", dated,
			[]response{noSuchModel, answered("m-2032-01-01", "stop")}, dated + " m", doubt.Retired, false},
		{"an echo of the alias does not prove the revision", dated,
			[]response{noSuchModel, answered("m", "stop")}, dated + " m", doubt.Retired, false},
		{"a recorded alias cannot be pinned", "m", []response{answered("m", "stop")}, "m", 0, true},
		{"that alias with its date is no drift", "m", []response{fine}, "m", 0, true},
		{"another model is", "m", []response{answered("n", "stop")}, "m", doubt.Drift, false},
		{"an answer that is cut short is an outage", "", []response{answered("m", "aborted")}, "m m m m", doubt.Outage, false},
		{"one that reaches its token limit is an answer", "", []response{answered("m", "length")}, "m", 0, false},
		{"a limit under status 200 is waited out", "", []response{failed(200, "rate_limit_exceeded"), fine}, "m m", 0, false},
		{"a spent quota is not", "", []response{failed(429, "insufficient_quota")}, "m", doubt.Outage, false},
		{"a malformed call goes to the agent", "", []response{failed(400, "tool_use_failed")}, "m", 0, false},
		{"another refusal does not", "", []response{failed(400, "bad")}, "m", doubt.Refused, false},
	} {
		asker, asked := askerOf(t, row.responses...)
		answer, failure := asker.Ask(t.Context(), pinnedTo(row.revision))
		kind := cmp.Or(failure, &doubt.Doubt{}).Kind
		if got := strings.Join(*asked, " "); got != row.asked || kind != row.doubt || answer.Unpinned != row.unpinned {
			t.Errorf("%s: asked %q, with the doubt %v and unpinned %v", row.why, got, failure, answer.Unpinned)
		}
		again, saved, err := asker.Client.Saved.Get(pinnedTo("").Protocol, Slot{Request: "d", Revision: row.revision, Take: 1})
		if err != nil || saved != (failure == nil) || again.Status != answer.Status {
			t.Errorf("%s: saved is %v, with the status %d and the error %v", row.why, saved, again.Status, err)
		}
	}
}

func TestAProviderThatIsDownIsGivenUp(t *testing.T) {
	asker, asked := askerOf(t, failed(503, ""))
	reasons := map[string]bool{}
	for range 20 {
		_, failure := asker.Ask(t.Context(), pinnedTo(""))
		reasons[failure.Reason] = true
	}
	if len(*asked) != mostFailures*attempts || len(reasons) != 1 {
		t.Errorf("it got %d requests, and the reasons are %v", len(*asked), reasons)
	}
}

func TestARefusalForTheRateIsNotCharged(t *testing.T) {
	asker, _ := askerOf(t, failed(429, ""), answered("m", "stop"))
	asker.Client.Budget.Requests = 1
	if _, failure := asker.Ask(t.Context(), pinnedTo("")); failure != nil {
		t.Error(failure)
	}
}

func TestAnAnswerUnderAFormerDigestIsFound(t *testing.T) {
	asker, asked := askerOf(t, answered("m", "stop"))
	q := pinnedTo("")
	_, _ = asker.Ask(t.Context(), q)
	q.FormerDigest = q.Digest
	q.Digest = "newer"
	if answer, _ := asker.Ask(t.Context(), q); answer.From != trace.FromSaved || len(*asked) != 1 {
		t.Errorf("the answer is from %q", answer.From)
	}
}

func TestRoute(t *testing.T) {
	const azure = "/openai/deployments/d/chat/completions?api-version=1"
	c := &Client{Cloud: cloud.New([]string{"GOOGLE_CLOUD_PROJECT=p"}, nil)}
	for _, row := range []struct {
		why, named, protocol, model string
		recorded                    trace.Model
		want                        string
	}{
		{"whoever served the recording", "", "openai-chat", "llama", trace.Model{Provider: "groq"}, "groq "},
		{"at its path", "", "openai-chat", "llama", trace.Model{Provider: "azure", Path: azure}, "azure " + azure},
		{"an import's host tells too", "", "openai-chat", "llama", trace.Model{Host: "api.groq.com"}, "groq "},
		{"a path that could name a host is dropped", "", "openai-chat", "llama", trace.Model{Provider: "groq", Path: "@x"}, "groq "},
		{"another maker's model goes to that maker", "", "openai-chat", "gpt-5", trace.Model{Provider: "groq"}, "openai "},
		{"the manifest wins", "mistral", "openai-chat", "llama", trace.Model{Provider: "groq", Path: "/a"}, "mistral "},
		{"a cloud has paths of its own", "vertex", "anthropic-messages", "claude-x", trace.Model{},
			"vertex /v1/projects/p/locations/global/publishers/anthropic/models/model:rawPredict"},
	} {
		row.recorded.Protocol = "openai-chat"
		row.recorded.Request.Model = "llama"
		q := Question{Request: trace.Request{Model: row.model}}
		q.Protocol, _ = wire.Lookup(row.protocol)
		c.Route(&q, row.named, &row.recorded)
		if got := q.Provider.Name + " " + q.Transport.Path; got != row.want {
			t.Errorf("%s: got %s", row.why, got)
		}
	}
	if ServerOf(&trace.Model{Protocol: "openai-chat", Host: "llm.test"}).DefaultURL != "" {
		t.Error("what an unknown server answered would go to OpenAI")
	}
}

func TestRequestCarriesTheRightCredentials(t *testing.T) {
	environ := []string{"AWS_ACCESS_KEY_ID=MADEUP", "AWS_SECRET_ACCESS_KEY=made-up", "AWS_REGION=eu-west-1"}
	c := &Client{Cloud: cloud.New(environ, func(string) {})}
	const server = "http://llm.test"
	for _, row := range []struct {
		why, provider string
		upstream      Upstream
		host, path    string
		sent, want    string
	}{
		{"a token goes as a token", "anthropic", Upstream{Key: "t", Bearer: true}, "", "/v1/messages", "", "api.anthropic.com Bearer t"},
		{"an agent's own token goes to the base URL", "azure", Upstream{URL: server}, "", "/x", "Bearer own", "llm.test Bearer own"},
		{"not if it was for another host", "azure", Upstream{URL: server}, "a.test", "/x", "Bearer own", "llm.test $"},
		{"nor a dummy", "azure", Upstream{URL: server}, "", "/x", "Bearer " + DummyKey("azure"), "llm.test $"},
		{"Bedrock is signed for Retake's region", "bedrock", Upstream{}, "", "/x", "",
			`bedrock-runtime.eu-west-1.amazonaws.com AWS4-HMAC-SHA256 Credential=MADEUP/\d+/eu-west-1/bedrock/`},
		{"or for the agent's", "bedrock", Upstream{}, "", "/x", "AWS4-HMAC-SHA256 Credential=a/1/us-west-2/bedrock/b",
			"bedrock-runtime.us-west-2.amazonaws.com .*/us-west-2/"},
		{"a region that is no label leads nowhere else", "bedrock", Upstream{}, "", "/x",
			"AWS4-HMAC-SHA256 Credential=a/1/x.test#/bedrock/b", "bedrock-runtime.eu-west-1.amazonaws.com "},
		{"Bedrock's key needs no signature", "bedrock", Upstream{Key: "k"}, "", "/x", "", `\S+ Bearer k`},
		{"Vertex AI's host follows the path", "vertex", Upstream{Key: "t", Bearer: true}, "", "/v1/projects/p/locations/us-east5/x", "",
			"us-east5-aiplatform.googleapis.com Bearer t"},
	} {
		r, err := c.Request(t.Context(), Outgoing{
			Provider: wire.ProviderNamed(row.provider), Upstream: row.upstream,
			Method: "POST", Path: row.path, Host: row.host, Header: http.Header{"Authorization": {row.sent}},
		})
		if err != nil {
			t.Fatalf("%s: %v", row.why, err)
		}
		if got := r.URL.Host + " " + r.Header.Get("Authorization"); !regexp.MustCompile("^" + row.want).MatchString(got) {
			t.Errorf("%s: got %s", row.why, got)
		}
	}
}
