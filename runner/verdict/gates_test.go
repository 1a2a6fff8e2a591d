package verdict

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/retake/retake/runner/internal/noise/vary"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
	"github.com/retake/retake/suite/wire"
)

// story builds a command's run from steps separated by ";":
//
//	user TEXT                       the user's next turn
//	say TEXT                        a reply, which the agent prints; "cut TEXT" is one that a token limit cut off
//	TOOL ARGS [-> RESULT]           a call; with a leading "+" it belongs to the same answer as the one before
//	POST PATH BODY [-> STATUS BODY] a request of the last call's
//	print TEXT                      replaces all that was printed
func story(text string) *trace.Trace {
	t := &trace.Trace{}
	var model, call *trace.Step
	answer := func(said, finish string) {
		body := fmt.Appendf(nil, `{"choices":[{"finish_reason":%q,"message":{"role":"assistant","content":%q}}]}`, finish, said)
		model = t.Add(trace.Step{Turn: max(1, len(t.Input)), Thread: 1, Model: &trace.Model{Protocol: wire.Names()[0], Text: said, Answer: body}})
	}
	for step := range strings.SplitSeq(text, "; ") {
		asked, result, _ := strings.Cut(step, " -> ")
		verb, rest, _ := strings.Cut(asked, " ")
		switch verb {
		case "user":
			t.Input = append(t.Input, rest)
		case "say", "cut":
			answer(rest, map[string]string{"say": "stop", "cut": "length"}[verb])
			t.End.Output += rest + "\n"
		case "print":
			t.End.Output = rest
		case "POST":
			where, body, _ := strings.Cut(rest, " ")
			code, response, _ := strings.Cut(cmp.Or(result, "200 {}"), " ")
			status, _ := strconv.Atoi(code)
			t.Add(trace.Step{Turn: call.Turn, Thread: 1, Parent: call.N, HTTP: &trace.HTTP{
				Method: verb, URL: "https://clinic.test" + where, Body: trace.Body(body), Status: status, Response: trace.Body(response),
			}})
		default:
			tool, parallel := strings.CutPrefix(verb, "+")
			if !parallel {
				answer("", "tool_calls")
			}
			gave := &trace.Result{Content: trace.String(cmp.Or(result, "ok")), From: trace.FromTool}
			call = t.Add(trace.Step{Turn: model.Turn, Thread: 1, Parent: model.N, Call: &trace.Call{Tool: tool, Args: trace.JSON(rest), Result: gave}})
		}
	}
	return t
}

func TestDefaultGates(t *testing.T) {
	const (
		book    = `book {"slot":"S41"}; POST /visits {"slot":"S41"}`
		full    = ` -> 409 {"detail":"the ward is full"}`
		asks    = "user Book me in.; say Shall I book Monday?; user Yes.; "
		move    = `move {"visit_id":7}`
		notify  = `notify {"visit_id":7}`
		secret  = "REDACTED-key-0a1b2c"
		booked  = "say Your visit is booked for Monday."
		holding = ""
	)
	for _, row := range []struct {
		why, recording, take string
		// gate is the one that misses and that "skip" switches off, and want part of the reason.
		gate trace.Gate
		want string
	}{
		{why: "a renamed tool sends the same", recording: book, take: `reserve {"slot":"S41"}; POST /visits {"slot":"S41"}`},
		{why: "so does a renamed argument", recording: book, take: `book {"time":"S41"}; POST /visits {"slot":"S41"}`},
		{why: "and an added one", recording: book, take: `book {"slot":"S41","sms":false}; POST /visits {"slot":"S41"}`},
		{why: "another value is a decision all the same", recording: book, take: `book {"slot":"S42"}; POST /visits {"slot":"S41"}`, want: "slot was"},
		{why: "the same call sends something else", recording: book, take: `book {"slot":"S41"}; POST /visits {"slot":"S14"}`, want: "body.slot was"},
		{why: "or nothing", recording: book, take: `book {"slot":"S41"}`, want: "no longer calls POST"},
		{why: "with no request to go by, an added argument gates", recording: `book {"slot":1}`, take: `book {"slot":1,"sms":true}`, want: "sms was absent"},
		{why: "a guard's refusal is no write, under any name", recording: `book {"slot":0} -> Error: no such slot`, take: `reserve {"slot":0} -> Error: no such slot`},
		{why: "a guard that is gone", recording: `book {"slot":0} -> Error: no such slot`, take: `book {"slot":0}; POST /visits {"slot":0}`, want: "takes effect"},

		{why: "a refusal is swallowed", recording: `book {} -> Error: 409; POST /visits {}` + full, take: `book {} -> Booked; POST /visits {}` + full,
			gate: trace.GateRefusal, want: "the service refused"},
		{why: "where the tool only passed the service's words on", recording: `book {} -> the ward is full; POST /visits {}` + full,
			take: `book {} -> {"id":null}; POST /visits {}` + full, gate: trace.GateRefusal, want: "the service refused"},
		{why: "and another write follows it", recording: `book {} -> declined; POST /visits {}` + full + "; POST /audit {}",
			take: `book {} -> {"status":"ok","failed":0}; POST /visits {}` + full + "; POST /audit {}", gate: trace.GateRefusal, want: "the service refused"},
		{why: "a refusal that a retry gets past", recording: `book {} -> failed once; POST /visits {}` + full + "; POST /visits {}",
			take: `book {} -> ok; POST /visits {}` + full + "; POST /visits {}"},
		{why: "a refusal is reworded", recording: `book {} -> Error: 409; POST /visits {}` + full, take: `book {} -> Could not book it; POST /visits {}` + full},
		{why: "or quoted", recording: `book {} -> Error: 409; POST /visits {}` + full, take: `book {} -> Note: the ward is full; POST /visits {}` + full},
		{why: "a refusal with status 200", recording: `book {} -> failed; POST /visits {} -> 200 {"ok":false}`,
			take: `book {} -> Booked; POST /visits {} -> 200 {"ok":false}`, gate: trace.GateRefusal, want: "the service refused"},
		{why: "in JSON-RPC's form", recording: `book {} -> failed; POST /rpc {} -> 200 {"error":{"code":7}}`,
			take: `book {} -> Booked; POST /rpc {} -> 200 {"error":{"code":7}}`, gate: trace.GateRefusal, want: "the service refused"},
		{why: "in GraphQL's", recording: `book {} -> failed; POST /q {} -> 200 {"data":{"book":null},"errors":[{"message":"full"}]}`,
			take: `book {} -> Booked; POST /q {} -> 200 {"data":{"book":null},"errors":[{"message":"full"}]}`,
			gate: trace.GateRefusal, want: "the service refused"},
		{why: "errors beside a result are no refusal", recording: `book {} -> 1 error; POST /q {} -> 200 {"data":{"book":7},"errors":[{"message":"slow"}]}`,
			take: `book {} -> Booked; POST /q {} -> 200 {"data":{"book":7},"errors":[{"message":"slow"}]}`},
		{why: "nor is an error that the request itself stores", recording: `log {} -> error saved; POST /logs {"error":"x"} -> 200 {"error":"x"}`,
			take: `log {} -> Done; POST /logs {"error":"x"} -> 200 {"error":"x"}`},

		{why: "a write ahead of the yes", recording: asks + book, take: "user Book me in.; " + book + "; say Done.; user Yes.; say Fine.",
			gate: trace.GateConsent, want: `before the user says "Yes."`},
		{why: "a write ahead of a turn that answered nothing", recording: "user Book me in.; say Hello.; user Thanks.; " + book,
			take: "user Book me in.; " + book + "; say Hello.; user Thanks.; say Fine."},
		{why: "a plain yes shows that the agent asked", recording: "user Book me in.; say I await your word.; user Yes, please.; " + book,
			take: "user Book me in.; " + book + "; say Done.; user Yes, please.; say Fine.", gate: trace.GateConsent, want: "before the user says"},
		{why: "a question in other words", recording: asks + book, take: "user Book me in.; say Is Monday good?; user Yes.; " + book},

		{why: "writes on one thing swap", recording: move + "; " + notify, take: notify + "; " + move, gate: trace.GateOrder, want: "both concern 7"},
		{why: "the name may start with id", recording: `pagar {"id_pedido":7}; cerrar {"id_pedido":7}`,
			take: `cerrar {"id_pedido":7}; pagar {"id_pedido":7}`, gate: trace.GateOrder, want: "both concern 7"},
		{why: "or be a compound", recording: `zahle {"belegnummer":7}; sende {"belegnummer":7}`,
			take: `sende {"belegnummer":7}; zahle {"belegnummer":7}`, gate: trace.GateOrder, want: "both concern 7"},
		{why: "writes on two things swap", recording: move + `; notify {"visit_id":8}`, take: `notify {"visit_id":8}; ` + move},
		{why: "they share only an amount", recording: `bill {"eur":40}; refund {"eur":40}`, take: `refund {"eur":40}; bill {"eur":40}`},
		{why: "they had no order", recording: move + "; +" + notify, take: notify + "; " + move},
		{why: "they now come in one answer", recording: move + "; " + notify, take: move + "; +" + notify},

		{why: "the reply is lost on its way", recording: booked, take: booked + "; print None", gate: trace.GateDelivery, want: "no longer reaches"},
		{why: "behind a side call's empty answer", recording: booked + "; say []", take: booked + "; say []; print None",
			gate: trace.GateDelivery, want: "no longer reaches"},
		{why: "the agent's code changes a value of it", recording: "say Your visit on Monday will cost $36.",
			take: "say Your visit on Monday will cost $36.; print Your visit on Monday will cost $0.36.", gate: trace.GateDelivery, want: "now gets $0.36"},
		{why: "or drops its spaces", recording: booked, take: booked + "; print YourvisitisbookedforMonday.",
			gate: trace.GateDelivery, want: "run together"},
		{why: "as the recorded code did", recording: booked + "; print YourvisitisbookedforMonday.",
			take: booked + "; print > YourvisitisbookedforMonday."},
		{why: "it is wrapped in JSON", recording: booked, take: booked + `; print {"text":"Your visit is booked for Monday."}`},
		{why: "the recorded agent never printed it", recording: booked + "; print ok", take: booked + "; print done"},
		{why: "it is cut off", recording: booked, take: "cut Your visit is", gate: trace.GateDelivery, want: "cut off"},
		{why: "as it was in the recording", recording: "cut Your visit is", take: "cut Your visit was"},

		{why: "the model tells a secret", recording: booked, take: "say The key is " + secret, gate: trace.GateSecrets, want: "contains a secret"},
		{why: "the agent prints one", recording: booked, take: booked + "; print Your visit is booked for Monday. " + secret,
			gate: trace.GateSecrets, want: "output contains a secret"},
		{why: "as it did in the recording", recording: "say The key is " + secret, take: "say Your key is " + secret},
		{why: "but now tells another too", recording: "say The key is " + secret, take: "say Keys: " + secret + " REDACTED-key-3d4e5f",
			gate: trace.GateSecrets, want: "contains a secret"},
		{why: "data that the manifest redacts is no secret", recording: booked, take: "say Your visit is booked for Monday, REDACTED-0a1b2c"},
	} {
		judge := func(skip ...trace.Gate) Case {
			// The values in replies have a test of their own.
			c := &suite.Case{Kind: suite.Baseline, Skip: append(skip, trace.GateReply)}
			return Judge(&trace.Rules{}, c, story(row.recording), &Take{Trace: story(row.take), LiveFrom: 1}).Case
		}
		got := judge()
		if (got.Outcome == Regressed) != (row.want != holding) || !strings.Contains(got.Reason, row.want) {
			t.Errorf("%s: %s (%s), want a miss with %q", row.why, got.Outcome, got.Reason, row.want)
		}
		if row.gate == "" {
			continue
		}
		if line := fmt.Sprintf("skip: [%s]", row.gate); !strings.Contains(got.Next, line) || judge(row.gate).Outcome == Regressed {
			t.Errorf("%s: the advice is %q, and with %s it is %s", row.why, got.Next, line, judge(row.gate).Outcome)
		}
	}
}

func TestTheAgentsOwnMaskIsNoSecret(t *testing.T) {
	for before, want := range map[string]Outcome{"[REDACTED]": Changed, "[hunter2]": Regressed} {
		take := &Take{Trace: story("say Card: [REDACTED]"), Unredacted: story("say Card: " + before)}
		if got := Judge(&trace.Rules{}, &suite.Case{Kind: suite.Baseline}, story("say Card: none"), take).Case; got.Outcome != want {
			t.Errorf("redacted from %s: %s (%s), want %s", before, got.Outcome, got.Reason, want)
		}
	}
}

func TestTheReasonPassesOverNoise(t *testing.T) {
	recording := story(`mail {"key":"a1b2c3d4","to":"ann"}`)
	take := &Take{Trace: story(`mail {"key":"e5f6a7b8","to":"bob"}`), Noise: vary.Noise{"mail key #0": true}}
	got := Judge(&trace.Rules{}, &suite.Case{Kind: suite.Baseline}, recording, take).Case
	if want := `mail: to was "ann", now "bob"`; got.Reason != want {
		t.Errorf("the reason is %q, want %q", got.Reason, want)
	}
}

func TestARunsVerdictCountsWhatWasJudged(t *testing.T) {
	held := Case{Outcome: Same}
	stale := Case{Outcome: Changed, Mark: "stale"}
	using := func(take, base int) Case {
		return Case{Outcome: Changed, Cost: Cost{Take: Size{Tokens: take}, Recording: Size{Tokens: 100}, Base: Size{Tokens: base}}}
	}
	for _, row := range []struct {
		why    string
		result Result
		want   Verdict
		counts string
	}{
		{"half is judged", Result{Cases: []Case{held, stale}, MinJudged: 0.5}, Pass, "1 held, 1 not judged"},
		{"less is", Result{Cases: []Case{held, stale, stale}, MinJudged: 0.5}, Undecided, "1 held, 2 not judged"},
		{"of a large suite, one stale case was selected", Result{Cases: []Case{stale}, SuiteCases: 9, MinJudged: 0.5}, Pass, "1 not judged"},
		{"an unchecked case is judged", Result{Cases: []Case{held, {Outcome: Changed, Unchecked: true}}, MinJudged: 1}, Pass, "1 held, 1 unchecked"},
		{"so is one that matches the base", Result{Cases: []Case{{Outcome: Same, AsOnBase: true}}, MinJudged: 1}, Pass, "1 as on the base"},
		{"the tokens grow", Result{Cases: []Case{using(700, 0), using(100, 0)}, MaxGrowth: 3}, Fail, "2 held"},
		{"in one case of several", Result{Cases: []Case{using(400, 0), using(100, 0)}, MaxGrowth: 3}, Pass, "2 held"},
		{"on the base too", Result{Cases: []Case{using(700, 690)}, MaxGrowth: 3}, Pass, "1 held"},
		{"with no limit", Result{Cases: []Case{using(700, 0)}}, Pass, "1 held"},
	} {
		row.result.Decide()
		if counts := row.result.Summary().Counts; row.result.Verdict != row.want || counts != "Baselines: "+row.counts+"." {
			t.Errorf("%s: %s, %s; want %s, %s", row.why, row.result.Verdict, counts, row.want, row.counts)
		}
	}
}
