package live

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

const alias, revision = "gpt-x", "gpt-x-2031-01-05"

// provider serves the responses in turn, each a status and either a served model or an error's body. It returns an
// Asker for it, and the models that it was asked for.
func provider(t *testing.T, responses ...string) (*Asker, *[]string) {
	t.Helper()
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		code, text, _ := strings.Cut(responses[min(len(asked), len(responses)-1)], " ")
		asked = append(asked, gjson.GetBytes(body, "model").Str)
		status, _ := strconv.Atoi(code)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After-Ms", "1")
		w.WriteHeader(status)
		if status != http.StatusOK {
			fmt.Fprint(w, text)
			return
		}
		fmt.Fprintf(w, `{"id":"a","object":"chat.completion","model":%q,"usage":{"prompt_tokens":7,"completion_tokens":2},
			"choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"answer %d"}}]}`, text, len(asked))
	}))
	t.Cleanup(server.Close)
	client := &Client{
		Upstreams: map[string]Upstream{"openai": {URL: server.URL + "/v1", Key: "made-up"}},
		Transport: http.DefaultTransport,
		Stall:     time.Minute,
		Longest:   time.Minute,
		Budget:    &Budget{},
		Saved:     &Saved{Dirs: []string{t.TempDir()}},
	}
	return &Asker{Client: client, Redactor: trace.NewRedactor(trace.Redaction{}), Take: 1}, &asked
}

func question(t *testing.T) Question {
	t.Helper()
	p := wire.Route(http.MethodPost, "/v1/chat/completions")
	request := p.Ask(alias, "Help.", "Hello")
	return Question{
		Protocol: p, Request: request, Provider: wire.ProviderNamed("openai"),
		Digest: p.Read(request, nil).Digest(), Revision: revision,
	}
}

func TestAsk(t *testing.T) {
	const (
		served  = "200 " + revision
		newer   = "200 gpt-x-2032-02-02"
		gone    = `404 {"error":{"message":"The model does not exist","code":"model_not_found"}}`
		invalid = `400 {"error":{"message":"messages: too odd","type":"invalid_request_error"}}`
		busy    = `503 {"error":{"message":"busy"}}`
	)
	for _, row := range []struct {
		why       string
		responses []string
		prepare   func(*Asker, *Question)
		want      doubt.Kind
	}{
		{why: "the pinned revision answers", responses: []string{served}},
		{why: "an outage passes", responses: []string{busy, served}},
		{why: "an outage lasts", responses: []string{busy}, want: doubt.Outage},
		{why: "the request is at fault", responses: []string{invalid}, want: doubt.Refused},
		{why: "another revision answers", responses: []string{newer}, want: doubt.Drift},
		{why: "which the manifest allows", responses: []string{newer}, prepare: func(a *Asker, _ *Question) { a.AllowDrift = true }},
		{why: "the revision is retired", responses: []string{gone}, want: doubt.Retired},
		{why: "and its alias may answer", responses: []string{gone, newer}, prepare: func(a *Asker, _ *Question) { a.AllowDrift = true }},
		{why: "there is no key", responses: []string{served}, want: doubt.NoModel,
			prepare: func(a *Asker, _ *Question) { a.Client.Upstreams = nil }},
		{why: "the budget is spent", responses: []string{busy, served}, want: doubt.Outage,
			prepare: func(a *Asker, _ *Question) { a.Client.Budget.Requests = 1 }},
		{why: "the caller has no use for the answer", responses: []string{served}, want: doubt.BadAnswer,
			prepare: func(_ *Asker, q *Question) {
				q.Check = func(Reply) *doubt.Doubt { return &doubt.Doubt{Kind: doubt.BadAnswer} }
			}},
	} {
		asker, asked := provider(t, row.responses...)
		q := question(t)
		if row.prepare != nil {
			row.prepare(asker, &q)
		}
		_, failure := asker.Ask(t.Context(), q)
		if got := cmp.Or(failure, &doubt.Doubt{}); got.Kind != row.want {
			t.Errorf("%s: got %+v, want the kind %d", row.why, got, row.want)
		}
		if len(*asked) > 0 && (*asked)[0] != revision {
			t.Errorf("%s: it first asked for %s", row.why, (*asked)[0])
		}
		if saved, _ := os.ReadDir(asker.Client.Saved.Dirs[0]); (len(saved) == 1) != (row.want == 0) {
			t.Errorf("%s: %d answers were saved", row.why, len(saved))
		}
	}
}

func TestEachTakeAndRepeatIsPaidForOnce(t *testing.T) {
	first, asked := provider(t, "200 "+revision)
	ask := func(take int, fresh bool, times int) (cost verdict.Cost, texts []string) {
		asker := &Asker{Client: first.Client, Redactor: first.Redactor, Take: take, Fresh: fresh}
		for range times {
			answer, failure := asker.Ask(t.Context(), question(t))
			if failure != nil {
				t.Fatal(failure)
			}
			cost.Add(answer.Cost)
			texts = append(texts, gjson.GetBytes(answer.Answer, "choices.0.message.content").Str)
		}
		return cost, texts
	}
	paid, answers := ask(1, false, 2)
	if paid.Requests != 2 || paid.Tokens.Input != 14 || answers[0] == answers[1] {
		t.Errorf("asking twice cost %+v, and gave %q", paid, answers)
	}
	if cost, again := ask(1, false, 2); cost.Saved != 2 || len(*asked) != 2 || !slices.Equal(again, answers) {
		t.Errorf("the same take again cost %+v, and gave %q", cost, again)
	}
	if cost, _ := ask(2, false, 1); cost.Requests != 1 {
		t.Errorf("another take cost %+v", cost)
	}
	if cost, _ := ask(1, true, 1); cost.Requests != 1 {
		t.Errorf("a fresh take cost %+v", cost)
	}
}
