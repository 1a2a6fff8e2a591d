package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/internal/world"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A wiretap is a transport that opens no connection. It notes each request, and answers it with one body.
type wiretap struct{ sent []string }

func (w *wiretap) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	w.sent = append(w.sent, fmt.Sprintf("%s %s %s", r.URL, r.Header.Get("Authorization"), body))
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"n":1}`))}, err
}

func TestWhereAModelCallGoes(t *testing.T) {
	const body = `{"model":"m","query":"q"}`
	for _, row := range []struct{ why, url, want string }{
		{"a provider gets Retake's key", "https://api.openai.com/v1/responses/compact", "Bearer real"},
		{"a reranker gets the agent's", "https://api.cohere.com/v2/rerank", "Bearer own"},
		{"a provider's store is no model", "https://api.openai.com/v1/vector_stores", ""},
		{"nor is another service", "https://shop.test/v1/embeddings", ""},
	} {
		manifest := &suite.Suite{}
		recording, err := tape.Open(&trace.Trace{Source: "record", Traffic: trace.TrafficSealed}, &manifest.Rules, nil)
		if err != nil {
			t.Fatal(err)
		}
		tap := &wiretap{}
		client := &live.Client{
			Upstreams: map[string]live.Upstream{"openai": {Key: "real"}}, Transport: tap,
			Stall: time.Minute, Longest: time.Minute, Budget: &live.Budget{}, Saved: &live.Saved{Dirs: []string{t.TempDir()}},
		}
		config := world.Config{Suite: manifest, Redactor: trace.NewRedactor(trace.Redaction{}), Traffic: trace.TrafficSealed}
		w := world.NewReplay(world.ReplayConfig{Config: config, Recording: recording, Asker: &live.Asker{Client: client}})
		request := httptest.NewRequest(http.MethodPost, row.url, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer own")
		response := httptest.NewRecorder()
		Replay(w, client.Upstreams).Services().ServeHTTP(response, request)

		want := ""
		if row.want != "" {
			want = row.url + " " + row.want + " " + body
		}
		answered := response.Body.String() == `{"n":1}`
		if got := strings.Join(tap.sent, "\n"); got != want || answered != (want != "") {
			t.Errorf("%s: it sent %q, want %q; the agent got %s", row.why, got, want, response.Body)
		}
	}
}
