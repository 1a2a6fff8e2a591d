package verdict_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/retake/retake/runner/diff"
	"github.com/retake/retake/runner/internal/prose"
	"github.com/retake/retake/runner/verdict"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// worded reads a run whose events are separated by " | ": "user TEXT", "say TEXT", or "TOOL TO TEXT", a call with
// the arguments to and text. A call whose tool ends in "mail" also posts them to a service.
func worded(script string, from trace.From) *trace.Trace {
	t := &trace.Trace{Input: []string{"Hello"}}
	for event := range strings.SplitSeq(script, " | ") {
		tool, rest, _ := strings.Cut(event, " ")
		if tool == "user" {
			t.Input = append(t.Input, rest)
			continue
		}
		step := trace.Step{Turn: len(t.Input), Thread: 1, Model: &trace.Model{From: from}}
		model := t.Add(step)
		if tool == "say" {
			model.Model.Text = rest
			continue
		}
		to, text, _ := strings.Cut(rest, " ")
		step.Model = nil
		step.Parent = model.N
		step.Call = &trace.Call{Tool: tool, Args: fmt.Appendf(nil, `{"to":%q,"text":%q}`, to, text)}
		step.Call.Result = &trace.Result{Content: trace.String("ok")}
		call := t.Add(step)
		if strings.HasSuffix(tool, "mail") {
			body := fmt.Appendf(nil, `{"rcpt":%q,"html":%q}`, to, "<p>"+text+"</p>")
			request := &trace.HTTP{Method: "POST", URL: "https://mail.example/send", Body: body, Status: 200}
			t.Add(trace.Step{Turn: step.Turn, Thread: 1, Parent: call.N, HTTP: request})
		}
	}
	return t
}

func proseRules(skip ...trace.Gate) *trace.Rules {
	return &trace.Rules{Skip: skip, Tools: map[string]trace.ToolRule{
		"mail": {Text: []string{"text"}},
		"memo": {Text: []string{"text"}},
	}}
}

func TestProseAndReplies(t *testing.T) {
	const (
		unchecked = "changed, unchecked"
		changed   = "changed"
		receipt   = "mail ann You paid $19 on 2031-03-09."
	)
	agrees := &prose.Finding{Decided: true, Same: true}
	objects := &prose.Finding{Decided: true, Reason: "it is reversed"}
	for _, row := range []struct {
		why, recording, take string
		// recorded says that the take had recorded answers alone, and alone that the run has no base.
		recorded, alone bool
		skip            trace.Gate
		judge           *prose.Finding
		// want is the outcome of a take that holds, and else the reason.
		want string
	}{
		{why: "other words for the same values need the judge",
			recording: receipt, take: "mail ann On March 9 we got 19 dollars.", want: unchecked},
		{why: "who settles it", recording: receipt, take: "mail ann We got $19.", judge: agrees, want: changed},
		{why: "either way", recording: receipt, take: "mail ann You owe $19.", judge: objects,
			want: "the judge finds that the text of mail means something else: it is reversed"},
		{why: "or gives no finding", recording: receipt, take: "mail ann We got $19.", judge: &prose.Finding{}, want: unchecked},
		{why: "without that gate the values are enough",
			recording: receipt, take: "mail ann You owe $19.", skip: trace.GateJudge, judge: objects, want: changed},
		{why: "a replaced value needs no judge", recording: receipt, take: "mail ann You paid $91.", judge: agrees,
			want: "mail: text stated $19, and now states $91"},
		{why: "the line that the miss names settles it",
			recording: receipt, take: "mail ann You paid $91.", skip: trace.GateProse, judge: objects, want: changed},
		{why: "all values lost", recording: receipt, take: "mail ann Thank you.",
			want: "mail: text no longer states any of its values ($19, 2031-03-09)"},
		{why: "which takes a base to blame on the change",
			recording: receipt, take: "mail ann Thank you.", alone: true, want: unchecked},
		{why: "no text at all", recording: "memo ann Thank you.", take: "memo ann", want: "memo: text is now empty"},
		{why: "a secret is no wording", recording: receipt, take: receipt + " REDACTED-key-1a2b3c", want: "contains a secret"},
		{why: "the reason names the other argument", recording: receipt, take: "mail bob We got $19.", want: `"bob"`},
		{why: "on recorded answers only code can reword",
			recording: receipt, take: "mail ann We got $19.", recorded: true, want: "We got $19."},
		{why: "an argument that is not under text must be equal",
			recording: "note ann It is $19.", take: "note ann That is $19.", want: "That is $19."},
		{why: "calls pair by their other arguments", recording: "mail ann It is $1. | mail bob It is $2.",
			take: "mail bob Pay $2. | mail ann Pay $1.", judge: agrees, want: changed},
		{why: "so swapped texts show", recording: "mail ann It is $1. | mail bob It is $2.",
			take: "mail ann Pay $2. | mail bob Pay $1.", want: "stated $1, and now states $2"},
		{why: "and then by their values", recording: "mail ann It is $1. | mail ann It is $2.",
			take: "mail ann Pay $2. | mail ann Pay $1.", judge: agrees, want: changed},
		{why: "a second e-mail is a new write", recording: receipt, take: "mail ann We got $19. | mail ann Again, $19.",
			want: "it now calls"},

		{why: "the last reply", recording: "say It comes on March 9.", take: "say Expect it on 2 March.",
			want: "the reply stated March 9, and now states 2 March"},
		{why: "can be switched off, and is then unchecked", recording: "say It is $5.", take: "say It is $6.",
			skip: trace.GateReply, judge: objects, want: unchecked},
		{why: "the reply after a write", recording: "pay ann | say I paid $5. | user Thanks | say Bye.",
			take: "pay ann | say I paid $6. | user Thanks | say Bye.", want: "stated $5, and now states $6"},
		{why: "other replies are too noisy", recording: "say It is $5. | user Yes | pay ann | say Done.",
			take: "say It is $6. | user Yes | pay ann | say Done.", want: changed},
		{why: "a value from another recorded reply", recording: "say It was $6. | user Yes | pay ann | say I paid $5.",
			take: "say It was $6. | user Yes | pay ann | say Of your $6, most is back.", want: changed},
		{why: "a reply may leave its values out", recording: "pay ann | say I paid $5.", take: "pay ann | say Done.",
			judge: objects, want: changed},
		{why: "with nothing else to gate on, the judge reads the reply", recording: "say It is free.",
			take: "say It is not free.", judge: objects, want: "the judge finds that the reply means something else"},
		{why: "and can vouch for it", recording: "say It is free.", take: "say No charge.", judge: agrees, want: changed},
		{why: "a handoff is no check on the reply", recording: "transfer_to_sales x | say It is free.",
			take: "transfer_to_sales x | say It costs $25.", want: unchecked},
		{why: "but gates the route", recording: "transfer_to_sales x | say It is free.", take: "say It is free.",
			want: "it no longer calls transfer_to_sales"},
	} {
		take := &verdict.Take{Trace: worded(row.take, trace.FromLive), LiveFrom: 1, Controlled: !row.alone}
		if row.recorded {
			take = &verdict.Take{Trace: worded(row.take, trace.FromRecording)}
		}
		judge := func() verdict.Judgement {
			return verdict.Judge(proseRules(row.skip), &suite.Case{Kind: suite.Baseline}, worded(row.recording, ""), take)
		}
		out := judge()
		if row.judge != nil {
			take.Findings = map[prose.Rewording]prose.Finding{}
			for _, text := range out.Unread {
				take.Findings[text] = *row.judge
			}
			out = judge()
		}
		got := string(out.Case.Outcome)
		if out.Case.Unchecked {
			got += ", unchecked"
		}
		if out.Case.Outcome == verdict.Regressed && strings.Contains(out.Case.Reason, row.want) {
			continue
		}
		if got != row.want {
			t.Errorf("%s: %s (%s), want %q", row.why, got, out.Case.Reason, row.want)
		}
	}
}

func TestTheReportShowsTheTakesOwnWords(t *testing.T) {
	old := worded("mail ann You paid $19.", "")
	c := verdict.Compare(proseRules(), &suite.Case{Kind: suite.Baseline}, old, worded("mail ann We got $19.", ""))
	if c.Outcome != verdict.Changed || len(c.Diff) != 2 {
		t.Fatalf("%s with %d lines, want changed with the call and its request", c.Outcome, len(c.Diff))
	}
	for _, l := range c.Diff {
		if l.Op != diff.Changed || len(l.Fields) != 1 || !strings.Contains(string(l.Fields[0].New), "We got") {
			t.Errorf("%s is %s in %s", l.New.Tool, l.Op, l.Fields)
		}
	}
}

func TestRepliesAreComparedOnlyForTheSameUser(t *testing.T) {
	old := worded("user One | say It is $5.", "")
	for turn, want := range map[string]verdict.Outcome{"One": verdict.Regressed, "Two": verdict.Changed} {
		c := verdict.Compare(proseRules(), &suite.Case{Kind: suite.Baseline}, old, worded("user "+turn+" | say It is $10.", ""))
		if c.Outcome != want {
			t.Errorf("for the turn %q: %s, want %s", turn, c.Outcome, want)
		}
	}
}

func TestAPromptThatRewordsAWrite(t *testing.T) {
	const recording = "say Here it is. | user Mail it | mail ann You paid $19."
	for _, row := range []struct {
		why, take string
		want      verdict.Outcome
	}{
		{"it sends none of the tool's requests", "say Here it is. | user Mail it | mail ann We got $19.", verdict.Changed},
		{"made early and again, the write counts once",
			"mail ann It was $19. | user Mail it | mail ann We got $19.", verdict.Changed},
		{"but its values count each time", "mail ann It was $91. | user Mail it | mail ann We got $19.", verdict.Regressed},
		{"twice in one turn is twice",
			"say Here it is. | user Mail it | mail ann It was $19. | mail ann We got $19.", verdict.Regressed},
	} {
		played := worded(row.take, trace.FromLive)
		for _, s := range played.Steps {
			s.Wrapped = s.HTTP != nil // which leaves the request out of the decisions
		}
		take := &verdict.Take{Trace: played, LiveFrom: 1, Prompt: true}
		c := verdict.Judge(proseRules(), &suite.Case{Kind: suite.Baseline}, worded(recording, ""), take).Case
		if c.Outcome != row.want {
			t.Errorf("%s: %s (%s), want %s", row.why, c.Outcome, c.Reason, row.want)
		}
	}
}
