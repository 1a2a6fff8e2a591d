package faults

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/retake/retake/action/internal/mockmodel"
)

func TestRequestsThatDifferOnlyInTheirInstructionsKeepTheirOwnAnswers(t *testing.T) {
	p := newProject(t)
	p.model.Set(func(r *mockmodel.Request) mockmodel.Reply { return mockmodel.Say("I am the " + r.Instructions) })
	p.set("ACT=roles", "ROLES=planner titler tagger", "TOGETHER=1")
	p.says(p.exits(0, "record", "move", "--input", "Plan my move"), "3 model requests")
	p.set("ROLES=tagger titler planner", "TOGETHER=")
	p.exits(0, "run", "--model", "recorded")
	p.set("ROLES=planner titler critic")
	p.says(p.exits(3, "run", "--model", "recorded"), "differs from the recording")
}

func TestParallelResultsMatchInAnyOrder(t *testing.T) {
	p := newProject(t)
	p.model.Set(func(r *mockmodel.Request) mockmodel.Reply {
		if len(r.Results()) > 0 {
			return mockmodel.Say("Found.")
		}
		return mockmodel.Reply{Calls: []mockmodel.Call{{Name: "search", Args: `{"to":"BOS"}`}, {Name: "search", Args: `{"to":"DEN"}`}}}
	})
	p.exits(0, "record", "both", "--input", "Boston or Denver")
	p.set("REVERSE=1")
	p.exits(0, "run", "--model", "recorded", "--json", "result.json")
	p.says(p.read("result.json"), `"outcome": "same"`)
}

func TestAStreamReachesTheAgentAsItArrives(t *testing.T) {
	bothWays(t, "", func(p *project) {
		p.write("retake.yaml", p.read("retake.yaml")+"workspace: false\n") // the test reads what a replay wrote
		for _, command := range []string{"record", "run"} {
			confirmed, watch := make(chan struct{}), sync.WaitGroup{}
			watch.Go(func() {
				for !p.exists(command) && p.Context().Err() == nil {
					time.Sleep(5 * time.Millisecond)
				}
				close(confirmed)
			})
			p.Cleanup(watch.Wait)
			p.model.Set(func(*mockmodel.Request) mockmodel.Reply {
				return mockmodel.Reply{Text: "No flights today.", Hold: confirmed}
			})
			p.set("STREAM=1", "CONFIRM="+command)
			p.write("prompt.md", "This is for "+command)
			p.edit("retake.yaml", "- baseline: traces/boston.jsonl\n", "- {baseline: traces/boston.jsonl, expect: [{says: today}]}\n")
			p.exits(0, command, "boston")
		}
		p.says(p.read("traces/boston.jsonl"), "No flights today")
	})
}

func TestACompressedAnswerIsRecordedAsText(t *testing.T) {
	p := newProject(t)
	p.serve(func(w http.ResponseWriter, r *http.Request) {
		if offer := r.Header.Get("Accept-Encoding"); !strings.Contains(offer, "gzip") {
			p.Errorf("the provider was offered %q", offer)
		}
		plain, pretty := httptest.NewRecorder(), bytes.Buffer{}
		p.provider.ServeHTTP(plain, r)
		must(0, json.Indent(&pretty, plain.Body.Bytes(), "", "  "))
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(gzipped(pretty.Bytes()))
	})
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(http.StatusNoContent)
	}))
	defer shop.Close()
	p.set("OFFER=br, gzip, zstd", "SHOP_URL="+shop.URL)
	p.says(p.exits(0, "record", "boston", "--input", "To Boston"), "3 model requests, 2 tool calls")
	p.says(p.read("traces/boston.jsonl"), "Booked")
	p.set("OFFER=")
	p.exits(0, "run", "--model", "recorded")
}
