package faults

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake/retake/action/internal/mockmodel"
	"github.com/retake/retake/runner/verdict"
)

// An outage is a way for a provider to fail.
type outage struct {
	name  string
	serve func(p *project, w http.ResponseWriter, r *http.Request)
	// timeout is short where only the clock ends the request.
	timeout string
}

func answering(status int, contentType, body string) func(*project, http.ResponseWriter, *http.Request) {
	return func(_ *project, w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Retry-After-Ms", "1")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// halfway sends the model's answer up to the middle of its tool call's arguments, and then calls end.
func halfway(end func(*http.Request)) func(*project, http.ResponseWriter, *http.Request) {
	return func(p *project, w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		p.provider.ServeHTTP(whole, r)
		w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
		body := whole.Body.Bytes()
		_, _ = w.Write(body[:max(0, bytes.LastIndex(body, []byte(`"arguments"`)))+15])
		_ = http.NewResponseController(w).Flush()
		end(r)
	}
}

const (
	busy      = `{"error":{"message":"busy"}}`
	embedding = `{"data":[{"embedding":[0.25,-0.5]}]}`
)

var outages = []outage{
	{"429", answering(429, "application/json", busy), "1h"},
	{"500", answering(500, "text/html", "<h1>Oops</h1>"), "1h"},
	{"an error under 200", answering(200, "application/json", busy), "1h"},
	{"an error event", answering(200, "text/event-stream", "data: "+busy+"\n\n"), "1h"},
	{"garbage", answering(200, "application/json", "\x00\xff<html>"), "1h"},
	{"nothing", answering(200, "application/json", ""), "1h"},
	{"JSON that is no answer", answering(200, "application/json", `{"ok":true}`), "1h"},
	{"a broken connection", halfway(func(*http.Request) { panic(http.ErrAbortHandler) }), "1h"},
	{"an early end", halfway(func(*http.Request) {}), "1h"},
	{"silence halfway", halfway(func(r *http.Request) { <-r.Context().Done() }), "5s"},
	{"silence", func(_ *project, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "5s"},
}

// failAfter lets the provider answer the next n requests, and fail the given number after them.
func (p *project) failAfter(n, times int64, o outage) {
	var seen atomic.Int64
	p.serve(func(w http.ResponseWriter, r *http.Request) {
		if i := seen.Add(1); i > n && i-n <= times {
			o.serve(p, w, r)
		} else {
			p.provider.ServeHTTP(w, r)
		}
	})
}

const always = 1 << 30

func TestAnOutageNeitherReplacesARecordingNorIsARegression(t *testing.T) {
	for i, o := range outages {
		for j, stream := range []string{"", "streamed"} {
			if !testAll && ((2*i+j)%3 != 0 || o.timeout != "1h") {
				continue
			}
			t.Run(strings.TrimSpace(o.name+" "+stream), func(t *testing.T) {
				p := recorded(t, "STREAM="+stream)
				good := p.read("traces/boston.jsonl")
				p.failAfter(1, always, o)
				p.says(p.exits(3, "record", "boston", "--timeout", o.timeout), "boston.jsonl is unchanged")
				p.exits(3, "record", "other", "--input", "To Boston", "--failure", "--timeout", o.timeout)
				if p.read("traces/boston.jsonl") != good || p.exists("traces/other.jsonl") {
					p.Error("a failed recording was kept as a case")
				}

				p.write("prompt.md", "Book the cheapest, please.")
				p.failAfter(1, always, o)
				p.asked.Store(0)
				p.says(p.exits(3, "run", "--timeout", o.timeout, "--json", "result.json"), "the live model failed")
				if outcome, tries := p.result().Cases[0].Outcome, p.asked.Load()-1; outcome != verdict.Inconclusive || tries > 4 {
					p.Errorf("the case is %s after %d tries", outcome, tries)
				}
				p.leftNothing()

				p.front.Store(nil) // nothing broken may have been saved
				p.exits(0, "run")
			})
		}
	}
}

func TestALiveRequestIsTriedAgain(t *testing.T) {
	p := recorded(t)
	p.write("prompt.md", "Book the cheapest, please.")
	p.failAfter(1, 3, outages[0])
	p.exits(0, "run")
}

func TestAnAnswerThatNeverEndsIsGivenUp(t *testing.T) {
	slow(t)
	p := recorded(t, "STREAM=1")
	p.serve(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for ; r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			fmt.Fprint(w, ": thinking\n\n")
			_ = http.NewResponseController(w).Flush()
		}
	})
	record := p.retake("record", "boston", "--timeout", "2s").start()
	p.says(p.exits(3, "run", "--model", "live", "--timeout", "2s"), "had not ended after 30s")
	p.says(record.exits(3), "had not ended after 30s")
}

func TestARateLimitAndItsRetryAreOneDecision(t *testing.T) {
	for _, stream := range []string{"", "streamed"} {
		t.Run(stream, func(t *testing.T) {
			p := newProject(t)
			p.set("RETRY=1", "STREAM="+stream)
			p.failAfter(1, 1, outage{serve: func(p *project, w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Retry-After", "20")
				outages[0].serve(p, w, r)
			}})
			p.says(p.exits(0, "record", "boston", "--input", "To Boston"), "3 model requests, 2 tool calls")
			p.says(p.read("waited"), "^20$")
			must(0, os.Remove(p.path("waited")))
			if p.exits(0, "run", "--model", "recorded"); p.exists("waited") {
				p.Error("the replay asked the agent to wait")
			}
		})
	}
}

func TestARefusedSignatureStartsTheTakeAgainLive(t *testing.T) {
	p := newProject(t)
	p.set("ACT=think")
	var old atomic.Pointer[string]
	p.model.Set(func(r *mockmodel.Request) mockmodel.Reply {
		signature := gjson.GetBytes(r.Body, "messages.1.content.0.signature").Str
		switch {
		case len(r.Results()) == 0:
			return mockmodel.Reply{Thinking: "First search.", Calls: []mockmodel.Call{{Name: "search"}}}
		case old.CompareAndSwap(nil, &signature):
		case r.Hit == 3 && signature == *old.Load():
			return mockmodel.Reply{Status: 400, Text: "messages.1.content.0: Invalid `signature` in `thinking` block"}
		}
		return mockmodel.Say("Found.")
	})
	p.exits(0, "record", "boston", "--input", "To Boston")
	p.set("FOUND=other flights")
	p.exits(0, "run", "--json", "result.json")
	p.says(p.read("result.json"), "live from its first request")
	if requests := p.model.Requests(); len(requests) != 5 || len(requests[3].Messages) != 1 {
		p.Errorf("the model got %d requests; want the recording's 2, the refused one, and 2 from the start", len(requests))
	}
}

func TestWhatIsNoModelAnswerIsMatchedAsPlainHTTP(t *testing.T) {
	for act, says := range map[string]string{"odd": "could not be decoded.*matched as plain HTTP", "embed": `"outcome": "same"`} {
		t.Run(act, func(t *testing.T) {
			p := newProject(t)
			p.set("ACT=" + act)
			p.failAfter(0, always, outage{serve: answering(200, "application/json", embedding)})
			p.exits(0, "record", "boston", "--input", "To Boston")
			p.exits(0, "run", "--json", "result.json")
			p.says(p.read("result.json"), says)
			p.write("prompt.md", "Book the fastest.")
			p.says(p.exits(3, "run", "--model", "recorded"), "differs from the recording")
			if n := p.asked.Load(); n != 1 {
				p.Errorf("the provider got %d requests, want only the recorded one", n)
			}
			if act == "odd" {
				p.failAfter(0, always, outages[1])
				p.says(p.exits(3, "record", "boston"), "HTTP 500.*is unchanged")
			}
		})
	}
}
