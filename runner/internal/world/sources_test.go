package world

import (
	"strings"
	"testing"

	"github.com/retake/retake/runner/internal/live"
	"github.com/retake/retake/runner/internal/tape"
	"github.com/retake/retake/suite"
	"github.com/retake/retake/suite/trace"
)

// play records calls, each written "tool args -> result".
func play(t *testing.T, calls ...string) *Replay {
	t.Helper()
	recording := &trace.Trace{}
	for _, text := range calls {
		question, result, _ := strings.Cut(text, " -> ")
		c := asked(question)
		c.Result = &trace.Result{Content: trace.String(result)}
		recording.Add(trace.Step{Call: c})
	}
	return replayOf(t, recording, nil)
}

// replayOf starts a take with no live model, in a suite whose only read is "job".
func replayOf(t *testing.T, recording *trace.Trace, stubs []suite.Stub) *Replay {
	t.Helper()
	s := &suite.Suite{Rules: trace.Rules{Tools: map[string]trace.ToolRule{"job": {Effect: trace.EffectRead}}}}
	opened, err := tape.Open(recording, &s.Rules, stubs)
	if err != nil {
		t.Fatal(err)
	}
	return NewReplay(ReplayConfig{
		Config:    Config{Suite: s, Redactor: trace.NewRedactor(trace.Redaction{}), MaxSteps: 10, Traffic: trace.TrafficSealed},
		Recording: opened,
		Asker:     &live.Asker{Client: &live.Client{Saved: &live.Saved{}}},
	})
}

func asked(text string) *trace.Call {
	tool, args, _ := strings.Cut(text, " ")
	return &trace.Call{Tool: tool, Args: trace.JSON(args)}
}

func TestRepeatedReadsKeepTheirOrder(t *testing.T) {
	w := play(t, `job {"n":8} -> queued`, `job {"n":8} -> running`, `job {"n":8} -> done`)
	var last *call
	for _, want := range []string{"queued", "running", "done", "done"} {
		if last = w.answerCall(asked(`job {"n":8.0}`)); last.result.Text() != want {
			t.Fatalf("got %q, want %q", last.result.Text(), want)
		}
	}
	if last.result.From != trace.FromRepeat || !strings.Contains(last.note, "recorded 3 times, asked 4 times") {
		t.Errorf("the fourth is from %q, with the note %q", last.result.From, last.note)
	}
}

func TestAWriteIsAnsweredOnce(t *testing.T) {
	w := play(t, `charge {"eur":9} -> charged`)
	for _, want := range []trace.From{trace.FromRecording, trace.FromStandIn} {
		if got := w.answerCall(asked(`charge {"eur":9}`)).result.From; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestALongIdIsAnotherCall(t *testing.T) {
	got := play(t, `job {"n":7300000000000000001} -> done`).answerCall(asked(`job {"n":7300000000000000002}`))
	if got.recorded != nil || !got.result.Error || !strings.Contains(got.note, "7300000000000000002") || !strings.Contains(got.note, "7300000000000000001") {
		t.Errorf("got %+v, with the note %q", got.result, got.note)
	}
}

func TestATurnReadsTheWorldAsItThenWas(t *testing.T) {
	w := play(t, `job {} -> open`, `cancel {} -> ok`, `job {} -> cancelled`, `cancel {"again":true} -> ok`)
	for _, turn := range []struct {
		from, to int
		want     string
	}{{2, 3, "open"}, {3, 4, "cancelled"}, {4, 5, "cancelled"}} {
		w.tape.Seek(turn.from, turn.to)
		if got := w.answerCall(asked(`job {}`)).result.Text(); got != turn.want {
			t.Errorf("at step %d: got %q, want %q", turn.from, got, turn.want)
		}
	}
}

func TestAStandInRepeatsItsOwnArguments(t *testing.T) {
	for _, row := range []struct{ recorded, asked, want string }{
		{`book {"flight":"DL88"} -> DL88 is booked, unlike DL880`, `book {"flight":"UA212"}`, "UA212 is booked, unlike DL880"},
		{`book {"bags":1,"to":"BOS"} -> {"bags": 1, "seats": 1, "route": ["BOS"]}`, `book {"bags":2,"to":"DEN"}`, `{"bags": 2, "seats": 1, "route": ["DEN"]}`},
		{`swap {"a":"xx","b":"yy"} -> xx then yy`, `swap {"a":"yy","b":"xx"}`, "yy then xx"},
		{`other {} -> fine`, `book {}`, plainSuccess},
	} {
		if got := play(t, row.recorded).answerCall(asked(row.asked)).result; got.Text() != row.want || got.From != trace.FromStandIn || got.Error {
			t.Errorf("%s: got %s from %q, want %s", row.asked, got.Text(), got.From, row.want)
		}
	}
}
