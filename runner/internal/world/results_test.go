package world

import (
	"strings"
	"testing"

	"github.com/retake/retake/runner/internal/doubt"
	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// A setup describes a sealed take of a recording.
type setup struct {
	// recorded has a line for each step: "tool args -> result", or "METHOD /path body -> response" inside the last call.
	recorded []string
	rules    trace.Rules
	stubs    []suite.Stub
}

func requestOf(text string) *trace.HTTP {
	words := strings.SplitN(text+" ", " ", 3)
	return &trace.HTTP{Method: words[0], URL: "https://desk.test" + words[1], Body: trace.Body(strings.TrimSpace(words[2]))}
}

func isRequest(text string) bool { return strings.Contains(text, " /") }

func (s setup) start(t *testing.T) *Replay {
	t.Helper()
	recording := &trace.Trace{Source: "record", Traffic: trace.TrafficSealed}
	cause := 0
	for _, line := range s.recorded {
		question, result, _ := strings.Cut(line, " -> ")
		if isRequest(question) {
			h := requestOf(question)
			h.Status = statusOK
			h.Response = trace.Body(result)
			recording.Add(trace.Step{Parent: cause, HTTP: h})
			continue
		}
		c := asked(question)
		c.Result = &trace.Result{Content: trace.String(result)}
		cause = recording.Add(trace.Step{Call: c}).N
	}
	manifest := &suite.Suite{Rules: s.rules}
	opened, err := tape.Open(recording, &manifest.Rules, s.stubs)
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Suite: manifest, Redactor: trace.NewRedactor(trace.Redaction{}), Traffic: trace.TrafficSealed}
	return NewReplay(ReplayConfig{Config: config, Recording: opened, Asker: &live.Asker{}})
}

// makeCall logs a call, as a model's answer does.
func (r *Replay) makeCall(text string) *trace.Step {
	step := r.log.Trace.Add(trace.Step{Call: asked(text)})
	r.lookUpCalls([]*trace.Step{step}, nil)
	return step
}

// sendInside answers a request that a call sent.
func (r *Replay) sendInside(call *trace.Step, text string) *trace.HTTP {
	h := requestOf(text)
	r.answerRequest(h, call)
	r.logRequest(h, call)
	return h
}

func toolRules(name string, rule trace.ToolRule) trace.Rules {
	return trace.Rules{Tools: map[string]trace.ToolRule{name: rule}}
}

func TestWhichResultTheModelGets(t *testing.T) {
	read := trace.ToolRule{Effect: trace.EffectRead}
	stub := []suite.Stub{{Pattern: suite.Pattern{Tool: "t"}, Result: trace.Result{Content: trace.String("stubbed")}}}
	const recorded, other = `t {"n":1}`, `t {"n":2}`
	for _, row := range []struct {
		why      string
		rule     trace.ToolRule
		stubs    []suite.Stub
		call     string
		sends    string
		want     string
		handling verdict.Handling
	}{
		{"the world or the code has changed", read, nil, recorded, "", "old", verdict.Replaced},
		{"its code ran on answers from the recording", read, nil, recorded, "GET /a", "own", verdict.OnTraffic},
		{"the rule says computed", trace.ToolRule{Result: "computed"}, nil, recorded, "", "own", verdict.Local},
		{"a local read answers a new call", read, nil, other, "", "own", verdict.Local},
		{"ahead of the nearest", trace.ToolRule{Effect: trace.EffectRead, Nearest: true}, nil, other, "", "own", verdict.Local},
		{"a local write has happened, so it needs no stand-in", trace.ToolRule{}, nil, other, "", "own", verdict.Local},
		{"a stand-in does not hide that it ran", trace.ToolRule{Result: "recorded"}, nil, other, "", "old", verdict.Replaced},
		{"nor does a stub", trace.ToolRule{}, stub, other, "", "stubbed", verdict.Replaced},
		{"a stub beats the tool", read, stub, other, "", "stubbed", verdict.Stubbed},
	} {
		w := setup{recorded: []string{recorded + " -> old"}, rules: toolRules("t", row.rule), stubs: row.stubs}.start(t)
		step := w.makeCall(row.call)
		if row.sends != "" {
			w.sendInside(step, row.sends)
		}
		got := w.chooseResult(step, trace.Result{Content: trace.String("own")})
		if handling := w.calls[step.N].handling; got.Text() != row.want || handling != row.handling {
			t.Errorf("%s: got %q, %s; want %q, %s", row.why, got.Text(), handling, row.want, row.handling)
		}
	}
}

func TestAnotherSpellingOfAResultIsNotShownAsAChange(t *testing.T) {
	for _, row := range []struct {
		why, own  string
		wantShown bool
	}{
		{"a tool that parses and prints its JSON moves the spaces", `{"status": "ok"}`, false},
		{"another value is a change", `{"status": "late"}`, true},
	} {
		rules := toolRules("t", trace.ToolRule{Result: "recorded"})
		w := setup{recorded: []string{`t {"n":1} -> {"status":"ok"}`}, rules: rules}.start(t)
		got := w.chooseResult(w.makeCall(`t {"n":2}`), trace.Result{Content: trace.String(row.own)})
		if shown := got.Local != nil; shown != row.wantShown {
			t.Errorf("%s: the model got %s, and the tool's own result is %s", row.why, got.Content, got.Local)
		}
	}
}

func TestNearestAnswersOnlyARewording(t *testing.T) {
	recorded := []string{
		`find {"q":"is ticket T-4410 still open","team":"ops"} -> 4410`,
		`find {"q":"outages on 3 March 2031","team":"ops"} -> march`,
		`find {"q":"how to reset a password","team":"ops","page":1} -> reset`,
	}
	for _, row := range []struct{ why, args, want string }{
		{"other words", `{"q":"password reset steps","team":"ops","page":1}`, "reset"},
		{"the same id", `{"q":"status of T-4410","team":"ops"}`, "4410"},
		{"the same day, spelled otherwise", `{"q":"incidents 2031-03-03","team":"ops"}`, "march"},
		{"another id", `{"q":"is ticket T-4411 still open","team":"ops"}`, notRecorded},
		{"another day", `{"q":"outages on 4 March 2031","team":"ops"}`, notRecorded},
		{"another page", `{"q":"how to reset a password","team":"ops","page":2}`, notRecorded},
		{"another filter", `{"q":"how to reset a password","team":"sales","page":1}`, notRecorded},
	} {
		w := setup{recorded: recorded, rules: toolRules("find", trace.ToolRule{Effect: trace.EffectRead, Nearest: true})}.start(t)
		if got := w.answerCall(asked("find " + row.args)).result.Text(); got != row.want {
			t.Errorf("%s: got %q, want %q", row.why, got, row.want)
		}
	}
}

func TestWhichSourceAnswersARequest(t *testing.T) {
	s := setup{
		recorded: []string{
			`find {"q":"reset a password"} -> ok`, `POST /token grant_type=password -> token`, `POST /query [0.1,0.9] -> hits`,
			`get {"id":4410} -> ok`, `GET /tickets/4410 -> open`,
			`close {"id":4410} -> ok`, `POST /close 4410 -> closed`,
		},
		rules: trace.Rules{Tools: map[string]trace.ToolRule{
			"find": {Effect: trace.EffectRead, Nearest: true},
			"get":  {Effect: trace.EffectRead, Nearest: true},
		}},
	}
	for _, row := range []struct {
		why, call string
		// sends are the call's requests, of which the last is checked.
		sends string
		want  trace.From
	}{
		{"a reworded call's vector", `find {"q":"password reset"}`, "POST /query [0.2,0.8]", trace.FromNearest},
		{"not for a call about another id", `find {"q":"reset T-17"}`, "POST /query [0.1,0.8]", trace.FromMiss},
		{"nor for another id in a path", `get {"id":4410}`, "GET /tickets/4411", trace.FromMiss},
		{"a login again", `get {"id":4410}`, "POST /token grant_type=password;POST /token grant_type=password", trace.FromRepeat},
		{"a refresh", `close {"id":4410}`, "POST /token grant_type=refresh_token", trace.FromRepeat},
		{"another kind of login", `close {"id":4410}`, "POST /token grant_type=client_credentials", trace.FromMiss},
		{"a write tool checks again", `close {"id":4410}`, "GET /tickets/4410;GET /tickets/4410", trace.FromRepeat},
		{"its new check is a read", `close {"id":4410}`, "GET /quota", trace.FromMiss},
		{"a write is answered once", `close {"id":4410}`, "POST /close 4410;POST /close 4410", trace.FromStandIn},
		{"a new tool's GET may write", `page {}`, "GET /sms", trace.FromStandIn},
		{"unless the take has seen it post", `page {}`, "POST /page;GET /sms", trace.FromMiss},
		{"a read tool's PUT", `get {"id":4410}`, "PUT /seen", trace.FromStandIn},
	} {
		w := s.start(t)
		call := w.makeCall(row.call)
		var last *trace.HTTP
		for text := range strings.SplitSeq(row.sends, ";") {
			last = w.sendInside(call, text)
		}
		if last.From != row.want {
			t.Errorf("%s: it is from %q, want %q", row.why, last.From, row.want)
		}
	}
}

func TestAStubKnowsARenamedToolByEitherName(t *testing.T) {
	for _, name := range []string{"old", "new"} {
		stubs := []suite.Stub{{Pattern: suite.Pattern{Tool: name}, Result: trace.Result{Content: trace.String("x")}}}
		w := setup{rules: toolRules("new", trace.ToolRule{Was: "old"}), stubs: stubs}.start(t)
		if from := w.answerCall(asked("new {}")).result.From; from != trace.FromStub {
			t.Errorf("a stub for %s: the result is from %q", name, from)
		}
	}
}

func TestWhyNoModelWasReached(t *testing.T) {
	download := Connection{Host: "hub.test", Port: 22, What: "raw TCP"}
	for _, row := range []struct {
		why            string
		blocked, crash bool
		// want starts the first doubt's reason. It is empty if the agent alone is to blame.
		want string
	}{
		{"it went round the gateway, or did nothing", false, false, "no model"},
		{"it crashed by itself", false, true, ""},
		{"it died of a blocked download", true, true, "blocked a connection to hub.test:22"},
		{"it gave up after one", true, false, "blocked a connection to hub.test:22"},
	} {
		w := setup{}.start(t)
		if row.blocked {
			w.Connection(download)
		}
		if row.crash {
			w.End(trace.Crashed, "exit 1")
		}
		w.NeverReached(Unanswerable("no model", "set the base URL"))
		first := w.Finish("").Doubts.First(doubt.Unanswerable)
		switch {
		case first == nil && row.want == "":
		case first == nil, row.want == "", !strings.HasPrefix(first.Reason, row.want):
			t.Errorf("%s: got %v, want %q", row.why, first, row.want)
		case !strings.Contains(first.Next, "set the base URL"):
			t.Errorf("%s: the advice is only %q", row.why, first.Next)
		}
	}
}
