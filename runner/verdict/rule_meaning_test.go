package verdict

import (
	"testing"

	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

func TestTheJudgeReadsTheReplyAfterARefusedWrite(t *testing.T) {
	const (
		cancelled = `cancel {}; POST /cancel {}; `
		booked    = `book {"slot":2}; POST /visits {"slot":2}; `
		refused   = `book {"slot":1} -> It is taken.; POST /visits {"slot":1} -> `
	)
	for _, row := range []struct {
		why, calls string
		want       bool
	}{
		{"every write took effect", cancelled + booked, false},
		{"one of two was refused", cancelled + refused + "409 {}; ", true},
		{"the refused one came first", refused + "409 {}; " + cancelled, true},
		{"the refusal has status 200", refused + `200 {"ok":false}; `, true},
		{"the tool's own guard refused", cancelled + "book {} -> Error: no slot; ", true},
		{"another attempt got through", refused + "409 {}; " + booked, false},
	} {
		take := &Take{Trace: story(row.calls + "say All is done."), LiveFrom: 1}
		out := Judge(&trace.Rules{}, &suite.Case{Kind: suite.Baseline}, story(row.calls+"say That is all."), take)
		if out.Case.Outcome != Changed || (len(out.Unread) > 0) != row.want {
			t.Errorf("%s: %s, with these texts for the judge: %v", row.why, out.Case.Outcome, out.Unread)
		}
	}
}
