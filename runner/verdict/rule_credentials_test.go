package verdict

import (
	"strings"
	"testing"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

func TestAReadThatLosesTheCredentialInItsQuery(t *testing.T) {
	const key = "api_key=REDACTED-key-0a1b2c"
	rules := &trace.Rules{Tools: map[string]trace.ToolRule{"slots": {Effect: trace.EffectRead}}}
	for _, row := range []struct {
		why, recorded, sent string
		headers             []string
		noBase              bool
		want                Outcome
	}{
		{why: "it is dropped", recorded: "?day=3&" + key, sent: "?day=3", want: Regressed},
		{why: "and was all of the query", recorded: "?" + key, want: Regressed},
		{why: "it is empty", recorded: "?" + key, sent: "?api_key=", want: Regressed},
		{why: "its variable is not set", recorded: "?" + key, sent: "?api_key=None", want: Regressed},
		{why: "with no base, the job may just lack it", recorded: "?" + key, noBase: true, want: Inconclusive},
		{why: "it has moved to a header", recorded: "?" + key, headers: []string{"x-api-key"}, want: Inconclusive},
		{why: "or to another parameter", recorded: "?" + key, sent: "?access_token=REDACTED", want: Inconclusive},
		{why: "this may be another read", recorded: "?day=3&" + key, sent: "?day=4", want: Inconclusive},
		{why: "redacted data is no credential", recorded: "?who=REDACTED-0a1b2c", want: Inconclusive},
	} {
		recording := story("slots {}; POST /slots" + row.recorded + " {}")
		take := &Take{Trace: story("slots {}; POST /slots" + row.sent + " {} -> 400 {}; say No slots.")}
		take.Controlled = !row.noBase
		request := take.Trace.Step(3).HTTP
		request.From = trace.FromMiss
		request.Credentials = row.headers
		got := Judge(rules, &suite.Case{Kind: suite.Baseline}, recording, take).Case
		namesIt := strings.Contains(got.Reason, "no longer sends a credential in query.api_key")
		if got.Outcome != row.want || namesIt != (row.want == Regressed) {
			t.Errorf("%s: %s (%s), want %s", row.why, got.Outcome, got.Reason, row.want)
		}
	}
}
