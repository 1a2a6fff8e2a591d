package user

import (
	"slices"
	"testing"

	"github.com/retake/retake/suite/trace"
)

func turnsOfSteps(t *trace.Trace) (recorded, own []int) {
	for _, step := range t.Steps {
		recorded = append(recorded, step.Turn)
		own = append(own, step.OwnTurn)
	}
	return recorded, own
}

func TestADialogueMovesALaterTurnAhead(t *testing.T) {
	d := New(NewScript(run(t, interview...), rules), nil).Dialogue()
	const opening, askMail = "> I want to return something.", "What is your e-mail address?"
	confused := run(t, opening, askMail, "> A100", "No.", "> ann@example.com", "No.", "> Yes please.", "No.")
	if !d.Amend(t.Context(), confused) {
		t.Fatal("the question got no answer")
	}
	if want := []string{opening[2:], "ann@example.com", "A100", "Yes please."}; !slices.Equal(d.Input(), want) {
		t.Fatalf("the input is %q, want %q", d.Input(), want)
	}
	play := run(t, opening, askMail, "> ann@example.com", "Which order?", "> A100", "Shall I?",
		"> Yes please.", `! refund {"order":"A100","cents":3600}`, "Done.")
	if !d.WasHeard(play) || d.Amend(t.Context(), play) {
		t.Fatal("a play that makes the write must be the last")
	}
	before := ReadTurns(play)
	d.Mark(play)
	for i, turn := range ReadTurns(play) {
		if turn.First != before[i].First {
			t.Errorf("once marked, turn %d starts at step %d, not %d", i+1, turn.First, before[i].First)
		}
	}
	recorded, own := turnsOfSteps(play.Trace)
	if !slices.Equal(recorded, []int{1, 3, 3, 4, 4, 4}) || !slices.Equal(own, []int{0, 2, 0, 0, 0, 0}) {
		t.Errorf("the steps have the turns %v, and as their own %v", recorded, own)
	}
	if want := []trace.AddedTurn{{Turn: 2, Step: 2, Recorded: 3}}; !slices.Equal(play.Trace.AddedTurns, want) {
		t.Errorf("the added turns are %v", play.Trace.AddedTurns)
	}
}

func TestAnAnswerThatIsNotHeardLeavesTheQuestionOpen(t *testing.T) {
	d := New(NewScript(run(t, direct...), rules), nil).Dialogue()
	if !d.Amend(t.Context(), run(t, direct[0], "Shall I?")) {
		t.Fatal("the question got no answer")
	}
	asOneTurn := run(t, direct[0]+" yes", "Shall I?")
	asOneTurn.Trace.Input = d.Input()
	if d.WasHeard(asOneTurn) {
		t.Fatal("an answer that came ahead of its question counts as heard")
	}
	d.Withdraw()
	if len(d.Input()) != 1 || !d.OpenQuestions()[4].Unheard {
		t.Errorf("the input is %q, and open are %v", d.Input(), d.OpenQuestions())
	}
}

func TestAnAsideProlongsOnlyItsOwnTurn(t *testing.T) {
	recording := run(t, "> Refund order 1.", `! refund {"order":1}`, "Done.", "> Thanks.", "Bye.")
	a := New(NewScript(recording, rules), nil).Asides()
	take := &trace.Trace{}
	add := func(turn int) { take.Add(trace.Step{Turn: turn, Model: &trace.Model{}}) }
	add(1)
	if got := a.Reply(t.Context(), take, "Shall I?", recording.Models[:2]); got != Yes {
		t.Fatalf("the question in the write's turn got %q", got)
	}
	add(1)
	a.EndTurn(2)
	add(2)
	if got := a.Reply(t.Context(), take, "Shall I?", recording.Models[2:]); got != "" {
		t.Fatalf("a turn whose history holds the write got %q", got)
	}
	a.Mark(take)
	recorded, own := turnsOfSteps(take)
	if !slices.Equal(recorded, []int{1, 1, 2}) || !slices.Equal(own, []int{0, 2, 3}) {
		t.Errorf("the steps have the turns %v, and as their own %v", recorded, own)
	}
	if !slices.Equal(take.Input, []string{"Refund order 1.", Yes, "Thanks."}) {
		t.Errorf("the input is %q", take.Input)
	}
}

func TestApprove(t *testing.T) {
	refused := []trace.Approval{{Turn: 1, Tool: "refund"}}
	for _, row := range []struct {
		why, tool       string
		recorded, given []trace.Approval
		approved, added bool
	}{
		{"the recorded answer stands", "refund", refused, nil, false, false},
		{"a write that was made without asking", "refund", nil, nil, true, true},
		{"but only as often as it was made", "refund", nil, refused, false, true},
		{"a write that the recording lacks", "close_account", nil, nil, false, true},
		{"a read harms nobody", "get_order", nil, []trace.Approval{{Tool: "get_order"}}, true, true},
	} {
		recording := run(t, direct...).Trace
		recording.Approvals = row.recorded
		if got := Approve(recording, rules, row.tool, row.given); got.Approved != row.approved || got.Added != row.added {
			t.Errorf("%s: got %+v", row.why, got)
		}
	}
}
