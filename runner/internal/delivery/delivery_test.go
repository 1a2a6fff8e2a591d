package delivery

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAReplyInTheOutput(t *testing.T) {
	const reply = "Your **café** order is on its way.\nIt costs $12 & arrives at 9."
	for _, row := range []struct {
		why, printed string
		holds        bool
	}{
		{"plain", "Agent: " + reply, true},
		{"rendered and wrapped", "\x1b[1m│ Your café order is on │\n│ its way. It costs $12 & arrives at 9. │\x1b[0m", true},
		{"in JSON", `{"answer":"Your **caf\u00e9** order is on its way.\nIt costs $12 \u0026 arrives at 9."}`, true},
		{"in HTML", "<p>Your caf&eacute; order is on its way.\nIt costs $12 &amp; arrives at 9.</p>", true},
		{"in the events of a stream", events(`data: {"type":"text-delta","id":"t1","delta":%q}`, reply), true},
		{"in a data stream", events(`0:%q`, reply), true},
		{"in events of plain text", events("event: token\ndata: %s", strings.ReplaceAll(reply, "\n", " ")), true},
		{"an error in its place", `data: {"type":"error","errorText":"Oops"}`, false},
		{"a missing field", "None", false},
		{"its first line alone", "Your café order is on its way.", false},
	} {
		if output := Read(row.printed); output.Holds(reply) != row.holds || output.Lacks(reply) == row.holds {
			t.Errorf("%s: it holds %.2f of the reply", row.why, output.share(reply))
		}
	}
}

func TestWordsThatRunTogether(t *testing.T) {
	const reply = "Your order is on its way, and should reach you in a day."
	for _, row := range []struct {
		why, printed string
		want         bool
	}{
		{"every space is lost", strings.ReplaceAll(reply, " ", ""), true},
		{"those at the ends of a stream's pieces are", "Your orderis on itsway, and shouldreach you in a day.", true},
		{"in the events of a stream too", strings.ReplaceAll(events(`0:%q`, reply), " ", ""), true},
		{"one lost space does no harm", strings.Replace(reply, " ", "", 1), false},
		{"lines that are wrapped", strings.ReplaceAll(reply, " ", "\n"), false},
		{"a stream that keeps its spaces", events("data: %s", reply), false},
		{"a slug beside the reply", reply + strings.ReplaceAll(reply, " ", ""), false},
	} {
		if got := Read(row.printed).RunsTogether(reply); got != row.want {
			t.Errorf("%s: got %t", row.why, got)
		}
	}
}

func events(format, text string) (stream string) {
	for piece := range slices.Chunk([]rune(text), 3) {
		stream += fmt.Sprintf(format, string(piece)) + "\n\n"
	}
	return stream
}

func TestWhatTheCodePutsAroundAReply(t *testing.T) {
	frameOf := func(format, reply string) string {
		_, frame := Read(fmt.Sprintf(format, reply)).Around([]string{reply})
		return frame
	}
	recorded := frameOf("[09:15 req-4f2a] Agent: %s", "It costs $12.")
	if other := frameOf("[17:40 req-9c1e] Agent: %s", "That is twelve dollars."); other != recorded {
		t.Errorf("another reply at another time has the frame %q, not %q", other, recorded)
	}
	if other := frameOf("[09:15 req-4f2a] Agent: %s No refunds.", "It costs $12."); other == recorded {
		t.Errorf("an added sentence leaves the frame at %q", other)
	}
}
