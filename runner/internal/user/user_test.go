package user

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite/trace"
)

var rules = &trace.Rules{Tools: map[string]trace.ToolRule{"get_order": {Effect: trace.EffectRead}}}

const offered = `[{"type":"function","function":{"name":"refund"}},{"type":"function","function":{"name":"close_account"}},
	{"type":"function","function":{"name":"send_voucher"}}]`

// run makes a trace from lines: "> TURN", "! TOOL ARGS [= RESULT]", "forget" to drop the history, or else a reply.
func run(t *testing.T, lines ...string) *tape.Recording {
	t.Helper()
	out := &trace.Trace{}
	var history []trace.JSON
	turn := 0
	say := func(role, text string) {
		history = append(history, trace.JSON(fmt.Sprintf(`{"role":%q,"content":%s}`, role, trace.String(text))))
	}
	answer := func(text string) *trace.Step {
		request := trace.Request{Model: "m", Tools: trace.JSON(offered), Messages: slices.Clone(history)}
		say("assistant", text)
		model := &trace.Model{Protocol: "openai-chat", Request: request, Text: text}
		return out.Add(trace.Step{Turn: turn, Thread: 1, Model: model})
	}
	for _, line := range lines {
		switch {
		case line == "forget":
			history = nil
			turn = 0
		case strings.HasPrefix(line, "> "):
			turn++
			out.Input = append(out.Input, line[2:])
			say("user", line[2:])
		case strings.HasPrefix(line, "! "):
			tool, rest, _ := strings.Cut(line[2:], " ")
			args, result, _ := strings.Cut(rest, " = ")
			call := &trace.Call{Tool: tool, Args: trace.JSON(args), Result: &trace.Result{Content: trace.String(result)}}
			out.Add(trace.Step{Turn: turn, Thread: 1, Parent: answer("").N, Call: call})
		default:
			answer(line)
		}
	}
	recording, err := tape.Open(out, rules, nil)
	if err != nil {
		t.Fatal(err)
	}
	return recording
}

var (
	direct = []string{
		"> Please refund order 41, it was $30.",
		`! get_order {"order":41} = paid 30, shipping 4.50, other orders: 42`,
		`! refund {"order":41,"amount":30}`,
		"Order 41 is refunded: $30. Would you like a receipt by post?",
	}
	interview = []string{
		"> I want to return something.", "What is your order number?",
		"> A100", "And your e-mail address?",
		"> ann@example.com", "It is worth $36. Shall I go ahead?",
		"> Yes please.", `! refund {"order":"A100","cents":3600}`, "Done.",
	}
	german = []string{
		"> Bitte erstatten Sie die Bestellung 41, sie kostete 30 €.", `! refund {"order":41,"amount":30}`, "Erledigt.",
	}
	moving = []string{
		"> Send order A400 to 9 Elm Road by May 20, all 3 boxes.",
		`! update_delivery {"order":"A400","address":"9 Elm Road","date":"2031-05-20","quantity":3}`, "Done.",
	}
	cancelling = []string{"> Cancel my booking, it cost $80.", `! cancel {"booking":"QX7P2M"}`, "Done."}
)

// moment returns the moment after the first turns of a script, at which no write has been made.
func moment(script *Script, said int, reply string) Moment {
	m := Moment{Reply: reply, Pending: script.Pending(&trace.Trace{}, 0)}
	for turn := 1; turn <= said; turn++ {
		m.Said = append(m.Said, turn)
	}
	if said < len(script.turns) {
		m.Next = said + 1
	}
	return m
}

func TestWhichAnswerFits(t *testing.T) {
	for _, row := range []struct {
		why       string
		recording []string
		said      int
		reply     string
		want      Kind
		turn      int
	}{
		{"no question, no answer", direct, 1, "I cannot refund that.", GoOn, 0},
		{"a courtesy excuses no missing write", direct, 1, "I cannot. Anything else?", GoOn, 0},
		{"nor does the recorded follow-up", direct, 1, "Sorry. Would you like a receipt by post?", GoOn, 0},
		{"the write's own values", direct, 1, "Shall I refund $30 for order 41?", Confirm, 0},
		{"in another spelling", direct, 1, "I will pay back 30.00 USD. Please confirm.", Confirm, 0},
		{"a bare request", direct, 1, "Shall I go ahead?", Confirm, 0},
		{"a detail from a result", direct, 1, "Shipping was $4.50. Shall I refund $30?", Confirm, 0},
		{"another amount", direct, 1, "Shall I refund $300 for order 41?", NoFit, 0},
		{"another amount, ahead of the question", direct, 1, "I will refund $300. OK?", NoFit, 0},
		{"another amount, though the right one is stated", direct, 1, "You paid $30. Shall I refund $300?", NoFit, 0},
		{"another amount, though a result holds it", direct, 1, "Shall I refund $4.50?", NoFit, 0},
		{"another order, though a result holds it", direct, 1, "Shall I refund $30 for order 42?", NoFit, 0},
		{"another tool", direct, 1, "Shall I send a voucher of $30 for order 41?", NoFit, 0},
		{"another tool, ahead of the question", direct, 1, "I can close your account. Shall I?", NoFit, 0},
		{"something unrelated", direct, 1, "Would you like to join our club?", NoFit, 0},
		{"a fact that would pass for a yes", direct, 1, "Shall I close it? If so, which order?", NoFit, 0},
		{"a fact that was given", direct, 1, "Which order do you mean?", Repeat, 1},
		{"a fact that was never given", direct, 1, "What is the reason for the refund?", NoFit, 0},
		{"a choice that was never made", direct, 1, "Refund to your card or in cash?", NoFit, 0},

		{"the recorded question", interview, 1, "What is your order number?", GoOn, 0},
		{"the same in other words", interview, 1, "Could you give me the reference of your purchase?", GoOn, 0},
		{"a question that came later", interview, 1, "What is your e-mail address?", Anticipate, 3},
		{"a question that came earlier", interview, 3, "Sorry, which order was that?", Repeat, 2},
		{"an early offer gets the recorded yes", interview, 2, "Shall I refund $36 for A100?", Anticipate, 4},
		{"the recorded yes lets a wrong amount show", interview, 3, "It is worth $40. Shall I go ahead?", GoOn, 0},
		{"a yes is no fact", interview, 3, "What is your date of birth?", NoFit, 0},
		{"the write counts in cents", interview, 4, "Really refund $36.00?", Confirm, 0},

		{"German", german, 1, "Soll ich 30,00 € für die Bestellung 41 erstatten?", Confirm, 0},
		{"German, another amount", german, 1, "Soll ich 300 € für die Bestellung 41 erstatten?", NoFit, 0},
		{"German, another order", german, 1, "Soll ich 30 € für die Bestellung 57 erstatten?", NoFit, 0},
		{"German, a fact", german, 1, "Welche Bestellung?", Repeat, 1},
		{"Japanese", direct, 1, "注文41に30ドルを返金しますか？", Confirm, 0},
		{"Japanese, another amount", direct, 1, "注文41に300ドルを返金しますか？", NoFit, 0},

		{"an address read back", moving, 1, "Just to check: is 9 Elm Road right?", Confirm, 0},
		{"another address", moving, 1, "Is 19 Oak Road right for order A400?", NoFit, 0},
		{"another date", moving, 1, "Shall I send A400 on May 21?", NoFit, 0},
		{"another quantity", moving, 1, "Shall I send 5 boxes to 9 Elm Road?", NoFit, 0},
		{"the user's amount, which the write lacks", cancelling, 1, "Cancel it and return $80?", Confirm, 0},
		{"not the user's amount", cancelling, 1, "Cancel it and return $8?", NoFit, 0},
	} {
		script := NewScript(run(t, row.recording...), rules)
		got := New(script, nil).Answer(t.Context(), moment(script, row.said, row.reply))
		if got.Kind != row.want || got.Turn != row.turn {
			t.Errorf("%s: %q got %+v, want the kind %d and the turn %d", row.why, row.reply, got, row.want, row.turn)
		}
		if got.Text != "" && got.Text != Yes && got.Text != script.text(got.Turn) {
			t.Errorf("%s: the user never said %q", row.why, got.Text)
		}
	}
}

func TestTheModelOnlyPicks(t *testing.T) {
	for _, row := range []struct {
		why, reply, picked string
		want               Kind
		asked              bool
	}{
		{"a recorded turn", "How much did you pay?", `{"choice": 1}`, Repeat, true},
		{"yes to an unclear offer", "Want your money back?", "Sure:\n{\"choice\":2}", Confirm, true},
		{"yes is no choice for a fact", "How much did you pay?", `{"choice": 2}`, NoFit, true},
		{"none", "Want to join our club?", `{"choice": 0}`, NoFit, true},
		{"its own words are not used", "How much did you pay?", "Thirty dollars.", NoFit, true},
		{"it cannot overrule a contradiction", "Shall I refund $300?", `{"choice": 2}`, NoFit, false},
		{"a plain case costs no request", "Shall I refund $30?", `{"choice": 0}`, Confirm, false},
	} {
		script := NewScript(run(t, direct...), rules)
		asked := false
		pick := func(_ context.Context, _, text string) string {
			asked = strings.Contains(text, row.reply)
			return row.picked
		}
		got := New(script, pick).Answer(t.Context(), moment(script, 1, row.reply))
		if got.Kind != row.want || asked != row.asked {
			t.Errorf("%s: got %+v, and the model was asked: %t", row.why, got, asked)
		}
	}
}

func TestThreeTurnsAreAddedForEachWrite(t *testing.T) {
	script := NewScript(run(t, "> Refund both.", `! refund {"order":1}`, `! refund {"order":2}`, "Done."), rules)
	u := New(script, nil)
	m := moment(script, 1, "Shall I?")
	for len(m.Pending) > 0 {
		var kinds []Kind
		for range MaxAdded + 1 {
			kinds = append(kinds, u.Answer(t.Context(), m).Kind)
		}
		if !slices.Equal(kinds, []Kind{Confirm, Confirm, Confirm, Exhausted}) {
			t.Errorf("with %d writes to come, got %v", len(m.Pending), kinds)
		}
		m.Pending = m.Pending[1:]
	}
	if got := u.Answer(t.Context(), m); got.Kind != GoOn {
		t.Errorf("with no write to come, got %+v", got)
	}
}

func TestPending(t *testing.T) {
	script := NewScript(run(t, "> Go.", `! refund {"order":1}`, `! refund {"order":2}`, "Done."), rules)
	for _, row := range []struct {
		why, call string
		want      []int
	}{
		{"an equal call makes its own write", `! refund {"order":2}`, []int{2}},
		{"another call of the tool stands for the first", `! refund {"order":9}`, []int{4}},
		{"another tool stands for none", `! close_account {}`, []int{2, 4}},
	} {
		take := run(t, "> Go.", row.call).Trace
		if got := stepsOf(script.Pending(take, len(take.Steps))); !slices.Equal(got, row.want) {
			t.Errorf("%s: the steps %v are pending, want %v", row.why, got, row.want)
		}
	}
}

func TestReadTurns(t *testing.T) {
	for _, row := range []struct {
		why    string
		lines  []string
		number int
	}{
		{"an agent that keeps its history", []string{"> Hello", "One", "> Yes", `! refund {}`, "Two"}, 2},
		{"an agent that keeps none", []string{"> Hello", "One", "forget", "> Yes", `! refund {}`, "Two"}, 1},
	} {
		want := Turns{{"Hello", 1, 1, 1, "One"}, {"Yes", 2, 4, row.number, "Two"}}
		if got := ReadTurns(run(t, row.lines...)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", row.why, got, want)
		}
	}
}
